"""A column of text that remembers where each cell came from."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from competition.arrays import Bools, Ints
from competition.errors import InputError

VALUES_PER_BLOCK = 50_000


@dataclass(frozen=True)
class Column:
    """Cell `c` holds `values[codes[c]]`, so a long log's work is done once for each value."""

    file: str
    name: str
    rows: Ints  # (cells,) as a spreadsheet numbers them
    codes: Ints  # (cells,)
    values: pd.Index  # distinct text without outer spaces, all of it used; "" is an empty cell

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
        return np.asarray(self.values.str.fullmatch(pattern))

    def describe(self, cell: int, problem: str) -> str:
        value = self.values[self.codes[cell]]
        shown = repr(value if len(value) <= 80 else value[:77] + "...")
        subject = f"{self.name} {shown}" if value else self.name
        return f"{self.file}, row {self.rows[cell]}: {subject} {problem}"

    def refuse(self, bad: Bools, problem: str) -> None:
        """Raise an error for the first cell whose value is marked in `bad`, if any is."""
        if bad.any():
            raise InputError(self.describe(int(bad[self.codes].argmax()), problem))

    def refuse_repeats(self) -> None:
        if len(self.values) < len(self):
            cell = int(pd.Index(self.codes).duplicated().argmax())
            first = self.rows[(self.codes == self.codes[cell]).argmax()]
            raise InputError(self.describe(cell, f"is repeated from row {first}. Keep one row."))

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

    def split(self, separator: str) -> tuple[Self, Ints]:
        """The entries of all cells' lists, and (cells,) how many each cell has."""
        values = arrow(self.values)
        counts, blocks = [], []
        for start in range(0, len(values) + 1, VALUES_PER_BLOCK):
            block = values.slice(start, VALUES_PER_BLOCK)
            if separator == " ":
                lists = pc.ascii_split_whitespace(block)
            else:
                lists = pc.split_pattern(block, separator)
            counts.append(lists.value_lengths().to_numpy())
            blocks.append(lists.flatten().dictionary_encode())
        codes, distinct = unify(blocks)
        offsets = np.concatenate([[0], np.cumsum(np.concatenate(counts))])
        lists = pa.LargeListArray.from_arrays(offsets, codes).take(self.codes)
        lengths = lists.value_lengths().to_numpy()
        rows = np.repeat(self.rows, lengths)
        entries = replace(self, rows=rows, codes=lists.flatten().to_numpy(), values=distinct)
        entries = entries.respell(distinct.str.strip())
        if (blank := entries.blank).any():
            cells = np.searchsorted(np.cumsum(lengths), np.flatnonzero(blank), side="right")
            return entries.take(~blank), lengths - np.bincount(cells, minlength=len(self))
        return entries, lengths


def arrow(text: pd.Index) -> pa.LargeStringArray:
    array = pa.array(text, pa.large_string())
    return array.combine_chunks() if isinstance(array, pa.ChunkedArray) else array


def unify(blocks: list[pa.DictionaryArray]) -> tuple[Ints, pd.Index]:
    """The codes and values of blocks that each came with a dictionary of their own."""
    kind = pa.dictionary(pa.int32(), pa.large_string())
    whole = pa.chunked_array(blocks, kind).combine_chunks()
    return whole.indices.to_numpy(), pd.Index(whole.dictionary, dtype="str")
