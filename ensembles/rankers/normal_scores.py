"""A quantile transform to the normal distribution (rank-gauss), for a network's inputs."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.special import ndtr, ndtri

from shortlist.competition.arrays import Floats, Ints

# The quantile levels. They are denser in the tails, where the best candidates differ.
LEVELS = np.r_[0, ndtr(np.linspace(-3.5, 3.5, 41)), 1]
# The sample size for the quantiles, and the rows transformed at a time.
ROWS = 50_000


@dataclass(frozen=True)
class NormalScores:
    curves: list[tuple[Floats, Floats]]  # for each column, ascending values and their scores
    with_nan: Ints  # the columns that also get a missing-value indicator

    @classmethod
    def of(cls, matrix: Floats, rng: np.random.Generator) -> Self:
        sample = matrix[rng.permutation(len(matrix))[:ROWS]]
        missing = np.isnan(sample)
        return cls(
            [*map(_curve, sample.T)], np.flatnonzero(missing.any(axis=0) & ~missing.all(axis=0))
        )

    def apply(self, matrix: Floats) -> Floats:
        """(rows, inputs) with NaN mapped to 0, the median's score."""
        inputs = np.empty((len(matrix), len(self.curves) + len(self.with_nan)), np.float32)
        for start in range(0, len(matrix), ROWS):
            columns = matrix[start : start + ROWS].T
            scores = [np.interp(c, *curve) for c, curve in zip(columns, self.curves, strict=True)]
            block = np.vstack([*scores, np.isnan(columns[self.with_nan])], dtype=np.float32)
            block[np.isnan(block)] = 0
            inputs[start : start + ROWS] = block.T
        return inputs


def _curve(column: Floats) -> tuple[Floats, Floats]:
    known = np.sort(column[~np.isnan(column)])
    if len(known) == 0:
        return np.zeros(1), np.zeros(1)
    values = np.unique(np.quantile(known, LEVELS, method="nearest"))
    # Ties get their mean rank.
    places = (np.searchsorted(known, values) + np.searchsorted(known, values, "right")) / 2
    return values, ndtri(places / len(known))
