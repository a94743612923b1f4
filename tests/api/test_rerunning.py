"""What a run leaves in the cache for later commands, and that none of it outlives its inputs."""

import json
import os
import shutil
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path
from unittest.mock import Mock

import pandas as pd
import pytest

import shortlist
from shortlist.store.folder import open_run
from tests.contests import CONTESTS
from tests.tiers import slow_but

RULES = """
[events]
file = "{file}"
user = "user"
item = "item"
time = "day"

[windows]
days = 1

[tracks.main]
users = "sample.csv"
k = 1
repeats = true
"""
# Item 7 sells best on both days. With 8 in its place, no file changes its size.
LOG = pd.DataFrame(
    {"user": [*"abcabc"], "item": [7, 7, 9] * 2, "day": ["2024-01-01"] * 3 + ["2024-01-02"] * 3}
)


@pytest.fixture
def data(tmp_path):
    (folder := tmp_path / "data").mkdir()
    LOG.to_csv(folder / "log.csv", index=False)
    (folder / "sample.csv").write_text("user,items\na,9\n")
    (folder / "competition.toml").write_text(RULES.format(file="log.csv"))
    return folder


@pytest.fixture
def track(cli, data, tmp_path):
    def run(*options, verb="track", data=data, out=tmp_path / "out"):
        arguments = "all", "--data", data, "--out", out, "--model", "popularity", "--json"
        outcome = cli(verb, *arguments, *options)
        assert outcome.status == 0, outcome.err
        return open_run(Path(json.loads(outcome.out)["folder"])), outcome.err

    return run


@pytest.fixture
def forbid(monkeypatch):
    def patch(*names):
        for name in names:
            monkeypatch.setattr(f"shortlist.{name}", Mock(side_effect=AssertionError(name)))

    return patch


def best(made):
    return pd.read_csv(made[0].submission("main")).iloc[0, 1]


def files(run):
    found = (path for path in run.path.rglob("*") if path.is_file() and path.name != "run.json")
    return {path.relative_to(run.path): path.read_bytes() for path in found}


@contextmanager
def same_size_and_time(file):
    before = file.stat()
    yield
    os.utime(file, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert file.stat().st_size == before.st_size


@pytest.mark.parametrize("verb", ["track", "backtest"])
def test_a_rerun_is_a_whole_run_with_its_own_note_and_the_same_warnings(track, forbid, verb):
    options = "--set", "als.factors=8"
    first, said = track(*options, "--note", "one", verb=verb)
    expected = files(first)
    first.set_note("later")
    forbid("api.data.load")
    second, said_again = track(*options, "--note", "two", verb=verb)
    assert (files(second), second.note) == (expected, "two")
    assert second.record.tracks == first.record.tracks
    assert second.record.started > first.record.started
    warnings = [line for line in said.splitlines() if line.startswith("warning")]
    assert any("als's settings do nothing" in line for line in warnings)
    assert said_again.splitlines() == warnings


def test_a_rerun_copies_its_submission_and_imports_no_array_library(track, data, tmp_path):
    first, _ = track("--to", to := tmp_path / "to.csv")
    to.unlink()
    code = """import atexit, sys, shortlist.cli
atexit.register(lambda: print({'numpy', 'pandas'} & set(sys.modules)))
shortlist.cli.main()"""
    options = "--data", data, "--out", tmp_path / "out", "--model", "popularity", "--to", to
    printed = subprocess.check_output([sys.executable, "-c", code, "track", "all", *options])
    assert printed.split()[-1] == b"set()"
    assert to.read_bytes() == first.submission("main").read_bytes()


def test_a_rerun_is_recognised_with_its_runs_inside_the_datas_folder(track, data, forbid):
    for _ in range(2):  # The first adds `out` to the folder.
        track(out=data / "out")
    forbid("api.data.load")
    assert best(track(out=data / "out")) == 7


@pytest.mark.parametrize("name", ["log.csv", "../outside.csv", "log.parquet", "parts.parquet"])
def test_a_file_rewritten_with_the_same_size_and_time_is_read_again(track, data, name):
    file = data / name / "0.parquet" if "parts" in name else data / name

    def write(log):
        file.parent.mkdir(exist_ok=True)
        log.to_csv(file, index=False) if file.suffix == ".csv" else log.to_parquet(file)

    write(LOG)
    (data / "competition.toml").write_text(RULES.format(file=name))
    assert best(track()) == 7
    with same_size_and_time(file):
        write(LOG.replace(7, 8))
    assert best(track()) == 8


def test_a_new_part_or_a_nearer_file_is_found(track, data):
    (parts := data / "deep" / "log.parquet").mkdir(parents=True)
    (data / "log.csv").unlink()
    LOG.to_parquet(parts / "0.parquet")
    assert best(track()) == 7
    LOG.assign(item=9).to_parquet(parts / "1.parquet")
    assert best(track()) == 9
    LOG.replace(7, 8).to_csv(data / "log.csv", index=False)
    assert best(track()) == 8


def test_a_replaced_zip_is_read_again(track, data):
    archive = shutil.make_archive(data, "zip", data)
    assert best(track(data=archive)) == 7
    LOG.replace(7, 8).to_csv(data / "log.csv", index=False)
    assert best(track(data=shutil.make_archive(data, "zip", data))) == 8


def test_edited_competition_and_settings_files_are_read_again(track, data, tmp_path):
    (settings := tmp_path / "settings.toml").write_text("als.factors = 8")
    track("--settings", settings)
    with same_size_and_time(settings):
        settings.write_text("als.factors = 9")
    assert track("--settings", settings)[0].record.settings["als"]["factors"] == 9
    with same_size_and_time(rules := data / "competition.toml"):
        rules.write_text(rules.read_text().replace("k = 1", "k = 2"))
    assert track("--settings", settings)[0].track("main").k == 2


def test_a_competition_file_in_python_is_run_each_time(track, data, monkeypatch):
    (file := data / "competition.py").write_text(f'''
import os, tomllib, pandas
def competition(data):
    keys = tomllib.loads("""{RULES}""")
    keys["events"]["file"] = pandas.read_csv(data / "log.csv").replace(7, int(os.environ["BEST"]))
    return keys
''')
    for item in 7, 8:
        monkeypatch.setenv("BEST", str(item))
        assert best(track("--competition", file)) == item


def test_a_recipe_is_run_each_time(track, tmp_path, monkeypatch):
    (file := tmp_path / "mine.py").write_text("""
import os, pandas
def mine(history):
    return pandas.Series({int(os.environ["BEST"]): 1.0}).rename_axis("item")
generators = [mine]
""")
    for item in 9, 7:
        monkeypatch.setenv("BEST", str(item))
        assert best(track("--recipe", file, "--model", "mine")) == item


def test_an_edited_or_deleted_run_is_not_copied(track):
    first, _ = track()
    with same_size_and_time(file := first.submission("main")):
        file.write_bytes(file.read_bytes().replace(b"7", b"9"))
    second = track()
    assert best(second) == 7
    shutil.rmtree(second[0].path)
    assert best(track()) == 7


def test_a_damaged_shortcut_is_warned_of_once(track, data, tmp_path, caplog):
    track()
    for entry in (tmp_path / "out" / "cache" / "competitions").iterdir():
        entry.write_bytes(b"damaged")
    for _ in range(2):
        assert len(shortlist.load(data, out=tmp_path / "out").log) == len(LOG)
    assert caplog.text.count("damaged cache entry") == 1


@pytest.mark.parametrize("change", ["code", "limit"])
def test_other_code_or_no_cache_means_reading_again(track, forbid, monkeypatch, change):
    track()
    if change == "code":
        monkeypatch.setattr("shortlist.execution.cache.code_fingerprint", lambda: "other")
    else:
        monkeypatch.setenv("SHORTLIST_CACHE_MB", "0")
    forbid("competition.load.assemble")
    with pytest.raises(AssertionError, match="assemble"):
        track()


def test_remake_reads_the_data_again(track, forbid, tmp_path):
    track()
    forbid("competition.load.assemble")
    with pytest.raises(AssertionError, match="assemble"):
        shortlist.remake(out=tmp_path / "out")


def test_a_teammates_run_is_opened_without_their_cache(track, forbid, tmp_path):
    run, _ = track(out=tmp_path / "theirs")
    forbid("competition.load.assemble")
    assert shortlist.open_run(out=tmp_path / "theirs").competition().has_folds
    with pytest.raises(AssertionError, match="assemble"):
        shortlist.open_run(run.path, out=tmp_path / "mine").competition()


@pytest.mark.parametrize("name", slow_but(CONTESTS, "expedia"))
def test_explain_and_report_neither_read_cut_nor_fit_and_show_the_same(cli, name, tmp_path, forbid):
    data, out, bare = CONTESTS[name]().write(tmp_path / "data"), tmp_path / "out", tmp_path / "bare"
    assert cli("track", "all", "--data", data, "--out", out, "--effort", "quick").status == 0
    shutil.copytree(out / "runs", bare / "runs")
    row = next(iter(shortlist.load(data).tracks.values())).rows[0]

    def shown(out):
        explained = cli("explain", row, "--out", out, "--json")
        assert explained.status == cli("report", "--out", out).status == 0, explained.err
        return explained.out, (out / "report.html").read_text("utf-8")

    expected = shown(bare)
    forbid("competition.load.assemble", "pipeline.predict.fit")
    forbid("competition.holdouts.holdout.Holdout._cut_like_the_test")
    assert shown(out) == expected


def test_an_older_run_is_not_explained_by_the_latest_runs_models(cli, data, tmp_path):
    options = "all", "--data", data, "--out", tmp_path / "out", "--json"
    first = json.loads(cli("track", *options, "--model", "popularity").out)["run"]
    assert cli("track", *options, "--model", "repurchase").status == 0
    found = shortlist.explain(first, "a", out=tmp_path / "out")
    assert found.proposed_by.tolist() == ["popularity #1"]
