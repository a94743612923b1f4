"""Blocks of users, and the threads that work through them."""

import os
import sys
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from typing import Protocol, TypeVar

from threadpoolctl import threadpool_limits

from shortlist.competition.arrays import Ints

Work = TypeVar("Work")
Result = TypeVar("Result")

# Fixed, because negatives are sampled by block, and a result must not depend on the machine.
BLOCK_USERS = 512
# Python's own share of the work leaves nothing to gain from more.
MAX_THREADS = 8


def cores() -> int:
    """Those that this process may use, where the system can say."""
    return len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1


@contextmanager
def one_blas_thread() -> Iterator[None]:
    """Our threads fill the cores already, and BLAS rounds differently with more of its own."""
    with threadpool_limits(1, "blas"):
        yield


def blocks_of(users: Ints, *, double: bool = False) -> list[Ints]:
    """`double` blocks make fewer and longer NumPy calls, so threads wait less for each other."""
    size = BLOCK_USERS * (2 if double else 1)
    return [users[start : start + size] for start in range(0, len(users), size)]


class Workers(Protocol):
    def map(self, task: Callable[[Work], Result], blocks: Iterable[Work]) -> Iterator[Result]:
        """Results in the order of `blocks`, of which only a few are held at a time."""


class Threads:
    """NumPy, SciPy and LightGBM release the interpreter's lock, so threads fill the cores."""

    def map(self, task: Callable[[Work], Result], blocks: Iterable[Work]) -> Iterator[Result]:
        threads = min(cores(), MAX_THREADS)
        pending: deque[Future[Result]] = deque()
        with ThreadPoolExecutor(threads) as executor:
            for block in blocks:
                pending.append(executor.submit(task, block))
                if len(pending) > 2 * threads:
                    yield pending.popleft().result()
            while pending:
                yield pending.popleft().result()

    def all(
        self, task: Callable[[Work], Result], values: Iterable[Work], per_core: int = 1
    ) -> list[Result]:
        """For a few tasks of very different lengths, none of which should wait for another."""
        with ThreadPoolExecutor(min(per_core * cores(), MAX_THREADS)) as executor:
            return list(executor.map(task, values))
