"""One odd cell leaves the rest of its column as it was, or is named. So are too many columns."""

import io

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from pyarrow import parquet

import shortlist
from shortlist import init
from shortlist.competition.errors import InputError
from shortlist.competition.reading.columns import Column
from shortlist.competition.reading.list_cells import in_any_style
from shortlist.competition.table import NEGATIVES
from shortlist.competition.text import text_index

EVENTS = "[events]\nfile = 'log.csv'\nuser = 'user'\nitem = 'item'\n"
SHOWN = """
events = { file = 'train.csv', item = 'item', taken = 'taken', %s = ['mood'] }
holdout = { take = 'rows', test = 'test.csv', id = 'id' }
tracks.main = { users = 'sample.csv', k = 2 }
"""


def pages(first, count):
    """Four rows each, which share a mood."""
    page = np.repeat(first + np.arange(count), 4)
    item = np.tile(range(4), count)
    return pd.DataFrame({"id": page, "item": item, "mood": page % 5, "taken": 1 * (item == 0)})


def shown(load, role, train, test):
    tables = {"train": train, "test": test.drop(columns="taken")}
    tables["sample"] = test[["id"]].drop_duplicates().assign(items="")
    files = {f"{name}.csv": table.to_csv(index=False) for name, table in tables.items()}
    return load(files | {"competition.toml": SHOWN % role})


def log_with(load, cells, keys):
    table = pd.DataFrame({"user": range(len(cells)), "item": "a", "x": cells})
    text = table.to_csv(index=False)
    return load({"log.csv": text, "competition.toml": EVENTS + keys}).log


def items_with(load, table, keys):
    files = {"log.csv": "user,item\nann,1\n", "items.csv": table.to_csv(index=False)}
    return load(files | {"competition.toml": EVENTS + keys}).items


@pytest.mark.parametrize("role", ["numbers", "categories"])
@pytest.mark.parametrize("cell", [np.nan, 77], ids=["blank", "other"])
@pytest.mark.parametrize("file", ["train", "test"])
def test_a_stray_cell_gets_the_context_of_its_request(load, caplog, role, cell, file):
    tables = {"train": pages(0, 40), "test": pages(40, 10)}
    clean = shown(load, role, **tables)
    tables[file].loc[4, "mood"] = cell  # a blank also turns the file's other moods into `3.0`
    spoiled = shown(load, role, **tables)
    assert [*getattr(spoiled.track("main").context, role)] == ["mood"]
    assert spoiled.fingerprint == clean.fingerprint
    assert caplog.text.count(f"{file}.csv, row 6: mood is blank or unlike") == 1


@pytest.mark.parametrize("other", [0, np.nan])
def test_a_flag_that_few_candidates_have_is_no_context(load, other):
    train, test = pages(0, 400).assign(mood=other), pages(400, 10).assign(mood=0)
    train.loc[[0, 4, 8], "mood"] = 1
    competition = shown(load, "numbers", train, test)
    assert competition.track("main").context.numbers == {}
    assert np.nansum(competition.tables.get(NEGATIVES).numbers["mood"]) == 0


def test_the_codes_of_a_file_with_a_blank_match_those_of_the_others(load):
    files = {"log.csv": "user,item\nann,1\n", "a.csv": "id,c\n1,3.0\n2,\n", "b.csv": "id,c\n3,3\n"}
    keys = "[items]\nfile = ['a.csv', 'b.csv']\nid = 'id'\ncategories = ['c']"
    items = load(files | {"competition.toml": EVENTS + keys}).items
    assert items.categories["c"].values.tolist() == ["3"]


def test_a_category_has_one_value_for_both_spellings_of_an_accent(load):
    train, test = pages(0, 40).assign(mood="cafe\u0301"), pages(40, 10).assign(mood="caf\u00e9")
    competition = shown(load, "categories", train, test)
    assert competition.log.categories["mood"].categories.tolist() == ["caf\u00e9"]


def test_init_names_a_table_with_too_many_columns(tmp_path):
    pd.DataFrame(np.arange(5005).reshape(5, -1)).add_prefix("c").to_csv(tmp_path / "log.csv")
    with pytest.raises(InputError, match=r"1,001 columns .* limit of 1,000"):
        init(tmp_path)


TAGS = "[items]\nfile = 'items.csv'\nid = 'id'\ncategories = ['tags']"


@pytest.mark.parametrize(("cell", "tags"), [("nan", "abc"), ("d", "abcd")])
def test_printed_lists_stay_lists_beside_a_word(load, cell, tags):
    table = pd.DataFrame({"id": [1, 2, 3], "tags": [cell, "['a', 'b']", "['b', 'c']"]})
    assert items_with(load, table, TAGS).categories["tags"].values.tolist() == [*tags]


def test_a_printed_list_that_is_cut_short_is_named(load):
    table = pd.DataFrame({"id": [1, 2, 3], "tags": ["['a', 'b']", "['b', 'c']", "['a', "]})
    with pytest.raises(InputError, match=r"row 4: tags .* cut short"):
        items_with(load, table, TAGS)


def test_one_list_does_not_choose_the_separator_of_the_others():
    def split(cells, known=None):
        column = Column.of("f", "c", 2 + np.arange(3), pa.array(cells).dictionary_encode())
        return in_any_style(known)(column)[1].tolist()

    assert split(["a b", "b c", "a,c"])[:2] == [2, 2]
    assert split(["a,b", "b,c", "a,c b"])[:2] == [2, 2]
    with pytest.raises(InputError, match="row 4: c 'a,c' is split by commas"):
        split(["a b", "b c", "a,c"], text_index([*"abc"]))


DAYS = [f"01/{day:02}/2024" for day in range(1, 29)]
ISO = [f"2024-01-{day:02}" for day in range(1, 29)]


@pytest.mark.parametrize(
    ("cells", "keys", "problem"),
    [
        (["1.250"] * 12 + ["1,5"], "numbers = ['x']", "'1,5' alone shows"),
        (["1,250"] * 12 + ["1,5"], "numbers = ['x']", "'1,5' alone shows"),
        ([*DAYS[:12], "13/01/2024"], "time = 'x'", "'13/01/2024' alone shows"),
        ([*DAYS, "13/01/2024"], "time = 'x'", "'13/01/2024' has the day first"),
        ([*ISO, "0"], "time = 'x'\ntime_unit = 's'", "'0' isn't a date"),
    ],
)
def test_the_cell_that_would_change_the_reading_of_the_others_is_named(load, cells, keys, problem):
    with pytest.raises(InputError, match=f"row {len(cells) + 1}: x {problem}"):
        log_with(load, cells, keys)


def test_one_second_value_does_not_turn_quantities_into_codes(load):
    table = pd.DataFrame({"id": [*range(20), 7], "name": "pages", "value": 100 + np.arange(21)})
    keys = "[[items.features]]\nfile = 'items.csv'\nid = 'id'\nfeature = 'name'\nvalue = 'value'"
    with pytest.raises(InputError, match="id '7' has two values"):
        items_with(load, table, keys)


def test_a_zoned_time_needs_no_database_of_zones(load):
    """A zone that no database has fails in Arrow just as every zone does where there is none."""
    times = pa.array([86_400_000 + 6 * 3_600_000], pa.timestamp("ms", "Nowhere/Land"))
    with pytest.raises(pa.ArrowInvalid):
        times.cast(pa.string())
    parquet.write_table(pa.table({"user": [1], "item": [2], "at": times}), file := io.BytesIO())
    rules = f"timezone = 'Asia/Taipei'\n{EVENTS}time = 'at'"
    log = load({"log.parquet": file.getvalue(), "competition.toml": rules}).log
    assert log.time.tolist() == pytest.approx([1 + 14 / 24])


def wide(count):
    names = [f"c{n}" for n in range(count)]
    return names, ",".join(["user", "item", *names]) + "\nann,a" + ",1" * count


@pytest.mark.parametrize(("key", "count"), [("numbers", 1000), ("item_columns", 3000)])
def test_a_wide_table_is_read(load, key, count):
    names, text = wide(count)
    log = load({"log.csv": text, "competition.toml": f"{EVENTS}{key} = {names}"}).log
    assert len(log.numbers or log.item) == count


def test_too_many_columns_are_refused(load):
    names, text = wide(9999)
    with pytest.raises(InputError, match="has 10,001 columns, over the limit of 10,000"):
        load({"log.csv": text, "competition.toml": EVENTS})
    spec = {"events": {"file": "log", "user": "user", "item": "item"}}
    with pytest.raises(InputError, match="has 10,001 columns"):
        shortlist.from_frames(spec, {"log": pd.DataFrame(np.ones((1, 10_001)))})
    with pytest.raises(InputError, match="name 1,001 columns, over the limit of 1,000"):
        load({"log.csv": text, "competition.toml": f"{EVENTS}numbers = {names[:1001]}"})
