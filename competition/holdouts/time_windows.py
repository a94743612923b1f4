"""The competition hid a span of days, right after the log ends."""

import numpy as np

from shortlist.competition.clocks import Window
from shortlist.competition.history import History
from shortlist.competition.holdouts.cut import Cut
from shortlist.competition.holdouts.holdout import Holdout
from shortlist.competition.spec import Spec
from shortlist.competition.table_specs import require


class TimeWindows(Holdout):
    max_folds = 6
    keeps_users = False
    simulates_cold_start = True

    @classmethod
    def check(cls, spec: Spec) -> None:
        require(spec.events.time, "[windows] needs `time` in [events].")

    @property
    def why_no_validation(self) -> str:
        days = f"{self.history.window.days:.0f} days"
        return f"the log needs purchases before its last {days}, and some by its users in them"

    def cut(self, history: History, number: int) -> Cut | None:
        window = history.window.earlier(history.window.days)
        return cut_window(history, window, inner=number > 0)


def cut_window(history: History, window: Window, *, inner: bool) -> Cut | None:
    """A validation window needs any earlier event, and an inner one half a window of them."""
    known = history.rewind(window)
    if len(known.events) == 0:
        return None
    if inner and window.start - np.floor(known.events.time[0]) < window.days / 2:
        return None
    return Cut.of(str(window), known, history.events.between(window.start, window.end))
