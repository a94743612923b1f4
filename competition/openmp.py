"""When OpenMP's threads aren't safe.

On macOS, PyTorch's wheel brings an OpenMP runtime, and LightGBM and scikit-learn load others. With
two in a process, the worker threads of either can crash it, whichever was imported first
(https://github.com/pytorch/pytorch/issues/191933). On one thread, no workers are started.
"""

import sys
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext

from threadpoolctl import threadpool_limits


def runtimes_clash() -> bool:
    return "torch" in sys.modules and sys.platform == "darwin"


@contextmanager
def safe_openmp() -> Iterator[None]:
    """For a library that has no parameter for its threads. It limits the calling thread alone."""
    with threadpool_limits(1, "openmp") if runtimes_clash() else nullcontext():
        yield
