import io
import json
import shlex
import time
from pathlib import Path
from types import SimpleNamespace
from zipfile import ZipFile

import pytest

import shortlist
from tests.runs.mock_kaggle import HANG

H_AND_M = "h-and-m-personalized-fashion-recommendations"
FILES = {"train.csv": b"user,item\n" + b"1,2\n" * 500, "more/items.csv": b"item\n2\n"}


def zipped(files):
    with ZipFile(content := io.BytesIO(), "w") as archive:
        for name, data in files.items():
            archive.writestr(name, data)
    return content.getvalue()


def contents(folder):
    paths = (path for path in Path(folder).rglob("*") if path.is_file())
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in paths}


@pytest.fixture
def fetch(cli, kaggle, tmp_path, monkeypatch):
    """Into `new/data`. The client's long pauses between attempts are left out."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(time, "sleep", lambda _: None)
    monkeypatch.setattr("shortlist.submissions.kaggle.client.RETRY_SECONDS", 0)
    kaggle.archives["contest"] = zipped(FILES)
    return lambda name="contest", *options: cli("fetch", name, "--data", "new/data", *options)


def test_the_files_are_unpacked_and_an_unknown_competition_leads_to_init(fetch):
    result = fetch()
    assert (result.status, contents("new/data")) == (0, FILES)
    assert result.out.endswith("\nshortlist init --data new/data\n")


def test_the_command_that_is_printed_runs(shop, cli, kaggle):
    kaggle.archives["contest"] = zipped(contents(shop.data))
    command = cli("fetch", "contest", "--data", "my data").out.splitlines()[-1]
    assert cli(*shlex.split(command)[1:], "--model", "popularity").status == 0


@pytest.mark.parametrize("name", ["h-and-m", H_AND_M])
def test_a_preset_is_known_by_its_name_and_by_its_slug(fetch, kaggle, name):
    kaggle.archives[H_AND_M] = zipped(FILES)
    assert json.loads(fetch(name, "--json").out) == {
        "kaggle": H_AND_M,
        "preset": "h-and-m",
        "files": ["more/items.csv", "train.csv"],
        "data": "new/data",
        "next": "shortlist track all --data new/data",
    }


def test_a_preset_of_several_competitions_uses_one_that_was_joined(fetch, kaggle):
    kaggle.archives["2022-adl-final-hahow-unseen-user-course-prediction"] = zipped(FILES)
    assert (fetch("hahow").status, contents("new/data")) == (0, FILES)


def test_rules_not_yet_accepted_get_their_address(fetch):
    result = fetch("h-and-m")
    assert (result.status, Path("new").exists()) == (2, False)
    assert f"accept its rules at https://www.kaggle.com/competitions/{H_AND_M}/rules" in result.err


@pytest.mark.parametrize("name", ["../up", "https://www.kaggle.com/c/contest", ""])
def test_a_name_that_is_no_slug_is_refused_before_any_call(fetch, kaggle, name):
    assert ("neither a slug" in fetch(name).err, kaggle.calls) == (True, [])


def test_a_download_that_breaks_off_once_is_completed(fetch, kaggle):
    kaggle.cut_downloads = 1
    assert (fetch().status, contents("new/data")) == (0, FILES)


def test_a_download_that_keeps_breaking_off_leaves_nothing(fetch, kaggle):
    kaggle.cut_downloads = 100
    result = fetch()
    assert (result.status, "downloading the files failed" in result.err) == (2, True)
    assert not Path("new").exists()


def test_a_download_that_stalls_leaves_nothing(fetch, kaggle, monkeypatch):
    fetch("to-import-the-client")
    kaggle.faults["DownloadDataFiles"] = HANG
    monkeypatch.setattr("shortlist.submissions.kaggle.client.CALL_SECONDS", 0.5)
    assert ("no answer" in fetch().err, Path("new").exists()) == (True, False)


@pytest.mark.parametrize(
    "archive",
    [b"<html>Sign in</html>", zipped(FILES)[:-30], zipped(FILES).replace(b"item\n2", b"item\n3")],
    ids=["a page", "cut short", "a changed byte"],
)
def test_a_damaged_download_leaves_nothing(fetch, kaggle, archive):
    kaggle.archives["contest"] = archive
    assert ("is damaged" in fetch().err, Path("new").exists()) == (True, False)


def test_files_too_large_for_the_disk_are_refused(fetch, monkeypatch):
    monkeypatch.setattr("shutil.disk_usage", lambda _: SimpleNamespace(free=2000))
    assert ("larger disk" in fetch().err, Path("new").exists()) == (True, False)


def test_no_file_is_written_outside_the_folder(fetch, kaggle):
    kaggle.archives["contest"] = zipped({"../../../up.csv": b"1"})
    assert (fetch().status, contents("new")) == (0, {"data/up.csv": b"1"})


def test_a_second_fetch_adds_what_is_missing_and_keeps_other_files(fetch):
    fetch()
    Path("new/data/train.csv").rename("new/data/mine.csv")
    assert (fetch().status, contents("new/data")) == (0, FILES | {"mine.csv": FILES["train.csv"]})


@pytest.mark.parametrize("name", ["train.csv", "zoo"])
def test_a_file_in_the_way_stops_the_fetch_and_nothing_changes(fetch, kaggle, name):
    kaggle.archives["contest"] = zipped(FILES | {"zoo/last.csv": b"1"})
    Path("new/data").mkdir(parents=True)
    Path("new/data", name).write_bytes(b"mine")
    result = fetch()
    assert (result.status, name in result.err) == (2, True)
    assert [(path.name, path.read_bytes()) for path in Path("new/data").iterdir()] == [
        (name, b"mine")
    ]


@pytest.mark.usefixtures("fetch")
def test_python_fetches_into_a_folder_named_by_a_string():
    fetched = shortlist.fetch("contest", "mine")
    assert (fetched.files, contents("mine")) == (sorted(FILES), FILES)
