"""JSON Lines as a table: a row for each line or, with `nested`, for each entry of its list.

    {"session": 7, "events": [{"aid": 51, "ts": 1659304800025, "type": "clicks"}, ...]}

Arrow parses a block of lines at a time, so no event is ever a Python object.
"""

import json
import re
from collections.abc import Iterable, Iterator
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import json as arrow_json

from shortlist.competition.arrays import Ints
from shortlist.competition.errors import InputError, suggest
from shortlist.competition.reading.files import MAX_ROW, UNDECODABLE, DataFile, arrow_buffer
from shortlist.competition.reading.tables import Batch, SourceTable
from shortlist.competition.table_specs import POSITION

BLOCK_CHARACTERS = 32 * 2**20
HEAD_LINES = 1000  # that the fields are learned from
# Python writes a missing value of any type as NaN. Strings are matched only to pass over them.
STRING_OR_NAN = re.compile(r'("(?:[^"\\]|\\.)*+")|-?NaN')

Record = dict[str, Any]


def is_json(file: DataFile) -> bool:
    return bool(re.match(r'\s*(\[\s*)?\{\s*["\']', next(file.text_blocks(100), "")))


class JsonTable(SourceTable):
    advice = "Correct the name or, if each line holds a list of events, set `nested`."

    def __init__(self, file: DataFile, nested: str | None) -> None:
        self.file, self.name, self.nested = file, str(file), nested
        head = next(_blocks_of_lines(file), (1, [""]))[1][:HEAD_LINES]
        records = list(_records(file, enumerate(head, 1)))
        if not records:
            raise InputError(f"{file}: is empty.")
        # Text fields are declared, or Arrow would make dates of some and drop their zones.
        self.header, self.text_fields = _fields(records), _text_fields(records)
        self.entries: list[Record] = []  # of the first lines' lists
        if nested is None:
            return
        if nested not in self.header:
            raise InputError(f"{file}: has no field {nested!r}. {suggest(nested, self.header)}")
        lists = [record.get(nested) or [] for record in records]
        if not all(type(one) is list and all(type(e) is dict for e in one) for one in lists):
            raise InputError(
                f"{file}: nested = {nested!r} must hold a list of objects, the events."
            )
        self.entries = [entry for one in lists for entry in one]
        self.text_fields.append((nested, pa.list_(pa.struct(_text_fields(self.entries)))))
        self.header.remove(nested)
        self.header = list(dict.fromkeys([*self.header, *_fields(self.entries), POSITION]))

    def batches(self, positions: list[int]) -> Iterator[Batch]:
        """A row is numbered by its line."""
        names = [self.header[at] for at in positions]
        for first, lines in _blocks_of_lines(self.file):
            numbers = first + np.flatnonzero([not line.isspace() for line in lines])
            if len(numbers) == 0:
                continue
            table = self._parse(first, lines, numbers)
            cells = {name: table[name].combine_chunks() for name in table.column_names}
            if self.nested:
                lists = cells.pop(self.nested)
                owners, entries = pc.list_parent_indices(lists).to_numpy(), lists.flatten()
                numbers = numbers[owners]
                places = (np.arange(len(owners)) - lists.offsets.to_numpy()[owners]).astype(
                    np.int32
                )
                cells = {
                    POSITION: pa.array(places),
                    **{name: cells[name].take(owners) for name in names if name in cells},
                    **dict(zip((f.name for f in entries.type), entries.flatten(), strict=True)),
                }
            yield numbers, [cells.get(name, pa.nulls(len(numbers))) for name in names]

    def _parse(self, first: int, lines: list[str], numbers: Ints) -> pa.Table:
        """`numbers` are those of the lines that aren't blank."""
        rows = f"rows {first} to {first + len(lines) - 1}"
        for _ in _records(self.file, (n for n in enumerate(lines, first) if "Infinity" in n[1])):
            pass  # Only some releases of Arrow refuse it.
        buffer = arrow_buffer("".join(lines))
        try:
            table = arrow_json.read_json(
                buffer,
                arrow_json.ReadOptions(use_threads=False, block_size=len(buffer) + 1),
                arrow_json.ParseOptions(explicit_schema=pa.schema(self.text_fields)),
            )
            if len(table) == len(numbers):
                return table
            problem = "a line holds several objects"
        except pa.ArrowInvalid as error:
            problem = re.sub(r"^JSON parse error: | in row \d+$", "", str(error))
            if (at := re.search(r" in row (\d+)$", str(error))) and int(at[1]) < len(numbers):
                rows = f"row {numbers[int(at[1])]}"
        for _ in _records(self.file, enumerate(lines, first)):
            pass  # Python's parser names the line, where one is broken.
        raise InputError(
            f"{self.file}, {rows}: {problem}. Give each field the same type in every line."
        )


def _blocks_of_lines(file: DataFile) -> Iterator[tuple[int, list[str]]]:
    """The number of each block's first line, and its lines."""
    first = 1
    for text in file.text_blocks(BLOCK_CHARACTERS):
        if (at := text.find(UNDECODABLE)) >= 0:
            raise file.undecodable(first + text.count("\n", 0, at))
        lines = [line + "\n" for line in text.removesuffix("\n").split("\n")]
        if len(lines[-1]) > MAX_ROW:
            row = first + len(lines) - 1
            raise InputError(f"{file}, row {row}: is over the limit of {MAX_ROW:,} characters.")
        yield first, [_nan_as_null(line) if "NaN" in line else line for line in lines]
        first += len(lines)


def _nan_as_null(line: str) -> str:
    return STRING_OR_NAN.sub(lambda found: found[1] or "null", line)


def _records(file: DataFile, lines: Iterable[tuple[int, str]]) -> Iterator[Record]:
    for number, line in lines:
        if not line.strip():
            continue
        try:
            record = json.loads(line, parse_constant=partial(_refuse_infinity, file, number))
        except (ValueError, RecursionError):
            record = None
        if not isinstance(record, dict):
            raise InputError(
                f"{file}, row {number}: isn't one whole JSON object: {line.strip()[:60]!r}. "
                "Write JSON Lines, with an object in each line, or CSV."
            )
        yield record


def _refuse_infinity(file: DataFile, row: int, word: str) -> None:
    raise InputError(f"{file}, row {row}: {word} isn't a number. Correct it or write null.")


def _fields(records: list[Record]) -> list[str]:
    return list(dict.fromkeys(name for record in records for name in record))


def _text_fields(records: list[Record]) -> list[tuple[str, pa.DataType]]:
    names = (name for record in records for name, cell in record.items() if isinstance(cell, str))
    return [(name, pa.string()) for name in dict.fromkeys(names)]
