"""A text table. Its separator, header and quotes are judged from its start, and Arrow parses it.

Arrow is given a block of whole rows at a time. Its own streaming reader reads ahead on a thread,
which outlives an error and then hangs the interpreter's exit.
"""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import chain, islice

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv as arrow_csv

from shortlist.competition.errors import InputError
from shortlist.competition.reading.files import MAX_ROW, UNDECODABLE, DataFile, arrow_buffer
from shortlist.competition.reading.tables import Batch, SourceTable, plain_name
from shortlist.competition.table_specs import FileFormat

HEAD_CHARACTERS = 8 * 2**20
HEAD_ROWS = 100
BLOCK_CHARACTERS = 4 * 2**20
COLONS = "::"  # as in MovieLens
SEPARATORS = [",", "\t", ";", "|", COLONS]

csv.field_size_limit(max(csv.field_size_limit(), 3 * MAX_ROW))  # past any block's length


class TextTable(SourceTable):
    separator: str
    advice = "Correct the name or, if the file has no header, set `columns`."

    def __init__(self, file: DataFile, file_format: FileFormat, expected: Sequence[str]) -> None:
        """`expected` holds names that help to tell the header from titles above it."""
        self.file, self.name = file, str(file)
        head = next(file.text_blocks(HEAD_CHARACTERS), "")
        if not head.strip():
            raise InputError(f"{file}: is empty.")
        if "\0" in head[:2]:  # as in UTF-16 without its mark
            raise file.undecodable(1)
        names = set(map(plain_name, file_format.columns or expected))
        marks = [file_format.separator] if file_format.separator else SEPARATORS
        start = head[: HEAD_CHARACTERS // 16]  # enough for the separator, which is tried five ways
        rows = {mark: list(islice(_split(start, mark), HEAD_ROWS)) for mark in marks}
        self.separator = max(rows, key=lambda mark: _fit(rows[mark], names))
        self._require_decoded(head, 1)
        self.quoted = _uses_quotes(head, self.separator)
        self.titles = _header_row(rows[self.separator], names)  # how many rows are above it
        found = rows[self.separator][self.titles]
        self.header = file_format.columns or found
        has_header = list(map(plain_name, found)) == list(map(plain_name, self.header))
        self.first_row = self.titles + 2 if has_header else 1

    def batches(self, positions: list[int]) -> Iterator[Batch]:
        row, rest = 1, ""
        # The last row may lack its line end.
        for block in chain(self.file.text_blocks(BLOCK_CHARACTERS), ["\n"]):
            self._require_decoded(text := rest + block, row)
            rest = self._unfinished_row(text)
            if text := text.removesuffix(rest):
                table, skipped = self._parse(text, positions, row)
                rows = row + np.delete(np.arange(len(table) + len(skipped)), skipped)
                titles = int(np.searchsorted(rows, self.first_row))
                columns = table.columns[: len(positions)]  # asked for none, Arrow gives all
                yield rows[titles:], [column[titles:].combine_chunks() for column in columns]
                row += len(table) + len(skipped)
            if len(rest) > MAX_ROW:
                break
        if rest:
            raise InputError(
                f"{self.file}, row {row}: a quote mark opens a cell but doesn't close it, or the "
                f"row is over the limit of {MAX_ROW:,} characters. Put the whole cell in quotes, "
                'and write "" for a quote mark inside.'
            )

    def _unfinished_row(self, text: str) -> str:
        """The text after the last complete row. Arrow would swallow it if a quote is left open."""
        if not (self.quoted and '"' in text):
            return text[max(text.rfind("\n"), text.rfind("\r")) + 1 :]
        mark = re.escape(self.separator)
        cell = rf'(?:"(?:[^"]|"")*" *|[^"{mark}\r\n][^{mark}\r\n]*)?'
        whole_rows = rf"\A(?:{cell}(?:{mark}{cell})*[\r\n])*"
        return pc.replace_substring_regex(text, whole_rows, "").as_py()

    def _parse(self, text: str, positions: list[int], row: int) -> tuple[pa.Table, list[int]]:
        """The rows that are as wide as the header, and the places of titles and empty ones."""
        separator, skipped, broken = self.separator, [], []
        if separator == COLONS:  # Arrow splits by one character only.
            text, separator = text.replace(COLONS, "\x1f"), "\x1f"

        def set_aside(odd: arrow_csv.InvalidRow) -> str:
            skipped.append(odd.number - 1)
            is_filled = odd.text.replace(separator, "").strip('"\x1a').strip()
            if is_filled and row + odd.number > self.first_row:
                broken.append(odd)
            return "skip"

        names, buffer = [str(at) for at in range(len(self.header))], arrow_buffer(text)
        table = arrow_csv.read_csv(
            buffer,
            arrow_csv.ReadOptions(column_names=names, block_size=len(buffer), use_threads=False),
            arrow_csv.ParseOptions(
                delimiter=separator,
                quote_char=self.quoted and '"',
                ignore_empty_lines=False,
                invalid_row_handler=set_aside,
            ),
            arrow_csv.ConvertOptions(
                include_columns=[names[at] for at in positions],
                column_types=dict.fromkeys(names, pa.large_string()),
                check_utf8=False,
            ),
        )
        if odd := next(iter(broken), None):
            raise InputError(
                f"{self.file}, row {row + odd.number - 1}: has {odd.actual_columns} cells where "
                f"the header has {odd.expected_columns}: {odd.text[:60]!r}. Complete or remove "
                f"the row, and put quotes round any cell that holds {self.separator!r}."
            )
        return table, skipped

    def _require_decoded(self, text: str, first_row: int) -> None:
        if (at := text.find(UNDECODABLE)) >= 0:
            rows_so_far = sum(1 for _ in _split(text[: at + 1], self.separator))
            raise self.file.undecodable(first_row - 1 + rows_so_far)


def _split(text: str, separator: str) -> Iterator[list[str]]:
    lines = io.StringIO(text, newline="")
    if separator == COLONS:
        return (line.rstrip("\r\n").split(COLONS) for line in lines)
    return csv.reader(lines, delimiter=separator)


def _fit(rows: list[list[str]], names: set[str]) -> tuple[int, int]:
    """How well a separator fits: expected names found in one row, then rows of equal width."""
    widths = Counter(len(row) for row in rows if len(row) > 1 and "".join(row).strip())
    named = max(len(names.intersection(map(plain_name, row))) for row in rows)
    return named, max(widths.values(), default=0)


def _header_row(rows: list[list[str]], names: set[str]) -> int:
    """The first row with the most expected names or, failing that, the first that is no title."""

    def likelihood(row: list[str]) -> tuple[int, int]:
        filled = sum(bool(cell.strip()) for cell in row)
        return len(names.intersection(map(plain_name, row))), min(filled, 2)

    return rows.index(max(rows, key=likelihood))


def _uses_quotes(head: str, separator: str) -> bool:
    """CSV always quotes. Dumps split by tabs or bars mostly don't, and hold stray quote marks."""
    if separator in (",", ";", COLONS) or '"' not in head:
        return separator in ",;"
    lines = io.StringIO(head, newline="").readlines()
    all_as_wide = len({line.count(separator) for line in lines if line.strip()}) == 1
    try:
        rows = sum(1 for _ in csv.reader(lines, delimiter=separator, strict=True))
    except csv.Error as error:  # The head may end inside a cell of several lines.
        return len(head) >= HEAD_CHARACTERS and "end of data" in str(error) and not all_as_wide
    # Two stray marks can pass for a quoted cell that swallows the complete rows between them.
    return rows == len(lines) or not all_as_wide
