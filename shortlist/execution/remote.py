"""What runs inside a Dask cluster.

This module is sent as code rather than imported, so the scheduler needs no Shortlist, and a worker
without it fails one block rather than crashing. So it can't import Shortlist at the top.
"""

import pickle
from collections.abc import Callable
from threading import Lock
from typing import Any

from distributed import Scheduler, SchedulerPlugin, Worker, WorkerPlugin


class Delivery(WorkerPlugin):
    """A pickled task, which the scheduler hands to every current and future worker."""

    def __init__(self, task: bytes, code: str) -> None:
        self.pickled, self.code = task, code
        self.task: Callable[[Any], Any] | None = None

    def setup(self, worker: Worker) -> None:
        self.lock = Lock()

    def work(self, block: bytes) -> bytes:
        with self.lock:
            if self.task is None:
                self.task, self.pickled = self._unpack(), b""
        return pickle.dumps(self.task(pickle.loads(block)), pickle.HIGHEST_PROTOCOL)

    def _unpack(self) -> Callable[[Any], Any]:
        from threadpoolctl import threadpool_limits

        from shortlist.execution.provenance import code_fingerprint

        if code_fingerprint() != self.code:
            raise ImportError("this worker has other code than the run")
        task = pickle.loads(self.pickled)
        # The limit reaches only loaded libraries, and unpickling is what loads them.
        threadpool_limits(1, "blas")
        return task


class Sweeper(SchedulerPlugin):
    """Frees the deliveries of a client that left without doing so, as a killed one does."""

    name = "shortlist-sweeper"

    def remove_client(self, scheduler: Scheduler, client: str) -> None:
        for name in scheduler.worker_plugins:
            if name.startswith(client):
                scheduler.loop.add_callback(scheduler.unregister_worker_plugin, None, name)
