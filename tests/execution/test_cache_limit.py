import errno
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

from shortlist.competition.atomic import atomic
from shortlist.competition.errors import InputError
from shortlist.competition.inputs import Inputs
from shortlist.execution.cache import Cache
from shortlist.store.draft import new_run

ROOT = Path(__file__).parents[2]
KB = 1000


@pytest.fixture
def folder(tmp_path, monkeypatch):
    """That of a cache limited to 1,000 KB."""
    monkeypatch.setenv("SHORTLIST_CACHE_MB", "1")
    return tmp_path / "cache"


def size_of(folder):
    return sum(path.stat().st_size for path in folder.rglob("*") if path.is_file())


def store(cache, key, size):
    """Everything stored before becomes a minute older."""
    for path in cache.folder.glob("*/*"):
        os.utime(path, (0, path.stat().st_mtime - 60))
    return cache.remember("stage", key, lambda: bytes(size))


def kept(cache, keys):
    return "".join(key for key in keys if cache._path("stage", key).exists())


def test_the_least_recently_used_entry_is_evicted(folder):
    cache = Cache(folder)
    for key in "abcad":
        store(cache, key, 280 * KB)
    assert kept(cache, "abcd") == "acd"


def test_an_entry_too_large_for_the_limit_is_skipped_and_evicts_nothing(folder, caplog):
    cache = Cache(folder)
    store(cache, "a", 100 * KB)
    assert store(cache, "b", 1100 * KB) == bytes(1100 * KB)
    assert (kept(cache, "ab"), len(list(folder.glob("*/*"))), caplog.text) == ("a", 1, "")


def test_threads_that_write_at_once_get_their_own_results_within_the_limit(folder):
    cache = Cache(folder)

    def recall(number):
        grid = np.asfortranarray(np.full((100, 100), number % 40))
        return cache.remember("stage", number % 40, lambda: grid).mean()

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(recall, range(200))) == [number % 40 for number in range(200)]
    assert 500 * KB < size_of(folder) <= 1000 * KB


def test_a_lower_limit_applies_at_once_and_spares_other_files(folder, monkeypatch):
    store(Cache(folder), "a", KB)
    (folder / "stage" / "mine.txt").write_text("mine")
    monkeypatch.setenv("SHORTLIST_CACHE_MB", "0")
    store(Cache(folder), "b", KB)
    assert [path.name for path in folder.glob("*/*")] == ["mine.txt"]


@pytest.mark.parametrize("limit", ["2GB", "-1", "nan"])
def test_a_limit_that_is_no_size_is_refused(folder, monkeypatch, limit):
    monkeypatch.setenv("SHORTLIST_CACHE_MB", limit)
    with pytest.raises(InputError, match="SHORTLIST_CACHE_MB"):
        Cache(folder)


def test_the_cache_leaves_half_of_a_nearly_full_disk_free(folder, monkeypatch):
    def usage(_):
        return SimpleNamespace(free=600 * KB - size_of(folder))

    monkeypatch.setattr("shutil.disk_usage", usage)
    cache = Cache(folder)
    for key in "abcdef":
        store(cache, key, 100 * KB)
    assert kept(cache, "abcdef") == "ef"


@pytest.fixture
def small_disk(tmp_path, monkeypatch):
    """A run's writes find that `tmp_path` holds 1,000 KB."""
    real_write = os.write

    def write(descriptor, data):
        if (free := 1000 * KB - size_of(tmp_path)) <= 0:
            raise OSError(errno.ENOSPC, "No space left on device")
        return real_write(descriptor, data[:free])

    monkeypatch.setattr("os.write", write)


@pytest.mark.usefixtures("small_disk")
def test_the_oldest_entries_give_way_to_a_run_that_finds_the_disk_full(folder, tmp_path):
    cache, content = Cache(folder), np.random.default_rng(0).bytes(500 * KB)
    for key in "abcd":
        store(cache, key, 200 * KB)
    with new_run(tmp_path) as draft:
        with atomic(draft.path / "next.csv") as file:
            file.write(content)
        assert (draft.path / "next.csv").read_bytes() == content
    assert kept(cache, "abcd") == "cd"


@pytest.mark.usefixtures("small_disk")
def test_a_run_too_large_for_the_disk_still_fails(folder, tmp_path):
    store(Cache(folder), "a", 200 * KB)
    with (
        pytest.raises(OSError, match=r"No space.*next\.csv"),
        new_run(tmp_path) as draft,
        atomic(draft.path / "next.csv") as file,
    ):
        file.write(bytes(1100 * KB))
    assert size_of(tmp_path) == 0


@pytest.mark.slow
def test_an_entry_being_written_is_cleared_only_once_its_writer_is_dead(folder):
    script = """
import sys
from pathlib import Path
from shortlist.competition.inputs import Inputs
from shortlist.execution.cache import Cache
class Slow:
    def __reduce__(self):
        print("writing", flush=True)
        input()
Cache(Path(sys.argv[1])).remember("stage", 1, Slow)
"""
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", script, folder], cwd=ROOT, **pipes) as writer:
        writer.stdout.readline()
        Cache(folder)
        drafts = list(folder.glob("*/*.tmp"))
        writer.kill()
    Cache(folder)
    assert (len(drafts), list(folder.glob("*/*"))) == (1, [])


def test_a_shortcut_is_evicted_before_the_entries_that_its_cache_has_used(tmp_path, monkeypatch):
    monkeypatch.setenv("SHORTLIST_CACHE_MB", "1")
    cache = Cache(tmp_path)
    cache.remember("models", 1, lambda: bytes(400_000))
    cache.keep("shortcuts", 1, Inputs(), np.arange(25_000))
    assert cache.recall("shortcuts", 1).sum() == 25_000 * 24_999 // 2
    cache.keep("shortcuts", 1, Inputs(), np.arange(25_000))
    cache.remember("models", 2, lambda: bytes(400_000))
    assert cache.recall("shortcuts", 1) is None
    assert len(cache.remember("models", 1, lambda: b"")) == 400_000


def test_a_shortcut_that_would_take_much_of_the_cache_is_not_kept(tmp_path, monkeypatch):
    monkeypatch.setenv("SHORTLIST_CACHE_MB", "1")
    (cache := Cache(tmp_path)).keep("shortcuts", 1, Inputs(), np.zeros(400_000, np.uint8))
    assert cache.recall("shortcuts", 1) is None
    assert not [path for path in tmp_path.rglob("*") if path.is_file()]
