"""A user's feature that compares a request's candidates."""

import numpy as np
import pandas as pd
import pytest

import shortlist
from tests.api.shops import QUICK
from tests.contests import ROWS, SHOWN, Contest, named, rules

pytestmark = pytest.mark.slow

LISTS, LENGTH, TEST = 400, 30, 40
FEW_NEGATIVES = QUICK | {"ranker.negatives": 2}


@pytest.fixture(scope="module")
def contest():
    """The second cheapest of each list is taken. A user has several lists."""
    rng, request = np.random.default_rng(0), np.arange(LISTS).repeat(LENGTH)
    item = rng.random((LISTS, 200)).argsort()[:, :LENGTH]
    table = pd.DataFrame({"list": named("r", request), "user": named("u", request % 100)})
    table = table.assign(item=named("i", item), price=rng.random(len(table)))
    table["taken"] = (table.groupby("list").price.rank() == 2).astype(int)
    train, test = table[: -TEST * LENGTH], table[-TEST * LENGTH :]
    sample = pd.DataFrame({"list": test["list"].unique(), "items": "i0"})
    tables = {"train.csv": train, "test.csv": test.drop(columns="taken"), "sample.csv": sample}
    events = f"{SHOWN}; user = 'user'; numbers = ['price']"
    answer = dict(test[test.taken == 1][["list", "item"]].to_numpy())
    return Contest(rules(events, f"{ROWS}; id = 'list'"), tables, answer)


def place(history, candidates):
    return candidates.groupby("request").price.rank()


def run_with(contest, *features):
    settings = FEW_NEGATIVES | {"features": []}
    return shortlist.run(contest.load(), effort="quick", settings=settings, features=features)


def test_a_function_ranks_within_whole_lists_and_is_no_leak(contest, caplog):
    run = run_with(contest, place)
    assert contest.share_right(run.submission()) == 1
    assert "leak" not in caplog.text


def test_a_class_that_counts_its_list_is_given_all_of_it_and_another_is_not(contest):
    lengths = {"counts": [], "plain": []}

    class Counts(shortlist.Feature):
        name = "counts"

        def columns(self, pairs):
            sizes = np.bincount(pairs.row)[pairs.row]
            lengths[self.name].append(sizes.mean())
            return {self.name: sizes if self.name == "counts" else pairs.item % 2}

    run = run_with(contest, Counts, type("Plain", (Counts,), {"name": "plain"}))
    assert min(lengths["plain"]) < LENGTH / 5
    assert min(lengths["counts"]) > LENGTH / 3  # as when half the candidates are left out
    assert run.record.tracks["main"].importance.get("counts", 0) == 0


def test_a_rank_across_a_users_lists_is_refused(contest):
    with pytest.raises(shortlist.InputError, match=r"other requests.*groupby\('request'\)"):
        run_with(contest, lambda history, candidates: candidates.groupby("user").price.rank())
