"""Keep the cache's folder within its size limit, by deleting the least recently used entries."""

import logging
import math
import os
import shutil
from contextlib import suppress
from pathlib import Path
from threading import Lock
from typing import NamedTuple

from shortlist.competition.errors import InputError
from shortlist.execution.scratch import ANY_ID

LIMIT_VARIABLE = "SHORTLIST_CACHE_MB"
DEFAULT_LIMIT_MB = 2000
# The most that the cache takes of the disk space that would be free without it.
DISK_SHARE = 0.5
# Eviction leaves this share of the limit unused, so that few writes need to list the folder.
HEADROOM = 0.1

logger = logging.getLogger("shortlist")


class _Entry(NamedTuple):
    last_used: int
    size: int
    path: Path


class SizeLimit:
    """Counts what is written to a cache's folder, and evicts once the headroom is used up."""

    def __init__(self, folder: Path) -> None:
        self.folder, self._lock = folder, Lock()
        self._configured = _configured_limit()
        self._evict()

    def add(self, size: int) -> None:
        with self._lock:
            self._headroom -= size
            if self._headroom < 0:
                self._evict()

    def _evict(self) -> None:
        entries, limit = _entries(self.folder), self._configured
        with suppress(OSError):
            nearest = next(filter(Path.exists, [self.folder, *self.folder.absolute().parents]))
            available = shutil.disk_usage(nearest).free + sum(entry.size for entry in entries)
            limit = min(limit, DISK_SHARE * available)
        self._headroom = HEADROOM * limit
        self.largest_entry = limit - self._headroom
        _shrink(entries, self.largest_entry)


def give_way(folder: Path) -> bool:
    """Evict the older half of a cache. False if there was nothing to evict."""
    entries = _entries(folder)
    if freed := _shrink(entries, sum(entry.size for entry in entries) / 2):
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


def _entries(folder: Path) -> list[_Entry]:
    """Least recently used first. Files that aren't named as entries are someone else's."""
    entries = []
    for path in folder.glob(f"*/{ANY_ID}"):
        with suppress(OSError):
            status = path.stat()
            entries.append(_Entry(status.st_mtime_ns, status.st_size, path))
    return sorted(entries)


def _shrink(entries: list[_Entry], size: float) -> int:
    """Delete the first entries until the rest fit in `size`, and give the bytes freed."""
    excess, freed = sum(entry.size for entry in entries) - size, 0
    for entry in entries:
        if freed >= excess:
            break
        with suppress(OSError):
            entry.path.unlink(missing_ok=True)
            freed += entry.size
    return freed
