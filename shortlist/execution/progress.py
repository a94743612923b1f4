"""How far the work has come: a bar in a terminal or notebook, and log lines in a pipe."""

import logging
import shutil
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from threading import RLock
from types import SimpleNamespace
from typing import Any, TypeVar

from tqdm import tqdm

from shortlist.execution.printable import one_line

T = TypeVar("T")

SHORT_WORK_SECONDS = 2.0
LOG_SECONDS = 30.0
STATUS = "{n:,} of {total:,}, {remaining} left"

logger = logging.getLogger("shortlist")


class _Bar(tqdm):
    monitor_interval = 0  # no thread of its own


_Bar.set_lock(RLock())  # tqdm's own is a semaphore, which a killed run would leave behind


def with_progress(iterable: Iterable[T], total: int, description: str) -> Iterator[T]:
    """The values of `iterable`, of which there are `total`.

    Nested loops take turns on one line. Inside `quietly()` nothing is shown.
    """
    if logger.level >= logging.WARNING or not total:
        yield from iterable
        return
    loop = {"iterable": iterable, "total": total, "desc": one_line(description), "miniters": 1}
    if _is_watched():
        with _on_the_last_line("{desc} [{bar}] " + STATUS, delay=SHORT_WORK_SECONDS, **loop) as bar:
            yield from bar
    else:
        yield from _Bar(
            file=SimpleNamespace(write=_log),
            bar_format="{desc}: " + STATUS,
            delay=LOG_SECONDS,
            mininterval=LOG_SECONDS,
            position=0,
            leave=False,
            **loop,
        )


@contextmanager
def showing_steps() -> Iterator[None]:
    """From Python, put each logged step on the bar's line, unless logging has been set up."""
    if not _is_watched() or logger.level or logger.isEnabledFor(logging.INFO):
        yield
        return
    with _on_the_last_line("{desc}{bar}") as line:

        def draw_step(record: logging.LogRecord) -> bool:
            if is_step := record.levelno < logging.WARNING:
                line.set_description_str(one_line(record.getMessage()))
            return not is_step

        logger.setLevel(logging.INFO)
        logger.addFilter(draw_step)
        try:
            yield
        finally:
            logger.removeFilter(draw_step)
            logger.setLevel(logging.NOTSET)


@contextmanager
def quietly() -> Iterator[None]:
    """Hold back the progress of a step that is repeated many times."""
    level = logger.level
    logger.setLevel(logging.WARNING)
    try:
        yield
    finally:
        logger.setLevel(level)


def _is_watched() -> bool:
    return sys.stderr is not None and (sys.stderr.isatty() or "ipykernel" in sys.modules)


@contextmanager
def _on_the_last_line(bar_format: str, **options: Any) -> Iterator[_Bar]:
    """A bar that needs only carriage returns, which notebooks obey, and makes way for log lines."""
    bar = _Bar(
        file=getattr(sys.stderr, "unescaped", sys.stderr),  # a command escapes control characters
        ncols=shutil.get_terminal_size().columns - 1,  # a line that wrapped can't be drawn over
        bar_format=bar_format,
        ascii=".#",
        position=0,
        leave=False,
        **options,
    )

    def make_way(_: logging.LogRecord) -> bool:
        bar.clear()
        return True

    logger.addFilter(make_way)
    try:
        yield bar
    finally:
        logger.removeFilter(make_way)
        bar.close()


def _log(text: str) -> None:
    if line := text.strip():
        logger.info("%s", line)
