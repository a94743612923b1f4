import os
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest

from shortlist.ensembles.pool import Pool
from shortlist.ensembles.rankers.ranker import Ranker
from shortlist.features.families import FAMILIES
from shortlist.models.generator import Generator
from shortlist.store.folder import list_runs
from tests.pipeline.contests import log_for, write_contest

ROOT = Path(__file__).parents[2]


@pytest.fixture
def out(tmp_path):
    return tmp_path / "shared-out"


@pytest.fixture
def forbid_training(monkeypatch):
    def trained(*_):
        pytest.fail("something was trained")

    def forbid():
        monkeypatch.setattr(Ranker, "fit", trained)
        monkeypatch.setattr(Generator, "fit", trained)
        monkeypatch.setattr("shortlist.pipeline.models.forecast_demand", trained)

    return forbid


def test_an_unchanged_rerun_trains_nothing_and_is_a_run_of_its_own(
    demo, track, out, forbid_training
):
    first = track(demo, out=out)
    forbid_training()
    second = track(demo, out=out)
    assert second.path != first.path
    assert (second.files(), second.scores) == (first.files(), first.scores)
    assert "predicting" not in second.err


@pytest.mark.slow
def test_changing_the_blend_redoes_no_candidates_features_or_ranking(
    demo, track, out, forbid_training, monkeypatch
):
    change = "--set", "blend.weights={ranker=1, demand=2}"
    first, fresh = track(demo, out=out), track(demo, *change)
    forbid_training()
    monkeypatch.setattr(Ranker, "scores", None)

    def for_one_user(method):
        """One user's candidates are still described, to name the columns in the record."""

        def limited(self, block):
            assert len(block.users) == 1
            return method(self, block)

        return limited

    monkeypatch.setattr(Pool, "gather", for_one_user(Pool.gather))
    for family in FAMILIES.values():
        monkeypatch.setattr(family, "columns", for_one_user(family.columns))
    assert track(demo, *change, out=out).files() == fresh.files() != first.files()


@pytest.mark.slow
def test_adding_a_family_computes_no_other_familys_training_columns(shop, track, out, monkeypatch):
    options = "--validate-only", "--set", "blend.weights.ranker=1", "--set"
    track(shop, *options, "features=sales,activity", out=out)
    described = set()

    def spied(columns):
        def spy(family, pairs):
            described.add((family.name, str(family.history.window)))
            return columns(family, pairs)

        return spy

    for family in FAMILIES.values():
        monkeypatch.setattr(family, "columns", spied(family.columns))
    more = track(shop, *options, "features=sales,activity,repeats", out=out)
    assert {name for name, window in described if window < "2024-02-20"} == {"repeats"}
    fresh = track(shop, *options, "features=sales,activity,repeats")
    assert more.files("validation") == fresh.files("validation")


CHANGES = [
    ("--seed", "1"),
    ("--set", "rp3beta.beta=1"),
    ("--set", "ranker.negatives=1"),
    ("--set", "rankers=lambdarank"),
    ("--set", "pool.size=5"),
    ("--set", "ranker.leaves=3"),
    ("--set", "demand.windows=0"),
    ("--set", "features=affinity"),
]


@pytest.mark.slow
@pytest.mark.parametrize("change", CHANGES)
def test_a_changed_setting_is_never_served_from_the_cache(change, shop, track, out):
    first = track(shop, out=out)
    assert track(shop, *change, out=out).files() == track(shop, *change).files() != first.files()


@pytest.mark.slow
def test_changed_data_is_never_served_from_the_cache(shop, track, out):
    first = track(shop, out=out)
    log = shop / "log.csv"
    log.write_text(log.read_text().replace(",001,", ",002,"))
    assert track(shop, out=out).files() == track(shop).files() != first.files()


def test_a_changed_date_of_creation_is_never_served_from_the_cache(track, out, tmp_path):
    log, found = log_for("windows", items=12), []
    keys = {"items": {"file": "items.csv", "id": "item", "created": "added"}, "tracks.next.k": 20}
    for day in "2023-01-01", "2025-01-01":
        items = pd.DataFrame({"item": ["new", *sorted(set(log.item))], "added": day})
        data = write_contest(tmp_path / day, "windows", log, keys, {"items.csv": items})
        found.append("new" in track(data, "--model", "popularity", out=out).lists("next")["u001"])
    assert found == [True, False]


@pytest.mark.slow
def test_damaged_entries_are_rebuilt(shop, track, out):
    first = track(shop, out=out)
    for number, entry in enumerate((out / "cache").glob("*/*")):
        data = entry.read_bytes()
        entry.write_bytes(data[: len(data) // 2] if number % 2 else data[:-3] + b"xyz")
    second = track(shop, out=out)
    assert ("damaged" in second.err, second.files()) == (True, first.files())
    assert "damaged" not in track(shop, out=out).err


@pytest.mark.slow
def test_a_cache_that_cannot_be_written_does_not_stop_the_run(shop, track, out):
    out.mkdir()
    (out / "cache").write_text("in the way")
    assert track(shop, out=out).files() == track(shop).files()


@pytest.mark.slow
def test_an_edited_model_is_never_served_stale(shop, tmp_path, out):
    copy = tmp_path / "checkout"
    shutil.copytree(ROOT / "shortlist", copy / "shortlist")
    edit = (
        "import pathlib; model = pathlib.Path('shortlist/models/popularity.py'); "
        "model.write_text(model.read_text().replace('ranked(sales)', 'ranked(-sales).copy()[:9]'))"
    )

    def score(after_import="pass"):
        code = f"from shortlist import load, run; {after_import}; "
        code += f"run(load({str(shop)!r}), out={str(out)!r}, model='popularity')"
        subprocess.run([sys.executable, "-c", code], cwd=copy, check=True)
        return list_runs(out)[-1].scores["next"]["popularity"]

    # The second process still runs the old code, and must not store that under the new.
    assert score() == score(edit) != score()


@pytest.mark.slow
def test_a_run_killed_part_way_leaves_the_history_whole(demo, track, cli, out):
    first = track(demo, "--model", "popularity", out=out)
    files = first.files()
    command = [sys.executable, ROOT / "run.py", "track", "all", "--data", demo, "--out", out]
    command += ["--effort", "quick"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        assert any("2021-11-01 to 2021-12-31" in line for line in process.stderr)
        os.kill(process.pid, signal.SIGKILL)
    assert process.returncode == -signal.SIGKILL
    assert list((out / "runs").glob(".draft-*/validation/*.csv"))
    assert ([run.path for run in list_runs(out)], first.files()) == ([first.path], files)
    assert cli("runs", "--out", out).err == ""
    assert len(track(demo, out=out).files()) == 4
