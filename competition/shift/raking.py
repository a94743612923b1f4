"""Weights that give a fold's requests the test's mix of users, and its shares in some columns.

This is raking, or iterative proportional fitting: the weights are scaled to match one margin's
bins after another's, until they settle.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Self

import numpy as np

from shortlist.competition.arrays import Floats, Ints
from shortlist.competition.shift.columns import LEAST_DISTANCE, distance, shares

ROUNDS = 20
# The columns weight no request up or down by more than this, or a few would decide the score.
MAX_FACTOR = 8
# A column isn't matched if more than this share of the test is in bins that the fold lacks.
MOST_UNCOVERED = 0.2


@dataclass(frozen=True)
class Margin:
    """One way to bin a fold's requests, and the share that each bin should have."""

    bins: Ints  # (requests,)
    wanted: Floats

    @classmethod
    def none(cls, requests: int) -> Self:
        """One bin for all, which changes no weight."""
        return cls(bins := np.zeros(requests, int), shares(bins))

    def distance(self, weights: Floats) -> float:
        return distance(shares(self.bins, weights), self.wanted)

    def factors(self, weights: Floats) -> Floats:
        """(requests,) what the `weights` must be multiplied by, to match."""
        return (self.wanted / shares(self.bins, weights).clip(1e-30))[self.bins]


@dataclass(frozen=True)
class Raking:
    weights: Floats | None  # (requests,) with a mean of 1 among those above 0; None if even
    names: list[str] = field(default_factory=list)  # of the columns that were matched
    before: float = 0.0  # the distance from the test in the most different of them
    after: float = 0.0

    @classmethod
    def of(cls, users: Margin, columns: Mapping[str, Margin]) -> Self:
        """The mix of `users` is met exactly, and the `columns` as nearly as MAX_FACTOR allows."""
        factors = np.ones(len(users.bins))
        start = base = users.factors(factors)
        columns = {
            name: one
            for name, one in columns.items()
            if one.distance(start) >= LEAST_DISTANCE
            and one.wanted[shares(one.bins, start) == 0].sum() <= MOST_UNCOVERED
        }
        for _ in range(ROUNDS if columns else 0):
            for one in columns.values():
                factors *= one.factors(base * factors)
                factors = (factors / np.average(factors, weights=base)).clip(
                    1 / MAX_FACTOR, MAX_FACTOR
                )
            base = users.factors(factors)
        weights = base * factors
        if len(np.unique(weights)) < 2:
            return cls(None)
        before, after = (
            max((one.distance(own) for one in columns.values()), default=0.0)
            for own in (start, weights)
        )
        return cls(weights / weights[weights > 0].mean(), [*columns], before, after)

    @property
    def notes(self) -> list[str]:
        if not self.names:
            return []
        return [
            f"the test differs in {', '.join(self.names)}, so the score is weighted to match: the "
            f"fold overlaps the test by {1 - self.after:.0%}, up from {1 - self.before:.0%}"
        ]
