"""Blocks of users, and the threads that work through them."""

import os
import sys
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import CancelledError, Future, ThreadPoolExecutor
from contextlib import contextmanager
from threading import Lock
from typing import Protocol, TypeVar

from threadpoolctl import threadpool_limits

from shortlist.competition.arrays import Ints
from shortlist.execution.progress import with_progress

Work = TypeVar("Work")
Result = TypeVar("Result")

# Fixed, because negatives are sampled by block, and a result must not depend on the machine.
BLOCK_USERS = 512
# Python's own share of the work leaves nothing to gain from more.
MAX_THREADS = 8

_ALL_CORES = Lock()


def cores() -> int:
    """Those that this process may use, where the system can say."""
    return len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1


@contextmanager
def one_blas_thread() -> Iterator[None]:
    """Our threads fill the cores already, and BLAS rounds differently with more of its own."""
    with threadpool_limits(1, "blas"):
        yield


@contextmanager
def on_all_cores() -> Iterator[int]:
    """The threads for a model that spreads its own work. Such models take turns.

    LightGBM keeps one number of threads for the whole process, so two can't each have their own.
    """
    with _ALL_CORES:
        yield min(cores(), MAX_THREADS)


def blocks_of(users: Ints, *, double: bool = False) -> list[Ints]:
    """`double` blocks make fewer and longer NumPy calls, so threads wait less for each other."""
    size = BLOCK_USERS * (2 if double else 1)
    return [users[start : start + size] for start in range(0, len(users), size)]


class Mapper(Protocol):
    """Where blocks of users are worked through."""

    def map(self, task: Callable[[Work], Result], blocks: Iterable[Work]) -> Iterator[Result]:
        """Results in the order of `blocks`, of which only a few are held at a time."""


def on_threads(task: Callable[[Work], Result], blocks: Iterable[Work]) -> Iterator[Result]:
    """NumPy, SciPy and LightGBM release the interpreter's lock, so threads fill the cores."""
    threads = min(cores(), MAX_THREADS)
    pending: deque[Future[Result]] = deque()
    with ThreadPoolExecutor(threads) as executor:
        for block in blocks:
            pending.append(executor.submit(task, block))
            if len(pending) > 2 * threads:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()


class Workers:
    """Spreads a run's work over threads, and its blocks of users over a `cluster` if there is one.

    With `overlap`, whole steps may run at once too, which fills the time that one of them spends
    on a single core.
    """

    def __init__(self, cluster: Mapper | None = None, *, overlap: bool = False) -> None:
        # Dask would pickle what another step could be changing.
        self.cluster, self.overlap = cluster, overlap and cluster is None
        self._interrupted = False

    def each(self, task: Callable[[Work], Result], values: Iterable[Work]) -> list[Result]:
        """For a few tasks of very different lengths, such as models to fit."""
        # Models wait for what they share, such as the items' words. Spare threads fill that time.
        threads = min((2 if self.overlap else 1) * cores(), MAX_THREADS)
        with ThreadPoolExecutor(threads) as executor:
            return list(executor.map(self._stoppable(task), values))

    def over_blocks(
        self, task: Callable[[Work], Result], blocks: Sequence[Work], doing: str
    ) -> Iterator[Result]:
        if self.cluster:
            return with_progress(self.cluster.map(task, blocks), len(blocks), doing)
        return with_progress(on_threads(self._stoppable(task), blocks), len(blocks), doing)

    def side_by_side(self, task: Callable[[Work], Result], values: Sequence[Work]) -> list[Result]:
        """For whole recipes, which take turns unless steps may overlap."""
        if not self.overlap:
            return list(map(task, values))
        with self._background() as background:
            others = [background.submit(task, value) for value in values[1:]]
            return [*map(task, values[:1]), *(future.result() for future in others)]

    @contextmanager
    def meanwhile(self, prepare: Callable[[], object]) -> Iterator[None]:
        """Get ahead with work that is remembered. An error in it is met again when it is due."""
        with self._background() as background:
            if self.overlap:
                background.submit(prepare)
            yield

    @contextmanager
    def _background(self) -> Iterator[ThreadPoolExecutor]:
        """A thread for other work, which Ctrl-C ends at its next model or block."""
        with ThreadPoolExecutor(1) as background:
            try:
                yield background
            except KeyboardInterrupt:
                self._interrupted = True
                raise

    def _stoppable(self, task: Callable[[Work], Result]) -> Callable[[Work], Result]:
        def run(value: Work) -> Result:
            if self._interrupted:
                raise CancelledError
            return task(value)

        return run
