"""How a history measures recency: by the calendar, by each user's steps, or not at all."""

from dataclasses import dataclass
from typing import TypeAlias

import numpy as np

from shortlist.competition.arrays import Floats


@dataclass(frozen=True)
class Window:
    """Recency by the calendar. The span to predict is [start, end), in days since 1970."""

    start: float
    end: float

    @property
    def days(self) -> float:
        return self.end - self.start

    def earlier(self, days: float) -> "Window":
        return Window(self.start - days, self.end - days)

    def __str__(self) -> str:
        first, last = (np.datetime64(int(day), "D") for day in (self.start, self.end - 1))
        return f"{first} to {last}"


@dataclass(frozen=True)
class Steps:
    """Recency in steps, which are events or baskets, back from each user's own latest."""


@dataclass(frozen=True)
class NoOrder:
    """No recency: the hidden events are no later than the known ones, as in a random split."""


Clock: TypeAlias = Window | Steps | NoOrder


def weekday(time: Floats) -> Floats:
    """From 0 for Monday. The first day of 1970 was a Thursday."""
    return (np.floor(time) + 3) % 7
