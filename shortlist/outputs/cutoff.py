"""How long a list should be for the highest expected F1, and whether it should hold "none".

With independent probabilities p, and G(t) = Π (1 - p + p t) the generating function of the number
of true items, the best k items have

E[F1] = ∫₀¹ t^listed G(t) Σ over them of 2p / (1 - p + p t) dt

because 1 / (c + 1) = ∫₀¹ t^c dt. Listing "none" too makes the list one longer, and earns
2 / (k + 2) when no item is true.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from shortlist.competition.arrays import NO_ITEM, Bools, Floats, Ints
from shortlist.features.feature import Pairs
from shortlist.features.matrix.best import Best

# Gauss-Legendre nodes. The integral is exact while listed + true items number under 2 × NODES.
NODES = 48
MOST_CERTAIN = 0.999


@dataclass(frozen=True)
class CutOff:
    lengths: Ints  # (rows,) how many items each list keeps
    none: Bools  # (rows,) whether it then lists "none"

    @classmethod
    def for_f1(
        cls, pairs: Pairs, probabilities: Floats, k: int, missed: float, *, none: bool
    ) -> Self:
        """`missed` is the expected number of true items outside the candidates.

        `none` says whether the track has an id for an empty truth.
        """
        height = len(pairs.users)
        likeliest = Best.of_pairs(pairs.row, pairs.item, probabilities, height, k).scores
        p = np.nan_to_num(likeliest).clip(max=MOST_CERTAIN).astype(float)
        # The number of true items past the top k is approximated as Poisson.
        rest = (np.bincount(pairs.row, probabilities, height) - p.sum(axis=1)).clip(0) + missed
        plain, with_none = expected_f1(p, rest)
        with_none[:, k] = -1  # there is no slot left for it
        if none:
            says_none = with_none.max(axis=1) > plain.max(axis=1)
            return cls(np.where(says_none[:, None], with_none, plain).argmax(axis=1), says_none)
        return cls(plain.argmax(axis=1).clip(1), np.zeros(height, bool))

    def apply(self, top: Ints, none: int) -> Ints:
        """(rows, k) lists, cut. `none` is the number that stands for that id."""
        top = np.where(np.arange(top.shape[1]) < self.lengths[:, None], top, NO_ITEM)
        ends = np.count_nonzero(top != NO_ITEM, axis=1)
        top[self.none, ends[self.none]] = none
        return top


def expected_f1(p: Floats, rest: Floats) -> tuple[Floats, Floats]:
    """(rows, n + 1) for the first 0 to n of (rows, n) probabilities: alone, and with "none"."""
    nodes, weights = np.polynomial.legendre.leggauss(NODES)
    lengths = np.arange(p.shape[1] + 1)
    plain, with_none = np.zeros((2, len(p), len(lengths)))
    for t, weight in zip((nodes + 1) / 2, weights / 2, strict=True):
        factors = 1 - p + p * t
        generating = factors.prod(axis=1) * np.exp(rest * (t - 1))
        term = weight * generating[:, None] * t ** lengths[1:] * np.cumsum(2 * p / factors, axis=1)
        plain[:, 1:] += term
        with_none[:, 1:] += t * term
    nothing_true = (1 - p).prod(axis=1) * np.exp(-rest)
    return plain, with_none + nothing_true[:, None] * 2 / (lengths + 2)
