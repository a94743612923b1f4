"""Every table beside the log is drafted or asked about. The data is synthetic."""

import numpy as np
import pandas as pd
import pytest

from shortlist.competition.load import load_competition

USERS, ITEMS = np.arange(1, 201), np.arange(1, 301)


@pytest.fixture
def pairs(log, save, sample):
    save("train.csv", log[["user", "item"]])
    sample()
    return log[["user", "item"]]


@pytest.fixture
def dated(log, save, sample):
    save("train.csv", log[["user", "item", "time"]])
    sample()
    return log[["user", "item", "time"]]


def test_tables_of_users_items_and_categories_are_drafted(pairs, save, drafted, data):
    save("people.csv", {"user": USERS, "age": 20 + USERS % 7, "town": ["Oslo", "Rome"] * 100})
    save("schools.csv", {"user": USERS[:150], "years": USERS[:150] % 5})
    save("badges.csv", {"user": USERS.repeat(2), "badge": ["gold", "tin", "oak", "ash"] * 100})
    save("products.csv", {"item": ITEMS, "maker": [f"m{n % 9}" for n in ITEMS]})
    save("makers.csv", {"firm": [f"m{n}" for n in range(9)], "staff": range(10, 19)})
    draft = drafted("--answer", "events.file=train.csv")
    assert (draft["users"]["file"], "also_read" in draft) == ("people.csv", False)
    makers = {"item": "firm", "item_category": "maker", "numbers": ["staff"]}
    assert draft["tables"] == {
        "schools": {"file": "schools.csv", "user": "user", "numbers": ["years"]},
        "badges": {"file": "badges.csv", "user": "user", "feature": "badge"},
        "makers": {"file": "makers.csv", **makers},
    }
    assert {"staff"} <= load_competition(data).items.numbers.keys()


def test_friends_and_other_actions_are_drafted_once_the_log_is_known(pairs, save, drafted):
    other = pairs[::3].assign(item=pairs.item.where(pairs.user % 2 == 0, 301 - pairs.item))
    save("marks.csv", other.rename(columns={"item": "item_id"}).assign(mark=["a", "b"] * 400))
    save("links.csv", {"user": USERS.repeat(2), "other": np.arange(400) * 7 % 200 + 1})
    draft = drafted()
    assert (draft["events"]["file"], draft["tables"]["marks"]["file"]) == ("???", "???")
    assert drafted("--answer", "events.file=train.csv")["tables"] == {
        "links": {"file": "links.csv", "user": "user", "friend": "other"},
        "marks": {"file": "marks.csv", "user": "user", "item": "item_id", "categories": ["mark"]},
    }


@pytest.mark.parametrize("held", ["hidden pairs", "the log's own pairs"])
def test_pairs_that_may_be_labels_are_a_question(log, save, sample, drafted, held):
    save("train.csv", log.loc[log.position < 10, ["user", "item"]])
    rows = log[log.position >= 10] if held == "hidden pairs" else log[log.position < 4]
    save("more.csv", {"user": rows.user, "product": rows.item})
    sample()
    told = ["--answer", "events.file=train.csv"]
    assert drafted(*told)["tables"]["more"]["file"] == "???"
    assert (
        drafted(*told, "--answer", "tables.more.file=none")
        .keys()
        .isdisjoint({"tables", "also_read"})
    )


@pytest.mark.parametrize(("days", "file"), [(-1, "views.csv"), (30, "???"), (None, "???")])
def test_beside_a_dated_log_pairs_need_times_that_end_with_it(dated, save, drafted, days, file):
    views = dated[["user", "item"]].assign(seen=dated.time + pd.Timedelta(days=days or 0))
    save("views.csv", views if days else views.drop(columns="seen"))
    table = drafted("--answer", "events.file=train.csv")["tables"]["views"]
    assert (table["file"], table.get("time")) == (file, "seen" if days else None)


@pytest.mark.parametrize("text", ["city,rain\nOslo,3\nRome,1\n", "a,b\n1,2\n3,4,5\n6,7\n"])
def test_a_table_that_cant_be_placed_or_read_is_a_question(pairs, drafted, data, text):
    (data / "other.csv").write_text(text)
    assert drafted()["also_read"] == "???"
    assert "also_read" not in drafted("--answer", "also_read=none")
