"""A column of text that remembers where each cell came from."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pandas as pd
import pyarrow as pa

from shortlist.competition.arrays import Bools, Ints
from shortlist.competition.errors import InputError
from shortlist.competition.reading.list_cells import TYPED, ListError, split_lists
from shortlist.competition.text import arrow, fullmatch, text_index


@dataclass(frozen=True)
class Column:
    """Cell `c` holds `values[codes[c]]`, so a long log's work is done once for each value."""

    file: str
    name: str
    rows: Ints  # (cells,) as a spreadsheet numbers them
    codes: Ints  # (cells,)
    values: pd.Index  # distinct text without outer spaces, all of it used; "" is an empty cell

    @classmethod
    def from_blocks(
        cls, file: str, name: str, rows: Ints, blocks: list[pa.DictionaryArray]
    ) -> Self:
        """From blocks of cells that each have a dictionary of their own."""
        kind = pa.dictionary(pa.int32(), pa.large_string())
        whole = pa.chunked_array(blocks, kind).combine_chunks()
        values = text_index(whole.dictionary)
        return cls(file, name, rows, whole.indices.to_numpy(), values).respell(values.str.strip())

    def __len__(self) -> int:
        return len(self.codes)

    @property
    def cells(self) -> pd.Index:
        return self.values.take(self.codes)

    @property
    def blank(self) -> Bools:
        """(cells,)"""
        return (self.values == "")[self.codes]

    def matches(self, pattern: str) -> Bools:
        """(values,)"""
        return fullmatch(self.values, pattern)

    def describe(self, cell: int, problem: str) -> str:
        value = self.values[self.codes[cell]].replace(TYPED, " ").strip()
        shown = repr(value if len(value) <= 80 else value[:77] + "...")
        subject = f"{self.name} {shown}" if value else self.name
        return f"{self.file}, row {self.rows[cell]}: {subject} {problem}"

    def refuse(self, bad: Bools, problem: str) -> None:
        """Raise an error for the first cell whose value is marked in `bad`, if any is."""
        if bad.any():
            raise InputError(self.describe(int(bad[self.codes].argmax()), problem))

    def refuse_repeats(self, problem: str | None = None) -> None:
        if len(self.values) < len(self):
            cell = int(pd.Index(self.codes).duplicated().argmax())
            first = self.rows[(self.codes == self.codes[cell]).argmax()]
            raise InputError(
                self.describe(cell, problem or f"is repeated from row {first}. Keep one row.")
            )

    def take(self, cells: Ints | Bools) -> Self:
        codes = self.codes[cells]
        used = np.zeros(len(self.values), bool)
        used[codes] = True
        numbers = np.cumsum(used, dtype=np.int32) - 1
        return replace(self, rows=self.rows[cells], codes=numbers[codes], values=self.values[used])

    def respell(self, values: pd.Index) -> Self:
        """With each value replaced by its entry in `values`, where two may have become one."""
        if values.equals(self.values):
            return self
        numbers, distinct = values.factorize()
        return replace(self, codes=numbers.astype(np.int32)[self.codes], values=distinct)

    def categorical(self) -> pd.Categorical:
        """With sorted categories, and blank cells missing."""
        order = self.values.argsort()
        order = order[(self.values != "")[order]]
        ranks = np.full(len(self.values), -1, np.int32)
        ranks[order] = np.arange(len(order))
        return pd.Categorical.from_codes(ranks[self.codes], self.values[order], validate=False)

    def joined(self, separator: str | None = None) -> Self:
        """With each typed list as plain text."""
        return self.respell(self.values.str.lstrip(TYPED).str.replace(TYPED, separator or " "))

    def split(self, separator: str | None) -> tuple[Self, Ints]:
        """The entries of all cells' lists, and (cells,) how many each cell has."""
        try:
            entries, lengths = split_lists(arrow(self.cells), separator)
        except ListError as error:
            raise InputError(self.describe(error.cell, error.problem)) from None
        rows = np.repeat(self.rows, lengths)
        return self.from_blocks(self.file, self.name, rows, [entries]), lengths
