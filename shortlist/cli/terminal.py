"""Results go to standard output, and messages to standard error.

Both are UTF-8 with control characters escaped, and a closed pipe doesn't abort a run.
"""

import errno
import io
import json
import logging
import os
import sys
import time
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager, redirect_stderr, redirect_stdout
from itertools import compress
from pathlib import Path
from types import SimpleNamespace
from typing import TYPE_CHECKING, Any, TextIO, cast

from rich import box
from rich.console import Console
from rich.padding import Padding
from rich.table import Table
from rich.text import Text

from shortlist.execution.printable import CONTROLS, one_line

if TYPE_CHECKING:
    import pandas as pd

# Windows reports a closed pipe as EINVAL.
CLOSED_PIPE = errno.EPIPE, errno.EINVAL
WIDEST, INDENT = 10_000, (0, 0, 0, 4)
PIPE_WIDTH = 100  # for a table with columns that can go under their row


def as_typed(path: Path, out: Path) -> str:
    """A path inside `out`, relative if the user typed `out` as a relative path."""
    return str(out / path.absolute().relative_to(out.absolute()))


def print_json(result: object) -> None:
    print(json.dumps(result, indent=2, ensure_ascii=False, allow_nan=False))


def print_caveats(caveats: list[str], track: str | None = None) -> None:
    from shortlist.api import caveat_lines

    for line in caveat_lines(caveats, track):
        print(line)


def with_none(table: "pd.DataFrame") -> "pd.DataFrame":
    """As plain Python values, with None for what is unknown, which JSON and tables can show."""
    return table.astype(object).where(table.notna(), None)


def print_table(
    header: Sequence[str],
    rows: Iterable[Sequence[object]],
    title: str = "",
    *,
    unbroken: str | None = None,
    below: Collection[str] = (),
) -> None:
    """Floats get four decimals and None a blank. Text is never read as markup.

    The column named by `unbroken` is never wrapped, so that its ids can be copied. If the terminal
    is too narrow for the table, the columns named by `below` go on lines under their row.
    """
    if title:
        print(one_line(title))
    # In a pipe no cell of a row is wrapped, as half an id is of no use to the program reading it.
    piped = PIPE_WIDTH if below else WIDEST
    console = Console(width=None if sys.stdout.isatty() else piped, color_system=None)
    cells = [[*map(_cell, row)] for row in rows]

    def table_without(left_out: Collection[str]) -> Table:
        table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
        kept = [name not in left_out for name in header]
        for name in compress(header, kept):
            table.add_column(Text(one_line(name)), overflow="fold", no_wrap=name == unbroken)
        for row in cells:
            table.add_row(*compress(row, kept))
        return table

    whole, unlimited = table_without(()), console.options.update_width(WIDEST)
    if not below or console.measure(whole, options=unlimited).maximum <= console.width:
        console.print(whole)
        return
    narrow = table_without(below)
    narrow.collapse_padding = True
    lines = console.render_lines(narrow, unlimited, pad=False)
    for line, row in zip(lines, [[], [], *cells], strict=True):  # the header and its rule lead
        print("".join(segment.text for segment in line).rstrip())
        for name, cell in zip(header, row, strict=False):
            if name in below and cell.plain:
                console.print(
                    Padding(Text(f"{one_line(name)}: {cell.plain}"), INDENT, expand=False)
                )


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
def show_progress() -> Iterator[None]:
    """Print what every package logs to the `shortlist` logger."""
    handler = logging.StreamHandler(sys.stderr)
    handler.setFormatter(_LogLine())
    handler.addFilter(lambda record: record.name != "shortlist.caveats")  # printed with the result
    logger = logging.getLogger("shortlist")
    logger.setLevel(logging.INFO)
    logger.addHandler(handler)
    try:
        yield
    finally:
        logger.removeHandler(handler)


def escape_controls(text: str) -> str:
    """Use JSON's escapes, so that printed JSON keeps its value."""
    return CONTROLS.sub(lambda control: f"\\u{ord(control[0]):04x}", text)


@contextmanager
def plain_streams() -> Iterator[None]:
    """Whatever is printed, by any code, goes through a `_PlainStream`."""
    out, err = (cast(TextIO, _PlainStream(stream)) for stream in (sys.stdout, sys.stderr))
    with redirect_stdout(out), redirect_stderr(err):
        yield


class _PlainStream:
    """Escapes control characters, and discards the output once its pipe is closed."""

    def __init__(self, stream: TextIO | None) -> None:
        self._stream = stream or io.StringIO()
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="backslashreplace", line_buffering=True)

    def write(self, text: str) -> int:
        self.write_unescaped(escape_controls(text))
        return len(text)

    def write_unescaped(self, text: str) -> None:
        with self._outliving_the_reader():
            self._stream.write(text)

    @property
    def unescaped(self) -> SimpleNamespace:
        """For the progress bar alone, which needs its carriage returns."""
        return SimpleNamespace(write=self.write_unescaped, flush=self.flush)

    def flush(self) -> None:
        with self._outliving_the_reader():
            self._stream.flush()

    def __getattr__(self, name: str) -> Any:
        return getattr(self._stream, name)

    @contextmanager
    def _outliving_the_reader(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            # Python flushes once more as it exits, and would report the failure then.
            with open(os.devnull, "wb") as nowhere:  # noqa: PTH123
                os.dup2(nowhere.fileno(), self._stream.fileno())
            if error.errno not in CLOSED_PIPE:
                raise
