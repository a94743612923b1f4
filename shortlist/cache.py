"""Results of stages on disk, keyed by their inputs and by the code that computed them."""

import hashlib
import io
import logging
import pickle
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar

from competition.fingerprint import fingerprint
from competition.history import History
from features.store import Store
from shortlist.provenance import code_fingerprint
from submissions.write import atomic

T = TypeVar("T")

logger = logging.getLogger("shortlist")


class Cache(Store):
    """Each entry is a file: a checksum, then a pickle. Any of them may vanish at any time."""

    def __init__(self, folder: Path) -> None:
        super().__init__()
        self.folder = folder

    def fetch(self, stage: str, inputs: object, build: Callable[[], T]) -> T:
        return super().fetch(stage, inputs, lambda: self.recall(stage, inputs, build))

    def recall(
        self, stage: str, inputs: object, build: Callable[[], T], history: History | None = None
    ) -> T:
        """Like `fetch`, but not held in memory. The result's `history` is linked, not stored."""
        path = self.folder / stage / fingerprint(code_fingerprint(), inputs)
        with suppress(OSError):
            entry = memoryview(path.read_bytes())
            if entry[:32] == hashlib.sha256(entry[32:]).digest():
                return _Loader(entry[32:], history).load()
            logger.warning("rebuilding a damaged cache entry of %s", stage)
        result = build()
        payload = _Saver(history).dumps(result)
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            with atomic(path) as file:
                file.write(hashlib.sha256(payload).digest())
                file.write(payload)
        except OSError as error:
            logger.warning("going on without caching %s: %s", stage, error)
        return result


class _Saver(pickle.Pickler):
    def __init__(self, history: History | None) -> None:
        self.history, self.buffer = history, io.BytesIO()
        super().__init__(self.buffer, pickle.HIGHEST_PROTOCOL)

    def persistent_id(self, value: object) -> str | None:
        return "history" if value is self.history and value is not None else None

    def dumps(self, result: object) -> memoryview:
        self.dump(result)
        return self.buffer.getbuffer()


class _Loader(pickle.Unpickler):
    def __init__(self, payload: memoryview, history: History | None) -> None:
        super().__init__(io.BytesIO(payload))
        self.history = history

    def persistent_load(self, _: Any) -> History | None:
        return self.history
