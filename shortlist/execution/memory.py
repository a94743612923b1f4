"""Running out of memory, as an error that says what to lower."""

import errno
import re
import traceback
from collections.abc import Container, Iterator
from contextlib import contextmanager

from shortlist.competition.errors import InputError

LESS_DATA = "Close other programs, use a machine with more memory, or give it fewer events."
LESS_WORK = (
    "Use --effort quick, or lower pool.size, pool.by_source, ranker.positives or ranker.windows, "
    "or name fewer `sources` and `features`. With --effort best, lower hardware.memory_gb. "
    "The finished stages are in the cache."
)
MODEL_SIZES = "factors", "max_items", "neighbours", "history_events", "max_events"
# Libraries that raise no MemoryError are recognised by their messages.
SIGNS = re.compile(
    "|".join(
        [
            "bad.alloc",  # LightGBM and other C++
            "can't start new thread|Failed to launch worker thread",  # Python, Arrow
            "array is too big",  # NumPy
            "can't allocate memory|CUDA out of memory",  # torch
            "failed to map segment",  # an import
        ]
    )
)
LONGEST_QUOTE = 200


class OutOfMemory(InputError, MemoryError):
    pass


def smaller_model(name: str, settings: Container[str]) -> str:
    """Advice that names a model. Others are fitted concurrently, so it may not be the large one."""
    sizes = " or ".join(f"{name}.{key}" for key in MODEL_SIZES if key in settings)
    remedy = f"lower {sizes}, or do without it" if sizes else "do without it"
    return f"It was fitting {name}: {remedy}. If that isn't enough: {LESS_WORK}"


@contextmanager
def within_memory(advice: str = LESS_DATA) -> Iterator[None]:
    """Turn running out of memory into an error with `advice`. If nested, the innermost wins."""
    try:
        yield
    except OutOfMemory:
        raise
    except Exception as error:
        shortage = next(filter(_is_shortage, _causes(error)), None)
        if shortage is None:
            raise
        # A notebook keeps the last error, and with it the arrays of every frame.
        for cause in _causes(error):
            traceback.clear_frames(cause.__traceback__)
        words = " ".join(str(shortage).split())[:LONGEST_QUOTE]
        raise OutOfMemory(f"ran out of memory{f' ({words})' if words else ''}. {advice}") from None


def _causes(error: BaseException | None) -> Iterator[BaseException]:
    """The chain of exceptions that a traceback would show."""
    while error is not None:
        yield error
        error = error.__cause__ if error.__suppress_context__ else error.__context__


def _is_shortage(error: BaseException) -> bool:
    if isinstance(error, MemoryError) or getattr(error, "errno", None) == errno.ENOMEM:
        return True
    return not isinstance(error, InputError) and bool(SIGNS.search(str(error)))
