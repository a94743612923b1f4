"""How much one column alone says about the labels of a fold's candidates."""

from dataclasses import dataclass
from itertools import product

import numpy as np
from scipy import sparse

from shortlist.competition.arrays import Bools, Floats, Ints
from shortlist.competition.history import History
from shortlist.competition.reading.ids import locate
from shortlist.features.feature import Pairs
from shortlist.features.matrix.sparse import lookup

# A column gives the labels away if one threshold on it finds this share of the true candidates,
FOUND_SHARE = 0.8
# and what it lets through is this much of the way from their usual share to all true.
PURITY = 0.5
# With fewer true or false candidates than this, chance could do the same.
FEWEST_TRUE, FEWEST_FALSE = 10, 30


@dataclass(frozen=True)
class CandidateLabels:
    """What is known about some candidates of a fold, each (pairs,)."""

    true: Bools
    known_events: Floats  # how many the pair has in the fold's history
    # False in this fold, but with an event later in the log. A leak would score it high.
    true_later: Bools

    @classmethod
    def of(
        cls, pairs: Pairs, labels: sparse.csr_array, fold: History, whole: History
    ) -> "CandidateLabels":
        true = lookup(labels, pairs.row, pairs.item) > 0
        known = _events(fold, pairs.users, pairs.row, pairs.item)
        users = whole.user_rows(fold.users.ids[pairs.users])
        items = locate(fold.items.ids, whole.items.ids)[pairs.item]
        return cls(true, known, ~true & (_events(whole, users, pairs.row, items) > known))

    def given_away_by(self, column: Floats) -> bool:
        """Whether it tells the true ones among the items new to their users, or among the rest.

        A count over the whole log does: it is unknown for a new item unless that is true, and for
        an old one it exceeds the history's count only then.
        """
        new, judged = self.known_events == 0, ~self.true_later
        views = (column, new), (column, ~new), (column - self.known_events, ~new)
        return any(_separates(v[part & judged], self.true[part & judged]) for v, part in views)

    def auc(self, column: Floats) -> float:
        """The chance that it puts a true candidate above a false one. Unknown is lowest."""
        true, false = _counts_from_top(column, self.true)
        beaten = false.sum() - np.cumsum(false) + false / 2
        return float(true @ beaten / max(true.sum() * false.sum(), 1))


def _separates(values: Floats, labels: Bools) -> bool:
    if labels.sum() < FEWEST_TRUE or (~labels).sum() < FEWEST_FALSE:
        return False
    wanted = labels.mean() + PURITY * (1 - labels.mean())
    for sign, unknown in product((1, -1), (-np.inf, np.inf)):
        true, false = map(np.cumsum, _counts_from_top(sign * values, labels, unknown))
        if ((true >= FOUND_SHARE * true[-1]) & (true >= wanted * (true + false))).any():
            return True
    return False


def _counts_from_top(values: Floats, labels: Bools, unknown: float = -np.inf) -> tuple[Floats, ...]:
    """The true and the false candidates that have each distinct value, the highest first."""
    level = np.unique(-np.where(np.isnan(values), unknown, values), return_inverse=True)[1]
    return np.bincount(level, labels).astype(float), np.bincount(level, ~labels).astype(float)


def _events(history: History, users: Ints, rows: Ints, items: Ints) -> Floats:
    """(pairs,) how many events each has."""
    row, own, _ = history.sequences.block(users)
    entries = np.ones(len(own), np.float32), (row, history.events.item[own])
    return lookup(sparse.csr_array(entries, (len(users), len(history.items))), rows, items)
