"""What "now" and "recent" mean for a history. The holdout chooses which of these applies."""

from dataclasses import dataclass
from typing import TypeAlias

import numpy as np

from shortlist.competition.arrays import Floats


@dataclass(frozen=True)
class Window:
    """A calendar: now is the start of the span [start, end) to predict, in days since 1970."""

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
    """Each user has a now of their own, just after their latest event or basket."""


@dataclass(frozen=True)
class NoOrder:
    """What is hidden is no later than what is known, so no event is more recent than another."""


Clock: TypeAlias = Window | Steps | NoOrder


def weekday(time: Floats) -> Floats:
    """From 0 for Monday. The first day of 1970 was a Thursday."""
    return (np.floor(time) + 3) % 7
