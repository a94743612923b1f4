"""How much more than others the users who share a trait buy an item, or items of its kind.

lift(trait, item) = log((purchases by such users + s) / (as many as chance would give + s))

The lift of an item's categories is known even for an item that nobody has bought.
"""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy import sparse

from shortlist.competition.arrays import Floats
from shortlist.competition.entities import Entities
from shortlist.competition.history import History
from shortlist.features.feature import Columns, Pairs
from shortlist.features.matrices import row_shares, scale_rows
from shortlist.features.shelf import WIDTH, Shelf

STRENGTH = 3.0  # the s above
HALF_LIFE = 4.0  # windows
# Lifts are counted over at most this many of the latest events.
MAX_EVENTS = 2_000_000


@dataclass(frozen=True)
class Lifts:
    shelf: Shelf
    tables: dict[str, Floats]  # (traits, shelf) of the items, and of their categories

    @classmethod
    def of(cls, counts: sparse.csr_array, shelf: Shelf, kinds: sparse.csr_array) -> Self:
        """From (traits, items) purchases, and `item_kinds`."""
        tables = {"lift": _log_lift(counts[:, shelf.items].toarray())}
        if kinds.shape[1]:
            of_kinds = _log_lift((counts @ kinds.sign()).toarray())
            tables["category_lift"] = np.ascontiguousarray(of_kinds @ kinds[shelf.items].T)
        return cls(shelf, tables)

    def columns(self, prefix: str, traits: sparse.csr_array, pairs: Pairs) -> Columns:
        """The mean lift over each user's (rows, traits); 0 for a user with none."""
        traits = row_shares(traits)
        return {
            f"{prefix}_{name}": self.shelf.at(traits @ table, pairs)
            for name, table in self.tables.items()
        }


def item_kinds(items: Entities) -> sparse.csr_array:
    """(items, values) shares, over the commonest values of all the categories."""
    members = [category.members for category in items.categories.values()]
    none = sparse.csr_array((len(items), 0), dtype=np.float32)
    return row_shares(commonest(sparse.hstack([none, *members], format="csr")))


def commonest(members: sparse.csr_array) -> sparse.csr_array:
    return members[:, np.argsort(-members.sum(axis=0), kind="stable")[:WIDTH]]


def recent_purchases(history: History) -> sparse.csr_array:
    """(users, items) by recency, and damped so that a few heavy buyers don't speak for all."""
    latest = replace(history, events=history.events.take(slice(-MAX_EVENTS, None)))
    bought = latest.matrix(latest.events, latest.recency(HALF_LIFE))
    return scale_rows(bought.minimum(1), np.maximum(np.diff(bought.indptr), 1) ** -0.5)


def _log_lift(counts: Floats) -> Floats:
    expected = np.outer(counts.sum(axis=1), counts.sum(axis=0) / max(counts.sum(), 1e-9))
    return np.log((counts + STRENGTH) / (expected + STRENGTH)).astype(np.float32)
