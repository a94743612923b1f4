"""A submission is the sample with its answers filled in.

The sample gives the file's format, its rows in their order, and every column but the answers.
Its layout says only how an answer is written. A file with no sample to follow, such as a run's
validation predictions, has the layout's own rows and columns.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
import pyarrow as pa

from shortlist.competition.arrays import Ints
from shortlist.competition.layouts.layout import Layout, Lines
from shortlist.competition.lists import IdLists
from shortlist.competition.reading.list_files import has_columns
from shortlist.competition.reading.row_keys import HeldTable, RowKey, joined
from shortlist.competition.reading.tables import SourceTable

BLOCK_ROWS = 100_000


@dataclass(frozen=True)
class Sample:
    layout: Layout
    header: tuple[str, ...]  # the file's, which may lack the layout's ids, or have other columns
    ids: pd.Index | None = None  # (requests,) as the sample spells them
    lines: Lines | None = None  # its rows, where a request has several
    to_order: IdLists | None = None  # by request, if it asks for all these items, repeats included
    given: HeldTable | None = None  # all but its answers, if its header isn't the layout's
    key: RowKey | None = None  # supplies the layout's ids that the header lacks
    parquet: pa.Schema | None = None

    @cached_property
    def lengths(self) -> Ints | None:
        """(requests,) how long each list is, if the sample says."""
        if self.lines is not None:
            return np.bincount(self.lines.requests)
        return None if self.to_order is None else self.to_order.lengths

    def filled(self, lists: IdLists) -> Iterator[dict[str, pd.Index | pa.Array]]:
        """The file's columns, a block of rows at a time. `lists` are in the sample's order."""
        for at, lines in self._blocks(lists):
            cells: dict[str, pd.Index | pa.Array] = {**self.layout.cells(lists, lines)}
            if self.given is not None:
                given = self.given.cells.take(at)
                cells |= {name: given[name].combine_chunks() for name in given.column_names}
            yield {name: cells[name] for name in self.header}

    def _blocks(self, lists: IdLists) -> Iterator[tuple[Ints, Lines]]:
        """Some rows of the file, and the row of the sample that each copies."""
        count = len(lists if self.lines is None else self.lines.requests)
        own = self.layout.line_counts(lists) if self.lines is None else None
        for start in range(0, count, BLOCK_ROWS):
            at = np.arange(start, min(start + BLOCK_ROWS, count))
            if own is not None:
                lines = Lines.in_turn(at, own[at])
                yield lines.requests, lines
            elif self.lines is not None:
                yield at, Lines(self.lines.requests[at], self.lines.slots[at])

    def in_layout(self, table: SourceTable) -> SourceTable:
        """A table that has the sample's columns, with just the layout's. Any other, as it is."""
        if self.header == self.layout.header or not has_columns(table, self.header):
            return table
        held = HeldTable.of(table, self.header)
        held = self.key.apply(held) if self.key else held
        return HeldTable(held.name, held.rows, held.cells.select(self.layout.header))

    def changes(self, table: SourceTable) -> list[str]:
        """Errors for a table whose rows, answers aside, aren't the sample's in some order."""
        if self.given is None or not (names := self.given.header):
            return []
        sheet = table.read(self.header)
        found = joined([sheet[name] for name in names])
        wanted = joined([self.given.text(name) for name in names])
        places = wanted.values.get_indexer(found.values)[found.codes]
        changed = found.tally(places < 0, "is in no row of the sample. Fill in only the answers.")
        if changed or (self.lines is None and self.layout.has_line_per_item):
            return changed
        lacking = np.bincount(wanted.codes) - np.bincount(places, minlength=len(wanted.values))
        spare = (lacking < 0)[places] & pd.Index(places).duplicated()
        errors = found.tally(spare, "is there more often than in the sample.")
        return errors + wanted.tally((lacking > 0)[wanted.codes], f"is missing from {table.name}.")
