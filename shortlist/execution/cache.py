"""Results of stages on disk, keyed by their inputs and by the code that computed them."""

import logging
import os
import pickle
import shutil
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO, Any, TypeVar
from urllib.parse import quote
from uuid import uuid4

from shortlist.competition.atomic import atomic
from shortlist.competition.fingerprint import fingerprint
from shortlist.competition.history import History
from shortlist.execution.eviction import SizeLimit
from shortlist.execution.provenance import code_fingerprint, edited_since_import
from shortlist.execution.scratch import clear_dead_drafts, new_draft
from shortlist.features.store import Store

T = TypeVar("T")

CHECKSUM_BYTES = 4
READ_BYTES = 1 << 20
DRAFT = ".{}.tmp"

logger = logging.getLogger("shortlist")


class Cache(Store):
    """Each entry is a file: a checksum, then a pickle. Any of them may vanish at any time."""

    def __init__(self, folder: Path) -> None:
        super().__init__()
        self.folder, self.code = folder, code_fingerprint()
        if edited_since_import():
            logger.warning("Shortlist was edited after its import: restart Python to use the cache")
            self.code = uuid4().hex
        clear_dead_drafts(folder, f"*/{DRAFT}")
        self._limit, self._warned = SizeLimit(folder), False

    def fetch(self, stage: str, inputs: object, build: Callable[[], T]) -> T:
        return super().fetch(stage, inputs, lambda: self.recall(stage, inputs, build))

    def recall(
        self, stage: str, inputs: object, build: Callable[[], T], history: History | None = None
    ) -> T:
        """Like `fetch`, but not held in memory. The result's `history` is linked, not stored."""
        if (result := self.peek(stage, inputs, history)) is None:
            result = build()
            self.keep(stage, inputs, result, history)
        return result

    def keep(
        self, stage: str, inputs: object, result: object, history: History | None = None
    ) -> None:
        def write(entry: _EntryWriter) -> None:
            if history is None:  # which spares a Python call for each object in the result
                pickle.dump(result, entry, pickle.HIGHEST_PROTOCOL)
            else:
                _Saver(entry, history).dump(result)

        self._write(self._path(stage, inputs), write)

    def peek(self, stage: str, inputs: object, history: History | None = None) -> Any | None:
        """The stored result, or None if there is none."""
        with suppress(OSError), _open_intact(self._path(stage, inputs)) as entry:
            return _Loader(entry, history).load()
        return None

    def keep_file(self, inputs: object, file: Path, facts: object) -> None:
        """Store a copy of `file`, and some facts about it."""

        def write(entry: _EntryWriter) -> None:
            pickle.dump(facts, entry)
            with file.open("rb") as source:
                shutil.copyfileobj(source, entry)

        self._write(self._path("files", inputs), write)

    def restore_file(self, inputs: object, file: Path) -> Any | None:
        """Put a kept copy at `file` and give its facts, or None if there is none."""
        with suppress(OSError), _open_intact(self._path("files", inputs)) as entry:
            facts = pickle.load(entry)
            with atomic(file) as copy:
                shutil.copyfileobj(entry, copy)
            return facts
        return None

    def _path(self, stage: str, inputs: object) -> Path:
        return self.folder / quote(stage, safe="") / fingerprint(self.code, inputs)

    def _write(self, path: Path, write: Callable[["_EntryWriter"], None]) -> None:
        """With no fsync: an entry that a power cut damages fails its checksum."""
        try:
            with new_draft(path.parent, DRAFT) as draft:
                with draft.open("xb") as file:
                    entry = _EntryWriter(file, self._limit.largest_entry)
                    write(entry)
                    entry.finish()
                draft.replace(path)
            self._limit.add(entry.size)
        except _TooLarge:
            logger.debug("%s is too large for the cache", path)
        except OSError as error:
            if not self._warned:
                self._warned = True
                logger.warning("going on without caching: %s", error)


class _TooLarge(Exception):
    pass


class _EntryWriter:
    """Works out the checksum on the way, and stops as soon as the entry is too large to keep."""

    def __init__(self, file: IO[bytes], largest: float) -> None:
        self.file, self.largest = file, largest
        self.size, self.checksum = file.seek(CHECKSUM_BYTES), 0

    def write(self, data: bytes) -> None:
        self.size += memoryview(data).nbytes
        if self.size > self.largest:
            raise _TooLarge
        self.checksum = zlib.crc32(data, self.checksum)
        self.file.write(data)

    def finish(self) -> None:
        self.file.seek(0)
        self.file.write(self.checksum.to_bytes(CHECKSUM_BYTES))


@contextmanager
def _open_intact(path: Path) -> Iterator[IO[bytes]]:
    with path.open("rb") as entry:
        stored, checksum = entry.read(CHECKSUM_BYTES), 0
        while chunk := entry.read(READ_BYTES):
            checksum = zlib.crc32(chunk, checksum)
        if stored != checksum.to_bytes(CHECKSUM_BYTES):
            logger.warning("rebuilding the damaged cache entry %s", path)
            path.unlink()
            raise OSError(f"{path} is damaged")
        with suppress(OSError):
            os.utime(path)  # eviction goes by this time
        entry.seek(CHECKSUM_BYTES)
        yield entry


class _Saver(pickle.Pickler):
    def __init__(self, entry: _EntryWriter, history: History) -> None:
        super().__init__(entry, pickle.HIGHEST_PROTOCOL)
        self.history = history

    def persistent_id(self, value: object) -> str | None:
        return "history" if value is self.history else None


class _Loader(pickle.Unpickler):
    def __init__(self, entry: IO[bytes], history: History | None) -> None:
        super().__init__(entry)
        self.history = history

    def persistent_load(self, _: Any) -> History | None:
        return self.history
