"""Columns of category codes, as numbers that any ranker can split on or weigh.

value(category) = log((its true rows + prior) / (as many as were expected + prior))

Each common category keeps a value of its own, so trees can also cross it with other columns.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from shortlist.competition.arrays import Floats
from shortlist.ensembles.examples import Examples
from shortlist.features.feature import CATEGORY, facts_at

# In true rows. A category that is expected to have fewer counts as unknown, as its value would
# mostly tell its own labels. The prior is as many.
FEWEST_EXPECTED = 10


@dataclass(frozen=True)
class CategoryValues:
    by_column: dict[int, tuple[Any, Floats]]  # ascending codes as the matrix holds them, and values

    @classmethod
    def of(cls, examples: Examples, chances: Callable[[], Floats]) -> Self:
        """From the (rows,) chance that each is true, as far as is known without the features."""
        by_column = {}
        for column in np.flatnonzero([name.endswith(CATEGORY) for name in examples.names]):
            codes, category = np.unique(examples.matrix[:, column], return_inverse=True)
            true, expected = (np.bincount(category, w) for w in (examples.labels, chances()))
            kept = (expected >= FEWEST_EXPECTED) & ~np.isnan(codes)
            values = np.log((true + FEWEST_EXPECTED) / (expected + FEWEST_EXPECTED))
            by_column[int(column)] = codes[kept], values[kept]
        return cls(by_column)

    def apply(self, matrix: Floats) -> Floats:
        if not self.by_column:
            return matrix
        matrix = matrix.copy(order="F")
        for column, (codes, values) in self.by_column.items():
            given: Any = matrix[:, column]
            matrix[:, column] = facts_at(codes, {"value": values}, given)["value"]
        return matrix
