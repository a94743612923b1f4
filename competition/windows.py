"""Inner windows: stretches of a history to learn from, each with the history before it."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse

from competition.arrays import Ints
from competition.history import Events, History
from competition.spec import Audience


@dataclass(frozen=True)
class Fold:
    """Models are handed `history` alone. `future` is what happened in its window."""

    history: History
    future: Events

    @cached_property
    def labels(self) -> sparse.csr_array:
        """(users, items) ones for the purchases that a recommendation could have scored."""
        labels = self.history.matrix(self.future)
        labels.data[:] = 1
        return labels if self.history.repeats else labels - labels.multiply(self.history.bought)

    def buyers(self, audience: Audience | None = None) -> Ints:
        """The users who bought in the window, ascending."""
        bought = np.diff(self.labels.indptr) > 0
        if audience:
            bought &= self.history.audience(audience)
        return np.flatnonzero(bought).astype(np.int32)


def fold_before(history: History, days: float) -> Fold:
    """The window that starts `days` before the history's own."""
    window = history.window.earlier(days)
    return Fold(history.rewind(window), history.events.between(window.start, window.end))


def last_folds(history: History, n: int, per_window: int = 1) -> list[Fold]:
    """Up to `n` inner windows, latest first, `per_window` of them starting in a window's length.

    One counts if it holds a purchase and has at least half a window of history before it.
    """
    if len(history.events) == 0:
        return []
    days, first = history.window.days, np.floor(history.events.time[0])
    # A gap between the history and its window, as when validation files are absent, is skipped.
    gap = history.window.start - np.floor(history.events.time[-1]) - 1
    lags = gap + days + np.unique(np.round(np.arange(n) * days / per_window))
    folds = [
        fold_before(history, lag) for lag in lags if history.window.start - lag - first >= days / 2
    ]
    return [fold for fold in folds if len(fold.future)]
