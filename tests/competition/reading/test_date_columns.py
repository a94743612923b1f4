import numpy as np
import pandas as pd
import pytest

import shortlist
from tests.contests import ROWS, Contest, rules

SEARCHED = pd.to_datetime(["2024-02-27 23:00", "2024-02-28 08:00", "2024-03-01 12:00"])
CHECK_IN = pd.to_datetime(["2024-02-28", "2024-03-14", "2024-03-31"])
CHECK_OUT = pd.to_datetime(["2024-03-01", None, "2024-04-07"])


def searches(write=lambda dates: dates, keys="", more="", **tables):
    dates = {"at": SEARCHED, "check_in": CHECK_IN, "check_out": CHECK_OUT}
    table = pd.DataFrame({"id": ["a", "b", "c"], "item": ["x", "y", "x"]})
    table = table.assign(**{name: write(column) for name, column in dates.items()})
    tables |= {"train.csv": table[:2], "test.csv": table[2:].drop(columns="item")}
    tables["sample.csv"] = pd.DataFrame({"id": ["c"], "items": "x"})
    events = "file = 'train.csv'; item = 'item'; time = 'at'; numbers = ['check_in', 'check_out']"
    return Contest(rules(events + keys, f"{ROWS}; id = 'id'", more=more), tables, {})


@pytest.mark.parametrize(
    ("write", "keys"),
    [
        (lambda dates: dates, ""),
        (lambda dates: dates.strftime("%d.%m.%Y %H:%M"), "; time_format = '%d.%m.%Y %H:%M'"),
        (lambda dates: dates.strftime("%Y%m%d"), ""),
        (lambda dates: (dates - pd.Timestamp(0)).total_seconds(), "; time_unit = 's'"),
    ],
    ids=["typed", "formatted", "digits", "unix"],
)
def test_a_date_among_the_numbers_gives_its_spans_and_calendar_parts(write, keys):
    competition = searches(write, keys).load()
    train, test = competition.log.numbers, competition.track("main").context.numbers
    expected = {
        "days_at_to_check_in": [1, 15, 30],
        "days_check_in_to_check_out": [2, np.nan, 7],
        "check_in_weekday": [2, 3, 6],
        "check_in_day": [28, 14, 31],
        "check_out_month": [3, np.nan, 4],
    }
    np.testing.assert_equal({name: [*train[name], *test[name]] for name in expected}, expected)


def test_a_filler_in_the_tests_dates_leaves_its_other_cells_read_as_trainings_are():
    def with_a_filler(table):
        return pd.concat([table, table.assign(id="d", check_in="0")])

    contest = searches(lambda dates: dates.strftime("%Y%m%d")).with_table("test.csv", with_a_filler)
    contest = contest.with_table("sample.csv", lambda t: pd.concat([t, t.assign(id="d")]))
    spans = contest.load().track("main").context.numbers["days_at_to_check_in"]
    np.testing.assert_equal(spans, [30, np.nan])


@pytest.mark.parametrize("file", ["train.csv", "test.csv"])
def test_training_and_the_test_may_spell_a_date_differently(file):
    def as_digits(table):
        return table.assign(check_in=table.check_in.dt.strftime("%Y%m%d"))

    competition = searches().with_table(file, as_digits).load()
    tables = competition.log, competition.track("main").context
    assert [span for one in tables for span in one.numbers["days_at_to_check_in"]] == [1, 15, 30]


def test_a_date_that_the_test_lacks_gives_the_test_no_span_that_training_lacks():
    more = dict.fromkeys(["a", "b", "c"], "2024-05-01")
    contest = searches().with_rules("'check_out'", "'a', 'b', 'c', 'check_out'")
    contest = contest.with_table("train.csv", lambda table: table.assign(**more))
    competition = contest.with_table("test.csv", lambda table: table.assign(a="2024-05-01")).load()
    assert competition.track("main").context.numbers.keys() < competition.log.numbers.keys()


def test_dates_that_were_read_as_plain_numbers_keep_the_fingerprint_that_runs_stored():
    items = pd.DataFrame({"id": ["x", "y"], "opens": [20240228, 20240314]})
    keys = "[items]; file = 'items'; id = 'id'; numbers = ['opens']"
    contest = searches(lambda dates: dates.strftime("%Y%m%d"), more=keys, items=items)
    assert contest.load().fingerprint == "5c25163d2943aaa6cfdd99c9aba26c8d"


def test_a_date_may_come_from_a_joined_table():
    stays = pd.DataFrame({"id": ["a", "b", "c"], "check_out": CHECK_OUT})
    contest = searches(keys="; joins = [{ file = 'stays', on = 'id' }]", stays=stays)
    for name in "train.csv", "test.csv":
        contest = contest.with_table(name, lambda table: table.drop(columns="check_out"))
    np.testing.assert_equal(contest.load().log.numbers["days_check_in_to_check_out"], [2, np.nan])


def test_an_items_date_gives_its_span_from_the_items_creation():
    items = pd.DataFrame({"id": ["x", "y"], "made": "2024-01-01", "opens": CHECK_IN[:2]})
    keys = "[items]; file = 'items'; id = 'id'; created = 'made'; numbers = ['opens']"
    found = searches(more=keys, items=items).load().items
    assert found.numbers["days_made_to_opens"].tolist() == [58, 73]


def test_a_slip_among_dates_is_named_as_no_date():
    def spoil(table):
        return pd.concat([table, table[:1].assign(id="d")]).assign(
            check_in=["2024-03-01", "2024-03-02", "soon"]
        )

    with pytest.raises(shortlist.InputError, match="check_in 'soon' isn't a date"):
        searches().with_table("train.csv", spoil).load()
