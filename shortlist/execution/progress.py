"""How far a long loop has come: a bar in a terminal or notebook, and log lines in a pipe."""

import logging
import shutil
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from datetime import timedelta
from threading import Lock
from time import monotonic
from typing import TypeVar

from rich.cells import cell_len, set_cell_size

from shortlist.execution.printable import one_line

T = TypeVar("T")

SHORT_WORK_SECONDS = 2.0
REDRAW_SECONDS = 0.2
LOG_SECONDS = 30.0
BAR_CELLS = 20

logger = logging.getLogger("shortlist")


def with_progress(iterable: Iterable[T], total: int, description: str) -> Iterator[T]:
    """The values of `iterable`, of which there are `total`.

    Nested loops take turns on one line. Inside `quietly()` nothing is shown.
    """
    watched, started, drawn = _is_watched(), monotonic(), False
    due = started + (SHORT_WORK_SECONDS if watched else LOG_SECONDS)
    try:
        for done, value in enumerate(iterable, 1):
            yield value
            now = monotonic()
            if now < due or done >= total or logger.level >= logging.WARNING:
                continue
            left = timedelta(seconds=round((now - started) * (total - done) / done))
            status = f"{done:,} of {total:,}, {left} left"
            if watched:
                bar = ("#" * (BAR_CELLS * done // total)).ljust(BAR_CELLS, ".")
                _status_line.draw(f"{description} [{bar}] {status}")
                drawn = True
            else:
                logger.info("%s: %s", description, status)
            due = now + (REDRAW_SECONDS if watched else LOG_SECONDS)
    finally:
        if drawn:
            _status_line.erase()


@contextmanager
def showing_steps() -> Iterator[None]:
    """From Python, put each logged step on the bar's line, unless logging has been set up."""
    if not _is_watched() or logger.level or logger.isEnabledFor(logging.INFO):
        yield
        return

    def draw_step(record: logging.LogRecord) -> bool:
        if is_step := record.levelno < logging.WARNING:
            _status_line.draw(record.getMessage())
        return not is_step

    logger.setLevel(logging.INFO)
    logger.addFilter(draw_step)
    try:
        yield
    finally:
        logger.removeFilter(draw_step)
        logger.setLevel(logging.NOTSET)
        _status_line.erase()


def _is_watched() -> bool:
    return sys.stderr is not None and (sys.stderr.isatty() or "ipykernel" in sys.modules)


class _StatusLine(logging.Filter):
    """The last line of standard error. It needs only a carriage return, which notebooks obey."""

    def __init__(self) -> None:
        super().__init__()
        self._lock, self._cells = Lock(), 0

    def draw(self, text: str) -> None:
        text = one_line(text)
        with self._lock:
            # A line that wrapped could not be drawn over.
            widest = shutil.get_terminal_size().columns - 1
            self._cells = min(max(self._cells, cell_len(text)), widest)
            _write(f"\r{set_cell_size(text, self._cells)}")

    def erase(self) -> None:
        with self._lock:
            if self._cells:
                _write(f"\r{' ' * self._cells}\r")
                self._cells = 0

    def filter(self, record: logging.LogRecord) -> bool:
        """Make way for a log line, whichever handler prints it."""
        self.erase()
        return True


_status_line = _StatusLine()
logger.addFilter(_status_line)


@contextmanager
def quietly() -> Iterator[None]:
    """Hold back the progress of a step that is repeated many times."""
    level = logger.level
    logger.setLevel(logging.WARNING)
    try:
        yield
    finally:
        logger.setLevel(level)


def _write(text: str) -> None:
    stream = getattr(sys.stderr, "unescaped", sys.stderr)
    stream.write(text)
    stream.flush()
