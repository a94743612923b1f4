"""How a text table is written, judged from its start: encoding, separator, header and quotes."""

import csv
import io
import logging
import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import islice

from charset_normalizer import from_bytes

from shortlist.competition.errors import InputError
from shortlist.competition.reading.files import DataFile
from shortlist.competition.table_specs import Layout

log = logging.getLogger("shortlist")

HEAD_BYTES = 8 * 2**20
HEAD_ROWS = 100
SEPARATORS = ",\t;|"
ENCODINGS = ["utf_8", "utf_16", "utf_16_le", "utf_16_be", "cp950", "gb18030", "cp1252"]

csv.field_size_limit(max(csv.field_size_limit(), 2 * HEAD_BYTES))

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
    with file.open() as stream:
        head = stream.read(HEAD_BYTES)
        whole = len(head) < HEAD_BYTES
        if not whole:
            # End on a whole character: a line's end, which in UTF-16 takes a second byte.
            head += stream.readline(HEAD_BYTES)
            head += b"\0" * (len(head) % 2)
    encoding = layout.encoding or file.encoding or _encoding(file, head)
    text = head.decode(encoding, errors="replace").removeprefix("\ufeff")
    if not text.strip():
        raise InputError(f"{file}: is empty.")
    names = set(map(plain, layout.columns or expected))
    splits = {mark: _first_rows(text, mark) for mark in layout.separator or SEPARATORS}
    separator = max(splits, key=lambda mark: _fit(splits[mark], names))
    rows = splits[separator]
    at = _header_row(rows, names)
    header, first_row = rows[at], at + 2
    if layout.columns:
        has_header = list(map(plain, header)) == list(map(plain, layout.columns))
        header, at, first_row = layout.columns, at * has_header, first_row if has_header else 1
    quoted = _uses_quotes(file, text, separator, whole)
    return Dialect(encoding, separator, quoted, header, at, first_row)


def _encoding(file: DataFile, head: bytes) -> str:
    matches = from_bytes(
        head, threshold=math.inf, cp_isolation=ENCODINGS, preemptive_behaviour=False
    )
    # Matches are ranked by how much they look like prose, which ids and names don't.
    match = min(matches, key=lambda match: match.encoding != "utf_8", default=None)
    if match is None:
        raise InputError(f"{file}: isn't text in a known encoding. Save it as CSV in UTF-8.")
    if not match.encoding.startswith("utf"):
        log.info("%s: read as %s; set `encoding` if that is wrong", file, match.encoding)
    return match.encoding


def _first_rows(text: str, separator: str) -> Rows:
    lines = io.StringIO(text[: HEAD_BYTES // 16], newline="")
    return list(islice(csv.reader(lines, delimiter=separator), HEAD_ROWS))


def _filled(row: list[str]) -> int:
    return sum(bool(cell.strip()) for cell in row)


def _usual_width(rows: Rows) -> tuple[int, int]:
    """The most common number of cells past one, and how many rows have it."""
    widths = Counter(len(row) for row in rows if len(row) > 1 and _filled(row))
    return max(widths.items(), key=lambda width: width[1], default=(1, 0))


def _named(row: list[str], names: set[str]) -> int:
    return len(names.intersection(map(plain, row)))


def _fit(rows: Rows, names: set[str]) -> tuple[int, int]:
    return max(_named(row, names) for row in rows), _usual_width(rows)[1]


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
