"""Leak detection: how well one column alone predicts the labels of a fold's candidates."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from shortlist.competition.arrays import Bools, Floats, Ints
from shortlist.competition.history import History
from shortlist.competition.reading.ids import locate
from shortlist.features.feature import Pairs

# A column leaks if one threshold on it has at least this recall of the positives,
MIN_RECALL = 0.8
# and a precision that is this share of the way from the base rate to 1.
MIN_PRECISION_GAIN = 0.5
# With fewer true or false candidates than this, chance could do the same.
FEWEST_TRUE, FEWEST_FALSE = 10, 30


@dataclass(frozen=True)
class CandidateLabels:
    """What is known about some candidates of a fold, each (pairs,)."""

    true: Bools
    known_events: Ints  # how many events the pair has in the fold's history
    # False in this fold, but with an event later in the log. A leak would score it high.
    true_later: Bools

    @classmethod
    def of(
        cls, pairs: Pairs, labels: sparse.csr_array, fold: History, whole: History
    ) -> "CandidateLabels":
        true_rows, true_items = labels.nonzero()
        true = _occurrences(true_rows, true_items, pairs.row, pairs.item) > 0
        known = _events(fold, pairs.users, pairs.row, pairs.item)
        users = whole.user_rows(fold.users.ids[pairs.users])
        items = locate(fold.items.ids, whole.items.ids)[pairs.item]
        return cls(true, known, ~true & (_events(whole, users, pairs.row, items) > known))

    def given_away_by(self, column: Floats) -> bool:
        """Whether the column separates positives from negatives, among new items or repeats.

        A pair's event count over the whole log does so. For an item that is new to the user, only
        positives have a count. For a repeat, only positives exceed the count in the history.
        """
        new, judged = self.known_events == 0, ~self.true_later
        views = (column, new), (column, ~new), (column - self.known_events, ~new)
        return any(_separates(v[part & judged], self.true[part & judged]) for v, part in views)

    def auc(self, column: Floats) -> float:
        """The column's ROC AUC. NaN counts as the lowest value."""
        true, false = _counts_from_top(column, self.true)
        beaten = false.sum() - np.cumsum(false) + false / 2
        return float(true @ beaten / max(true.sum() * false.sum(), 1))


def _separates(values: Floats, labels: Bools) -> bool:
    if labels.sum() < FEWEST_TRUE or (~labels).sum() < FEWEST_FALSE:
        return False
    wanted = labels.mean() + MIN_PRECISION_GAIN * (1 - labels.mean())
    known = ~np.isnan(values)
    counts = np.array(_counts_from_top(values[known], labels[known]))
    unknown = np.array([[labels[~known].sum()], [(~labels[~known]).sum()]])
    # The threshold may face either way, with NaN on either side of it.
    for ordered in counts, counts[:, ::-1]:
        for parts in (ordered, unknown), (unknown, ordered):
            true, false = np.hstack(parts).cumsum(axis=1)
            if ((true >= MIN_RECALL * true[-1]) & (true >= wanted * (true + false))).any():
                return True
    return False


def _counts_from_top(values: Floats, labels: Bools) -> tuple[Floats, ...]:
    """The true and the false candidates that have each distinct value, the highest first."""
    level = np.unique(-np.where(np.isnan(values), -np.inf, values), return_inverse=True)[1]
    return np.bincount(level, labels).astype(float), np.bincount(level, ~labels).astype(float)


def _events(history: History, users: Ints, rows: Ints, items: Ints) -> Ints:
    """(pairs,) how many events each has."""
    row, own, _ = history.sequences.block(users)
    return _occurrences(row, history.events.item[own], rows, items)


def _occurrences(rows: Ints, items: Ints, wanted_rows: Ints, wanted_items: Ints) -> Ints:
    """How often each wanted pair occurs. `lookup` would have `screen` wait for Numba to load."""
    keys = np.sort((rows.astype(np.int64) << 32) + items)
    wanted = (wanted_rows.astype(np.int64) << 32) + wanted_items
    return np.searchsorted(keys, wanted, "right") - np.searchsorted(keys, wanted)
