"""Known ratings, the seeded split of them, and what a model of them looks like."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Self, TypeAlias

import numpy as np
from scipy import sparse

from shortlist.competition.arrays import Bools, Floats, Ints

ONE_HELD_OUT_IN = 4

# Takes (pairs,) users and items, and gives (pairs,) ratings.
RatingPredictor: TypeAlias = Callable[[Ints, Ints], Floats]


@dataclass(frozen=True)
class Ratings:
    """One entry for each rated pair, sorted by user and item. A missing rating has no entry."""

    user: Ints
    item: Ints
    value: Floats
    shape: tuple[int, int]

    def __len__(self) -> int:
        return len(self.value)

    def take(self, rows: Bools) -> Self:
        return replace(self, user=self.user[rows], item=self.item[rows], value=self.value[rows])

    def of_pair(self, user: int, item: int) -> Bools:
        return (self.user == user) & (self.item == item)

    def split(self, seed: int) -> tuple[Self, Self]:
        """Three quarters to learn from, and the held-out quarter."""
        held_out = np.random.default_rng(seed).permutation(len(self)) < len(self) // ONE_HELD_OUT_IN
        return self.take(~held_out), self.take(held_out)

    def minus(self, predict: RatingPredictor) -> Self:
        """What `predict` leaves unexplained."""
        return replace(self, value=self.value - predict(self.user, self.item))

    def matrix(self) -> sparse.csr_array:
        """(users, items), with an entry stored for every rating, those of 0 included."""
        return sparse.csr_array((self.value, (self.user, self.item)), shape=self.shape)
