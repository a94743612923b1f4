"""Blocks of users, and the threads that work through them."""

import os
import sys
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import CancelledError, Future, ThreadPoolExecutor
from contextlib import contextmanager, nullcontext
from threading import Lock
from typing import Protocol, TypeVar

from threadpoolctl import threadpool_limits

from shortlist.competition.arrays import Ints
from shortlist.execution.progress import with_progress

Work = TypeVar("Work")
Result = TypeVar("Result")

# Fixed, because negatives are sampled by block, and a result must not depend on the machine.
BLOCK_USERS = 512
# More threads gain nothing, because of the work that holds the interpreter's lock.
MAX_THREADS = 8

_OPENMP = Lock()


def cores() -> int:
    """The number of cores that this process may use."""
    return len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1


@contextmanager
def one_blas_thread() -> Iterator[None]:
    """Limit BLAS to one thread: ours fill the cores, and its rounding depends on the count."""
    with threadpool_limits(1, "blas"):
        yield


@contextmanager
def on_all_cores(*, openmp: bool = True) -> Iterator[int]:
    """The thread count for a multithreaded model. Those that use OpenMP run one at a time.

    LightGBM has one thread count for the whole process, so two fits can't each have their own.
    """
    with _OPENMP if openmp else nullcontext():
        yield min(cores(), MAX_THREADS)


def blocks_of(users: Ints, *, double: bool = False) -> list[Ints]:
    """Split users into blocks. `double` ones make fewer NumPy calls, so threads contend less."""
    size = BLOCK_USERS * (2 if double else 1)
    return [users[start : start + size] for start in range(0, len(users), size)]


class Mapper(Protocol):
    """Runs a task on each block of users: on threads, or on a cluster."""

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
    on a single core. Steps that may call `own` code don't, as it may not be thread-safe.
    """

    def __init__(self, cluster: Mapper | None = None, *, overlap: bool = False) -> None:
        # Dask would pickle what another step could be changing.
        self.cluster, self.overlap = cluster, overlap and cluster is None
        self._interrupted = False

    def each(self, task: Callable[[Work], Result], values: Iterable[Work]) -> list[Result]:
        """Run a few tasks of very different lengths in parallel, such as model fits."""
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

    def side_by_side(
        self, task: Callable[[Work], Result], values: Sequence[Work], *, own: bool
    ) -> list[Result]:
        """Run whole steps: concurrently with `overlap`, and otherwise one by one."""
        if own or not self.overlap:
            return list(map(task, values))
        with self._background() as background:
            others = [background.submit(task, value) for value in values[1:]]
            return [*map(task, values[:1]), *(future.result() for future in others)]

    @contextmanager
    def meanwhile(self, prepare: Callable[[], object], *, own: bool) -> Iterator[None]:
        """Prefetch cached work in the background. An error recurs when its result is needed."""
        with self._background() as background:
            if self.overlap and not own:
                background.submit(prepare)
            yield

    @contextmanager
    def _background(self) -> Iterator[ThreadPoolExecutor]:
        """A background thread, which Ctrl-C stops at its next model or block."""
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
