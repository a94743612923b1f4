"""Inner windows: stretches of a history to learn from, each with the history before it."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse

from shortlist.competition.arrays import Ints
from shortlist.competition.history import Events, History
from shortlist.competition.spec import Audience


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


def last_folds(history: History, n: int, stride: float | None = None) -> Iterator[Fold]:
    """Up to `n` inner windows, latest first, `stride` days apart or else end to end.

    One counts if it holds a purchase and has at least half a window of history before it.
    """
    if len(history.events) == 0:
        return
    window, (first, last) = history.window, np.floor(history.events.time[[0, -1]])
    # A gap of a window or more, as when the validation files are absent, is stepped over.
    latest = window.days * (1 + (window.start - last - 1) // window.days)
    lags = latest + np.round(np.arange(n) * (stride or window.days))
    for lag in lags[window.start - lags - first >= window.days / 2].tolist():
        if len((fold := fold_before(history, lag)).future):
            yield fold
