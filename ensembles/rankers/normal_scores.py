"""Columns of any scale and skew, as a network's inputs: each value becomes its normal quantile."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.special import ndtr, ndtri

from shortlist.competition.arrays import Floats, Ints

# The quantiles that are kept. They crowd into the tails, where the best candidates differ.
LEVELS = np.r_[0, ndtr(np.linspace(-3.5, 3.5, 41)), 1]
# The quantiles come from this many rows, and so many are converted at a time.
ROWS = 50_000


@dataclass(frozen=True)
class NormalScores:
    curves: list[tuple[Floats, Floats]]  # for each column, ascending values and their scores
    with_gaps: Ints  # the columns that get a second input, which says that a value is unknown

    @classmethod
    def of(cls, matrix: Floats, rng: np.random.Generator) -> Self:
        sample = matrix[rng.permutation(len(matrix))[:ROWS]]
        gaps = np.isnan(sample)
        return cls([*map(_curve, sample.T)], np.flatnonzero(gaps.any(axis=0) & ~gaps.all(axis=0)))

    def apply(self, matrix: Floats) -> Floats:
        """(rows, inputs) in which an unknown value scores as the median does."""
        inputs = np.empty((len(matrix), len(self.curves) + len(self.with_gaps)), np.float32)
        for start in range(0, len(matrix), ROWS):
            columns = matrix[start : start + ROWS].T
            scores = [np.interp(c, *curve) for c, curve in zip(columns, self.curves, strict=True)]
            block = np.vstack([*scores, np.isnan(columns[self.with_gaps])], dtype=np.float32)
            block[np.isnan(block)] = 0
            inputs[start : start + ROWS] = block.T
        return inputs


def _curve(column: Floats) -> tuple[Floats, Floats]:
    known = np.sort(column[~np.isnan(column)])
    if len(known) == 0:
        return np.zeros(1), np.zeros(1)
    values = np.unique(np.quantile(known, LEVELS, method="nearest"))
    # Equal values share the middle of their places.
    places = (np.searchsorted(known, values) + np.searchsorted(known, values, "right")) / 2
    return values, ndtri(places / len(known))
