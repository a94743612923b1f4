"""A competition file in Python."""

import pickle
import shutil
from zipfile import ZipFile

import numpy as np
import pandas as pd
import pytest

import shortlist

FILE = """\
from pathlib import Path
import pandas as pd

Path(__file__).with_name("ran").touch()

def competition(data):
    wide = pd.read_csv(data / "wide.csv")
    events = wide.melt("user", var_name="step", value_name="item")
    return {
        "events": {"file": events, "user": "user", "item": "item", "order": "step"},
        "holdout": {"take": "last"},
        "tracks": {"main": {"users": data / "sample.csv", "k": 3}},
    }
"""
QUICK = "--model", "popularity"


@pytest.fixture
def data(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (folder := tmp_path / "data").mkdir()
    items = np.random.default_rng(0).random((40, 12)).argsort(axis=1)[:, :5]
    pd.DataFrame(items).rename_axis("user").to_csv(folder / "wide.csv")
    sample = pd.DataFrame({"user": [7, 3, 5], "items": "1 2 3"})
    sample.to_csv(folder / "sample.csv", index=False)
    return folder


@pytest.fixture
def file(tmp_path):
    (path := tmp_path / "mine.py").write_text(FILE)
    return path


def test_frames_and_files_stand_side_by_side(data, file):
    loaded = shortlist.load(data, file)
    assert len(loaded.history()) == 200
    assert loaded.track("main").rows.tolist() == ["7", "3", "5"]


def test_a_zip_is_the_same_competition_as_its_folder(data, file, tmp_path):
    packed = shutil.make_archive(tmp_path / "packed", "zip", tmp_path, "data")
    one, other = shortlist.load(data, file), shortlist.load(packed, file)
    assert (one.fingerprint, one.spec) == (other.fingerprint, other.spec)
    unpacked = other.origin.python.data
    other.origin.python.unpacked.cleanup()
    assert not unpacked.exists()


def test_a_zip_cannot_unpack_outside_its_folder(file, tmp_path):
    with ZipFile(packed := tmp_path / "bad.zip", "w") as archive:
        archive.writestr("a\\..\\..\\escaped.csv", "a,b")
    with pytest.raises(shortlist.InputError, match="outside its zip"):
        shortlist.load(packed, file)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('melt("user"', 'melt("usr"', "mine.py, line 8: KeyError"),
        ("import pandas as pd", "import pandas as", "mine.py, line 2: invalid syntax"),
        ("import pandas as pd", "raise SystemExit(3)", "mine.py, line 2: SystemExit"),
        ("def competition(data)", "def competition()", "needs `def competition(data)`"),
        ("return {", "keys = {", "returned NoneType, but must return a dict"),
        ('"item": "item"', '"item": "itm"', "events.file: has no column 'itm'"),
        ('"item": "item"', '"item": events', "events.item: is a DataFrame"),
        ('"k": 3', '"kk": 3', "mine.py: tracks.main: unknown key 'kk'"),
        ('"holdout"', '"tables": {"t": {"file": events, "user": "user"}}, "holdout"', "own labels"),
    ],
)
def test_a_mistake_is_cited_by_line_or_key(cli, data, file, old, new, message):
    file.write_text(FILE.replace(old, new))
    outcome = cli("stats", "--data", data, "--competition", file)
    assert outcome.status == 2
    assert message in outcome.err


def test_a_file_in_the_data_folder_is_not_run(cli, data):
    (data / "competition.py").write_text(FILE)
    outcome = cli("track", "all", "--data", data)
    assert f"--competition {data / 'competition.py'}" in outcome.err
    assert not (data / "ran").exists()


@pytest.mark.parametrize(
    "command", ["explain 7", "report", "remake latest", "compare A B", "blend A B", "alike A B"]
)
def test_a_stored_run_runs_its_file_only_if_that_is_named(cli, data, file, command):
    loaded = shortlist.load(data, file)
    runs = {name: shortlist.run(loaded, model="popularity").id for name in "AB"}
    (ran := file.with_name("ran")).unlink()
    words = [runs.get(word, word) for word in command.split()]
    assert f"--competition {file}" in cli(*words).err
    assert "--competition" in cli(*words, "--data", data).err
    assert not ran.exists()
    outcome = cli(*words, "--competition", file)
    assert outcome.status == 0, outcome.err


def test_the_runs_copy_is_offered_once_the_file_has_changed(cli, data, file):
    copy = (
        shortlist.run(shortlist.load(data, file), model="popularity").path / "competition/mine.py"
    )
    file.write_text("changed")
    assert copy.read_text() == FILE
    assert f"--competition {copy}" in cli("remake", "latest").err
    assert "byte for byte" in cli("remake", "latest", "--competition", copy).out


def test_a_second_run_adds_nothing_to_the_cache(cli, data, file, tmp_path):
    def cached():
        assert cli("track", "all", "--data", data, "--competition", file, *QUICK).status == 0
        return sorted((tmp_path / "out/cache").rglob("*"))

    assert cached() == cached() != []


def test_a_pickle_for_workers_holds_none_of_the_files_code(data, file):
    loaded = shortlist.load(data, file)
    assert pickle.loads(pickle.dumps(loaded)).fingerprint == loaded.fingerprint


WRITE = """
def write(predictions, path):
    lines = predictions.groupby("user", sort=False).item.agg(lambda own: "|".join(map(str, own)))
    path.write_text("who=what\\n" + "".join(f"{user}={line}\\n" for user, line in lines.items()))
"""


@pytest.fixture
def writer(data, file):
    (data / "sample.txt").write_text("who=what\n7=1|2|3\n3=1|2|3\n5=1|2|3\n")
    file.write_text(FILE.replace('"k": 3', '"k": 3, "sample": "sample.txt"') + WRITE)
    return shortlist.load(data, file)


def as_written(run):
    rows = pd.read_csv(run.path / "main.csv").itertuples(index=False)
    return "who=what\n" + "".join(f"{user}={items.replace(' ', '|')}\n" for user, items in rows)


def test_every_kind_of_run_submits_what_write_makes(writer, tmp_path):
    first = shortlist.run(writer, model="popularity", to=tmp_path / "copy.txt")
    second = shortlist.run(writer, model="covisit")
    blended = shortlist.blend([first, second.submission()], weights=[1, 1], competition=writer)
    for run in first, blended, shortlist.submit(second.predictions(), writer):
        assert run.submission().name == "main.txt"
        assert run.submission().read_text() == as_written(run)
        assert (run.path / "competition/mine.py").is_file()
    assert (tmp_path / "copy.txt").read_text() == as_written(first)
    assert len(shortlist.explain(first, 7, split="test")) == 3


def test_remake_compares_the_written_file(writer):
    run = shortlist.run(writer, model="popularity")
    run.submission().write_text("edited")
    assert shortlist.remake(run).files == ["written/main.txt: 4 of 4 lines differ"]


@pytest.mark.parametrize(
    ("text", "level", "problem"),
    [
        ("", "error", "is empty"),
        ("user=what\n7=1|2\n3=1|2\n5=1|2\n", "error", "must be the header"),
        ("who=what\n7=1|2\n3=1|2\n", "error", "has 2 rows, and the sample 3"),
        ("who=what\n7=1|2\n3=1|2\n3=1|2\n", "error", "ids are missing, such as '5'"),
        ("who=what\n7=1 2\n3=1 2\n5=1 2\n", "warning", "is punctuated with ' ='"),
    ],
)
def test_check_holds_a_written_file_to_the_sample(writer, data, tmp_path, text, level, problem):
    assert shortlist.check(data / "sample.txt", writer).empty
    (path := tmp_path / "made.txt").write_text(text)
    first = shortlist.check(path, writer).iloc[0]
    assert first.level == level
    assert problem in first.problem


def test_check_holds_written_parquet_to_the_samples_columns(writer, data, file, tmp_path):
    pd.DataFrame({"next": [[1], [2], [3]]}).to_parquet(data / "sample.parquet")
    pd.DataFrame({"other": [[1], [2], [3]]}).to_parquet(made := tmp_path / "made.parquet")
    file.write_text(file.read_text().replace("sample.txt", "sample.parquet"))
    loaded = shortlist.load(data, file)
    assert shortlist.check(data / "sample.parquet", loaded).empty
    assert "has the columns ['other']" in shortlist.check(made, loaded).problem[0]


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('groupby("user"', 'groupby("usr"', "mine.py, line 16: KeyError"),
        ("path.write_text", "str", "`write` must make a file"),
        ("lines.items()", "lines.iloc[:2].items()", "Kaggle would refuse the file"),
        ("sample.txt", "lost.txt", "has no lost.txt"),
    ],
)
def test_a_faulty_write_makes_no_run(cli, writer, data, file, old, new, message):
    file.write_text(file.read_text().replace(old, new))
    assert message in cli("track", "all", "--data", data, "--competition", file, *QUICK).err
    assert shortlist.list_runs().empty


@pytest.mark.slow
def test_workers_give_the_same_file(writer):
    alone, spread = (shortlist.run(writer, effort="quick", workers=n) for n in (None, 2))
    assert alone.submission().read_bytes() == spread.submission().read_bytes()


def test_submit_only_writes_the_same_file_and_leaves_the_input_alone(cli, data, file, tmp_path):
    before = {path: path.read_bytes() for path in data.iterdir()}
    data.chmod(0o555)
    command = "track", "all", "--data", data, "--competition", file, "--effort", "quick"
    assert cli(*command, "--submit-only", "--to", "submission.csv").status == 0
    data.chmod(0o755)
    assert {path: path.read_bytes() for path in data.iterdir()} == before
    run = shortlist.open_run()
    assert run.scores == {"main": {}}
    assert not [*(run.path / "validation").iterdir()]
    assert "byte for byte" in cli("remake", "latest", "--competition", file).out
    assert cli(*command, "--out", "whole").status == 0
    whole = shortlist.open_run(out="whole").submission()
    assert (tmp_path / "submission.csv").read_bytes() == whole.read_bytes()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--submit-only --validate-only", "writes no submission"),
        ("--to a.csv --seeds 2", "--seeds makes several"),
        ("--to data", "is a folder"),
        ("--to mine.py/a.csv", "is no folder that can be written to"),
    ],
)
def test_a_bad_destination_is_refused_before_training(cli, data, file, tmp_path, options, message):
    outcome = cli("track", "all", "--data", data, "--competition", file, *options.split())
    assert message in outcome.err
    assert not (tmp_path / "out").exists()


def impressions(ids):
    """Lists of three, whose users' ids are text."""
    shown = pd.DataFrame({"page": np.repeat(ids, 3), "item": [*"xyz"] * len(ids)})
    shown["user"] = [f"U{row // 3 % 5}" for row in range(len(shown))]
    keys = {
        "events": {"file": "train", "user": "user", "item": "item", "taken": "clicked"},
        "holdout": {"take": "rows", "test": "test", "id": "page"},
        "tracks": {"main": {"users": "pages", "k": 3}},
    }
    train, test = shown[:90].assign(clicked=[1, 0, 0] * 30), shown[90:]
    frames = {"train": train, "test": test, "pages": test[["page"]].drop_duplicates()}
    return shortlist.from_frames(keys, frames), test


@pytest.mark.parametrize("kind", [int, str])
def test_predictions_merge_with_the_test_on_request_ids_of_either_type(kind, tmp_path):
    competition, test = impressions([*map(kind, range(40))])
    predictions = shortlist.run(competition, model="popularity", out=tmp_path).predictions()
    assert len(test.merge(predictions, on=["page", "item"])) == 30


def test_impressions_get_no_claim_that_users_come_back(caplog, tmp_path):
    with caplog.at_level("INFO", "shortlist"):
        shortlist.run(impressions(range(40))[0], model="popularity", out=tmp_path)
    assert "lists for" in caplog.text
    assert "come back" not in caplog.text


def test_open_run_says_to_load_a_competition_that_is_only_named(data, file):
    shortlist.run(shortlist.load(data, file), model="popularity")
    with pytest.raises(shortlist.InputError, match=r"load\(DATA, 'mine.py'\)"):
        shortlist.open_run(competition="mine.py")
