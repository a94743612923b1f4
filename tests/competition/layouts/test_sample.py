"""A submission is the sample with its answers filled in, however the sample names its rows."""

import pandas as pd
import pyarrow as pa
import pytest
from pyarrow import parquet

import shortlist
from shortlist.competition.errors import InputError

TRAIN = "search,shop,day,item,taken/" + "".join(
    f"{n},x,{n},{item},{int(item == 5 + n % 3)}/" for n in range(30) for item in (5, 6, 7)
)
# Search 41 comes first, and shows item 7 twice.
TEST = "Id,search,shop,day,item/0,41,x,2,5/1,40,x,1,5/2,41,x,2,7/3,40,x,1,6/4,41,x,2,7/"
LISTS = {40: [6, 5], 41: [7, 5]}
RANKS = "Id,search,selected/4,41,1/3,40,1/2,41,2/1,40,2/0,41,3/"
CASES = {  # the track's keys, the sample, and how LISTS is written
    "no id, a list": ("k = 2", "items/5 6/5 6/", "items/7 5/6 5/"),
    "no id, columns": ("k = 2", "top_0,top_1/5,5/5,5/", "top_0,top_1/7,5/6,5/"),
    "no id, a score": ("k = 2", "p/0/0/0/0/0/", "p/0.5/0.5/1/1/1/"),
    "an id of two columns": (
        "k = 1",
        "day,shop,items/1,x,5/2,x,5/",
        "day,shop,items/1,x,6/2,x,7/",
    ),
    "two columns and the item": (
        "k = 2",
        "shop,day,item,score/x,1,5,0/x,2,5,0/x,1,6,0/x,2,7,0/",
        "shop,day,item,score/x,1,5,0.5/x,2,5,0.5/x,1,6,1/x,2,7,1/",
    ),
    "rows reordered": (
        "k = 1",
        "shop,day,item/x,1,5/x,2,5/x,1,6/x,2,7/x,2,7/",
        "shop,day,item/x,1,6/x,2,7/x,1,5/x,2,5/x,2,7/",
    ),
    "a score by row id": ("k = 2", "Id,p/4,0/3,0/2,0/1,0/0,0/", "Id,p/4,1/3,1/2,1/1,0.5/0,0.5/"),
    "a column that is kept": (
        "k = 2",
        "Id,score,note/0,0,a/1,0,b/2,0,c/3,0,d/4,0,e/",
        "Id,score,note/0,0.5,a/1,0.5,b/2,1,c/3,1,d/4,1,e/",
    ),
    "a rank by row id": ('k = 1, layout = "ranks"', RANKS, RANKS),
    "ranks from 0": ("k = 1", "Id,rank/0,0/1,0/2,1/3,1/4,2/", "Id,rank/0,2/1,1/2,0/3,0/4,1/"),
}
every_case = pytest.mark.parametrize(("keys", "sample", "right"), CASES.values(), ids=CASES)


@pytest.fixture
def write(tmp_path):
    def write(text, name="mine.csv"):
        (file := tmp_path / name).write_text(text.replace("/", "\n"))
        if name.endswith(".parquet"):
            pd.read_csv(file).to_parquet(file)
        return file

    return write


@pytest.fixture
def load(write, tmp_path):
    def load(sample, keys, name="sample.csv"):
        write(TRAIN, "train.csv")
        write(TEST, "test.csv")
        if sample:
            write(sample, name)
        write(
            'events = { file = "train.csv", item = "item", taken = "taken" }/'
            'holdout = { take = "rows", test = "test.csv", id = "search" }/'
            f'tracks.main = {{ users = "{name}", {keys} }}',
            "competition.toml",
        )
        return shortlist.load(tmp_path)

    return load


def errors(file, data):
    found = shortlist.check(file, data)
    return "\n".join(found.problem[found.level == "error"])


@every_case
def test_only_the_answers_are_filled_in(keys, sample, right, load, tmp_path, monkeypatch):
    monkeypatch.setattr("shortlist.competition.layouts.sample.BLOCK_ROWS", 2)
    data = load(sample, keys)
    run = shortlist.submit(LISTS, data, out=tmp_path / "out")
    assert run.submission().read_text().replace("\n", "/") == right
    best = run.predictions().query("rank == 1").iloc[:, :2].astype(int)
    assert sorted(best.to_numpy().tolist()) == [[40, 6], [41, 7]]
    again = shortlist.submit(run.submission(), data, out=tmp_path / "out")
    assert again.submission().read_text() == run.submission().read_text()


@every_case
def test_a_parquet_sample_gives_parquet(keys, sample, right, load, write, tmp_path):
    data = load(sample, keys, "sample.parquet")
    file = shortlist.submit(LISTS, data, out=tmp_path / "out").submission()
    pd.testing.assert_frame_equal(pd.read_parquet(file), pd.read_csv(csv := write(right)))
    assert "must be a Parquet file" in errors(csv, data)
    assert shortlist.score(file, {40: [6], 41: [7]}, competition=data, metric="mrr") == 1


def test_a_list_column_keeps_its_type_and_may_be_empty(load, write, tmp_path):
    kind = pa.large_list(pa.int32())
    parquet.write_table(pa.table({"items": pa.array([[], []], kind)}), tmp_path / "sample.parquet")
    data = load(None, "k = 2", "sample.parquet")
    written = parquet.read_table(shortlist.submit(LISTS, data, out=tmp_path / "out").submission())
    assert written.equals(pa.table({"items": pa.array([[7, 5], [6, 5]], kind)}))
    assert "items is of type" in errors(write("items/7 5/6 5/", "mine.parquet"), data)


def test_a_parquet_submission_isnt_copied_to_a_csvs_name(load, tmp_path):
    data = load("search,items/40,5/41,5/", "k = 1", "sample.parquet")
    with pytest.raises(InputError, match="the sample is Parquet"):
        shortlist.run(data, to=tmp_path / "submission.csv", out=tmp_path / "out")


def test_an_empty_list_keeps_its_row_where_rows_have_no_id(load, tmp_path):
    data = load("items/5 6/5 6/", 'k = 2, metric = "f1"')
    run = shortlist.submit({41: [], 40: [6]}, data, out=tmp_path / "out")
    assert run.submission().read_text() == 'items\n""\n6\n'
    assert run.predictions().iloc[:, :2].astype(int).to_numpy().tolist() == [[40, 6]]


def test_a_parquet_copy_of_a_csv_sample_still_gives_csv(load, write, tmp_path):
    write("search,items/40,5/41,5/", "sample.parquet")
    file = shortlist.submit(LISTS, load(None, "k = 1"), out=tmp_path / "out").submission()
    assert file.read_text() == "search,items\n40,6\n41,7\n"


@pytest.mark.parametrize(
    ("case", "old", "new", "message"),
    [
        ("a rank by row id", "2,41,2", "2,41,1", "rank that is repeated or out of line"),
        ("a rank by row id", "0,41,3", "0,41,4", "rank that is repeated or out of line"),
        ("a rank by row id", "0,41,3", "0,41,0", "must count up from 1"),
        ("a rank by row id", "0,41,3", "0,40,3", "'0 | 40' is in no row"),
        ("a rank by row id", "2,41,2", "4,41,2", "more often than in the sample"),
        ("a rank by row id", "Id,search", "search,Id", "must be exactly 'Id,search,selected'"),
        ("a score by row id", "2,1/", "", "Id '2' is missing from"),
        ("no id, a list", "6 5/", "", "has 1 rows, but must have 2"),
        ("no id, columns", "6,5/", "6,5/6,5/", "has 3 rows, but must have 2"),
        ("no id, columns", "7,5/6,5", "6,5/7,5", "isn't among its user's candidates"),
        ("an id of two columns", "2,x", "2,y", "is in no row of the sample"),
    ],
)
def test_check_holds_a_file_to_the_sample(case, old, new, message, load, write):
    keys, sample, right = CASES[case]
    data = load(sample, keys)
    assert errors(write(right), data) == ""
    assert message in errors(write(right.replace(old, new, 1)), data)


@pytest.mark.parametrize(
    ("sample", "message"),
    [
        (RANKS, 'selected could be a rank or a score.*layout = "ranks"'),
        ("top_0,top_1/5,5/", "has 1 rows, but must have 2.*follow the order of .*test.csv"),
        ("Id,p/4,0/9,0/", "row 3: Id '9' is in no row of .*test.csv"),
        ("search,shop,day/40,x,1/41,x,2/", "is in no layout that can be followed"),
        ("search,item,n,note/40,5,1,a/40,6,2,b/", "is in no layout that can be followed"),
        ("shop,items/x,5/", "shop 'x' is in several requests"),
    ],
)
def test_a_sample_whose_meaning_isnt_proved_is_refused(sample, message, load):
    with pytest.raises(InputError, match=message):
        load(sample, "k = 2")


def test_a_truth_may_have_the_columns_of_a_sample_of_ranks(load, write):
    data = load(RANKS, 'k = 2, metric = "mrr", layout = "ranks"')
    truth = write("Id,search,selected/4,41,0/3,40,1/2,41,0/1,40,0/0,41,1/", "truth.csv")
    assert shortlist.score(write(RANKS), truth, competition=data) == (1 + 1 / 2) / 2
