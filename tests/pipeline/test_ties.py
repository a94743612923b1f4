"""Where nothing tells the candidates apart, neither the order of rows nor that of ids does."""

import numpy as np
import pandas as pd
import pytest

import shortlist
from tests.contests import LOG, ROWS, SHOWN, Contest, listing, rules

LISTS, TEST, LENGTH = 2000, 500, 4


def rows_that_count_up():
    """Every item is new, and a list's true one comes first and has its lowest id."""
    number = np.arange(LISTS * LENGTH)
    table = pd.DataFrame({"user": number // LENGTH, "item": number}).map("x{:05}".format)
    return table.assign(taken=(number % LENGTH == 0).astype(int))


def shown_lists():
    table = rows_that_count_up()
    train, test = table[: -TEST * LENGTH], table[-TEST * LENGTH :]
    tables = {"train.csv": train, "test.csv": test.drop(columns="taken")}
    tables["sample.csv"] = listing("user", test.user, "x00000")
    answer = dict(test[test.taken == 1][["user", "item"]].to_numpy())
    return Contest(rules(f"{SHOWN}; user = 'user'", ROWS, "k = 1"), tables, answer)


def given_candidates():
    table = rows_that_count_up()
    # Each user bought the next one's candidates, so all have sold alike.
    item = np.roll(table.item.to_numpy(), LENGTH)
    train = pd.DataFrame({"user": table.user, "item": item, "step": table.index})
    tables = {"train.csv": train, "given.csv": table[["user", "item"]]}
    tables["sample.csv"] = listing("user", table.user, "x00000")
    answer = dict(table[table.taken == 1][["user", "item"]].to_numpy())
    track = "k = 1; candidates = 'given.csv'"
    return Contest(rules(f"{LOG}; order = 'step'", "take = 'last'", track), tables, answer)


@pytest.mark.parametrize("model", ["popularity", None])
@pytest.mark.parametrize("made", [shown_lists, given_candidates])
def test_a_model_that_ties_everything_is_right_by_chance(made, model, tmp_path):
    contest = made()
    run = shortlist.run(contest.load(), model=model, effort="quick", out=tmp_path)
    assert contest.share_right(run.submission()) == pytest.approx(1 / LENGTH, abs=0.07)
    if made is shown_lists:
        assert max(run.scores["main"].values()) == pytest.approx(1 / LENGTH, abs=0.07)
