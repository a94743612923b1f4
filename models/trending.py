"""Trending items: the commonest in the rows just before each request.

score(request, item) = Σ over the dated tables of the item's share of their last 5,000 rows before
                       the request, whose weights halve with every 1,000

The rows of earlier test requests count too, so it proposes items that first appear during the test.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
from pydantic import PositiveInt
from scipy import sparse

from shortlist.competition.arrays import Floats, Ints
from shortlist.competition.history import History
from shortlist.competition.options import Options
from shortlist.competition.requests import Requests
from shortlist.features.keyed_tables import KeyedTable, keyed_tables
from shortlist.features.matrix.groupwise import places
from shortlist.features.matrix.sparse import row_shares
from shortlist.models.generator import Generator
from shortlist.models.scores import SparseScores

# Rows are counted in batches, so many to a half-life, and a request adds up so many batches.
BATCHES_PER_HALF_LIFE, BATCHES = 5, 25


@dataclass(frozen=True)
class _Stream:
    table: KeyedTable
    batch: int  # rows in each
    batches: sparse.csr_array  # (batches, item keys) counts
    items: sparse.csr_array  # (item keys, items)

    @classmethod
    def of(cls, table: KeyedTable, batch: int) -> Self:
        assert table.items is not None
        rows = len(table.rows)
        starts = np.append(np.arange(0, rows, batch), rows)
        entries = np.ones(rows, np.float32), table.rows.item.astype(np.int32), starts
        batches = sparse.csr_array(entries, (len(starts) - 1, table.items.shape[1]))
        batches.sum_duplicates()
        return cls(table, batch, batches, table.items.T.tocsr())

    def shares(self, moments: Floats) -> sparse.csr_array:
        """(moments, items). The rows after the last whole batch are counted one by one."""
        whole, rest = np.divmod(self.table.before(moments), self.batch)
        row = np.repeat(np.arange(len(moments)), np.minimum(whole, BATCHES))
        age = places(row)
        weights = np.exp2(-(age + 1) / BATCHES_PER_HALF_LIFE, dtype=np.float32)
        shape = len(moments), self.batches.shape[0]
        counts = sparse.csr_array((weights, (row, whole[row] - 1 - age)), shape) @ self.batches

        row = np.repeat(np.arange(len(moments)), rest)
        items = self.table.rows.item[whole[row] * self.batch + places(row)]
        latest = sparse.csr_array((np.ones(len(row), np.float32), (row, items)), counts.shape)
        return row_shares((counts + latest) @ self.items)


class Trending(Generator):
    name = "trending"
    needs = ("times",)
    follows_clock = True
    serves_new_users = True
    worth_caching = False
    fusion_weight = 2.0

    class Settings(Options):
        half_life: PositiveInt = 1000
        """A row counts half when this many more have come."""

    def learn(self, history: History) -> None:
        self.reads_context = history.roles.request_time
        batch = max(self.settings.half_life // BATCHES_PER_HALF_LIFE, 1)
        tables = (t for t in keyed_tables(history) if t.rows.dated and t.items is not None)
        self.streams = [_Stream.of(table, batch) for table in tables]

    def scores(self, users: Ints) -> SparseScores:
        return self.answer(Requests(users))

    def answer(self, requests: Requests) -> SparseScores:
        moments = requests.moments(self.history)
        moments = np.full(len(requests), np.nan) if moments is None else moments
        none = sparse.csr_array((len(requests), len(self.history.items)), dtype=np.float32)
        return SparseScores(sum((stream.shares(moments) for stream in self.streams), none))
