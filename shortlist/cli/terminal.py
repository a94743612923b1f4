"""Results go to standard output; progress and messages go to standard error."""

import json
import logging
import sys
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from shortlist.cli.streams import one_line


def print_json(result: object) -> None:
    print(json.dumps(result, indent=2, ensure_ascii=False, allow_nan=False))


def print_table(
    header: Sequence[str],
    rows: Iterable[Sequence[object]],
    title: str = "",
    *,
    unbroken: str | None = None,
) -> None:
    """Floats get four decimals and None a blank. Text is never read as markup.

    The column named by `unbroken` is never wrapped, so that its ids can be copied.
    """
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    for name in header:
        table.add_column(Text(one_line(name)), overflow="fold", no_wrap=name == unbroken)
    for row in rows:
        table.add_row(*map(_cell, row))
    if title:
        print(one_line(title))
    # A pipe has no width to fit, and a wrapped id is of no use to the program reading it.
    width = None if sys.stdout.isatty() else 10_000
    Console(width=width, color_system=None).print(table)


def _cell(value: object) -> Text:
    if isinstance(value, float):
        return Text(f"{value:.4f}", justify="right")
    if isinstance(value, int):
        return Text(f"{value:,}", justify="right")
    return Text("" if value is None else one_line(str(value)))


class _LogLine(logging.Formatter):
    def __init__(self) -> None:
        super().__init__()
        self.started = time.time()

    def format(self, record: logging.LogRecord) -> str:
        if record.levelno >= logging.WARNING:
            return f"warning: {record.getMessage()}"
        return f"[{record.created - self.started:5.1f}s] {record.getMessage()}"


@contextmanager
def quietly() -> Iterator[None]:
    """Hold back the progress of a step that is repeated many times."""
    logger = logging.getLogger("shortlist")
    level = logger.level
    logger.setLevel(logging.WARNING)
    try:
        yield
    finally:
        logger.setLevel(level)


@contextmanager
def show_progress() -> Iterator[None]:
    """Print what every package logs to the `shortlist` logger."""
    handler = logging.StreamHandler(sys.stderr)
    handler.setFormatter(_LogLine())
    logger = logging.getLogger("shortlist")
    logger.setLevel(logging.INFO)
    logger.addHandler(handler)
    try:
        yield
    finally:
        logger.removeHandler(handler)
