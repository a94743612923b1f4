"""The base of the holdouts whose test is a random part of the rows: k-fold cross-validation."""

from collections.abc import Iterator
from functools import cached_property

import pandas as pd

from shortlist.competition.arrays import Ints
from shortlist.competition.history import History
from shortlist.competition.holdouts.cut import Cut
from shortlist.competition.holdouts.draws import id_hashes, uniform
from shortlist.competition.holdouts.holdout import CUTTING, Holdout

N_FOLDS = 5


class KFold(Holdout):
    """Each fold hides another fifth, so the rankers can learn from every row, out of fold."""

    max_folds = N_FOLDS
    keeps_users = False
    trains_on_requests = True
    has_empty_truths = False

    def source(self, number: int) -> History:
        """Fold 0 is cut from all the data, and folds 1 to 4 each from fold 0's history."""
        return super().source(min(number, 1))

    def cuts_behind(self, number: int) -> Iterator[Cut]:
        """For an inner fold, all the other inner parts, cut again from its own history."""
        if number == 0:
            yield from super().cuts_behind(number)
        elif later := self.nth_cut(number):
            for part in range(1, N_FOLDS):
                with CUTTING:
                    if (number, part) not in self._behind:
                        self._behind[number, part] = self._cut_like_the_test(later.history, part)
                if cut := self._behind[number, part]:
                    yield cut

    @cached_property
    def _behind(self) -> dict[tuple[int, int], Cut | None]:
        return {}


def part_of(ids: pd.Index) -> Ints:
    """(ids,) the number of the fold that hides each."""
    return (uniform(0, id_hashes(ids)) * N_FOLDS).astype(int)
