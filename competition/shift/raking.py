"""Weights that give a fold's requests the test's distribution in each of some columns.

This is raking, or iterative proportional fitting: the weights are scaled to match one column's
bins after another's, until they settle.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Self

import numpy as np

from shortlist.competition.arrays import Floats, Ints
from shortlist.competition.shift.columns import LEAST_DISTANCE, Compared, distance, shares

ROUNDS = 20
# No request is weighted up or down by more than this, or a few would decide the score.
MAX_FACTOR = 8
# A column isn't matched if more than this share of the test is in bins that the fold lacks.
MOST_UNCOVERED = 0.2


@dataclass(frozen=True)
class Raking:
    weights: Floats | None  # (requests,) with a mean of 1 among those above 0; None if even
    names: list[str] = field(default_factory=list)  # of the columns that were matched
    before: float = 0.0  # the distance from the test in the most different of them
    after: float = 0.0

    @classmethod
    def of(cls, columns: Sequence[Compared], rows: Ints, start: Floats | None) -> Self:
        """For the training requests at `rows`, which have the weights `start` so far."""
        base = np.ones(len(rows)) if start is None else start
        wanted = {}
        for column in columns:
            bins, test = column.bins[0][rows], shares(column.bins[1])
            have = shares(bins, base)
            if distance(have, test) >= LEAST_DISTANCE and test[have == 0].sum() <= MOST_UNCOVERED:
                wanted[column.name] = bins, test
        if not wanted:
            return cls(start)

        def farthest(weights: Floats) -> float:
            return max(distance(shares(bins, weights), test) for bins, test in wanted.values())

        factors = np.ones(len(rows))
        for _ in range(ROUNDS):
            for bins, test in wanted.values():
                factors *= (test / shares(bins, base * factors).clip(1e-30))[bins]
                factors = (factors / np.average(factors, weights=base)).clip(
                    1 / MAX_FACTOR, MAX_FACTOR
                )
        weights = base * factors
        return cls(
            weights / weights[weights > 0].mean(), [*wanted], farthest(base), farthest(weights)
        )

    @property
    def notes(self) -> list[str]:
        if not self.names:
            return []
        return [
            f"the test differs in {', '.join(self.names)}, so the score is weighted to match: the "
            f"fold overlaps the test by {1 - self.after:.0%}, up from {1 - self.before:.0%}"
        ]
