"""Lift: how much more than average the users with a trait buy an item, or its categories.

lift(trait, item) = log((purchases by such users + s) / (expected purchases + s))

A trait is a profile value, or an item that the user bought. The category lift also exists for
unsold items.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import sparse

from shortlist.competition.arrays import Floats, Ints, occurring
from shortlist.competition.entities import Entities
from shortlist.competition.history import History
from shortlist.features.feature import Columns, Pairs
from shortlist.features.matrix.sparse import row_shares, rows_of, scale_rows

SMOOTHING = 3.0  # the s above
HALF_LIFE = 4.0  # windows
# Lifts are counted over at most this many of the latest events.
MAX_EVENTS = 2_000_000
# A table of traits by items has at most this many rows, and this many cells.
MAX_TRAITS, MAX_CELLS = 2000, 4_000_000
# Up to this many items, a dense product over all of them is faster than looking up the candidates.
FEW_ITEMS = 2000


@dataclass(frozen=True)
class Lifts:
    # Of the items, and of their categories: (traits, columns) lifts, and each item's column.
    tables: dict[str, tuple[Floats, Ints]]

    @classmethod
    def of(cls, counts: sparse.csr_array, categories: sparse.csr_array) -> Self:
        """From (traits, items) purchases and the matrix of `item_categories`."""
        sold = occurring(counts.indices, counts.shape[1])
        column = np.where(sold, np.cumsum(sold), 0)  # unsold items share the first, with lift 0
        entries = counts.data, column[counts.indices], counts.indptr
        of_sold = sparse.csr_array(entries, (counts.shape[0], sold.sum() + 1))
        tables: dict[str, tuple[Floats, Ints]] = {"lift": (_log_lift(of_sold.toarray()), column)}
        if categories.shape[1]:
            by_category = _log_lift((counts @ categories.sign()).toarray())
            by_item = np.ascontiguousarray(by_category @ categories.T)
            tables["category_lift"] = by_item, np.arange(len(sold))
        return cls(tables)

    def columns(self, prefix: str, traits: sparse.csr_array, pairs: Pairs) -> Columns:
        """The mean lift over each user's (rows, traits), or 0 for a user with no trait."""
        traits = row_shares(traits)
        return {
            f"{prefix}_{name}": _mean_lifts(traits, *table, pairs)
            for name, table in self.tables.items()
        }


def item_categories(items: Entities) -> sparse.csr_array:
    """(items, values) shares, over the commonest values of all the categories."""
    members = [category.members for category in items.categories.values()]
    none = sparse.csr_array((len(items), 0), dtype=np.float32)
    return row_shares(commonest(sparse.hstack([none, *members], format="csr"), MAX_TRAITS))


def commonest(members: sparse.csr_array, count: int) -> sparse.csr_array:
    return members[:, np.argsort(-members.sum(axis=0), kind="stable")[:count]]


def recent_purchases(history: History) -> sparse.csr_array:
    """(users, items) recency weights, divided by √(the user's items) to damp heavy buyers."""
    latest = slice(-MAX_EVENTS, None)
    bought = history.matrix(history.events.take(latest), history.freshness(HALF_LIFE, latest))
    return scale_rows(bought.minimum(1), history.not_bot * np.diff(bought.indptr).clip(1) ** -0.5)


def _mean_lifts(traits: sparse.csr_array, table: Floats, column: Ints, pairs: Pairs) -> Floats:
    if len(column) <= FEW_ITEMS:
        return (traits @ table).take(pairs.row * table.shape[1] + column[pairs.item])
    held = traits[pairs.row]
    pair = rows_of(held)
    lifts = held.data * table[held.indices, column[pairs.item][pair]]
    return np.bincount(pair, lifts, len(pairs)).astype(np.float32)


def _log_lift(counts: Floats) -> Floats:
    # Summed in float64, so that the totals don't depend on how many columns are empty.
    by_item, by_trait = (counts.sum(axis, float) for axis in (0, 1))
    shares = by_item / max(by_item.sum(), 1e-9)
    lifts = np.outer(by_trait.astype(np.float32), shares.astype(np.float32))
    lifts += SMOOTHING
    return np.log(np.divide(counts + SMOOTHING, lifts, out=lifts), out=lifts)
