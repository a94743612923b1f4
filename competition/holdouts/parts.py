"""What the holdouts share whose test is a random part of the rows, and no later than the rest."""

import pandas as pd

from shortlist.competition.arrays import Ints
from shortlist.competition.history import History
from shortlist.competition.holdouts.draws import id_hashes, uniform
from shortlist.competition.holdouts.holdout import Holdout

PARTS = 5


class InParts(Holdout):
    """Each fold hides another fifth, so the rankers can learn from every row, out of fold."""

    max_folds = PARTS
    keeps_users = False

    def source(self, number: int) -> History:
        """No inner fold holds a label of the validation fold, but they hold each other's."""
        return super().source(min(number, 1))


def part_of(ids: pd.Index) -> Ints:
    """(ids,) the number of the fold that hides each."""
    return (uniform(0, id_hashes(ids)) * PARTS).astype(int)
