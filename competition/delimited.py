"""The rows of a text table, parsed by Arrow a block at a time."""

import codecs
import io
from collections.abc import Iterator
from typing import IO

import numpy as np
import pyarrow as pa
from pyarrow import csv

from competition.arrays import Ints
from competition.dialect import Dialect
from competition.errors import InputError
from competition.files import DataFile

BLOCK_BYTES = 8 * 2**20


def read_blocks(
    file: DataFile, dialect: Dialect, positions: list[int]
) -> Iterator[tuple[Ints, list[pa.Array]]]:
    """The numbers of each block's rows, and their cells in the columns at `positions`."""
    names = [str(at) for at in range(len(dialect.header))]
    misfits = _Misfits(file, dialect)
    try:
        with file.open() as stream:
            batches = csv.open_csv(
                _Utf8(file, stream, dialect.encoding),
                csv.ReadOptions(column_names=names, block_size=BLOCK_BYTES, use_threads=False),
                csv.ParseOptions(
                    delimiter=dialect.separator,
                    quote_char=dialect.quoted and '"',
                    newlines_in_values=dialect.quoted,
                    ignore_empty_lines=False,
                    invalid_row_handler=misfits.judge,
                ),
                csv.ConvertOptions(
                    include_columns=[names[at] for at in positions],
                    column_types=dict.fromkeys(names, pa.large_string()),
                ),
            )
            parsed = 0
            for batch in batches:
                rows = misfits.row_numbers(parsed + np.arange(len(batch)))
                parsed += len(batch)
                start = int(np.searchsorted(rows, dialect.first_row))
                yield rows[start:], batch.slice(start).columns
    except UnicodeError:
        raise InputError(
            f"{file}: isn't {dialect.encoding} all the way through. "
            "Save it as UTF-8, or set `encoding` in the competition file."
        ) from None
    except pa.ArrowInvalid as error:
        raise misfits.error or error from None


class _Misfits:
    """Rows with too few or too many cells. Titles and empty rows are skipped; others are errors."""

    def __init__(self, file: DataFile, dialect: Dialect) -> None:
        self.file, self.dialect = file, dialect
        self.parsed_before: list[int] = []  # for each skipped row
        self.error: InputError | None = None

    def judge(self, row: csv.InvalidRow) -> str:
        empty = not row.text.replace(self.dialect.separator, "").strip('"\x1a').strip()
        if empty or row.number < self.dialect.first_row:
            self.parsed_before.append(row.number - 1 - len(self.parsed_before))
            return "skip"
        self.error = InputError(
            f"{self.file}, row {row.number}: has {row.actual_columns} cells where the header has "
            f"{row.expected_columns}: {row.text[:60]!r}. Complete or remove the row, and put "
            f"quotes round any cell that holds {self.dialect.separator!r}."
        )
        return "error"

    def row_numbers(self, parsed: Ints) -> Ints:
        skipped = np.searchsorted(self.parsed_before, parsed, side="right")
        return (parsed + skipped + 1).astype(np.int32)


class _Utf8(io.RawIOBase):
    """A stream as UTF-8, which stops at the size limit: a gzip doesn't declare its size."""

    def __init__(self, file: DataFile, stream: IO[bytes], encoding: str) -> None:
        self.file, self.stream = file, stream
        self.decoder = codecs.getincrementaldecoder(encoding)()
        self.is_utf8 = codecs.lookup(encoding).name == "utf-8"
        self.size = 0

    def readable(self) -> bool:
        return True

    def read(self, size: int = BLOCK_BYTES) -> bytes:
        # Recoding can triple the length.
        data = self.stream.read(size if self.is_utf8 else size // 4)
        self.size += len(data)
        self.file.check_size(self.size)
        text = self.decoder.decode(data, final=not data)
        return data if self.is_utf8 else text.encode()
