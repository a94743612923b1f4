"""JSON Lines as a table: a row for each line or, with `nested`, for each entry of its list.

    {"session": 7, "events": [{"aid": 51, "ts": 1659304800025, "type": "clicks"}, ...]}

Arrow parses a block of lines at a time, so no event is ever a Python object.
"""

import json
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import json as arrow_json

from shortlist.competition.arrays import Ints
from shortlist.competition.errors import InputError, suggest
from shortlist.competition.reading.delimited import MAX_ROW
from shortlist.competition.reading.files import UNDECODABLE, DataFile
from shortlist.competition.table_specs import POSITION

BLOCK = 32 * 2**20  # characters
HEAD_LINES = 1000  # that the fields are learned from

Record = dict[str, Any]


def is_json(file: DataFile) -> bool:
    with file.open_text() as stream:
        return bool(re.match(r'\ufeff?\s*(\[\s*)?\{\s*["\']', stream.read(100)))


@dataclass(frozen=True)
class JsonLines:
    file: DataFile
    nested: str | None
    outer: list[str]  # the fields of a line
    inner: list[str]  # the fields of an entry of its list
    text_fields: pa.Schema  # declared, or Arrow would make dates of some and drop their zones

    @classmethod
    def open(cls, file: DataFile, nested: str | None) -> Self:
        head = next(_blocks_of_lines(file), (1, [""]))[1][:HEAD_LINES]
        records = list(_records(file, enumerate(head, 1)))
        if not records:
            raise InputError(f"{file}: is empty.")
        outer, text_fields = _fields(records), _text_fields(records)
        if nested is None:
            return cls(file, None, outer, [], pa.schema(text_fields))
        if nested not in outer:
            raise InputError(f"{file}: has no field {nested!r}. {suggest(nested, outer)}")
        lists = [record.get(nested) or [] for record in records]
        if not all(type(one) is list and all(type(e) is dict for e in one) for one in lists):
            raise InputError(
                f"{file}: nested = {nested!r} must hold a list of objects, the events."
            )
        entries = [entry for one in lists for entry in one]
        text_fields.append((nested, pa.list_(pa.struct(_text_fields(entries)))))
        outer.remove(nested)
        return cls(file, nested, outer, _fields(entries), pa.schema(text_fields))

    @property
    def header(self) -> list[str]:
        return list(dict.fromkeys([*self.outer, *self.inner, *[POSITION] * bool(self.nested)]))

    def blocks(self, names: list[str]) -> Iterator[tuple[Ints, list[pa.Array]]]:
        """The line of each row, and the named columns."""
        for first, lines in _blocks_of_lines(self.file):
            numbers = first + np.flatnonzero([not line.isspace() for line in lines])
            if len(numbers) == 0:
                continue
            table = self._parse(first, lines, len(numbers))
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

    def _parse(self, first: int, lines: list[str], records: int) -> pa.Table:
        # A buffer of Arrow's own can be freed on any thread, even while Python exits.
        buffer = pa.BufferOutputStream()
        size = buffer.write("".join(lines).encode())
        try:
            table = arrow_json.read_json(
                buffer.getvalue(),
                arrow_json.ReadOptions(use_threads=False, block_size=size + 1),
                arrow_json.ParseOptions(explicit_schema=self.text_fields),
            )
            if len(table) == records:
                return table
            problem = "a line holds several objects"
        except pa.ArrowInvalid as error:
            problem = re.sub(r"^JSON parse error: | in row \d+$", "", str(error))
        for _ in _records(self.file, enumerate(lines, first)):
            pass  # Python's parser names the line, where one is broken.
        raise InputError(
            f"{self.file}, rows {first} to {first + len(lines) - 1}: {problem}. "
            "Give each field the same type in every line."
        )


def _blocks_of_lines(file: DataFile) -> Iterator[tuple[int, list[str]]]:
    """The number of each block's first line, and its lines."""
    first, size = 1, 0
    with file.open_text() as stream:
        while text := stream.read(BLOCK):
            text = (text + stream.readline(MAX_ROW)).removeprefix("\ufeff")
            size += len(text)
            file.check_size(size)
            if (at := text.find(UNDECODABLE)) >= 0:
                raise file.undecodable(first + text.count("\n", 0, at))
            lines = [line + "\n" for line in text.removesuffix("\n").split("\n")]
            if len(lines[-1]) > MAX_ROW:
                row = first + len(lines) - 1
                raise InputError(f"{file}, row {row}: is over the limit of {MAX_ROW:,} characters.")
            yield first, lines
            first += len(lines)


def _records(file: DataFile, lines: Iterable[tuple[int, str]]) -> Iterator[Record]:
    for number, line in lines:
        if not line.strip():
            continue
        try:
            record = json.loads(line)
        except (ValueError, RecursionError):
            record = None
        if not isinstance(record, dict):
            raise InputError(
                f"{file}, row {number}: isn't one whole JSON object: {line.strip()[:60]!r}. "
                "Write JSON Lines, with an object in each line, or CSV."
            )
        yield record


def _fields(records: list[Record]) -> list[str]:
    return list(dict.fromkeys(name for record in records for name in record))


def _text_fields(records: list[Record]) -> list[tuple[str, pa.DataType]]:
    names = (name for record in records for name, cell in record.items() if isinstance(cell, str))
    return [(name, pa.string()) for name in dict.fromkeys(names)]
