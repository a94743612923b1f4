import gzip
import io
import tomllib
from dataclasses import replace
from zipfile import ZipFile

import numpy as np
import pandas as pd
import pytest

from benchmarks.simulators.h_and_m import write_shop
from shortlist.competition.errors import InputError
from shortlist.competition.fingerprint import fingerprint
from shortlist.competition.load import competition_from_frames, load_competition
from shortlist.competition.reading import files as data_files
from shortlist.competition.table import VALIDATION

BORN = "6000000000000000000000aa"  # 0x60000000 seconds: 2021-01-14 08:25:36 UTC
SPLITS = {
    "competition.toml": """
        timezone = "Asia/Taipei"
        events = { file = "train.csv", user = "user", item = "item", list_separator = " " }
        groups.topic = { file = "topics.csv", id = "id", name = "name", category = "topics" }
        [splits]
        train = { start = 2021-01-01, end = 2021-08-31 }
        validation = { start = 2021-09-01, end = 2021-10-31 }
        test = { start = 2021-11-01, end = 2021-12-31 }
        [items]
        file = "items.csv"
        id = "item"
        id_time = "objectid"
        complete = true
        categories = ["topics"]
        list_separator = ","
        prefixes.fields = { column = "topics", separator = "_" }
        parts = { file = "parts.csv", id = "item", text = ["chapter"], numbers = ["length"] }
        [tracks]
        items = { users = "test.csv", validation = "val.csv", k = 3 }
        topics = { users = "test.csv", validation = "val_topics.csv", groups = "topic", k = 3 }
    """,
    "train.csv": "user,item\nv,b 51\nu,b\n",
    "items.csv": f'item,topics\nb,"art_ink, art_oil"\n{BORN},\n51,"tech_web,tech_web"\n',
    "parts.csv": "item,chapter,length\nb,Two,0.1\nb,One,0.2\nb,One,0.3\n51,,\n",
    "topics.csv": "id,name\n2,art_ink\n10,tech_web\n",
    "test.csv": "user,item\nw,placeholder\nu,placeholder\n",
    "val.csv": "user,item\nu,51\nx,\n",
    "val_topics.csv": "user,topic\nu,10\n",
}
DATED = """
    events = { file = "log.csv", user = "user", item = "item", time = "day" }
    windows.days = 1
    tracks.next = { users = "sample.csv", k = 3 }
"""


def content(competition):
    return fingerprint(replace(competition, origin=None))


def dated(history, window, sample="u"):
    rows = [f"{pair},2021-01-01" for pair in history] + [f"{pair},2021-01-02" for pair in window]
    log = "\n".join(["user,item,day", *rows])
    return {"competition.toml": DATED, "log.csv": log, "sample.csv": f"user,items\n{sample},\n"}


def pairs(log):
    return list(zip(log.user, log.item, strict=True))


def zipped(files):
    with ZipFile(buffer := io.BytesIO(), "w") as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return buffer.getvalue()


def frames(files):
    tables = {name: text for name, text in files.items() if name.endswith(".csv")}
    return {name: pd.read_csv(io.StringIO(text)) for name, text in tables.items()}


def test_lists_become_logs_and_tracks(load):
    competition = load(SPLITS)
    assert pairs(competition.log) == [("v", "b"), ("v", "51"), ("u", "b")]
    assert pairs(competition.tables.get(VALIDATION)) == [("u", "51")]
    track = competition.track("items")
    assert (track.header, track.rows.tolist()) == (("user", "item"), ["w", "u"])
    assert track.validation.to_dict() == {"u": ["51"], "x": []}
    assert competition.groups["topic"].ids.tolist() == ["10", "2"]


def test_the_item_table_is_sorted_split_and_joined_with_its_parts(load):
    items = load(SPLITS).items
    assert items.ids.tolist() == ["51", BORN, "b"]
    np.testing.assert_allclose(items.created, [np.nan, 0x60000000 / 86400 + 8 / 24, np.nan])
    assert items.categories["topics"].members.toarray().tolist() == [[0, 0, 1], [0] * 3, [1, 1, 0]]
    assert items.categories["fields"].values.tolist() == ["art", "tech"]
    assert items.categories["fields"].members.toarray().tolist() == [[0, 1], [0, 0], [1, 0]]
    assert items.text["chapter"].tolist() == ["", "", "One\nTwo"]
    np.testing.assert_allclose(items.numbers["length"], [np.nan, np.nan, 0.6])
    assert items.numbers["parts"].tolist() == [1, 0, 3]


def test_the_order_of_a_tables_rows_changes_nothing(load):
    tables = frames(SPLITS)
    names = ["items.csv", "parts.csv", "topics.csv"]
    turned = {name: tables[name][::-1].to_csv(index=False) for name in names}
    assert content(load(SPLITS | turned)) == content(load(SPLITS))


def test_optional_files_may_be_absent(load):
    competition = load(SPLITS | {"val.csv": None, "parts.csv": None})
    assert competition.tables.get(VALIDATION) is None
    assert competition.track("items").validation is None
    assert competition.track("topics").validation.to_dict() == {"u": ["10"]}


TRAIN = SPLITS["train.csv"]
NO_TRAIN = SPLITS | {"train.csv": None}
COPIES = {
    "sub-folders": {f"a/data/{name[:3]}/{name}": text for name, text in SPLITS.items()},
    "a zip in the folder": {"all.zip": zipped(SPLITS | {"__MACOSX/._train.csv": "\0"})},
    "gzip": NO_TRAIN | {"train.csv.gz": gzip.compress(TRAIN.encode())},
    "zipped file": NO_TRAIN | {"train.csv.zip": zipped({"train.csv": TRAIN})},
    "parquet": NO_TRAIN | {"train.parquet": frames(SPLITS)["train.csv"].to_parquet()},
    "an old copy further down": SPLITS | {"old/train.csv": "user,item\nz,b\n"},
}


@pytest.mark.slow
@pytest.mark.parametrize("copy", COPIES)
def test_files_are_found_in_any_usual_copy(load, copy):
    assert content(load(COPIES[copy])) == content(load(SPLITS))


def test_frames_give_the_same_competition_as_files(load):
    made = competition_from_frames(tomllib.loads(SPLITS["competition.toml"]), frames(SPLITS))
    assert content(made) == content(load(SPLITS))


def test_a_zip_is_read_in_place_up_to_the_limit(tmp_path, monkeypatch):
    (path := tmp_path / "all.zip").write_bytes(zipped(SPLITS | {"../escape.csv": "a,b"}))
    assert len(load_competition(path).log) == 3
    assert list(tmp_path.iterdir()) == [path]
    monkeypatch.setattr(data_files, "MAX_UNPACKED", 20)
    with pytest.raises(InputError, match="more than the limit"):
        load_competition(path)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"train.csv": None}, "has no file train.csv. It holds competition.toml, items.csv"),
        ({"train.csv": None, "a/train.csv": TRAIN, "b/train.csv": TRAIN}, "could be .*a/train"),
        ({"competition.toml": None}, "has no competition.toml, nor the files of a preset"),
        ({"train.csv": "user,item\n"}, "train.csv: has no rows"),
        ({"train.csv": TRAIN + "v,b\n"}, "train.csv, row 4: user 'v' is repeated from row 2"),
        ({"train.csv": TRAIN + ",b\n"}, "train.csv, row 4: user is empty"),
        ({"train.csv": TRAIN + "z,b c\n"}, "train.csv, row 4: item 'c' is unknown"),
        ({"val.csv": "user,item\nu,c\n"}, "val.csv, row 2: item 'c' is unknown"),
        ({"val_topics.csv": "user,topic\nu,3\n"}, "row 2: topic '3' is unknown"),
        ({"test.csv": "u,placeholder\nw,placeholder\n"}, "test.csv: has no header"),
        ({"val.csv": "x,51 b\nu,51\n"}, "val.csv: has no header: its first row, for 'x'"),
        ({"test.csv": "user,item\nu,\nu,\n"}, "test.csv, row 3: user 'u' is repeated"),
        ({"items.csv": SPLITS["items.csv"] + "b,\n"}, "items.csv, row 5: item 'b' is repeated"),
        ({"items.csv": SPLITS["items.csv"].replace("51", "051")}, "'51' lost the leading zeros"),
        ({"train.csv": TRAIN + "1.23E+11,b\n"}, "rounded"),
        ({"topics.csv": "id,name\n2,x\n10,y\n"}, "no name is among the items' topics"),
    ],
)
def test_bad_data_is_refused_by_file_row_and_cause(load, changes, message):
    with pytest.raises(InputError, match=message):
        load(SPLITS | changes)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("complete", "complet", "Did you mean 'complete'"),
        ("Asia/Taipei", "Taipei", "no time zone"),
        ("complete = true", 'price = "cost"', "price = 'cost' isn't among numbers"),
        ("complete = true", 'time_unit = "s"', "need a column of dates"),
        ("complete = true", 'time_unit = "s"\ntime_format = "%Y"', "time_format, not both"),
        ("complete = true", 'encoding = "big6"', "no encoding"),
        ("complete = true", 'separator = "||"', "one ASCII character"),
        ('groups = "topic"', 'groups = "topics"', "Did you mean 'topic'"),
        ('column = "topics"', 'column = "tags"', "isn't among categories"),
        ("2021-08-31", "2021-09-01", "without overlap"),
        ("[splits]", "windows.days = 7\n[splits]", "not both"),
        ("items = {", '"../items" = {', "letters, digits"),
        ("k = 3", "k = 1001", "tracks.items.k"),
    ],
)
def test_a_faulty_competition_file_is_refused_by_key(load, old, new, message):
    with pytest.raises(InputError, match=message):
        load(SPLITS | {"competition.toml": SPLITS["competition.toml"].replace(old, new)})


def test_a_blank_rating_is_an_event_without_one(load):
    spec = 'events = { file = "log.csv", user = "user", item = "item", rating = "stars" }'
    log = load({"competition.toml": spec, "log.csv": "user,item,stars\nu,a,4\nu,b,\nv,a,0\n"}).log
    np.testing.assert_array_equal(log.rating, [4, np.nan, 0])


def test_ids_that_look_like_numbers_stay_apart(load):
    ids = ["007", "12e3", "7", "NA"]
    log = load(dated([f"{name},{name}" for name in ids], ["7,7"], sample="7")).log
    assert log.user.categories.tolist() == log.item.categories.tolist() == ids


def test_decimals_are_dropped_from_known_ids_only(load):
    log = load(dated(["51.0,1.0", "52.0,1.5"], ["53.0,1.0"], sample="51")).log
    assert pairs(log) == [("51", "1.0"), ("52", "1.5"), ("53", "1.0")]


def test_the_validation_window_never_changes_how_earlier_ids_are_read(load):
    log = load(dated(["u,1.0", "u,2", "u,7"], ["u,1", "u,2.0", "u,007"])).log
    assert list(log.item) == ["1.0", "2", "7", "1", "2", "007"]


def test_the_h_and_m_preset_is_recognised_and_keeps_leading_zeros(tmp_path):
    write_shop(tmp_path, users=50, items=30, events=400, days=30)
    competition = load_competition(tmp_path)
    written = pd.read_csv(tmp_path / "transactions_train.csv", dtype=str)
    assert list(competition.log.item) == written.article_id.tolist()
    assert competition.items.ids.str.startswith("0").all()
    assert competition.track("purchases").header == ("customer_id", "prediction")
    with pytest.raises(InputError, match="Did you mean 'h-and-m'"):
        load_competition(tmp_path, "h-and-n")
