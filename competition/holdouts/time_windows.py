"""The competition hid a span of days, right after the log ends."""

import numpy as np

from shortlist.competition.clocks import Window
from shortlist.competition.history import History
from shortlist.competition.holdouts.fold import Fold
from shortlist.competition.holdouts.holdout import Holdout


class TimeWindows(Holdout):
    max_folds = 6
    keeps_users = False
    makes_newcomers = True

    def cut(self, history: History, number: int) -> Fold | None:
        window = history.window.earlier(history.window.days)
        return cut_window(history, window, inner=number > 0)


def cut_window(history: History, window: Window, *, inner: bool) -> Fold | None:
    """A validation window needs any earlier event, and an inner one half a window of them."""
    known = history.rewind(window)
    if len(known.events) == 0:
        return None
    if inner and window.start - np.floor(known.events.time[0]) < window.days / 2:
        return None
    return Fold.of(str(window), known, history.events.between(window.start, window.end))
