"""Trending items: the commonest in the rows just before each request.

score(request, item) = Σ over the dated tables of the item's share of their rows before the request
weight of a row      = 1 / (30 + the rows since)

Such weights favour no one scale of time, so they suit a table of any pace. A table that has stopped
counts for less. Earlier test rows count too, so it proposes items that are new in the test.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
from pydantic import PositiveInt
from scipy import sparse

from shortlist.competition.arrays import Floats, Ints, places
from shortlist.competition.history import History
from shortlist.competition.options import Options
from shortlist.competition.requests import Requests
from shortlist.features.keyed_tables import KeyedTable, keyed_tables
from shortlist.features.matrix.sparse import row_shares, scale_rows
from shortlist.models.generator import Generator
from shortlist.models.scores import SparseScores

# A row counts half when this many more have come.
HALF_WEIGHT_ROWS = 30
# All but the latest rows are counted in batches of this many.
BATCH = 100


@dataclass(frozen=True)
class _Stream:
    table: KeyedTable
    batches: sparse.csr_array  # (batches, item keys) counts
    items: sparse.csr_array  # (item keys, items)

    @classmethod
    def of(cls, table: KeyedTable) -> Self:
        assert table.items is not None
        rows = len(table.rows)
        starts = np.append(np.arange(0, rows, BATCH), rows)
        entries = np.ones(rows, np.float32), table.rows.item.astype(np.int32), starts
        batches = sparse.csr_array(entries, (len(starts) - 1, table.items.shape[1]))
        batches.sum_duplicates()
        return cls(table, batches, table.items.T.tocsr())

    def shares(self, moments: Floats, rows: int) -> sparse.csr_array:
        """(moments, items) over about so many `rows`, of which a batch or two go one by one."""
        ends = self.table.before(moments)
        whole = (ends // BATCH - 1).clip(0)

        row = np.repeat(np.arange(len(ends)), np.minimum(whole, rows // BATCH))
        batch = whole[row] - 1 - places(row)
        entries = _weights(ends[row] - (batch + 0.5) * BATCH), (row, batch)
        counts = sparse.csr_array(entries, (len(ends), self.batches.shape[0])) @ self.batches

        row = np.repeat(np.arange(len(ends)), ends - whole * BATCH)
        since = places(row)
        entries = _weights(since), (row, self.table.rows.item[ends[row] - 1 - since])
        shares = row_shares((counts + sparse.csr_array(entries, counts.shape)) @ self.items)
        return scale_rows(shares, self._freshness(moments, ends))

    def _freshness(self, moments: Floats, ends: Ints) -> Floats:
        """Of the time from its latest rows' start to the request, the share that they cover."""
        time = self.table.rows.time
        first, last = time[(ends - HALF_WEIGHT_ROWS).clip(0)], time[(ends - 1).clip(0)]
        is_stale = (moments > last) & (last > first)
        return np.divide(last - first, moments - first, np.ones(len(ends)), where=is_stale)


def _weights(rows_since: Floats | Ints) -> Floats:
    return (1 / (HALF_WEIGHT_ROWS + rows_since)).astype(np.float32)


class Trending(Generator):
    name = "trending"
    needs = ("times",)
    point_in_time = True
    serves_new_users = True
    worth_caching = False
    fusion_weight = 2.0

    class Settings(Options):
        rows: PositiveInt = 4000
        """How many of each table's latest rows count."""

    def learn(self, history: History) -> None:
        self.reads_context = history.roles.request_time
        tables = (t for t in keyed_tables(history) if t.rows.dated and t.items is not None)
        self.streams = [*map(_Stream.of, tables)]

    def scores(self, users: Ints) -> SparseScores:
        return self.answer(Requests(users))

    def answer(self, requests: Requests) -> SparseScores:
        moments = requests.moments(self.history)
        none = sparse.csr_array((len(requests), len(self.history.items)), dtype=np.float32)
        each = (stream.shares(moments, self.settings.rows) for stream in self.streams)
        return SparseScores(sum(each, none))
