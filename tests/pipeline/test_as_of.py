"""A request is answered as of its own time: from the test's earlier rows, and from no later one."""

import numpy as np
import pandas as pd
import pytest

import shortlist
from tests.news import HOUR, KINDS, TEST_START, competition_of, frames_of

pytestmark = pytest.mark.slow
SMALL = {"ranker.windows": 1, "ranker.trees": 20}


@pytest.fixture
def predict(tmp_path):
    def predictions(kind, frames, **holdout):
        competition = competition_of(kind, frames, **holdout)
        run = shortlist.run(competition, settings=SMALL, out=tmp_path, submit_only=True)
        found = run.predictions()
        return found.astype({found.columns[0]: int}).set_index(found.columns[0])

    return predictions


def scrambled(frames, chosen, seed):
    """With other items and devices in the `chosen` rows, some of them never seen before."""
    rng, frames = np.random.default_rng(seed), dict(frames)
    for name in frames.keys() - {"train"}:
        rows = frames[name]
        other = {"device": rng.choice(["phone", "desk"], len(rows))}
        other["device"] = pd.Series(other["device"], rows.index).groupby(level=0).transform("first")
        other["item"] = rows.get("item", 0) + [1000, 1, -3][seed]
        if name == "views":  # a user of whom nothing else is known, who sorts before the others
            other["user"] = rows.user.mask(rows.index == rows.time.idxmax(), -1)
        changes = {c: rows[c].mask(chosen(rows), v) for c, v in other.items() if c in rows}
        frames[name] = rows.assign(**changes)
    return frames


def made_before(frames, moment):
    times = frames["test"].groupby("id").time.max()
    return times.index[times < moment]


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("kind", KINDS)
def test_nothing_at_or_after_a_request_changes_its_list(predict, kind, seed):
    frames, _ = frames_of(kind, seed)
    moment = np.random.default_rng(seed).choice(frames["test"].time[60:-60])
    later = scrambled(frames, lambda rows: rows.time >= moment, seed)
    first, second, early = predict(kind, frames), predict(kind, later), made_before(frames, moment)
    pd.testing.assert_frame_equal(first.loc[early], second.loc[early], check_categorical=False)
    assert not first.equals(second)


@pytest.mark.parametrize("kind", ["sessions", "impressions"])
@pytest.mark.parametrize("allowed", [False, None, True])
def test_learn_from_test_says_which_of_the_tests_other_rows_count(predict, kind, allowed):
    frames, _ = frames_of(kind)
    del frames["views"]
    times = frames["test"].groupby("id").time.agg(["min", "max"])
    start, end = TEST_START + 8 * HOUR, TEST_START + 16 * HOUR
    watched = times.index[(times["min"] >= start) & (times["max"] < end)]

    def lists(others):
        changed = scrambled(frames, lambda rows: others(rows) & ~rows.id.isin(watched), 1)
        found = predict(kind, changed, **({} if allowed is None else {"learn_from_test": allowed}))
        return found.loc[watched].to_csv()

    same = lists(lambda rows: rows.time < 0)
    assert (lists(lambda rows: rows.time < start) != same) == (allowed is not False)
    assert (lists(lambda rows: rows.time >= end) != same) == (allowed is True)


@pytest.mark.parametrize("kind", ["sessions", "rows"])
def test_items_that_first_appear_during_the_test_are_found(predict, kind):
    """An oracle's list would hold the true one nine times in ten, and a frozen one never."""
    frames, truth = frames_of(kind)
    new = truth[truth.item > frames["train"].item.max()]
    found = predict(kind, frames).reset_index().iloc[:, :2].astype(int)
    assert len(new) > 100
    assert len(new.merge(found.set_axis(["id", "item"], axis=1))) > 0.4 * len(new)
