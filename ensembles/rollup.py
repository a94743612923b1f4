"""From items to their groups: a user buys in a group by buying any of its items."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from pydantic import NonNegativeFloat, PositiveFloat
from scipy import sparse

from shortlist.competition.arrays import NO_ITEM, Floats, Ints
from shortlist.competition.history import History
from shortlist.competition.options import Options
from shortlist.competition.task import ROLL_UP_DEPTH
from shortlist.ensembles.blend import place_values
from shortlist.features.feature import Pairs
from shortlist.features.matrix.sparse import scale_rows
from shortlist.models.scores import SparseScores

# The prior for a group's ratio of distinct buyers to purchases: 20 buyers in 25 purchases.
PRIOR_PURCHASES, PRIOR_DISTINCT = 25, 20


class RollUpSettings(Options):
    sharpness: PositiveFloat = 1.0
    """The power of each item's probability. Above 1, one likely item outweighs many unlikely ones.
    """
    spread: NonNegativeFloat = 0.0
    """An item in n groups counts n^-spread for each.

    MAP divides by the number of true groups, so such an item is worth less to each.
    """


@dataclass(frozen=True)
class RollUp:
    members: sparse.csr_array  # (items, groups) ones
    worth: sparse.csr_array  # (items, groups) what a purchase of the item adds to the group
    sharpness: float

    @classmethod
    def of(cls, history: History, members: sparse.csr_array, settings: RollUpSettings) -> Self:
        # Items bought together, as in a series, make their group true only once.
        purchases = history.matrix(history.learnable.latest(2)).sign() @ members
        distinct = (purchases.sign().sum(axis=0) + PRIOR_DISTINCT) / (
            purchases.sum(axis=0) + PRIOR_PURCHASES
        )
        worth = scale_rows(members, np.maximum(members.sum(axis=1), 1) ** -settings.spread)
        return cls(members, worth.multiply(distinct).tocsr(), settings.sharpness)

    def of_probabilities(self, pairs: Pairs, probabilities: Floats) -> SparseScores:
        return self._sum(pairs.row, pairs.item, probabilities**self.sharpness, len(pairs.users))

    def of_places(self, top: Ints) -> SparseScores:
        """From the ranks in (users, n) lists, for a model whose scores aren't probabilities."""
        top = top[:, :ROLL_UP_DEPTH]
        rows, places = np.nonzero(top != NO_ITEM)
        return self._sum(rows, top[rows, places], place_values(top.shape[1])[places], len(top))

    def _sum(self, rows: Ints, items: Ints, values: Floats, users: int) -> SparseScores:
        by_item = sparse.csr_array((values, (rows, items)), (users, self.worth.shape[0]))
        return SparseScores(by_item @ self.worth)
