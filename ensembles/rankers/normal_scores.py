"""Columns of any scale and skew, as a network's inputs: each value becomes its normal quantile."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.special import ndtr, ndtri

from shortlist.competition.arrays import Floats, Ints

# The quantiles that are kept. They crowd into the tails, where the best candidates differ.
LEVELS = ndtr(np.linspace(-3.5, 3.5, 41))
SAMPLE_ROWS = 50_000


@dataclass(frozen=True)
class NormalScores:
    curves: list[tuple[Floats, Floats]]  # for each column, ascending values and their scores
    with_gaps: Ints  # the columns that get a second input, which says that a value is unknown

    @classmethod
    def of(cls, matrix: Floats, rng: np.random.Generator) -> Self:
        sample = matrix[rng.permutation(len(matrix))[:SAMPLE_ROWS]]
        return cls([*map(_curve, sample.T)], np.flatnonzero(np.isnan(sample).any(axis=0)))

    def apply(self, matrix: Floats) -> Floats:
        """(rows, inputs) in which an unknown value scores as the median does."""
        inputs = np.empty((len(self.curves) + len(self.with_gaps), len(matrix)), np.float32)
        for column, curve in enumerate(self.curves):
            inputs[column] = np.nan_to_num(np.interp(matrix[:, column], *curve), copy=False)
        inputs[len(self.curves) :] = np.isnan(matrix.T[self.with_gaps])
        return inputs.T


def _curve(column: Floats) -> tuple[Floats, Floats]:
    known = np.sort(column[~np.isnan(column)])
    if len(known) == 0:
        return np.zeros(1), np.zeros(1)
    values = np.unique(known[(LEVELS * len(known)).astype(int)])
    # Equal values share the middle of their places.
    places = (np.searchsorted(known, values) + np.searchsorted(known, values, "right")) / 2
    return values, ndtri(places / len(known))
