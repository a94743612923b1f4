"""Commands in a process of their own where the streams matter, and in this one otherwise."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

from shortlist.cli.terminal import plain_streams
from shortlist.store.folder import list_runs
from tests.runs.shop import Shop

RUN = Path(__file__).parents[2] / "run.py"
HOSTILE = "a\x1b[31m\x1b]0;title\x07\x9b2J\x7f\r\x08\u202ez"


@pytest.fixture
def shop(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return Shop(tmp_path / "data", tmp_path / "out").write()


def printable(text):
    return text.replace("\n", "").isprintable()


def test_a_plain_print_shows_control_characters_as_escapes(capsys):
    with plain_streams():
        print("水\x1b[2J\r\x9b\tend")
    assert capsys.readouterr().out == "水\\u001b[2J\\u000d\\u009b\tend\n"


def test_escape_codes_reach_no_table_or_error_while_json_keeps_them(shop, cli):
    shop.run(note=HOSTILE, competition=HOSTILE)
    table, listed = cli("runs").out, cli("runs", "--json").out
    errors = cli("stats", "--data", HOSTILE).err, cli("runs", f"--{HOSTILE}").err
    for text in table, listed, *errors:
        assert ("[31m" in text, printable(text)) == (True, True)
    assert json.loads(listed)[0]["note"] == HOSTILE


@pytest.mark.slow
@pytest.mark.parametrize("encoding", ["cp1252", "ascii"])
def test_output_is_utf8_whatever_the_pipe_would_be(shop, encoding):
    shop.run(note="第一次")
    environment = os.environ | {"PYTHONIOENCODING": encoding}
    output = subprocess.check_output([sys.executable, RUN, "runs"], env=environment)
    assert "第一次" in output.decode()


@pytest.mark.slow
def test_a_run_whose_reader_has_left_still_finishes(shop):
    reading, writing = os.pipe()
    os.close(reading)
    command = [sys.executable, RUN, "track", "all", "--data", shop.data, "--model", "popularity"]
    status = subprocess.run(command, stdout=writing, stderr=writing).returncode
    os.close(writing)
    assert (status, len(list_runs(shop.out))) == (0, 1)


@pytest.mark.skipif(sys.platform != "linux", reason="other systems allow no such name")
def test_stray_bytes_in_a_note_and_in_paths_cost_no_run(shop, cli):
    data, out = shop.data.rename("d\udce9ta"), Path("\udcffout")
    track = "track", "all", "--data", data, "--model", "popularity"
    assert cli(*track, "--out", out, "--note", "caf\udce9").status == 0
    (run,) = list_runs(out)
    assert (run.record.note, run.competition().spec.name) == ("caf?", "shop")
    assert cli("report", "latest", "--out", out).status == 0


def test_a_stray_byte_in_an_id_is_named_as_the_cause(shop, cli):
    result = cli("similar", "caf\udce9", "--data", shop.data)
    assert (result.status, "'caf\\udce9'" in result.err) == (2, True)


def test_a_stray_byte_in_a_setting_is_refused_before_any_work(shop, cli):
    result = cli("track", "all", "--data", shop.data, "--set", "word2vec.vectors=\udce9.txt")
    assert (result.status, "isn't UTF-8" in result.err, shop.out.exists()) == (2, True, False)
