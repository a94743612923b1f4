import json
import os
import shutil
import subprocess
import sys
from datetime import UTC, datetime
from pathlib import Path
from unittest.mock import Mock

import pytest

from shortlist.competition import atomic
from shortlist.competition.errors import InputError
from shortlist.store.draft import new_run
from shortlist.store.folder import find_run, list_runs
from shortlist.store.uploads import public_score, read_uploads

ROOT = Path(__file__).parents[2]
FORMAT_1 = Path(__file__).parent / "format-1"


def test_a_finished_run_reads_back_as_written(shop):
    run = shop.run(note="第一次")
    assert list_runs(shop.out) == [run]
    assert json.loads((run.path / "scores.json").read_text()) == {"next": {"als": 0.75}}
    assert run.submission("next").is_file()
    assert run.validation("next").is_file()


def test_a_folder_in_format_1_still_opens():
    (run,) = list_runs(FORMAT_1)
    assert run.scores == {"next": {"popularity": 0.5, "blend": 0.75}}
    assert (run.record.seed, run.record.settings["als"]) == (7, {"factors": 8})
    assert (run.note, public_score(run, "next")) == ("kept for the format", 0.625)
    assert {upload.private_score for upload in read_uploads(run)} == {None}


def test_runs_that_finish_in_the_same_instant_get_ids_of_their_own(shop, monkeypatch):
    instants = [datetime(2025, 1, 1, microsecond=1000 * n, tzinfo=UTC) for n in (0, 0, 0, 1)]
    monkeypatch.setattr("shortlist.store.draft.datetime", Mock(now=Mock(side_effect=instants)))
    shop.run(note="first")
    shop.run(note="second")
    assert [(run.id, run.record.note) for run in list_runs(shop.out)] == [
        ("20250101-000000-000", "first"),
        ("20250101-000000-001", "second"),
    ]


def test_a_full_disk_leaves_only_the_earlier_runs(shop, monkeypatch):
    earlier = shop.run()
    monkeypatch.setattr("os.fsync", Mock(side_effect=OSError(28, "No space left on device")))
    with pytest.raises(OSError, match="No space"), new_run(shop.out) as draft:
        draft.finish(earlier.record)
    assert list((shop.out / "runs").iterdir()) == [earlier.path]
    assert list_runs(shop.out) == [earlier]


@pytest.mark.slow
def test_a_process_killed_just_before_publishing_leaves_the_history_whole(shop, caplog):
    earlier = shop.run()
    script = """
import os, sys
from pathlib import Path
from shortlist.store.folder import find_run
from shortlist.store.draft import new_run
Path.rename = lambda *_: os._exit(9)
with new_run(Path(sys.argv[1])) as draft:
    draft.finish(find_run(Path(sys.argv[1]), "latest").record)
"""
    assert subprocess.run([sys.executable, "-c", script, shop.out], cwd=ROOT).returncode == 9
    assert len(list((shop.out / "runs").glob(".draft-*/run.json"))) == 1
    assert list_runs(shop.out) == [earlier] == [find_run(shop.out, "latest")]
    assert not caplog.text
    later = shop.run()
    assert list_runs(shop.out) == [earlier, later]
    assert len(list((shop.out / "runs").glob(".draft-*/run.json"))) == 1


def test_a_run_whose_folder_cant_be_renamed_is_copied(shop, monkeypatch):
    monkeypatch.setattr(atomic, "RENAME_WAITS", [0])
    monkeypatch.setattr(Path, "rename", Mock(side_effect=PermissionError(13, "Access is denied")))
    run = shop.run()
    assert list_runs(shop.out) == [run]
    assert run.submission("next").is_file()
    assert list((shop.out / "runs").iterdir()) == [run.path]


def test_a_run_that_cant_be_moved_at_all_is_kept_for_good(shop, monkeypatch):
    refusal = Mock(side_effect=PermissionError(13, "Access is denied"))
    with monkeypatch.context() as patch:
        patch.setattr(atomic, "RENAME_WAITS", [0])
        patch.setattr(Path, "rename", refusal)
        patch.setattr(shutil, "copytree", refusal)
        with pytest.raises(InputError, match="Access is denied") as caught:
            shop.run(note="hours of work")
    (draft,) = (shop.out / "runs").iterdir()
    assert f"kept as {draft}" in str(caught.value)
    os.utime(draft, (0, 0))
    shop.run()
    kept = find_run(shop.out, str(draft))
    assert (kept.note, kept.submission("next").is_file()) == ("hours of work", True)


def test_the_unfinished_draft_of_a_dead_process_is_cleared(shop):
    draft = shop.out / "runs" / f".draft-{'0' * 32}"
    draft.mkdir(parents=True)
    draft.with_name(f"{draft.name}.lock").touch()
    run = shop.run()
    assert list((shop.out / "runs").iterdir()) == [run.path]


def test_a_new_run_leaves_the_draft_of_a_live_one_however_old(shop):
    with new_run(shop.out) as live:
        os.utime(live.path, (0, 0))
        other = shop.run()
        assert live.finish(other.record) in list_runs(shop.out)


def test_a_draft_with_no_lock_is_cleared_only_once_it_is_old(shop):
    old, recent = (shop.out / "runs" / f".draft-{digit * 32}" for digit in "01")
    for draft in old, recent:
        draft.mkdir(parents=True)
    os.utime(old, (0, 0))
    shop.run()
    assert (old.exists(), recent.exists()) == (False, True)


@pytest.mark.parametrize(
    "content", [b"", b'{"format": 1', b"[]", b'{"format": 1}', b"\xff\xfe\x00"]
)
def test_a_damaged_record_is_skipped_with_a_warning(shop, caplog, content):
    damaged, whole = shop.run(), shop.run()
    (damaged.path / "run.json").write_bytes(content)
    assert list_runs(shop.out) == [whole]
    assert damaged.id in caplog.text


def test_a_newer_format_asks_for_an_upgrade(shop):
    (shop.run().path / "run.json").write_text('{"format": 2}')
    with pytest.raises(InputError, match=r"format 2.*Upgrade"):
        find_run(shop.out, "latest")


def test_a_run_is_found_by_id_prefix_folder_or_as_the_latest(shop, tmp_path):
    recent = shop.run()
    shutil.copytree(FORMAT_1, shop.out, dirs_exist_ok=True)
    assert find_run(shop.out, recent.id) == find_run(shop.out, "latest") == recent
    assert find_run(tmp_path / "elsewhere", str(recent.path)) == recent
    assert find_run(shop.out, "20250301").record.competition == "tiny"
    with pytest.raises(InputError, match="2 runs start with '20'"):
        find_run(shop.out, "20")
    with pytest.raises(InputError, match="no run '1999'"):
        find_run(shop.out, "1999")


def test_changed_data_is_refused_unless_it_is_named(shop, caplog):
    run = shop.run()
    assert run.competition().spec.name == "shop"
    for name, item in ("train.csv", "c"), ("truth.csv", "d"):
        with (shop.data / name).open("a") as file:
            file.write(f"u99,{item}\n")
    with pytest.raises(InputError, match="not what run"):
        run.competition()
    assert "u99" in run.competition(shop.data).log.user.categories
    assert "not what run" in caplog.text


def test_moved_data_is_accepted_at_its_new_place(shop, tmp_path, caplog):
    run = shop.run()
    moved = shop.data.rename(tmp_path / "moved")
    with pytest.raises(InputError, match="no longer at"):
        run.competition()
    assert run.competition(moved).spec.name == "shop"
    assert not caplog.text
