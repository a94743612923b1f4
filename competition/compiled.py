"""Loops compiled by Numba, for work that would take NumPy many passes over the same arrays.

Numba is imported, and a loop compiled, at its first call, so a command that runs none waits for
neither. The machine code is kept beside the source, as bytecode is.
"""

from collections.abc import Callable, Collection
from contextlib import suppress
from functools import cache, wraps
from inspect import getfile, signature
from pathlib import Path
from pickle import UnpicklingError
from threading import Lock
from typing import Annotated, Any, TypeAlias, TypeVar, cast

import numpy as np

from shortlist.competition.arrays import Floats, Ints
from shortlist.competition.fingerprint import fingerprint

Loop = TypeVar("Loop", bound=Callable[..., Any])

# Numba compiles a loop again for each mix of types, so arguments are converted to these.
Int32s: TypeAlias = Annotated[Ints, np.int32]
Int64s: TypeAlias = Annotated[Ints, np.int64]
Float32s: TypeAlias = Annotated[Floats, np.float32]
Float64s: TypeAlias = Annotated[Floats, np.float64]

_IMPORTING = Lock()  # Two threads that import one package can deadlock.


def compiled(loop: Loop, *, fastmath: Collection[str] = ()) -> Loop:
    """The function as machine code, which releases the interpreter's lock and checks no index.

    Pass its arguments by position. An array that it fills must already be contiguous and of its
    type, or a copy is filled. Plain loops over such arrays compile in a quarter of a second, and
    each NumPy function inside adds as much again.
    """
    annotations = (parameter.annotation for parameter in signature(loop).parameters.values())
    dtypes = [getattr(annotation, "__metadata__", [None])[0] for annotation in annotations]
    source = Path(getfile(loop)).read_bytes()  # now, as it may be upgraded before the first call

    @cache
    def machine_code(on_disk: bool) -> Callable[..., Any]:
        import numba

        # Numba names its cache's files by this, and writes the index before the code. With one name
        # for all versions, a failed or unfinished write would leave an older version's code to run.
        loop.__qualname__ = f"{loop.__name__}_{fingerprint(numba.__version__, source)[:8]}"
        code = numba.njit(loop, nogil=True, error_model="numpy", fastmath={*fastmath})
        if on_disk:
            with suppress(RuntimeError):  # No folder can be written, so each process compiles.
                code.enable_caching()
        return code

    @wraps(loop)
    def call(*arguments: Any) -> Any:
        with _IMPORTING:
            code = machine_code(True)
        pairs = zip(arguments, dtypes, strict=True)
        typed = [np.require(one, to, ["C", "W", "E"]) if to else one for one, to in pairs]
        try:
            return code(*typed)
        except (OSError, EOFError, UnpicklingError):  # Numba's cache is full or damaged.
            return machine_code(False)(*typed)

    return cast(Loop, call)


def compiled_dots(loop: Loop) -> Loop:
    """As `compiled`, but a sum's terms may be added in another order, so dot products use SIMD.

    The order depends on the processor and the number of terms, and on nothing else.
    """
    return compiled(loop, fastmath={"reassoc"})
