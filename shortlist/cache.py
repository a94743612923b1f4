"""Results of stages on disk, keyed by their inputs and by the code that computed them."""

import hashlib
import logging
import pickle
import shutil
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from io import BufferedRandom
from pathlib import Path
from typing import IO, Any, TypeVar, cast
from uuid import uuid4

from shortlist.competition.atomic import atomic
from shortlist.competition.fingerprint import fingerprint
from shortlist.competition.history import History
from shortlist.features.store import Store
from shortlist.provenance import code_fingerprint, edited_since_import

T = TypeVar("T")

CHECKSUM = hashlib.sha256().digest_size

logger = logging.getLogger("shortlist")


class Cache(Store):
    """Each entry is a file: a checksum, then a pickle. Any of them may vanish at any time."""

    def __init__(self, folder: Path) -> None:
        super().__init__()
        self.folder, self.code = folder, code_fingerprint()
        if edited_since_import():
            logger.warning("Shortlist was edited after its import: restart Python to use the cache")
            self.code = uuid4().hex

    def fetch(self, stage: str, inputs: object, build: Callable[[], T]) -> T:
        return super().fetch(stage, inputs, lambda: self.recall(stage, inputs, build))

    def recall(
        self, stage: str, inputs: object, build: Callable[[], T], history: History | None = None
    ) -> T:
        """Like `fetch`, but not held in memory. The result's `history` is linked, not stored."""
        if (result := self.peek(stage, inputs, history)) is None:
            result = build()
            _write(self._path(stage, inputs), lambda entry: _Saver(entry, history).dump(result))
        return result

    def peek(self, stage: str, inputs: object, history: History | None = None) -> Any | None:
        """The stored result, or None if there is none."""
        with suppress(OSError), _open_intact(self._path(stage, inputs)) as entry:
            return _Loader(entry, history).load()
        return None

    def keep_file(self, inputs: object, file: Path, facts: object) -> None:
        """Store a copy of `file`, and some facts about it."""

        def write(entry: IO[bytes]) -> None:
            pickle.dump(facts, entry)
            with file.open("rb") as source:
                shutil.copyfileobj(source, entry)

        _write(self._path("files", inputs), write)

    def restore_file(self, inputs: object, file: Path) -> Any | None:
        """Put a kept copy at `file` and give its facts, or None if there is none."""
        with suppress(OSError), _open_intact(self._path("files", inputs)) as entry:
            facts = pickle.load(entry)
            with atomic(file) as copy:
                shutil.copyfileobj(entry, copy)
            return facts
        return None

    def _path(self, stage: str, inputs: object) -> Path:
        return self.folder / stage / fingerprint(self.code, inputs)


@contextmanager
def _open_intact(path: Path) -> Iterator[IO[bytes]]:
    with path.open("rb") as entry:
        if entry.read(CHECKSUM) != hashlib.file_digest(entry, "sha256").digest():
            logger.warning("rebuilding the damaged cache entry %s", path)
            path.unlink()
            raise OSError(f"{path} is damaged")
        entry.seek(CHECKSUM)
        yield entry


def _write(path: Path, write: Callable[[IO[bytes]], None]) -> None:
    try:
        with atomic(path) as entry:
            entry.seek(CHECKSUM)
            write(entry)
            entry.seek(CHECKSUM)
            checksum = hashlib.file_digest(cast(BufferedRandom, entry), "sha256").digest()
            entry.seek(0)
            entry.write(checksum)
    except OSError as error:
        logger.warning("going on without caching: %s", error)


class _Saver(pickle.Pickler):
    def __init__(self, entry: IO[bytes], history: History | None) -> None:
        super().__init__(entry, pickle.HIGHEST_PROTOCOL)
        self.history = history

    def persistent_id(self, value: object) -> str | None:
        return "history" if value is self.history and value is not None else None


class _Loader(pickle.Unpickler):
    def __init__(self, entry: IO[bytes], history: History | None) -> None:
        super().__init__(entry)
        self.history = history

    def persistent_load(self, _: Any) -> History | None:
        return self.history
