"""The rows of a text table, parsed by Arrow a block at a time.

Arrow's own streaming reader is not used: it reads ahead on a thread that outlives an error
and then hangs the interpreter's exit.
"""

import io
import re
from collections.abc import Iterator

import numpy as np
import pyarrow as pa
from pyarrow import csv

from shortlist.competition.arrays import Ints
from shortlist.competition.errors import InputError
from shortlist.competition.reading.dialect import COLONS, Dialect, require_decoded
from shortlist.competition.reading.files import DataFile

BLOCK = 4 * 2**20  # characters
MAX_ROW = 16_000_000


def read_blocks(
    file: DataFile, dialect: Dialect, positions: list[int]
) -> Iterator[tuple[Ints, list[pa.Array]]]:
    """The numbers of each block's rows, and their cells in the columns at `positions`."""
    row = 1
    for text, complete in _whole_rows(file, dialect):
        require_decoded(file, text, dialect.separator, row)
        table, misfits = _parse(text, dialect, positions)
        rows = row + np.arange(len(table) + len(misfits))
        if not complete:
            raise InputError(
                f"{file}, row {rows[-1]}: doesn't end, or not within the limit of {MAX_ROW:,} "
                "characters. Look for a quote mark that is never closed."
            )
        for misfit in misfits:
            _refuse_unless_harmless(file, dialect, row + misfit.number - 1, misfit)
        row += len(rows)
        rows = np.delete(rows, [misfit.number - 1 for misfit in misfits])
        start = int(np.searchsorted(rows, dialect.first_row))
        yield rows[start:], [column[start:].combine_chunks() for column in table.columns]


def _whole_rows(file: DataFile, dialect: Dialect) -> Iterator[tuple[str, bool]]:
    """Blocks of text, and whether each ends where a row does, outside quotes."""
    # A quote mark opens a cell only at the cell's start. This stops at one that is left open.
    inside = rf"[^{re.escape(dialect.separator)}\r\n\ufeff]"
    closed = re.compile(rf'(?:[^"]++|(?<={inside})"|"(?:[^"]++|"")*+")*+')

    def open_quote(text: str, start: int = 0) -> int | None:
        match = closed.match(text, start) if dialect.quoted and '"' in text else None
        return match.end() if match and match.end() < len(text) else None

    size = 0
    with file.open_text() as stream:
        while text := stream.read(BLOCK):
            limit = len(text) + MAX_ROW
            text += stream.readline(MAX_ROW)
            at = open_quote(text)
            while at is not None and (more := _to_next_quote(stream, limit - len(text))):
                text += more
                at = open_quote(text, at)
            size += len(text)
            file.check_size(size)
            yield text, at is None and len(text) < limit


def _to_next_quote(stream: io.TextIOBase, limit: int) -> str:
    """Lines up to the first that could close a cell: doubled quote marks can't."""
    lines = []
    while limit > 0 and (line := stream.readline(limit)):
        lines.append(line)
        limit -= len(line)
        if '"' in line.replace('""', ""):
            break
    return "".join(lines)


def _parse(
    text: str, dialect: Dialect, positions: list[int]
) -> tuple[pa.Table, list[csv.InvalidRow]]:
    """The rows that have as many cells as the header, and the others."""
    misfits = []

    def set_aside(row: csv.InvalidRow) -> str:
        misfits.append(row)
        return "skip"

    separator = dialect.separator
    if separator == COLONS:  # Arrow splits by one character only.
        text, separator = text.replace(COLONS, "\x1f"), "\x1f"
    # A buffer of Arrow's own can be freed on any thread, even while Python exits.
    buffer = pa.BufferOutputStream()
    size = buffer.write(text.encode())
    names = [str(at) for at in range(len(dialect.header))]
    table = csv.read_csv(
        buffer.getvalue(),
        csv.ReadOptions(column_names=names, block_size=size + 1, use_threads=False),
        csv.ParseOptions(
            delimiter=separator,
            quote_char=dialect.quoted and '"',
            ignore_empty_lines=False,
            invalid_row_handler=set_aside,
        ),
        csv.ConvertOptions(
            include_columns=[names[at] for at in positions],
            column_types=dict.fromkeys(names, pa.large_string()),
            check_utf8=False,
        ),
    )
    return table, misfits


def _refuse_unless_harmless(
    file: DataFile, dialect: Dialect, number: int, row: csv.InvalidRow
) -> None:
    """Titles and empty rows may have any number of cells."""
    if (
        number >= dialect.first_row
        and row.text.replace(dialect.separator, "").strip('"\x1a').strip()
    ):
        raise InputError(
            f"{file}, row {number}: has {row.actual_columns} cells where the header has "
            f"{row.expected_columns}: {row.text[:60]!r}. Complete or remove the row, and put "
            f"quotes round any cell that holds {dialect.separator!r}."
        )
