"""A place to keep what is costly to compute."""

from collections.abc import Callable
from threading import Lock
from typing import Any, TypeVar

from shortlist.competition.fingerprint import fingerprint

T = TypeVar("T")


class Store:
    """Remembers results for as long as it lives. The disk cache extends it."""

    def __init__(self) -> None:
        self._results: dict[str, Any] = {}
        self._locks: dict[str, Lock] = {}

    def __reduce__(self) -> tuple[type["Store"], tuple[()]]:
        # A pickled model takes along neither other models' results nor this machine's folders.
        return Store, ()

    def fetch(self, stage: str, inputs: object, build: Callable[[], T]) -> T:
        """The result of `build`, which must depend on nothing but `inputs`."""
        key = fingerprint(stage, inputs)
        # Models are fitted side by side, and the second to ask waits for the first.
        with self._locks.setdefault(key, Lock()):
            if key not in self._results:
                self._results[key] = build()
        return self._results[key]
