import re
from functools import partial

import numpy as np
import pytest

import shortlist
from shortlist.competition.load import load_competition
from shortlist.execution.cache import Cache
from shortlist.features import co_purchase
from shortlist.pipeline.fit import training_folds
from shortlist.pipeline.job import Job
from shortlist.pipeline.recipe import Recipe
from shortlist.pipeline.settings_layers import parse_settings
from tests.pipeline.logs import draw_log, write_log


def folds_of(log, folder, **settings):
    competition = load_competition(write_log(folder, log))
    settings |= {"sources": ["repurchase"], "demand.windows": 0}
    job = Job(
        competition,
        Recipe(parse_settings(settings, competition=competition)),
        Cache(folder / "cache"),
    )
    track = competition.track("next")
    return training_folds(job, track, competition.folds(track).to_predict(None), "seen")


@pytest.mark.parametrize(
    ("events", "settings", "folds"),
    [(4000, {}, 6), (150, {}, 3), (150, {"ranker.windows": 5}, 5)],
    ids=["full", "thin", "thin but asked for"],
)
def test_only_three_folds_are_fitted_if_they_hold_few_positives(events, settings, folds, tmp_path):
    log = draw_log(days=90, users=30, events=events)
    assert len(folds_of(log, tmp_path / "data", **settings)) == folds


@pytest.mark.parametrize(("limit", "learned"), [(61, True), (60, False)])
def test_rankers_learn_from_no_family_that_the_catalogue_has_since_outgrown(
    limit, learned, tmp_path, monkeypatch
):
    log = draw_log(items=60)
    log.loc[log.day.idxmax(), "item"] = "launched-on-the-last-day"
    monkeypatch.setattr(co_purchase, "MAX_TRAITS", limit)
    names = {
        name for _, rows in folds_of(log, tmp_path / "data") for name in rows.samples[0].columns
    }
    assert ("co_purchase_lift" in names) == learned


def test_a_feature_of_the_users_past_trains_no_ranker_for_unseen_users(tmp_path, caplog):
    def habit(history):
        return history.groupby(["user", "item"]).size()

    log = draw_log()
    log["user"] += np.where(np.arange(len(log)) % 3, "", "-new-on-" + log.day.astype(str))
    users = [*log.user.unique(), *(f"stranger-{number}" for number in range(300))]
    competition = shortlist.load(write_log(tmp_path / "data", log, users=users))
    run = partial(shortlist.run, competition, out=tmp_path, effort="quick", validate_only=True)
    trained = []
    for features in [], [habit]:
        caplog.clear()
        with caplog.at_level("INFO", "shortlist"):
            run(features=features)
        trained.append({*re.findall(r"training binary for (\w+) users", caplog.text)})
    assert trained == [{"seen", "unseen"}, {"seen"}]
