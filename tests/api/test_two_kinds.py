"""Tracks of different kinds of event hide different events, and each goes by its own fold."""

import numpy as np
import pandas as pd
import pytest

import shortlist
from shortlist.explore.stats.splits import splits_of
from shortlist.runs.report.samples import draw_samples

USERS = 30


@pytest.fixture(scope="module")
def data():
    """Each user buys, views and buys, and then views twice. No one has an item twice."""
    kinds = ["buy", "view", "buy", "view", "view"]
    rows = [
        (user, (user + step) % 12, step, kind)
        for user in range(USERS)
        for step, kind in enumerate(kinds)
    ]
    frames = {
        "log": pd.DataFrame(rows, columns=["user", "item", "step", "kind"]),
        "sample": pd.DataFrame({"user": np.arange(USERS), "items": "1 2"}),
    }
    spec = {
        "events": {"file": "log", "user": "user", "item": "item", "order": "step", "kind": "kind"},
        "holdout": {"take": "last"},
        "tracks": {kind: {"users": "sample", "k": 3, "kind": kind} for kind in ("view", "buy")},
    }
    return shortlist.from_frames(spec, frames)


@pytest.mark.parametrize(("track", "steps"), [("view", 4), ("buy", 2)])
def test_a_tracks_history_ends_before_its_own_labels(data, track, steps):
    history = data.history(0, track)
    assert len(history) == steps * USERS
    assert history.merge(data.labels(track), on=["user", "item"]).empty


def test_a_folds_history_needs_the_tracks_name_and_the_whole_one_doesnt(data):
    with pytest.raises(shortlist.InputError, match="Name one with `track=`: view, buy"):
        data.history(0)
    assert len(data.history()) == 5 * USERS


def test_a_tracks_own_labels_are_perfect_to_every_verb(data, tmp_path):
    labels = data.labels("buy").assign(score=1.0)
    assert shortlist.score(labels, data, track="buy") == 1
    assert shortlist.check(labels, data, "buy", "validation").empty
    run = shortlist.submit(shortlist.Outside(validation=labels), data, "buy", out=tmp_path)
    assert run.scores == {"buy": {"outside": 1}}
    other = shortlist.Outside(validation=labels.copy(), name="other")
    assert shortlist.blend([run, other], [1, 1]).scores["buy"]["blend"] == 1


def test_the_report_and_the_stats_show_each_tracks_own_history(data):
    buy = data.track("buy")
    truth = data.truth(buy, 0)
    assert [len(one.history.titles) for one in draw_samples(data, buy, truth, truth, 0)] == [2] * 3
    events = {split.name: len(split.log) for split in splits_of(data) if split.log}
    assert events == {"train": 4 * USERS, "buy train": 2 * USERS}
