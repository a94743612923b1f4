import numpy as np
import pandas as pd
import pytest

from shortlist.features.feature import Pairs
from shortlist.features.matches import ColumnMatches
from shortlist.features.matching import MAX_MATCHES
from tests.contests import ROWS, SHOWN, Contest, draws, named, rules, shown_lists, with_a_test

LISTS = shown_lists().drop(columns="invited")
REQUEST, TAKEN = LISTS.index.to_numpy() // 4, LISTS.taken.to_numpy() == 1


def described(categories, numbers):
    """The test's rows, and their match columns."""
    table = pd.concat([LISTS, pd.DataFrame(categories | numbers)], axis=1)
    events = f"{SHOWN}; categories = {[*categories]}; numbers = {[*numbers]}"
    competition = Contest(rules(events, f"{ROWS}; id = 'list'"), *with_a_test(table)).load()
    test = competition.folds(competition.track("main")).to_predict(None)
    pairs = Pairs(test.requests, *test.candidates.nonzero())
    keys = [*zip(test.ids[pairs.row], test.history.items.ids[pairs.item], strict=True)]
    rows = table.set_index(["list", "item"]).loc[keys]
    return rows, ColumnMatches().fit(test.history).columns(pairs)


def test_only_the_pair_that_tells_is_matched_however_its_values_are_written():
    asked, other = draws(360, 50)[REQUEST], draws(360, 50, seed=1)[REQUEST]
    located = np.where(TAKEN, asked, draws(1440, 50, seed=2))
    categories = {"asked": [f"{n:03}" for n in asked], "other": other.astype(str)}
    rows, found = described(categories, {"located": located, "decoy": draws(1440, 50, seed=3)})
    assert [*found] == ["asked_equals_shown_located"]
    assert found["asked_equals_shown_located"].tolist() == [
        *(rows.asked.astype(int) == rows.located)
    ]


def test_cells_with_several_values_give_how_many_they_share():
    likes = draws(720, 40).reshape(-1, 2)[REQUEST] + [0, 40]
    tags = np.where(TAKEN[:, None], likes, draws(2880, 40, seed=1).reshape(-1, 2) + np.r_[0, 40])
    cells = {"likes": map("|".join, likes.astype(str)), "tags": map(", ".join, tags.astype(str))}
    rows, found = described({name: [*column] for name, column in cells.items()}, {})
    shared = [
        len({*a.split("|")} & {*b.split(", ")}) for a, b in rows[["likes", "tags"]].to_numpy()
    ]
    assert found["likes_shared_with_shown_tags"].tolist() == shared


def test_numbers_are_subtracted_where_nearness_tells_and_not_where_one_column_does():
    rng = np.random.default_rng(0)
    budget, anything = rng.uniform(50, 500, 360)[REQUEST], rng.uniform(50, 500, (3, 1440))
    numbers = {"budget": budget, "price": np.where(TAKEN, budget - 5, anything[0])}
    numbers["stars"] = np.where(TAKEN, anything[1] / 10 + 250, anything[2])
    rows, found = described({}, numbers)
    assert [name for name in found if "stars" in name] == []
    assert found["budget_minus_shown_price"] == pytest.approx(rows.budget - rows.price, abs=1e-3)


def test_unrelated_flags_are_not_matched():
    flags = {f"a{n}": draws(360, 2, seed=n)[REQUEST] for n in range(40)}
    flags |= {f"b{n}": draws(1440, 2, seed=100 + n) for n in range(40)}
    assert described({}, flags)[1] == {}


def test_a_wide_table_gives_a_bounded_number_of_matches():
    asked = named("c", draws(360, 50))[REQUEST]
    located = np.where(TAKEN, asked, "elsewhere")
    columns = {f"a{n}": asked for n in range(10)} | {f"b{n}": located for n in range(10)}
    assert len(described(columns, {})[1]) == MAX_MATCHES
