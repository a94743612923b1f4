"""A fold is given just those rows from during its requests that the test will have."""

import numpy as np
import pytest

from shortlist.competition.holdouts import sessions
from shortlist.competition.holdouts.impressions import with_cold_items
from shortlist.features.aggregates import Aggregates
from tests.news import TEST_START, competition_of, frames_of


def holdout_of(kind, frames, **keys):
    return competition_of(kind, frames, **keys).holdout()


@pytest.mark.parametrize("goes_on", [False, True])
def test_a_side_table_runs_into_a_fold_only_if_it_runs_into_the_test(goes_on):
    frames, _ = frames_of("impressions")
    frames["views"] = frames["views"][goes_on | (frames["views"].time < TEST_START)]
    cut = holdout_of("impressions", frames).nth_cut(0)
    during = cut.history.side_tables["views"].rows.time >= cut.hidden.time.min()
    assert during.any() == goes_on
    spans = {
        name.partition("_item")[0] for name in Aggregates().fit(cut.history).lines if "_200" in name
    }
    assert ("side_views" in spans, "log" in spans, "impressions" in spans) == (goes_on, False, True)


def test_items_that_lose_their_labels_keep_their_earlier_impressions():
    cut = holdout_of("impressions", frames_of("impressions")[0]).nth_cut(0)
    before, after = cut.history, with_cold_items(cut, 1.0, lambda rows: rows).history

    def shown(history):
        tables = history.events, history.negatives, history.test_impressions
        return np.bincount(np.concatenate([table.item for table in tables])).tolist()

    assert len(after.negatives) < len(before.negatives)
    assert shown(after) == shown(before)


@pytest.mark.parametrize(("keys", "more"), [({}, True), ({"learn_from_test": False}, False)])
def test_a_fold_has_a_days_prefixes_though_it_asks_about_fewer(keys, more, monkeypatch):
    monkeypatch.setattr(sessions, "MAX_SESSIONS", 50)
    cut = holdout_of("sessions", frames_of("sessions")[0], **keys).nth_cut(0)
    prefixes = len(np.unique(cut.history.events.user[-cut.history.prefix_events :]))
    assert len(np.unique(cut.hidden.user)) == 50
    assert prefixes > 150 if more else prefixes == 50
