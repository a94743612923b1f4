import os
import shlex
import shutil
import tomllib

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import shortlist
from benchmarks.simulators.h_and_m import write_shop
from shortlist.competition.load import load_competition
from shortlist.drafting.document import Document, Guess, Section


@pytest.fixture
def shop(log, save, sample, data):
    save("orders.csv", log[["user", "item", "time"]])
    sample()
    return data


def contents(folder):
    return {file: file.read_bytes() for file in folder.rglob("*") if file.is_file()}


@pytest.mark.parametrize("zipped", [False, True])
def test_the_command_that_init_prints_writes_a_submission(cli, shop, tmp_path, zipped):
    data = shutil.make_archive(tmp_path / "my shop", "zip", tmp_path, "data") if zipped else shop
    before = contents(tmp_path)
    command = shlex.split(cli("init", "--data", data).out.splitlines()[-1])
    (draft,) = contents(tmp_path).keys() - before
    assert draft == (tmp_path / "my shop.toml" if zipped else shop / "competition.toml")
    outcome = cli(*command[1:], "--model", "popularity", "--out", tmp_path / "out")
    assert outcome.status == 0, outcome.err
    (submission,) = tmp_path.glob("out/runs/*/main.csv")
    assert len(submission.read_text().splitlines()) == 201


def test_each_guess_has_a_reason_and_those_from_the_rules_are_marked(cli, shop):
    printed = cli("init", "--data", shop).out
    text = (shop / "competition.toml").read_text()
    comments, comment = {}, ""
    for line in text.splitlines():
        if " = " in line and not line.startswith("#"):
            comments[line.split()[0]] = comment
        comment = comment + line if line.startswith("#") else ""
    assert [key for key, comment in comments.items() if not comment] == ["name"]
    marked = [key for key, comment in comments.items() if "CHECK THE RULES" in comment]
    assert marked == ["days", "k", "metric"]
    assert '[tracks.main] metric = "map"' in printed


def test_no_file_is_overwritten(cli, shop):
    (shop / "competition.toml").write_text("# mine")
    before = contents(shop)
    for more in [], ["--to", shop / "orders.csv"]:
        outcome = cli("init", "--data", shop, *more)
        assert (outcome.status, contents(shop)) == (2, before)
        assert "exists already" in outcome.err
    assert cli("init", "--data", shop, "--to", shop / "second.toml").status == 0


def test_a_zip_without_a_sample_gets_its_target_users_beside_it(cli, shop, tmp_path):
    (shop / "sample_submission.csv").unlink()
    archive = shutil.make_archive(tmp_path / "shop", "zip", shop)
    assert cli("init", "--data", archive).status == 0
    assert len(load_competition(archive, str(tmp_path / "shop.toml")).track("main").rows) == 200


def test_a_folder_that_a_preset_covers_gets_no_draft(cli, data):
    write_shop(data, users=30, items=20, events=200, days=40)
    assert "The preset h-and-m covers" in cli("init", "--data", data).out
    assert not list(data.glob("*.toml"))


def test_track_without_a_competition_file_points_to_init(cli, shop):
    assert "shortlist init --data" in cli("track", "all", "--data", shop).err


def test_files_that_cannot_be_used_are_named_and_the_rest_loads(cli, shop):
    (shop / "broken.csv").write_text("a,b\n1,2\n3,4,5\n6,7\n")
    (shop / "weather.csv").write_text("city,rain\nOslo,3\nRome,1\n")
    printed = cli("init", "--data", shop, "--answer", "also_read=none").out
    assert "Left out broken.csv: broken.csv, row 3" in printed
    assert "Left out weather.csv" in printed
    assert len(load_competition(shop).log) == 2400


def test_odd_names_stay_text_in_the_draft_and_in_the_terminal(cli, log, save, sample, data):
    name = 'who "\\\x1b[31m\n[windows]\ndays = 1 #'
    save("a\x1b[1m.csv", log[["user", "item"]].rename(columns={"user": name}))
    (data / "b\x1b[1m\n[splits].csv").write_text("")
    sample()
    outcome = cli("init", "--data", data, "--answer", "also_read=none")
    assert "\x1b" not in outcome.out + outcome.err + (data / "competition.toml").read_text()
    spec = load_competition(data).spec
    assert (spec.events.user, spec.windows, spec.splits) == (name, None, None)


@pytest.mark.slow
@settings(derandomize=True, deadline=None, database=None)
@given(st.text())
def test_any_text_survives_as_a_value_a_key_and_a_comment(text):
    section = Section("[a]", {"b": Guess([text, {text: {}}], text)})
    written = Document([section], {text: text}).as_toml()
    assert tomllib.loads(written) == {"a": {"b": [text, {text: {}}]}}


def test_item_ids_that_no_submission_can_hold_get_a_warning(cli, log, shop, save):
    save("orders.csv", log[["user", "time"]].assign(item="Game " + log.item.astype(str)))
    assert "hold spaces, which a submission can't" in cli("init", "--data", shop).err


def test_the_draft_of_a_read_only_folder_goes_to_the_current_one(cli, shop, monkeypatch):
    monkeypatch.chdir(shop.parent)
    # Changing its mode would not stop root.
    monkeypatch.setattr(os, "access", lambda path, mode: mode != os.W_OK or path != shop)
    assert cli("init", "--data", shop).out.endswith("--competition data.toml\n")
    assert len(load_competition(shop, "data.toml").log) == 2400


def test_python_drafts_a_file_that_loads(shop, tmp_path):
    drafted = shortlist.init(str(shop), str(tmp_path / "mine.toml"), metric="ndcg", k=3)
    assert str(shortlist.load(shop, drafted.file).track("main").metric) == "NDCG@3"
