"""Blocks of users on a Dask cluster: one started on this machine, or one that is running.

A run limits each worker's BLAS to one thread, and doesn't restore it. The scheduler needs memory
for one copy of the models for each worker.
"""

import logging
import pickle
import sys
import warnings
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from importlib.machinery import ModuleSpec
from typing import Any, ClassVar
from uuid import uuid4

import cloudpickle
import dask
from distributed import (
    CancelledError,
    Client,
    Future,
    KilledWorker,
    LocalCluster,
    Nanny,
    get_worker,
)
from distributed.comm.core import CommClosedError
from distributed.utils import silence_logging_cmgr
from distributed.versions import VersionMismatchWarning

from shortlist.competition.errors import InputError
from shortlist.execution import remote
from shortlist.execution.provenance import code_fingerprint
from shortlist.execution.workers import Result, Work, cores

LOOPBACK = "127.0.0.1"
CONNECT_SECONDS = 5
# Long enough for a lost worker to be restarted.
WORKER_SECONDS = 30
WORKERS_PER_CORE = 4
# Dask's messages must be under 2 GiB, including a little overhead besides the task.
MAX_TASK_BYTES = 2_000_000_000

logger = logging.getLogger("shortlist")
cloudpickle.register_pickle_by_value(remote)


class ScriptlessNanny(Nanny):
    """Starts and restarts a worker that doesn't run the user's script, so that needs no main guard.

    A spawned process first runs its parent's main module, unless that module's spec is named
    `__main__`. Workers have no use for it, as what it defines reaches them by value.
    """

    # Workers start side by side, so the last to be ready puts back the first spec.
    _hidden_specs: ClassVar[list[ModuleSpec | None]] = []

    async def instantiate(self) -> Any:
        main = sys.modules["__main__"]
        self._hidden_specs.append(getattr(main, "__spec__", None))
        main.__spec__ = ModuleSpec("__main__", None)
        try:
            return await super().instantiate()
        finally:
            main.__spec__ = self._hidden_specs.pop()


@contextmanager
def start_cluster(workers: int) -> Iterator["Cluster"]:
    """Worker processes of one thread each, which only this machine can reach."""
    most = WORKERS_PER_CORE * cores()
    if not 1 <= workers <= most:
        raise InputError(f"--workers {workers}: choose 1 to {most}. One for each core is enough.")
    with (
        # Dask would set its workers' thread limits in this process too, where models are fitted.
        dask.config.set({"distributed.nanny.pre-spawn-environ": {}}),
        LocalCluster(
            n_workers=workers,
            threads_per_worker=1,
            worker_class=ScriptlessNanny,
            host=LOOPBACK,
            # With no dashboard there is still an HTTP server, by default on every interface.
            scheduler_kwargs={"dashboard": False, "dashboard_address": f"{LOOPBACK}:0"},
            # Models can't be spilled, so a worker paused at its limit would never resume.
            memory_limit=0,
            silence_logs=logging.CRITICAL,
        ) as local,
        Client(local, set_as_default=False) as client,
    ):
        yield Cluster(client)


@contextmanager
def join_cluster(address: str) -> Iterator["Cluster"]:
    """The workers of a running scheduler, which is left running."""
    with ExitStack() as stack:
        stack.enter_context(silence_logging_cmgr(logging.CRITICAL))
        try:
            with warnings.catch_warnings(action="ignore", category=VersionMismatchWarning):
                client = Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
        except (OSError, ValueError, TypeError, ImportError) as error:
            raise InputError(
                f"can't reach a Dask scheduler at {address!r}: {error}. "
                "Check that it is running, and write its address as tcp://HOST:PORT."
            ) from None
        yield Cluster(stack.enter_context(client))


class Cluster:
    def __init__(self, client: Client) -> None:
        self.client, self.address = client, client.scheduler_info()["address"]
        with self._explaining_failures():
            threads = self._threads()
            self._require_our_code()
            client.register_plugin(remote.Sweeper())
        logger.info("worker threads at %s: %d", self.address, threads)

    def map(self, task: Callable[[Work], Result], blocks: Iterable[Work]) -> Iterator[Result]:
        pending: deque[Future[bytes]] = deque()
        with self._explaining_failures(), self._delivered(task) as work:
            for block in blocks:
                pending.append(self.client.submit(work, pickle.dumps(block), pure=False))
                # Counted afresh, so that workers that join late get their share.
                while len(pending) > 2 * self._threads():
                    yield self._result(pending.popleft())
            while pending:
                yield self._result(pending.popleft())

    @contextmanager
    def _delivered(self, task: object) -> Iterator[Callable[[bytes], bytes]]:
        """Put `task` on every worker, and give a small function that calls it there."""
        try:
            pickled, name = cloudpickle.dumps(task), f"{self.client.id}-{uuid4().hex}"
        except (TypeError, pickle.PicklingError) as error:
            raise InputError(
                f"your own code holds something that can't be sent to Dask's workers: {error}. "
                "Let go of it once the model is fitted, or run without workers."
            ) from error
        if len(pickled) > MAX_TASK_BYTES:
            raise InputError(
                f"the fitted models take {len(pickled):,} bytes, and Dask can send "
                f"{MAX_TASK_BYTES:,}. Use fewer sources, or leave out --workers and --scheduler."
            )
        delivery = remote.Delivery(pickled, code_fingerprint())
        try:
            self.client.register_plugin(delivery, name)
        except OSError:
            # A worker was lost meanwhile, and there is no telling which others were served.
            self.client.register_plugin(delivery, name)
        del pickled, delivery

        def work(block: bytes) -> bytes:
            held: Any = get_worker().plugins[name]
            return held.work(block)

        try:
            yield work
        finally:
            if self.client.status == "running":
                # A worker that is lost or still starting has nothing to free.
                with suppress(OSError, KeyError):
                    self.client.unregister_worker_plugin(name)

    def _result(self, future: "Future[bytes]") -> Any:
        while not future.done():
            try:
                future.exception(timeout=1)
            except TimeoutError:
                self._threads()  # With no worker left, Dask would wait for ever.
        return pickle.loads(future.result())

    def _threads(self) -> int:
        """The total number of worker threads, after waiting for at least one worker."""
        while not (threads := sum(self.client.nthreads().values())):
            logger.info("waiting for a worker to join %s", self.address)
            try:
                self.client.wait_for_workers(1, WORKER_SECONDS)
            except TimeoutError:
                raise InputError(
                    f"the scheduler at {self.address} has had no workers for {WORKER_SECONDS} "
                    f"seconds. Start some with `dask worker {self.address}`."
                ) from None
        return threads

    def _require_our_code(self) -> None:
        for worker, code in self.client.run(code_fingerprint, on_error="return").items():
            if isinstance(code, OSError) or code == code_fingerprint():
                continue
            fault = (
                "has other source, or other versions of Python or the libraries, than this run"
                if isinstance(code, str)
                else f"can't import Shortlist ({code})"
            )
            raise InputError(
                f"the worker at {worker} {fault}. "
                "Install this same checkout and environment there, and restart it."
            )

    @contextmanager
    def _explaining_failures(self) -> Iterator[None]:
        try:
            yield
        except ImportError as error:
            self._require_our_code()  # It may have joined since the first check.
            raise InputError(
                f"a worker can't import what this run needs: {error}. Install it there, "
                "or run without workers."
            ) from error
        except KilledWorker as error:
            raise InputError(
                f"one block kept killing its worker, last at {error.last_worker.address}. "
                "The usual cause is memory: run fewer workers on each machine."
            ) from None
        except (Exception, CancelledError) as error:
            cut_off = isinstance(error, CancelledError | CommClosedError)
            if not cut_off and self.client.status == "running":
                raise
            raise InputError(
                f"lost the scheduler at {self.address}. Run again once it is back: "
                "the finished stages are in the cache."
            ) from None
