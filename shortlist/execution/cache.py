"""Results on disk, keyed by their inputs and by the code that computed them."""

import logging
import math
import os
import shutil
import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from pathlib import Path
from threading import Lock
from typing import Any, TypeVar
from urllib.parse import quote
from uuid import uuid4

from shortlist.competition.errors import InputError
from shortlist.competition.fingerprint import fingerprint
from shortlist.competition.inputs import Inputs
from shortlist.execution.entries import Damaged, TooLarge, read_entry, write_entry
from shortlist.execution.provenance import code_fingerprint, edited_since_import
from shortlist.execution.scratch import ANY_ID, clear_dead_drafts, new_draft
from shortlist.features.store import Store

T = TypeVar("T")
LIMIT_VARIABLE, DEFAULT_LIMIT_MB = "SHORTLIST_CACHE_MB", 2000
# The cache's limit, as a share of the disk space that would be free without it.
DISK_SHARE = 0.5
# Eviction leaves this share of the limit unused, so that few writes need to list the folder.
HEADROOM = 0.1
# The largest shortcut, as a share of the limit. One saves less time for its size than a model does.
SHORTCUT_SHARE = 1 / 3
DRAFT = ".{}.tmp"

logger = logging.getLogger("shortlist")


class Cache(Store):
    """Each entry is a file, and any of them may vanish at any time."""

    def __init__(self, folder: Path) -> None:
        super().__init__()
        self.folder, self.code = folder, code_fingerprint()
        if edited_since_import():
            logger.warning("Shortlist was edited after its import: restart Python to use the cache")
            self.code = uuid4().hex
        self._lock, self._warned, self._opened = Lock(), False, time.time() - 1
        clear_dead_drafts(folder, f"*/{DRAFT}")
        self._evict()

    def remember(
        self, stage: str, key: object, build: Callable[[], T], history: object = None
    ) -> T:
        """The cached result, or else that of `build`. References to `history` aren't pickled."""
        if (result := self._read(stage, key, history)) is None:
            self._write(stage, key, result := build(), history)
        return result

    def remember_each(
        self, stage: str, keys: Mapping[str, object], build: Callable[[list[str]], Mapping[str, T]]
    ) -> dict[str, T]:
        """Cache several named results that are built together. A key of None isn't stored."""
        found = {name: self._read(stage, key) for name, key in keys.items() if key is not None}
        if missing := [name for name in keys if found.get(name) is None]:
            for name, result in build(missing).items():
                found[name] = result
                if keys[name] is not None:
                    self._write(stage, keys[name], result)
        return {name: found[name] for name in keys}

    def fetch(self, stage: str, inputs: object, build: Callable[[], T]) -> T:
        """As `remember`, but also held in memory, for results that several models share."""
        return super().fetch(stage, inputs, lambda: self.remember(stage, inputs, build))

    def keep(
        self, stage: str, key: object, inputs: Inputs, result: object, history: object = None
    ) -> None:
        """Store a shortcut: a result that other entries can rebuild, and that rests on `inputs`.

        It counts as older than all that this Cache has used, so it never evicts any of that.
        """
        if inputs.complete and self._write(stage, key, (inputs, result), history, shortcut=True):
            # The inputs are also stored apart, to be checked without reading a large result.
            self._write(stage, (key, "inputs"), inputs)

    def recall(self, stage: str, key: object, history: object = None) -> Any:
        """What `keep` stored, with its messages logged again. None if an input has changed."""
        if not ((inputs := self._read(stage, (key, "inputs"))) and inputs.unchanged):
            return None
        stored_with, result = self._read(stage, key, history) or (None, None)
        if stored_with != inputs:
            return None
        inputs.repeat()
        return result

    def _path(self, stage: str, key: object) -> Path:
        return self.folder / quote(stage, safe="") / fingerprint(self.code, key)

    def _read(self, stage: str, key: object, history: object = None) -> Any:
        """The cached entry, or None if it is missing or damaged."""
        path = self._path(stage, key)
        try:
            result = read_entry(path, history)
        except Damaged:
            logger.warning("rebuilding the damaged cache entry %s", path)
            with suppress(OSError):
                path.unlink()  # A command that only reads it would warn every time.
            return None
        except OSError:
            return None
        with suppress(OSError):
            os.utime(path)  # eviction goes by this time
        return result

    def _write(
        self,
        stage: str,
        key: object,
        result: object,
        history: object = None,
        shortcut: bool = False,
    ) -> bool:
        """Whether it was stored."""
        path, share = self._path(stage, key), SHORTCUT_SHARE if shortcut else 1
        try:
            with new_draft(path.parent, DRAFT) as draft:
                size = write_entry(draft, result, history, share * self._largest_entry, shortcut)
                if shortcut:
                    os.utime(draft, (self._opened, self._opened))
                draft.replace(path)
            with self._lock:
                self._headroom -= size
                if self._headroom < 0:
                    self._evict()
            return True
        except TooLarge:
            logger.debug("%s is too large for the cache", path)
        except OSError as error:
            if not self._warned:
                self._warned = True
                logger.warning("going on without caching: %s", error)
        return False

    def _evict(self) -> None:
        entries, limit = _entries(self.folder), _configured_limit()
        with suppress(OSError):
            nearest = next(filter(Path.exists, [self.folder, *self.folder.absolute().parents]))
            available = shutil.disk_usage(nearest).free + sum(entries.values())
            limit = min(limit, DISK_SHARE * available)
        self._headroom: float = HEADROOM * limit
        self._largest_entry: float = limit - self._headroom
        _shrink(entries, self._largest_entry)


def evict_half(folder: Path) -> bool:
    """Evict the older half of a cache. False if there was nothing to evict."""
    entries = _entries(folder)
    if freed := _shrink(entries, sum(entries.values()) / 2):
        logger.info("the disk is full, so %.1f MB of the cache were deleted", freed / 1e6)
    return freed > 0


def _configured_limit() -> float:
    text = os.environ.get(LIMIT_VARIABLE) or DEFAULT_LIMIT_MB
    with suppress(ValueError):
        if 0 <= float(text) < math.inf:
            return float(text) * 1e6
    raise InputError(
        f"{LIMIT_VARIABLE} is {text!r}. Give the cache's size limit as a number of megabytes, "
        f"such as {DEFAULT_LIMIT_MB}, or 0 for no cache."
    )


def _entries(folder: Path) -> dict[Path, int]:
    """The entries' sizes, least recently used first. Files with other names are left alone."""
    found = []
    for path in folder.glob(f"*/{ANY_ID}"):
        with suppress(OSError):
            status = path.stat()
            found.append((status.st_mtime_ns, path, status.st_size))
    return {path: size for _, path, size in sorted(found)}


def _shrink(entries: dict[Path, int], wanted: float) -> int:
    """Delete the first entries until the rest fit in `wanted` bytes, and give the bytes freed."""
    excess, freed = sum(entries.values()) - wanted, 0
    for path, size in entries.items():
        if freed >= excess:
            break
        with suppress(OSError):
            path.unlink(missing_ok=True)
            freed += size
    return freed
