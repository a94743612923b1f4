"""The AUC of each list, as in MIND: how often a true item is listed above a false one.

A true item that the list lacks is above none, so a list never gains by being cut short.
Equal scores count as halves. A list whose items are all true or all false has no AUC.

With grades, as in VK's challenge, it is the share of the pairs of different grades that are in the
right order. A false item has grade 0, and a pair with a true item that isn't listed is wrong.
"""

import numpy as np

from shortlist.competition.arrays import Floats, Ints, changes
from shortlist.competition.metrics.metric import Hits, Metric


class ListAuc(Metric):
    name = "list-auc"
    title = "list AUC"
    at_k = False
    averages_ties = True
    needs_both_classes = True
    grade_gain = "linear"

    def worth(self, hits: Hits) -> Floats:
        false = hits.listed - hits.total()
        place = hits.place if hits.tied is None else hits.place + (hits.tied - 1) / 2
        above = 1 - (place - hits.number) / np.maximum(false, 1)[hits.row]
        auc = hits.total(above) / hits.true.clip(1)
        if not hits.is_graded:
            return auc
        right, pairs = _pairs_of_true_items(hits)
        with_false = hits.true * false
        return np.where(pairs > 0, (auc * with_false + right) / (with_false + pairs).clip(1), auc)

    def weight(self, true: Ints) -> Floats:
        return true.clip(max=1).astype(float)


def _pairs_of_true_items(hits: Hits) -> tuple[Floats, Floats]:
    """(users,) how many pairs of true items with different grades are in order, and of how many."""
    rows, users = hits.true_rows, len(hits.true)
    starts = np.flatnonzero(changes(hits.row) | changes(hits.place))
    sizes = np.diff(starts, append=len(hits.row))
    tie_start, tie_end = np.repeat(starts, sizes), np.repeat(starts + sizes, sizes)
    list_end = np.searchsorted(hits.row, hits.row, "right")
    right, pairs = np.zeros((2, users))
    for grade in np.unique(hits.true_grades)[1:]:
        lower = np.append(0, np.cumsum(hits.grade < grade))  # before each position in the hits
        below = lower[list_end] - (lower[tie_start] + lower[tie_end]) / 2
        right += hits.total(below * (hits.grade == grade))
        of_grade = np.bincount(rows, hits.true_grades == grade, users)
        pairs += of_grade * np.bincount(rows, hits.true_grades < grade, users)
    return right, pairs
