"""Target encoding of categorical columns, so that every ranker can use them.

value(category) = log((positives + prior) / (expected positives + prior))

Each common category keeps a value of its own, so trees can also cross it with other columns.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from shortlist.competition.arrays import Floats
from shortlist.ensembles.examples import Examples
from shortlist.features.feature import CATEGORY, facts_at

# A category with fewer expected positives is encoded as NaN, as its value would mostly leak its own
# labels. This is also the prior.
FEWEST_EXPECTED = 10


@dataclass(frozen=True)
class TargetEncoder:
    by_column: dict[int, tuple[Any, Floats]]  # the ascending codes, and each one's value

    @classmethod
    def of(cls, examples: Examples, base_rates: Callable[[], Floats]) -> Self:
        """`base_rates` gives each row's probability of being positive, without its features."""
        by_column = {}
        for column in np.flatnonzero([name.endswith(CATEGORY) for name in examples.names]):
            codes, category = np.unique(examples.matrix[:, column], return_inverse=True)
            true, expected = (np.bincount(category, w) for w in (examples.gains, base_rates()))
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
