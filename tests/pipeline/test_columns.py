"""The label is in the columns, and `init` and the quick recipe must find it."""

import numpy as np
import pandas as pd
import pytest

import shortlist
from tests.contests import Contest, dates, draws, listing, named, shown_lists, with_a_test
from tests.tiers import slow_but

SIZE, TEST = 900, 60
USERS = named("u", range(SIZE))


def rows(item, tables=None, **columns):
    table = pd.DataFrame({"user_id": USERS, "noise": draws(SIZE, 90, seed=9), **columns})
    table["item"] = named("i", item)
    test = table[-TEST:]
    files = {"train.csv": table[:-TEST], "test.csv": test.drop(columns="item")}
    files["sample_submission.csv"] = pd.DataFrame({"user_id": test.user_id, "item": "i0 i1 i2"})
    return Contest("", files | (tables or {}), dict(test[["user_id", "item"]].to_numpy()))


def lists(columns_for):
    table = shown_lists(SIZE).drop(columns="invited")
    table = table.assign(**columns_for(table.taken == 1, table.index // 4))
    table["item"] = named("i", draws(len(table), 10**6))
    tables, answer = with_a_test(table)
    del tables["sample.csv"]
    sample = listing("list", tables["test.csv"]["list"])
    return Contest("", tables | {"sample_submission.csv": sample}, answer)


def same_country():
    def columns(taken, request):
        asked = named("c", draws(SIZE, 40))[request]
        return {"asked": asked, "in": np.where(taken, asked, named("c", draws(4 * SIZE, 40, 1)))}

    return lists(columns)


def candidates_code():
    def columns(taken, request):
        seller = np.where(taken, draws(4 * SIZE, 20), 20 + draws(4 * SIZE, 60))
        return {"seller": np.random.default_rng(0).permutation(80)[seller]}

    return lists(columns)


def users_town_is_a_new_items():
    item, towns = draws(SIZE, 3000), named("t", np.random.default_rng(1).permutation(3000))
    tables = {
        "users.csv": pd.DataFrame({"user_id": USERS, "home": towns[item]}),
        "items.csv": pd.DataFrame({"item": named("i", range(3000)), "town": towns}),
    }
    return rows(item, tables)


def viewed_items_twin():
    item, ids = draws(SIZE, 3000), named("i", range(3000))
    items = pd.DataFrame({"item": ids, "model": named("m", np.arange(3000) // 2)})
    return rows(item, {"items.csv": items}, viewed=ids[item ^ 1])


def requests_code():
    code = draws(SIZE, 100)
    return rows(draws(100, 30, seed=1)[code], destination=code)


def users_code():
    code = draws(SIZE, 100)
    users = pd.DataFrame({"user_id": USERS, "branch": code})
    return rows(draws(100, 30, seed=1)[code], {"users.csv": users})


def nights_between_two_dates():
    day, nights = np.arange(SIZE) // 3, draws(SIZE, 9)
    arrival = day + draws(SIZE, 60, seed=1)
    return rows(nights, arrival_date=dates(arrival), until=dates(arrival + nights), on=dates(day))


def days_to_a_users_date():
    day, ahead = np.arange(SIZE) // 3, draws(SIZE, 20)
    users = pd.DataFrame({"user_id": USERS, "renewal": dates(day + ahead)})
    return rows(ahead // 2, {"users.csv": users}, on=dates(day))


CASES = {
    case.__name__: case
    for case in (
        *(same_country, candidates_code, users_town_is_a_new_items, viewed_items_twin),
        *(requests_code, users_code, nights_between_two_dates, days_to_a_users_date),
    )
}


@pytest.mark.parametrize("name", slow_but(CASES, "same_country"))
def test_the_rule_is_found_from_the_files_alone(name, tmp_path):
    contest = CASES[name]()
    data = contest.write(tmp_path / "data")
    (data / "competition.toml").unlink()
    shortlist.init(data, metric="map", k=3)
    run = shortlist.run(shortlist.load(data), out=tmp_path, effort="quick", submit_only=True)
    assert contest.share_right(run.submission()) > 0.9
