"""An in-memory cache for costly results that models and features share."""

from collections.abc import Callable
from threading import Lock
from typing import Any, TypeVar

from shortlist.competition.fingerprint import fingerprint

T = TypeVar("T")


class Store:
    """Memoises by stage and inputs. The disk cache is a subclass."""

    def __init__(self) -> None:
        self._results: dict[str, Any] = {}
        self._locks: dict[str, Lock] = {}

    def __reduce__(self) -> tuple[type["Store"], tuple[()]]:
        # A pickled model must not include other models' results or this machine's folders.
        return Store, ()

    def fetch(self, stage: str, inputs: object, build: Callable[[], T]) -> T:
        """The result of `build`, which must depend on nothing but `inputs`."""
        key = fingerprint(stage, inputs)
        # Models are fitted in parallel threads, and only one of them should build a result.
        with self._locks.setdefault(key, Lock()):
            if key not in self._results:
                self._results[key] = build()
        return self._results[key]
