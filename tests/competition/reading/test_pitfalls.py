"""Files as other tools leave them give the clean file's result, or a refusal with the cause."""

import io
import json
import tomllib
from uuid import UUID
from zipfile import ZipFile

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from pyarrow import parquet

from shortlist.competition.errors import InputError
from shortlist.competition.load import competition_from_frames, load_competition
from shortlist.competition.reading import files
from shortlist.store.folder import list_runs

EVENTS = '[events]\nfile = "log.csv"\nuser = "user"\nitem = "item"\n'
ITEMS = EVENTS + '[items]\nfile = "items.csv"\nid = "item"\n'
TRACK = 'time = "day"\n[windows]\ndays = {}\n[tracks.next]\nusers = "sample.csv"\nk = 3\n'
COMPOSED, DECOMPOSED = "jos\u00e9", "jose\u0301"
LONG_IDS = 108_775_015 + 37 * np.arange(40)
VERY_LONG_IDS = np.random.default_rng(0).integers(10**17, 10**18, 40)
IDS_OF_21_DIGITS = [1000 * int(one) + 7 for one in VERY_LONG_IDS]


def events(frame, keys=""):
    return competition_from_frames(tomllib.loads(EVENTS + keys), {"log.csv": frame}).log


def item_ids(cells):
    return list(events(pd.DataFrame({"user": "u", "item": cells})).item)


def as_parquet(**columns):
    parquet.write_table(pa.table(columns), buffer := io.BytesIO())
    return buffer.getvalue()


def daily(days, window, last=()):
    """A log of 30 rows on each of `days` from 1 March, and one more on each day in `last`."""
    dates = np.datetime64("2024-03-01") + np.append(np.repeat(days, 30), last).astype(int)
    rows = "".join(f"u{at % 7},p{at % 5},{date}\n" for at, date in enumerate(dates))
    return {
        "competition.toml": EVENTS + TRACK.format(window),
        "log.csv": "user,item,day\n" + rows,
        "sample.csv": "user,prediction\nu0,\n",
    }


@pytest.mark.parametrize(
    "cells",
    [
        LONG_IDS.astype(np.float32),
        np.float32([1, 2**24 + 1]),
        np.float16([1, 2049]),
        [1.0, 2.0**53 + 2],
        LONG_IDS.astype(np.float32).astype(int),
        LONG_IDS.astype(np.float32).astype(float),
        [np.format_float_positional(one, trim="0") for one in LONG_IDS.astype(np.float32)],
        VERY_LONG_IDS.astype(float).astype(int),
        VERY_LONG_IDS // 1000 * 1000,  # Excel keeps 15 digits
        -VERY_LONG_IDS.astype(float).astype(int),
        [f"{float(one):.0f}" for one in IDS_OF_21_DIGITS],
        [str(one // 10**6 * 10**6) for one in IDS_OF_21_DIGITS],
        # JavaScript prints a float's shortest digits, and then zeros.
        [np.format_float_positional(float(one), trim="-") for one in VERY_LONG_IDS],
        ["9007199254740994.0"],
        *([cell] for cell in ["1.23E+11", "1,23E+11", "1.0877502e+08", "1e+16", "1.08775E8"]),
    ],
)
def test_ids_that_a_float_has_rounded_are_refused(cells):
    with pytest.raises(InputError, match=r"item '.*' was rounded"):
        item_ids(cells)


@pytest.mark.parametrize(
    "ids",
    [
        LONG_IDS,
        LONG_IDS * 1000,
        LONG_IDS << 22,
        20_000_000 + 2 * np.arange(99),
        np.array([2**24 - 1]),
    ],
)
def test_long_ids_that_are_exact_are_kept_even_if_round(ids):
    assert item_ids(ids) == item_ids(ids.astype(float)) == list(map(str, ids))


@pytest.mark.parametrize(
    "ids", [IDS_OF_21_DIGITS, -VERY_LONG_IDS, [10**18 + 1000 * n for n in range(99)]]
)
def test_ids_too_long_for_a_float_are_kept_as_text(ids):
    assert item_ids(list(map(str, ids))) == list(map(str, ids))


@pytest.mark.parametrize("cell", [r"['a\x']", r"['a\ud800']"])
def test_a_printed_list_with_a_broken_escape_is_refused(cell):
    with pytest.raises(InputError, match=r"row 1: item .* is a printed list"):
        events(pd.DataFrame({"user": ["u"], "item": [cell]}))


def test_uuids_are_read_as_they_print():
    one = UUID(int=2**100 + 7)
    packed = pa.table({"user": ["u"], "item": pa.array([one.bytes], pa.binary(16))})
    assert item_ids([one]) == list(events(packed).item) == [str(one)]


def test_an_accent_is_spelled_as_in_the_sample_for_users_and_the_log_for_items(load):
    competition = load(
        {
            "competition.toml": EVENTS + TRACK.format(1) + ITEMS.removeprefix(EVENTS),
            "log.csv": f"user,item,day\n{COMPOSED},{COMPOSED},2024-03-01\n"
            f"u,{DECOMPOSED},2024-03-02",
            "items.csv": f"item\n{DECOMPOSED}\n",
            "sample.csv": f"user,prediction\n{DECOMPOSED},\n",
        }
    )
    assert competition.track("next").rows.tolist() == [DECOMPOSED] == list(competition.log.user[:1])
    assert competition.log.item.categories.tolist() == competition.items.ids.tolist() == [COMPOSED]


def test_an_export_that_lost_its_zeros_is_noticed_beside_one_that_kept_them(load):
    rows = "".join(f"u,0{n}\nu,{n}\n" for n in range(1, 4))
    with pytest.raises(InputError, match="row 3: item '1' lost the leading zeros"):
        load(
            {
                "competition.toml": ITEMS,
                "log.csv": "user,item\n" + rows,
                "items.csv": "item\n01\n02\n03",
            }
        )


LISTS = [
    [[10, 20], [30, None], None],
    [np.array([10.0, 20.0]), np.array([30, np.nan]), np.array([])],
    ["[10, 20]", "[30, None]", "[]"],
    ["[ 10\n  20]", "[30. nan]", ""],
    ["['10', '20']", '["30"]', "[]"],
    ["['10' '20']", "[b'30']", "[]"],
    ["[np.int64(10), np.int64(20)]", "[np.str_('30')]", "[]"],
    ["array([10, 20], dtype=int32)", "array([30])", "array([], dtype=int64)"],
    ["(10, 20)", "(30,)", "()"],
]


@pytest.mark.parametrize("separator", ["", 'list_separator = " "', 'list_separator = ","'])
@pytest.mark.parametrize("cells", LISTS)
def test_typed_and_printed_lists_mean_the_same_in_events_and_categories(cells, separator):
    log = events(pd.DataFrame({"user": ["a", "b", "c"], "item": cells}), separator)
    assert list(zip(log.user, log.item, strict=True)) == [("a", "10"), ("a", "20"), ("b", "30")]
    tables = {
        "log.csv": pd.DataFrame({"user": ["u"], "item": ["a"]}),
        "items.csv": pd.DataFrame({"item": ["a", "b", "c"], "tags": cells}),
    }
    spec = tomllib.loads(f'{ITEMS}categories = ["tags"]\n{separator}')
    tags = competition_from_frames(spec, tables).items.categories["tags"]
    assert tags.values.tolist() == ["10", "20", "30"]
    assert tags.members.toarray().tolist() == [[1, 1, 0], [0, 0, 1], [0, 0, 0]]


def test_quoted_entries_keep_their_commas_and_brackets_in_names_make_no_list(load):
    names = ["it's", "a, b", "é"]
    tags = pd.DataFrame(
        {"item": [*"abcd"], "tags": [str(names), json.dumps(names), "(none)", "[Live]|[x]"]}
    )
    spec = ITEMS + 'categories = ["tags"]\nlist_separator = "|"'
    items = load(
        {"competition.toml": spec, "log.csv": "user,item\nu,a", "items.csv": tags.to_csv()}
    ).items
    assert items.categories["tags"].values.tolist() == sorted([*names, "(none)", "[Live]", "[x]"])


@pytest.mark.parametrize(
    ("cell", "message"),
    [
        (str(np.arange(2000)), "row 1: .* cut short"),
        ("[(10, 0.5)]", "holds more than ids"),
        ([{"id": 10}], "the column 'item' holds cells of type list<"),
    ],
)
def test_a_list_that_isnt_all_its_ids_is_refused(cell, message):
    with pytest.raises(InputError, match=message):
        item_ids([cell])


@pytest.mark.parametrize("convert", [pl.from_pandas, pa.Table.from_pandas])
def test_polars_and_arrow_tables_read_as_a_dataframe_does(convert):
    frame = pd.DataFrame(
        {
            "user": pd.Categorical(["v", "u"]),
            "item": [["b", "a"], ["a"]],
            "day": pd.to_datetime(["1970-01-03", "1970-01-04"]),
        }
    )
    log = events(convert(frame), 'time = "day"')
    assert list(zip(log.user, log.item, log.time, strict=True)) == [
        ("v", "b", 2),
        ("v", "a", 2),
        ("u", "a", 3),
    ]


def test_half_floats_and_periods_are_read_from_parquet(load):
    days = pd.period_range("1970-01-05", periods=2, freq="W")
    frame = pd.DataFrame({"user": 1, "item": 2, "day": days, "stars": np.float16([4.5, np.nan])})
    spec = EVENTS + 'time = "day"\nrating = "stars"'
    log = load({"competition.toml": spec, "log.parquet": frame.to_parquet()}).log
    np.testing.assert_array_equal([log.time, log.rating], [[4, 11], [4.5, np.nan]])


def test_a_folder_of_parquet_parts_is_one_table_also_in_a_zip(load, tmp_path):
    folder = {
        "competition.toml": EVENTS,
        "log.parquet/user=u/part-0.snappy.parquet": as_parquet(item=[1, 2]),
        "log.parquet/user=v%20w/part-0.snappy.parquet": as_parquet(item=[3]),
        "log.parquet/_temporary/0/part-1.parquet": "half",
        "log.parquet/_SUCCESS": "",
    }
    with ZipFile(tmp_path / "all.zip", "w") as archive:
        for name, content in folder.items():
            archive.writestr(name, content)
    further_down = {f"data/{name}": content for name, content in folder.items()}
    for read in (load(folder), load(further_down), load_competition(tmp_path / "all.zip")):
        assert (list(read.log.user), list(read.log.item)) == (["u", "u", "v w"], ["1", "2", "3"])


@pytest.mark.parametrize("cell", ["x" * 10_000, ["x" * 10_000]])
def test_a_small_parquet_file_that_unpacks_past_the_limit_is_refused(load, monkeypatch, cell):
    monkeypatch.setattr(files, "SMALL", 10**6)
    packed = as_parquet(user=["u"] * 1000, item=[cell] * 1000)
    with pytest.raises(InputError, match="more than the limit"):
        load({"competition.toml": EVENTS, "log.parquet": packed})


@pytest.mark.parametrize(
    ("window", "last", "rows"),
    [(7, [400], "602"), (7, [31], "602"), (7, [24, 24], "602, 603"), (1, [20, 20], "602, 603")],
)
def test_a_window_of_stray_rows_or_of_a_day_cut_short_is_refused(load, window, last, rows):
    with pytest.raises(InputError, match=f"row {rows}: the log all but ends on 2024-03-20"):
        load(daily(range(20), window, last))


@pytest.mark.parametrize(
    ("days", "window", "last"),
    [(range(20), 7, [20]), (range(0, 70, 7), 7, []), ([*range(10), *range(40, 47)], 7, [])],
)
def test_a_short_last_day_weekly_dates_and_a_pause_leave_the_window_sound(load, days, window, last):
    assert len(load(daily(days, window, last)).log) == 30 * len(days) + len(last)


@pytest.mark.parametrize(("unit", "times"), [("s", [400, 462]), ("ms", [1.60e9, 1.75e9])])
def test_a_unit_that_squeezes_the_log_into_1970_is_refused(unit, times):
    with pytest.raises(InputError, match='"days" or "weeks"'):
        events(
            pd.DataFrame({"user": 1, "item": 2, "t": times}), f'time = "t"\ntime_unit = "{unit}"'
        )


@pytest.mark.parametrize("total", ['Total,,"1,003.50"', "Grand Total,,3", "合計,,3", ",TOTAL:,3"])
def test_a_last_row_of_totals_is_no_item_and_no_event(load, total):
    tables = {"log.csv": "user,item,price\nu,a,1\n", "items.csv": "item,name,price\na,Total,1\n"}
    spec = {"competition.toml": ITEMS + 'title = "name"\nnumbers = ["price"]'}
    competition = load(spec | {name: text + total for name, text in tables.items()})
    assert (list(competition.log.item), competition.items.titles.tolist()) == (["a"], ["Total"])


def test_an_item_whose_title_is_total_is_kept_in_the_last_row(load):
    tables = {"log.csv": "user,item\ntotal,1\n", "items.csv": "item,name\n1,Total\n"}
    competition = load({"competition.toml": ITEMS + 'title = "name"'} | tables)
    assert (list(competition.log.user), competition.items.titles.tolist()) == (["total"], ["Total"])


def test_an_item_table_without_rows_is_refused(load):
    with pytest.raises(InputError, match=r"items\.csv: has no rows"):
        load({"competition.toml": ITEMS, "log.csv": "user,item\nu,a\n", "items.csv": "item,name\n"})


def test_the_log_can_be_the_item_table_where_its_titles_agree(load):
    spec = {"competition.toml": ITEMS.replace("items.csv", "log.csv") + 'title = "title"'}
    rows = "user,item,title\nu,a,Capo\nv,a,Capo\nv,b,Tuner\n"
    assert load(spec | {"log.csv": rows}).items.titles.tolist() == ["Capo", "Tuner"]
    with pytest.raises(InputError, match="row 5: item 'b' is repeated from row 4"):
        load(spec | {"log.csv": rows + "w,b,Strap\n"})


def test_the_encoding_option_names_one_file_or_all(load):
    folder = {"competition.toml": ITEMS, "log.csv": "user,item\nu,茶".encode("shift_jis")}
    one = load(folder | {"items.csv": "item\n茶"}, encoding="log.csv=shift_jis")
    both = load(folder | {"items.csv": "item\n茶".encode("shift_jis")}, encoding="shift_jis")
    assert list(one.log.item) == one.items.ids.tolist() == both.items.ids.tolist() == ["茶"]
    with pytest.raises(InputError, match="'sjs' is no encoding"):
        load(folder, encoding="sjs")


def test_a_run_loads_its_data_again_in_the_encoding_that_it_was_given(cli, tmp_path):
    for name, text in daily(range(30), 7).items():
        (tmp_path / name).write_bytes(text.replace("p1", "茶").encode("big5"))
    options = "--data", tmp_path, "--out", tmp_path / "out", "--model", "popularity"
    assert cli("track", "all", *options, "--encoding", "big5").status == 0
    (run,) = list_runs(tmp_path / "out")
    assert "茶" in run.competition().log.item.categories


@pytest.mark.parametrize(("cell", "keys"), [("1970-01-03", ""), ("172800", 'time_unit = "s"')])
def test_an_items_creation_is_a_date_or_unix_time_and_may_be_unknown(load, cell, keys):
    tables = {"log.csv": "user,item\nu,a\n", "items.csv": f"item,added\nb,\na,{cell}\n"}
    items = load({"competition.toml": f'{ITEMS}created = "added"\n{keys}'} | tables).items
    np.testing.assert_array_equal(items.created, [2, np.nan])
