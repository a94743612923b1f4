"""How a text table is written, judged from its start: separator, header and quotes."""

import codecs
import csv
import io
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice

from shortlist.competition.errors import InputError
from shortlist.competition.reading.files import UNDECODABLE, DataFile
from shortlist.competition.table_specs import Layout

HEAD = 8 * 2**20  # characters
HEAD_ROWS = 100
COLONS = "::"  # as in MovieLens
SEPARATORS = [",", "\t", ";", "|", COLONS]

csv.field_size_limit(max(csv.field_size_limit(), 2 * HEAD))

Rows = list[list[str]]


@dataclass(frozen=True)
class Dialect:
    encoding: str
    separator: str
    quoted: bool  # or are quote marks just text?
    header: list[str]  # as written
    titles: int  # rows above the header
    first_row: int  # the number of the first row of data, counting from 1


def plain(name: str) -> str:
    """A column's name without what a spreadsheet or a typist changes in it."""
    return "".join(filter(str.isalnum, name.casefold())) or name.strip()


def sniff(file: DataFile, layout: Layout, expected: Sequence[str]) -> Dialect:
    """`expected` holds names that the header is likely to have."""
    with file.open_text() as stream:
        text = stream.read(HEAD)
        whole = len(text) < HEAD
        text = (text + stream.readline(HEAD)).removeprefix("\ufeff")
        encoding = codecs.lookup(stream.encoding).name.replace("-", "_").removesuffix("_sig")
    if not text.strip():
        raise InputError(f"{file}: is empty.")
    if "\0" in text[:2]:  # as in UTF-16 without its mark
        raise file.undecodable(1)
    names = set(map(plain, layout.columns or expected))
    marks = [layout.separator] if layout.separator else SEPARATORS
    splits = {mark: list(islice(split_rows(text[: HEAD // 16], mark), HEAD_ROWS)) for mark in marks}
    separator = max(splits, key=lambda mark: _fit(splits[mark], names))
    require_decoded(file, text, separator)
    rows = splits[separator]
    at = _header_row(rows, names)
    header, first_row = rows[at], at + 2
    if layout.columns:
        has_header = list(map(plain, header)) == list(map(plain, layout.columns))
        header, at, first_row = layout.columns, at * has_header, first_row if has_header else 1
    quoted = separator != COLONS and _uses_quotes(file, text, separator, whole)
    return Dialect(encoding, separator, quoted, header, at, first_row)


def split_rows(text: str, separator: str) -> Iterator[list[str]]:
    lines = io.StringIO(text, newline="")
    if separator == COLONS:
        return (line.rstrip("\r\n").split(COLONS) for line in lines)
    return csv.reader(lines, delimiter=separator)


def require_decoded(file: DataFile, text: str, separator: str, first_row: int = 1) -> None:
    if (at := text.find(UNDECODABLE)) >= 0:
        raise file.undecodable(
            first_row - 1 + sum(1 for _ in split_rows(text[: at + 1], separator))
        )


def _filled(row: list[str]) -> int:
    return sum(bool(cell.strip()) for cell in row)


def _named(row: list[str], names: set[str]) -> int:
    return len(names.intersection(map(plain, row)))


def _fit(rows: Rows, names: set[str]) -> tuple[int, int]:
    """The most expected names in any row, and the most rows that have one width past 1."""
    widths = Counter(len(row) for row in rows if len(row) > 1 and _filled(row))
    return max(_named(row, names) for row in rows), max(widths.values(), default=0)


def _header_row(rows: Rows, names: set[str]) -> int:
    """The first row with the most expected names or, failing that, the first that is no title."""
    return max(
        range(len(rows)), key=lambda at: (_named(rows[at], names), min(_filled(rows[at]), 2))
    )


def _uses_quotes(file: DataFile, text: str, separator: str, whole: bool) -> bool:
    """CSV always quotes. Dumps split by tabs or bars mostly don't, and hold stray quote marks."""
    is_csv = separator in ",;"
    if '"' not in text:
        return is_csv
    records = 0
    try:
        for _ in csv.reader(io.StringIO(text, newline=""), delimiter=separator, strict=True):
            records += 1
    except csv.Error as error:
        if whole or "end of data" not in str(error):
            if is_csv:
                raise InputError(
                    f"{file}, row {records + 1}: a quote mark opens a cell but doesn't close it. "
                    'Put the whole cell in quotes, and write "" for a quote mark inside.'
                ) from None
            return False
    if is_csv:
        return True
    # Two stray marks can pass for a quoted cell that swallows the complete rows between them.
    lines = list(io.StringIO(text, newline=""))
    widths = {line.count(separator) for line in (lines if whole else lines[:-2]) if line.strip()}
    return records == len(lines) or len(widths) > 1
