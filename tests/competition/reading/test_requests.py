"""What the keys for requests make of the files."""

import pandas as pd

from tests.contests import CONTESTS, LAST, ROWS, Contest, listing, rules


def test_an_item_has_every_value_of_its_attribute():
    items = CONTESTS["capillary"]().load().items
    (category,) = items.categories.values()
    own = category.values[category.members[[items.ids.get_loc("101")]].indices]
    assert sorted(value[-2:] for value in own) == ["c2", "c3"]


def test_the_users_of_several_files_all_have_their_profiles():
    contest = CONTESTS["zimnat"]()
    users, given = (
        contest.load().users,
        pd.concat([contest.tables[f"{n}.csv"] for n in ("Train", "Test")]),
    )
    assert dict(zip(users.ids, users.numbers["age"], strict=True)) == dict(
        given[["ID", "age"]].to_numpy()
    )


def test_two_codes_may_name_one_kind():
    log = pd.DataFrame({"user": "ann", "item": [*"abc"], "code": [0, 1, 2]})
    events = "file = 'log'; user = 'user'; item = 'item'; order = '#row'; kind = 'code'"
    text = rules(f"{events}; kinds = {{ 0 = 'view', 1 = 'view' }}", LAST)
    history = (
        Contest(text, {"log": log, "sample.csv": listing("user", ["ann"])}, {}).load().history()
    )
    assert history.code.tolist() == ["view", "view", "2"]


def test_each_of_a_users_rows_holds_its_own_list():
    days = ["2024-01-09", "2024-01-02"]
    train = pd.DataFrame({"user": "ann", "day": days, "holds": ["a b", "a"], "item": ["c", "b"]})
    tables = {"train.csv": train, "sample.csv": listing("user", ["bob"])}
    tables["test.csv"] = pd.DataFrame({"user": ["bob"], "day": "2024-01-05", "holds": "a"})
    events = "file = 'train.csv'; user = 'user'; item = 'item'; held = 'holds'; time = 'day'"
    history = Contest(rules(events, ROWS), tables, {}).load().history()
    by_row = history[history.user.str.startswith("ann")].groupby("day").item.agg(" ".join)
    assert by_row.tolist() == ["a b", "a b c"]


def test_a_column_that_the_masked_rows_leave_blank_is_no_context():
    def with_country(table):
        return table.assign(country=("of " + table.item).mask(table.item == "0", ""))

    contest = CONTESTS["booking"]().with_rules("['device']", "['device', 'country']")
    contest = contest.with_table("train.csv", with_country).with_table("test.csv", with_country)
    assert [*contest.load().track("main").context.categories] == ["device"]


def test_the_one_list_of_allowed_items_may_have_other_columns():
    contest = CONTESTS["dressipi"]().with_table("allowed.csv", lambda table: table.assign(price=3))
    assert {*contest.load().track("main").allowed} == {*contest.tables["allowed.csv"].item}
