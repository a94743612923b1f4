"""What the holdouts share whose test is a random part of the rows, and no later than the rest."""

from collections.abc import Iterator
from functools import cached_property

import pandas as pd

from shortlist.competition.arrays import Ints
from shortlist.competition.history import History
from shortlist.competition.holdouts.draws import id_hashes, uniform
from shortlist.competition.holdouts.fold import Fold
from shortlist.competition.holdouts.holdout import CUTTING, Holdout

PARTS = 5


class InParts(Holdout):
    """Each fold hides another fifth, so the rankers can learn from every row, out of fold."""

    max_folds = PARTS
    keeps_users = False

    def source(self, number: int) -> History:
        """No inner fold holds a label of the validation fold, but they hold each other's."""
        return super().source(min(number, 1))

    def folds_behind(self, number: int) -> Iterator[Fold]:
        """An inner fold has all the other inner parts behind it, cut again from its own history."""
        if number == 0:
            yield from super().folds_behind(number)
        elif later := self.fold(number):
            for part in range(1, PARTS):
                with CUTTING:
                    if (number, part) not in self._behind:
                        self._behind[number, part] = self._cut_like_the_test(later.history, part)
                if fold := self._behind[number, part]:
                    yield fold

    @cached_property
    def _behind(self) -> dict[tuple[int, int], Fold | None]:
        return {}


def part_of(ids: pd.Index) -> Ints:
    """(ids,) the number of the fold that hides each."""
    return (uniform(0, id_hashes(ids)) * PARTS).astype(int)
