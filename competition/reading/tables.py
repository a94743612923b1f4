"""The one table reader: delimited text, JSON Lines, Parquet or a DataFrame in, a sheet out."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from shortlist.competition.arrays import Ints
from shortlist.competition.errors import InputError
from shortlist.competition.reading import delimited, parquet
from shortlist.competition.reading.columns import Column
from shortlist.competition.reading.dialect import plain, sniff
from shortlist.competition.reading.files import DataFile
from shortlist.competition.reading.forms.json_lines import JsonLines, is_json
from shortlist.competition.reading.sheets import Sheet
from shortlist.competition.reading.typed import TEXT, as_text, from_pandas
from shortlist.competition.table_specs import EventsSpec, Layout

# The numbers of some rows, and their cells in each chosen column.
Block = tuple[Ints, list[pa.Array]]


@dataclass(frozen=True)
class Frame:
    name: str
    data: Any  # a table of pandas, Polars or Arrow


def is_frame(data: object) -> bool:
    return hasattr(data, "columns") and hasattr(data, "__arrow_c_stream__")


class Table(ABC):
    """A table whose header is known. Its rows are read on request, a block at a time."""

    name: str
    header: list[str]  # as written

    @abstractmethod
    def _blocks(self, positions: list[int]) -> Iterator[Block]: ...

    def position(self, name: str) -> int | None:
        """Where a column is, whatever the case and spacing of its name."""
        for spell in (str.strip, plain):
            found = [at for at, cell in enumerate(self.header) if spell(cell) == spell(name)]
            if len(found) > 1:
                raise InputError(f"{self.name}: has two columns named {name!r}. Rename one.")
            if found:
                return found[0]
        return None

    def blocks(self, names: Sequence[str]) -> Iterator[Block]:
        """At least one block of the named columns, with the types that the table gives them."""
        positions = list(map(self._require, names))
        chosen = sorted(set(positions))
        yield np.zeros(0, np.int32), [pa.array([], TEXT)] * len(names)
        with readable(self.name):
            for rows, arrays in self._blocks(chosen):
                yield rows.astype(np.int32), [arrays[chosen.index(at)] for at in positions]

    def text(self, name: str, array: pa.Array) -> pa.LargeStringArray:
        try:
            return as_text(array)
        except pa.ArrowException:
            raise InputError(
                f"{self.name}: the column {name!r} holds cells of type {array.type} that can't be "
                "read. Give it text in UTF-8, numbers or dates, or plain lists of ids."
            ) from None

    def read(self, names: Iterable[str], numbers: Collection[str] = ()) -> Sheet:
        """The named columns, without the rows that are empty in all of them.

        Those in `numbers` are kept from becoming text, if the table has them as numbers.
        """
        row_blocks = []
        cells: dict[str, list[pa.Array]] = {name: [] for name in names}
        for block_rows, arrays in self.blocks(list(cells)):
            row_blocks.append(block_rows)
            for name, array in zip(cells, arrays, strict=True):
                typed = name in numbers and _is_numeric(array)
                cells[name].append(array if typed else self.encoded(name, array))
        sheet = Sheet(self.name, np.concatenate(row_blocks), {}, {})
        del row_blocks
        empty = np.ones(len(sheet), bool)
        for name in list(cells):
            blocks = cells.pop(name)
            if len(sheet) and all(_is_numeric(block) for block in blocks if len(block)):
                parts = [block.to_numpy(zero_copy_only=False) for block in blocks if len(block)]
                sheet.typed[name] = np.concatenate(parts, dtype=np.float64)
                sheet.refuse(name, np.isinf(sheet.typed[name]), "is infinite. Correct it.")
                empty &= np.isnan(sheet.typed[name])
                del parts
            else:
                blocks = [self.encoded(name, b) if _is_numeric(b) else b for b in blocks]
                sheet.columns[name] = Column.from_blocks(self.name, name, sheet.rows, blocks)
                empty &= sheet[name].blank
            del blocks
            pa.default_memory_pool().release_unused()
        return sheet.take(~empty)

    def encoded(self, name: str, array: pa.Array) -> pa.DictionaryArray:
        if pa.types.is_integer(array.type):
            distinct = array.dictionary_encode(null_encoding="encode")
            return pa.DictionaryArray.from_arrays(distinct.indices, as_text(distinct.dictionary))
        return self.text(name, array).dictionary_encode()

    def _require(self, name: str) -> int:
        if (at := self.position(name)) is None:
            found = ", ".join(cell.strip()[:40] for cell in self.header[:50])
            raise InputError(f"{self.name}: has no column {name!r}, only {found}. {self._advice}")
        return at

    _advice = "Correct the name."


class TextTable(Table):
    _advice = "Correct the name or, if the file has no header, set `columns`."

    def __init__(self, file: DataFile, layout: Layout, expected: Sequence[str]) -> None:
        self.file = file
        self.dialect = sniff(file, layout, expected)
        self.name, self.header = str(file), self.dialect.header

    def read(self, names: Iterable[str], numbers: Collection[str] = ()) -> Sheet:
        return replace(super().read(names), semicolons=self.dialect.separator == ";")

    def _blocks(self, positions: list[int]) -> Iterator[Block]:
        return delimited.read_blocks(self.file, self.dialect, positions)


class ParquetTable(Table):
    def __init__(self, file: DataFile) -> None:
        self.file, self.name = file, str(file)
        with readable(self.name):
            self.header = parquet.read_header(file)

    def _blocks(self, positions: list[int]) -> Iterator[Block]:
        row = 1
        for arrays in parquet.read_blocks(self.file, [self.header[at] for at in positions]):
            yield row + np.arange(len(arrays[0])), arrays
            row += len(arrays[0])


class JsonTable(Table):
    _advice = "Correct the name or, if each line holds a list of events, set `nested`."

    def __init__(self, file: DataFile, nested: str | None) -> None:
        self.lines = JsonLines.open(file, nested)
        self.name, self.header = str(file), self.lines.header

    def _blocks(self, positions: list[int]) -> Iterator[Block]:
        return self.lines.blocks([self.header[at] for at in positions])


class FrameTable(Table):
    def __init__(self, frame: Frame) -> None:
        self.name, self.data = frame.name, frame.data
        if not is_frame(self.data):
            kind = type(self.data).__name__
            raise InputError(f"{self.name}: is a {kind}. Give a table of pandas, Polars or Arrow.")
        if not isinstance(self.data, pd.DataFrame):
            # Polars' own export avoids the view types, which older Arrow can do little with.
            self.data = pa.table(getattr(self.data, "to_arrow", lambda: self.data)())
        elif any(name is not None and name not in self.data for name in self.data.index.names):
            self.data = self.data.reset_index(allow_duplicates=True)
        self.header = list(map(str, getattr(self.data, "column_names", self.data.columns)))

    def _blocks(self, positions: list[int]) -> Iterator[Block]:
        if isinstance(self.data, pa.Table):
            arrays = [self.data.column(at).combine_chunks() for at in positions]
        else:
            arrays = [from_pandas(self.data.iloc[:, at]) for at in positions]
        yield 1 + np.arange(len(self.data)), arrays


def open_table(
    source: DataFile | Frame, layout: Layout | None = None, expected: Sequence[str] = ()
) -> Table:
    """`expected` holds names that help to tell the header from titles above it."""
    if isinstance(source, Frame):
        return FrameTable(source)
    layout, file = layout or Layout(), source.unwrapped()
    file = replace(file, encoding=layout.encoding or file.encoding)
    nested = layout.nested if isinstance(layout, EventsSpec) else None
    if file.parts or ".parquet" in file.path.name.lower():
        return ParquetTable(file)
    if nested or is_json(file):
        return JsonTable(file, nested)
    return TextTable(file, layout, expected)


@contextmanager
def readable(name: str) -> Iterator[None]:
    try:
        yield
    except (pa.ArrowException, OSError) as error:
        raise InputError(f"{name}: can't be read as a table: {error}") from None


def _is_numeric(array: pa.Array) -> bool:
    """A narrower float is left to become text, so that its 0.1 is the same as a CSV's."""
    return pa.types.is_integer(array.type) or pa.types.is_float64(array.type)
