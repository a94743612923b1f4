"""A column of text that remembers where each cell came from."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from shortlist.competition.arrays import Bools, Ints, occurring
from shortlist.competition.errors import InputError
from shortlist.competition.text import arrow, fullmatch, text_index

# Stands before each entry of a list, such as an Arrow list, that has become the text of a cell.
LIST_MARK = "\0"
# One cell may not decide how this many others are parsed, as it is likelier to be a typo.
MANY_CELLS = 10


@dataclass(frozen=True)
class Column:
    """Cell `c` holds `values[codes[c]]`, so a long log's work is done once for each value."""

    file: str
    name: str
    rows: Ints  # (cells,) as a spreadsheet numbers them
    codes: Ints  # (cells,)
    values: pd.Index  # distinct text without outer spaces, all of it used; "" is an empty cell

    @classmethod
    def of(cls, file: str, name: str, rows: Ints, cells: pa.DictionaryArray) -> Self:
        values = text_index(cells.dictionary)
        column = cls(file, name, rows, cells.indices.to_numpy(), values)
        return column.with_values(values.str.strip())

    @classmethod
    def concatenate(cls, parts: Sequence["Column"], rows: Ints) -> Self:
        if len(filled := [part for part in parts if len(part)]) == 1:
            return cls(parts[0].file, parts[0].name, rows, filled[0].codes, filled[0].values)
        arrays = [pa.DictionaryArray.from_arrays(part.codes, arrow(part.values)) for part in parts]
        return cls.of(parts[0].file, parts[0].name, rows, pa.chunked_array(arrays).combine_chunks())

    def __len__(self) -> int:
        return len(self.codes)

    @property
    def cells(self) -> pd.Index:
        return self.values.take(self.codes)

    @property
    def blank(self) -> Bools:
        """(cells,) whether each is empty."""
        return (self.values == "")[self.codes]

    def matches(self, pattern: str) -> Bools:
        """(values,) whether each distinct value matches the whole pattern."""
        return fullmatch(self.values, pattern)

    def matches_with_signs(self, pattern: str) -> Bools:
        """As `matches`, for a pattern that needs more than ASCII letters and digits.

        Most ids are no more than that, and so skip the search.
        """
        found = ~pc.ascii_is_alnum(arrow(self.values)).to_numpy(zero_copy_only=False)
        if found.any():
            found[found] = fullmatch(self.values[found], pattern)
        return found

    def describe(self, cell: int, problem: str) -> str:
        value = self.values[self.codes[cell]].replace(LIST_MARK, " ").strip()
        shown = repr(value if len(value) <= 80 else value[:77] + "...")
        subject = f"{self.name} {shown}" if value else self.name
        return f"{self.file}, row {self.rows[cell]}: {subject} {problem}"

    def tally(self, cells: Bools, problem: str) -> list[str]:
        """One message that names the first marked cell and counts the rest, or none."""
        if not (count := np.count_nonzero(cells)):
            return []
        others = f" ({count - 1:,} more like it)" if count > 1 else ""
        return [self.describe(int(cells.argmax()), problem) + others]

    def refuse(self, bad: Bools, problem: str) -> None:
        """Raise an error for the first cell whose value is marked in `bad`, if any is."""
        if bad.any():
            self.refuse_cells(bad[self.codes], problem)

    def refuse_cells(self, cells: Bools, problem: str) -> None:
        """Raise an error for the first of the marked (cells,), if any is."""
        if cells.any():
            raise InputError(self.describe(int(cells.argmax()), problem))

    def refuse_format_from_one_cell(self, signs: Bools, others: Bools, problem: str) -> None:
        """Refuse a column whose format only one cell shows. `signs` and `others` mark (values,)."""
        if (
            signs.sum() == 1
            and signs[self.codes].sum() == 1
            and others[self.codes].sum() >= MANY_CELLS
        ):
            self.refuse(signs, problem)

    def refuse_repeats(self, problem: str | None = None) -> None:
        if len(self.values) < len(self):
            cell = int(pd.Index(self.codes).duplicated().argmax())
            first = self.rows[(self.codes == self.codes[cell]).argmax()]
            problem = problem or f"is repeated from row {first}. Keep one row."
            raise InputError(self.describe(cell, problem))

    def take(self, cells: Ints | Bools) -> Self:
        codes = self.codes[cells]
        used = occurring(codes, len(self.values))
        numbers = np.cumsum(used, dtype=np.int32) - 1
        return replace(self, rows=self.rows[cells], codes=numbers[codes], values=self.values[used])

    def with_values(self, values: pd.Index) -> Self:
        """With each value replaced by its entry in `values`, where two may have become one."""
        if values.equals(self.values):
            return self
        numbers, distinct = values.factorize()
        return replace(self, codes=numbers.astype(np.int32)[self.codes], values=distinct)

    def lists_as_text(self, separator: str | None = None) -> Self:
        text = self.values.str.lstrip(LIST_MARK).str.replace(LIST_MARK, separator or " ")
        return self.with_values(text)

    def categorical(self) -> pd.Categorical:
        """With sorted categories, and blank cells missing."""
        order = self.values.argsort()
        order = order[(self.values != "")[order]]
        ranks = np.full(len(self.values), -1, np.int32)
        ranks[order] = np.arange(len(order))
        return pd.Categorical.from_codes(ranks[self.codes], self.values[order], validate=False)
