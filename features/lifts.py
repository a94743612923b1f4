"""How much more than others the users who share a trait buy an item, or items of its kind.

lift(trait, item) = log((purchases by such users + s) / (as many as chance would give + s))

A trait is an owned item or a value in a profile. The lift of an item's categories is known even
for an item that nobody has bought.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd
from scipy import sparse

from competition.arrays import Floats, Ints
from competition.entities import Entities
from competition.history import History
from features.feature import Columns, Feature, Pairs
from features.matrices import lookup, pair_dots, row_shares, scale_rows

# Only this many of the commonest traits, items and categories have a lift.
WIDTH = 2000
MAX_USERS = 100_000
STRENGTH = 3.0
HALF_LIFE = 4.0  # windows


@dataclass(frozen=True)
class _Shelf:
    """The columns of a lift table: the best sellers, and the commonest values of categories."""

    column: Ints  # (items,) a best seller's column; the blank last one for the rest
    items: Ints  # (best sellers,)
    kinds: sparse.csr_array  # (items, values) each row's shares

    @classmethod
    def of(cls, history: History) -> Self:
        items = history.best_sellers(WIDTH)
        column = np.full(len(history.items), len(items))
        column[items] = np.arange(len(items))
        members = [category.members for category in history.items.categories.values()]
        kinds = sparse.hstack([sparse.csr_array((len(column), 0)), *members], format="csr")
        return cls(column, items, row_shares(kinds[:, _commonest(kinds)].astype(np.float32)))


@dataclass(frozen=True)
class _Lifts:
    shelf: _Shelf
    of_items: Floats  # (traits, best sellers + 1)
    of_kinds: Floats  # (traits, values)

    @classmethod
    def of(cls, counts: sparse.csr_array, shelf: _Shelf) -> Self:
        """From (traits, items) purchases."""
        of_items = np.pad(_log_lift(counts[:, shelf.items].toarray()), [(0, 0), (0, 1)])
        return cls(shelf, of_items, _log_lift((counts @ (shelf.kinds > 0)).toarray()))

    def columns(self, name: str, traits: sparse.csr_array, pairs: Pairs) -> Columns:
        """The mean lift over each user's (rows, traits); 0 for a user with none."""
        traits = row_shares(traits)
        lifts = {f"{name}_lift": (traits @ self.of_items)[pairs.row, self.shelf.column[pairs.item]]}
        if self.shelf.kinds.shape[1]:
            by_kind = traits @ self.of_kinds
            lifts[f"{name}_category_lift"] = pair_dots(
                by_kind, self.shelf.kinds, pairs.row, pairs.item
            )
        return lifts


class CoPurchase(Feature):
    name = "co-purchase"
    serves_new_users = False

    def learn(self, history: History) -> None:
        shelf = _Shelf.of(history)
        self.taste = _recent(history)[:, shelf.items]
        owners = np.flatnonzero(np.diff(self.taste.indptr))
        owners = owners[:: -(-len(owners) // MAX_USERS) or 1]
        bought = _recent(history)[owners]
        # A user with n items makes n² pairs, which would let a few heavy buyers speak for all.
        damped = scale_rows(self.taste[owners], np.diff(bought.indptr) ** -0.5)
        counts = damped.T.tocsr() @ bought
        itself = np.arange(len(shelf.items)), shelf.items
        counts -= sparse.csr_array((lookup(counts, *itself), itself), shape=counts.shape)
        self.lifts = _Lifts.of(counts, shelf)

    def columns(self, pairs: Pairs) -> Columns:
        return self.lifts.columns("co_purchase", self.taste[pairs.users], pairs)


class Segments(Feature):
    name = "segments"

    def learn(self, history: History) -> None:
        shelf, bought = _Shelf.of(history), _recent(history)
        bought = scale_rows(bought, np.maximum(np.diff(bought.indptr), 1) ** -0.5)
        self.traits = {
            name: members[:, _commonest(members)]
            for name, members in _segments(history.users).items()
        }
        self.lifts = {
            name: _Lifts.of(traits.T.tocsr() @ bought, shelf)
            for name, traits in self.traits.items()
        }

    def columns(self, pairs: Pairs) -> Columns:
        columns: Columns = {}
        for name, lifts in self.lifts.items():
            columns |= lifts.columns(name, self.traits[name][pairs.users], pairs)
        return columns


def _segments(users: Entities) -> dict[str, sparse.csr_array]:
    """(users, values) for each category, each number's tenths, and the day of sign-up."""
    segments = {name: category.members for name, category in users.categories.items()}
    bins = {name: pd.Series(column).rank(pct=True) // 0.1 for name, column in users.numbers.items()}
    if not np.isnan(users.created).all():
        bins["cohort"] = np.floor(users.created)
    for name, column in bins.items():
        value, values = pd.factorize(column, sort=True)
        rows = np.flatnonzero(value >= 0)
        ones = np.ones(len(rows), np.float32)
        segments[name] = sparse.csr_array((ones, (rows, value[rows])), (len(users), len(values)))
    return segments


def _recent(history: History) -> sparse.csr_array:
    return history.matrix(history.events, history.recency(HALF_LIFE)).minimum(1)


def _commonest(members: sparse.csr_array) -> Ints:
    return np.argsort(-members.sum(axis=0), kind="stable")[:WIDTH]


def _log_lift(counts: Floats) -> Floats:
    expected = np.outer(counts.sum(axis=1), counts.sum(axis=0) / max(counts.sum(), 1e-9))
    return np.log((counts + STRENGTH) / (expected + STRENGTH)).astype(np.float32)
