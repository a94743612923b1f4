"""Bad input to the keys for requests gets an error that names the file, the row and the cause."""

import pytest

import shortlist
from tests.contests import CONTESTS


def cell(file, row, column, value):
    """`row` is as a spreadsheet numbers it."""

    def change(table):
        table[column] = table[column].astype(object)
        table.iloc[row - 2, table.columns.get_loc(column)] = value
        return table

    return lambda contest: contest.with_table(file, change)


def rows(file, kept):
    return lambda contest: contest.with_table(file, lambda table: table[kept])


def without(file, column):
    return lambda contest: contest.with_table(file, lambda table: table.drop(columns=column))


def rule(old, new):
    return lambda contest: contest.with_rules(old, new)


FAULTS = [
    ("akeed", cell("train.csv", 5, "taken", "maybe"), "train.csv, row 5: taken 'maybe' is neither"),
    ("akeed", cell("test.csv", 4, "item", ""), "test.csv, row 4: item is empty"),
    ("mind", cell("test.csv", 3, "user", "u7"), "test.csv, row 3: list 'r300' has a second user"),
    ("mind", without("train.csv", "list"), "train.csv shows no such list"),
    ("expedia", cell("test.csv", 4, "id", "s600"), "test.csv, row 4: id 's600' is there twice"),
    ("expedia", cell("test.csv", 4, "day", "soon"), "test.csv, row 4: day 'soon' isn't a date"),
    ("expedia", cell("test.csv", 4, "adults", "two"), "test.csv, row 4: adults 'two' isn't a"),
    ("expedia", rows("test.csv", slice(1, None)), "sample.csv, row 2: id 's600' has no row"),
    ("expedia", without("test.csv", "id"), "test.csv: has no column 'id'"),
    ("amexpert", cell("test.csv", 4, "holds", "['i1', "), "test.csv, row 4: holds .* cut short"),
    ("amexpert", rule("'holds'", "'next'"), "held and item name the same column"),
    ("file_of_labels", rows("labels.csv", slice(1, None)), "train.csv, row 2: id '0' is unknown"),
    ("zimnat", cell("Test.csv", 4, "i3", 2), "Test.csv, row 4: i3 '2' is neither 1 nor 0"),
    ("zimnat", rule("['i0',", "['i0', 'i0',"), "`item_columns` names the same column twice"),
    ("booking", rule("'0'", "9"), "test.csv: no item is '9'"),
    ("booking", cell("test.csv", 3, "item", "0"), "test.csv, row 4: .* a second masked row"),
    ("booking", cell("test.csv", 2, "day", "2024-03-01"), "test.csv, row 4: .* goes on after"),
    ("dressipi", rows("allowed.csv", slice(0)), "allowed.csv: lists no items"),
    ("dressipi", cell("allowed.csv", 3, "item", "item"), "allowed.csv, row 3: .* is the header"),
    ("dressipi", rule("test = 'view'", "tset = 'view'"), "test.csv: .* of kind 'test'"),
    ("dressipi", rule("kind = 'purchase'", "kind = 'buy'"), "no event is of kind 'buy'"),
    ("coupons", cell("coupons.csv", 4, "opens", "2025-01-01"), "row 4: .* closes before its opens"),
    ("coupons", rows("coupons.csv", slice(36)), "coupons.csv: no item is on sale in the test"),
    ("row_order", rule("order", "time"), '"#row" can only be the `order`'),
    ("row_order", rule("'#row'", "'#file'"), '"#file" can only be the `kind`'),
]


@pytest.mark.parametrize(("name", "spoil", "message"), FAULTS, ids=[fault[2] for fault in FAULTS])
def test_a_fault_is_named(name, spoil, message, tmp_path):
    data = spoil(CONTESTS[name]()).write(tmp_path / "data")
    with pytest.raises(shortlist.InputError, match=message):
        shortlist.load(data)
