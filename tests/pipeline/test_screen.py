"""`screen` with every holdout and output: what it finds, and what it never reads."""

from unittest.mock import Mock

import numpy as np
import pandas as pd
import pytest

import shortlist
from shortlist.competition.holdouts.draws import id_hashes
from shortlist.pipeline import fit, training
from shortlist.pipeline.screen import _Audited, _judged
from tests.contests import CONTESTS
from tests.pipeline.contests import HOLDOUTS, numbered, with_other_labels, write_contest
from tests.tiers import slow_but

# The ranker knows only the demand, and every item is a candidate.
BLIND = {
    "sources": [],
    "features": [],
    "rankers": ["binary"],
    "ranker.windows": 2,
    "pool.demand_multiple": 16,
}


class Noise(shortlist.Feature):
    name = "noise"

    def columns(self, pairs):
        users, items = (id_hashes(t.ids) % 1009 for t in (self.history.users, self.history.items))
        return {"noise": (users[pairs.user] + 1) * (items[pairs.item] + 1) % 1009}


def club_log(holdout):
    """Each user buys 12 of the 20 items of one of four clubs, which no blind ranker can tell."""
    rng, user = np.random.default_rng(0), np.arange(500).repeat(12)
    item = user % 4 * 20 + np.argsort(rng.random((500, 20)))[:, :12].ravel()
    day = user % 60 if "session" in holdout else rng.integers(60, size=len(user))
    log = pd.DataFrame({"user": [f"u{n:03}" for n in user], "item": [f"{n:03}" for n in item]})
    log["day"] = (np.datetime64("2024-01-01") + day).astype(str)
    return numbered(log.sort_values("day", kind="stable"))


class Club(shortlist.Feature):
    name = "club"

    def columns(self, pairs):
        history = self.history
        club = pd.to_numeric(history.items.ids, errors="coerce").to_numpy() // 20
        own = np.full(len(history.users), np.nan)
        own[history.events.user] = club[history.events.item]
        return {"same": own[pairs.user] == club[pairs.item]}


def screened(data, settings=BLIND, features=(Noise, Club), **options):
    competition = shortlist.load(data)
    options = {"out": data / "out", "settings": settings, "features": features} | options
    return shortlist.screen(competition, **options)


@pytest.mark.parametrize("holdout", slow_but([*HOLDOUTS, "one"], "last"))
@pytest.mark.parametrize("folds", [1, 2])
def test_a_planted_feature_helps_and_noise_does_not(holdout, folds, tmp_path):
    data = write_contest(tmp_path / "data", holdout, club_log(holdout))
    found = screened(data, BLIND | {"ranker.windows": folds})
    assert found.verdict.to_dict() == {"club": "helps", "noise": "noise"}
    assert 0 < found.low["club"] < found.gain["club"] < found.high["club"] < 1
    assert found.gain["noise"] < found.gain["club"] / 10


@pytest.mark.parametrize("holdout", slow_but(HOLDOUTS, "windows"))
def test_scrambled_validation_labels_change_no_figure(holdout, tmp_path):
    def count(history):
        return history.groupby(["user", "item"]).size()

    data = write_contest(tmp_path / "data", holdout, log := club_log(holdout))
    other = write_contest(tmp_path / "other", holdout, with_other_labels(holdout, log, data))
    before, after = (screened(folder, features=[Noise, Club, count]) for folder in (data, other))
    assert before.gain["club"] > 0
    pd.testing.assert_frame_equal(before, after)


@pytest.mark.parametrize("keys", [{"metric": "f1"}, {"metric": "ndcg", "repeats": False}])
@pytest.mark.slow
def test_other_metrics_find_the_planted_feature(keys, tmp_path):
    data = write_contest(tmp_path / "data", "windows", club_log("windows"), {"tracks.next": keys})
    assert screened(data).verdict.to_dict() == {"club": "helps", "noise": "noise"}


@pytest.mark.slow
@pytest.mark.parametrize("ranker", ["lambdarank", "listnet", "forest"])
def test_any_first_ranker_is_improved_on(ranker, tmp_path):
    from sklearn.ensemble import ExtraTreesClassifier

    data = write_contest(tmp_path / "data", "last", club_log("last"))
    settings = {key: value for key, value in BLIND.items() if key != "rankers"}
    ranker = ExtraTreesClassifier(10) if ranker == "forest" else ranker
    found = screened(data, settings, rankers=ranker)
    assert found.verdict.to_dict() == {"club": "helps", "noise": "noise"}


@pytest.mark.slow
@pytest.mark.parametrize("name", CONTESTS)
def test_noise_is_noise_in_every_contest(name, tmp_path):
    found = shortlist.screen(CONTESTS[name]().load(), out=tmp_path, effort="quick", features=Noise)
    assert found.verdict.tolist() == ["noise"]


@pytest.mark.parametrize("positives", [1000, 40_000])
def test_after_a_run_nothing_is_trained_and_the_figures_are_those_of_an_empty_cache(
    positives, tmp_path, monkeypatch
):
    """With few `positives` wanted the data counts as large, and the blend's requests are judged."""
    data = write_contest(tmp_path / "data", "windows", club_log("windows"))
    settings = BLIND | {"ranker.positives": positives}
    from_nothing = screened(data, settings, out=tmp_path / "empty")
    shortlist.run(shortlist.load(data), out=data / "out", settings=settings, validate_only=True)
    monkeypatch.setattr(fit, "sample_candidates", None)
    monkeypatch.setattr(training, "on_all_cores", None)
    pd.testing.assert_frame_equal(screened(data, settings), from_nothing)


@pytest.mark.slow
def test_the_gain_over_several_tracks_is_the_mean_of_each_ones(demo):
    """The demo has seen and unseen users, each with a track of items and one of groups."""

    class Buyers(shortlist.Feature):
        name = "buyers"

        def columns(self, pairs):
            return {"buyers": self.history.buyers[pairs.item], "item": pairs.item}

    tracks = shortlist.load(demo).tracks
    each = [screened(demo, features=Buyers, tracks=name).gain.item() for name in tracks]
    assert len({*each}) > 1
    assert screened(demo, features=Buyers).gain.item() == pytest.approx(np.mean(each))


def test_a_log_without_an_inner_fold_is_refused(tmp_path):
    data = write_contest(tmp_path / "data", "windows", keys={"windows.days": 35})
    with pytest.raises(shortlist.InputError, match="too few to screen"):
        screened(data)


@pytest.mark.parametrize(
    ("gain", "margin", "verdict"),
    [(0.001, 0.0005, "helps"), (0.01, 0.02, "unclear"), (0.001, 0.02, "noise"), (-1, 0, "noise")],
)
def test_a_large_gain_with_a_wide_interval_is_not_called_noise(gain, margin, verdict):
    bench = Mock(share=1, **{"gain.return_value": (gain, margin)})
    assert _judged(_Audited("mine", {bench: ()}, "")).verdict == verdict
