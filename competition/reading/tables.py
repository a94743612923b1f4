"""The one table reader: delimited text, Parquet or a DataFrame in, columns of text out."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import parquet

from shortlist.competition.arrays import Ints
from shortlist.competition.errors import InputError
from shortlist.competition.reading.columns import Column
from shortlist.competition.reading.delimited import read_blocks
from shortlist.competition.reading.dialect import plain, sniff
from shortlist.competition.reading.files import DataFile
from shortlist.competition.table_specs import Layout
from shortlist.competition.text import TEXT

# The numbers of some rows, and their cells in each chosen column.
Block = tuple[Ints, list[pa.Array]]


@dataclass(frozen=True)
class Frame:
    name: str
    data: pd.DataFrame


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

    def blocks(self, names: Sequence[str], list_separator: str) -> Iterator[Block]:
        """At least one block of the named columns, as text. Typed lists are joined."""
        positions = list(map(self._require, names))
        chosen = sorted(set(positions))
        yield np.zeros(0, np.int32), [pa.array([], pa.large_string())] * len(names)
        try:
            for rows, arrays in self._blocks(chosen):
                text = [_as_text(arrays[chosen.index(at)], list_separator) for at in positions]
                yield rows.astype(np.int32), text
        except (pa.ArrowInvalid, pa.ArrowNotImplementedError, pa.ArrowTypeError) as error:
            raise InputError(f"{self.name}: can't be read as a table: {error}") from None

    def read(self, names: Iterable[str], list_separator: str = " ") -> dict[str, Column]:
        """The named columns, without the rows that are empty in all of them."""
        numbers = []
        encoded: dict[str, list[pa.Array]] = {name: [] for name in names}
        for block_rows, arrays in self.blocks(list(encoded), list_separator):
            numbers.append(block_rows)
            for blocks, array in zip(encoded.values(), arrays, strict=True):
                blocks.append(array.dictionary_encode())
        rows, columns = np.concatenate(numbers), {}
        for name in list(encoded):
            columns[name] = Column.from_blocks(self.name, name, rows, encoded.pop(name))
            pa.default_memory_pool().release_unused()
        empty = np.logical_and.reduce([column.blank for column in columns.values()])
        return {name: c.take(~empty) for name, c in columns.items()} if empty.any() else columns

    def _require(self, name: str) -> int:
        if (at := self.position(name)) is None:
            found = ", ".join(cell.strip()[:40] for cell in self.header[:50])
            raise InputError(
                f"{self.name}: has no column {name!r}, only {found}. "
                "Correct the name or, if the file has no header, set `columns`."
            )
        return at


class TextTable(Table):
    def __init__(self, file: DataFile, layout: Layout, expected: Sequence[str]) -> None:
        self.file = file
        self.dialect = sniff(file, layout, expected)
        self.name, self.header = str(file), self.dialect.header

    def _blocks(self, positions: list[int]) -> Iterator[Block]:
        return read_blocks(self.file, self.dialect, positions)


class ParquetTable(Table):
    def __init__(self, file: DataFile) -> None:
        self.file, self.name = file, str(file)
        try:
            with file.open() as stream:
                self.header = parquet.read_schema(stream).names
        except pa.ArrowInvalid as error:
            raise InputError(f"{file}: can't be read as Parquet: {error}") from None

    def _blocks(self, positions: list[int]) -> Iterator[Block]:
        names = [self.header[at] for at in positions]
        row = 1
        with self.file.open() as stream:
            # Arrow's threads must not be left holding a Python stream when an error ends the run.
            reader = parquet.ParquetFile(stream, pre_buffer=False)
            for batch in reader.iter_batches(500_000, columns=names, use_threads=False):
                yield row + np.arange(len(batch)), [batch[name] for name in names]
                row += len(batch)


class FrameTable(Table):
    def __init__(self, frame: Frame) -> None:
        self.name, self.data = frame.name, frame.data
        if any(name is not None and name not in self.data for name in self.data.index.names):
            self.data = self.data.reset_index(allow_duplicates=True)
        self.header = list(map(str, self.data.columns))

    def _blocks(self, positions: list[int]) -> Iterator[Block]:
        arrays = [_from_pandas(self.data.iloc[:, at]) for at in positions]
        yield 1 + np.arange(len(self.data)), arrays


def open_table(
    source: DataFile | Frame, layout: Layout | None = None, expected: Sequence[str] = ()
) -> Table:
    """`expected` holds names that help to tell the header from titles above it."""
    if isinstance(source, Frame):
        return FrameTable(source)
    file = source.unwrapped()
    if ".parquet" in file.path.name.lower():
        return ParquetTable(file)
    return TextTable(file, layout or Layout(), expected)


def _from_pandas(series: pd.Series) -> pa.Array:
    try:
        array = pa.array(series, from_pandas=True)
    except (pa.ArrowException, OverflowError):  # a column of mixed types
        array = pa.array(series.astype(TEXT))
    return array.combine_chunks() if isinstance(array, pa.ChunkedArray) else array


def _as_text(array: pa.Array, list_separator: str) -> pa.LargeStringArray:
    text = pa.large_string()
    if pa.types.is_list(array.type) or pa.types.is_large_list(array.type):
        array = pc.binary_join(array.cast(pa.large_list(text)), pa.scalar(list_separator, text))
    elif pa.types.is_floating(array.type):
        # One missing value turns a column of whole ids into floats, which print as 1e+10.
        whole = pc.and_(pc.equal(pc.floor(array), array), pc.less(pc.abs(array), 2.0**53))
        digits = array.cast(pa.int64(), safe=False).cast(text)
        array = pc.if_else(pc.is_nan(array), None, pc.if_else(whole, digits, array.cast(text)))
    return array.cast(text).fill_null("")
