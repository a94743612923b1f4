"""Which request, and which shown item, each row of a submission is about.

A sample that doesn't name them is joined to the test's file: on the columns that both have or,
if it has nothing but answers, by the order of its rows.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import reduce
from typing import Self

import numpy as np
import pandas as pd
import pyarrow as pa

from shortlist.competition.arrays import Bools, Ints
from shortlist.competition.errors import InputError
from shortlist.competition.reading.columns import Column
from shortlist.competition.reading.ids import KnownIds, locate
from shortlist.competition.reading.tables import Batch, SourceTable
from shortlist.competition.text import arrow, text_index


class HeldTable(SourceTable):
    """Columns in memory, with the types and row numbers that they have in their file."""

    def __init__(self, name: str, rows: Ints, cells: pa.Table) -> None:
        self.name, self.rows, self.cells, self.header = name, rows, cells, cells.column_names

    @classmethod
    def of(cls, table: SourceTable, names: Sequence[str]) -> Self:
        batches = list(table.batches(list(map(table.required_position, names))))
        if not batches:
            raise InputError(f"{table.name}: has no rows.")
        rows, parts = zip(*batches, strict=True)
        columns = [pa.chunked_array(column) for column in zip(*parts, strict=True)]
        return cls(table.name, np.concatenate(rows), pa.table(columns, names).combine_chunks())

    def batches(self, positions: list[int]) -> Iterator[Batch]:
        yield self.rows, [self.cells.column(at).combine_chunks() for at in positions]

    def take(self, kept: Ints) -> Self:
        return type(self)(self.name, self.rows[kept], self.cells.take(kept))

    def at_rows(self, rows: Ints) -> Self:
        return self.take(np.searchsorted(self.rows, rows))

    @property
    def filled(self) -> Bools:
        """(rows,) whether any cell has content."""
        return np.isin(self.rows, self.read(self.header).rows)

    def text(self, name: str) -> Column:
        """With its empty cells."""
        return self.column(name, self.rows, self.cells[name].combine_chunks())


def joined(columns: Sequence[Column]) -> Column:
    """Several columns as one id."""
    if len(columns) == 1:
        return columns[0]
    cells = reduce(lambda left, right: left + " | " + right, (c.cells for c in columns))
    codes, values = text_index(cells).factorize()
    first = columns[0]
    return Column(first.file, " | ".join(c.name for c in columns), first.rows, codes, values)


@dataclass(frozen=True)
class RowKey:
    test: str  # the file
    added: dict[str, pd.Index]  # the (keys,) cells of the request and item columns that it adds
    columns: tuple[str, ...] = ()  # that both files have. Without any, rows follow in order.
    keys: pd.Index | None = None  # (keys,) those columns, `joined`

    def apply(self, table: HeldTable) -> HeldTable:
        """The table's rows, with the `added` columns in front."""
        table, places = self._in_order(table) if self.keys is None else self._by_key(table)
        added = {name: arrow(cells).take(places) for name, cells in self.added.items()}
        own = dict(zip(table.header, table.cells.columns, strict=True))
        return HeldTable(table.name, table.rows, pa.table(added | own))

    def _by_key(self, table: HeldTable) -> tuple[HeldTable, Ints]:
        assert self.keys is not None
        table = table.take(np.flatnonzero(table.filled))
        ids = KnownIds([(self.test, self.keys)]).match(joined([*map(table.text, self.columns)]))
        places = locate(ids.values, self.keys)
        ids.refuse(places < 0, f"is in no row of {self.test}. Correct it or remove the row.")
        return table, places[ids.codes]

    def _in_order(self, table: HeldTable) -> tuple[HeldTable, Ints]:
        """An empty row is an empty answer, unless the file has enough rows without it."""
        count, kept = len(next(iter(self.added.values()))), np.flatnonzero(table.filled)
        if len(kept) < count <= len(table.rows) and kept.max(initial=0) < count:
            # A text file's last line end is read as one more empty row.
            is_text = table.rows[0] > 1
            kept = np.arange(count) if len(table.rows) - is_text >= count else kept
        if len(kept) != count:
            raise InputError(
                f"{table.name}: has {len(kept):,} rows, but must have {count:,}. With no column "
                f"of ids, its rows follow the order of {self.test}."
            )
        return table.take(kept), np.arange(count)
