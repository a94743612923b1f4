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
