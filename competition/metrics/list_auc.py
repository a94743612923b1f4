"""The AUC of each list, as in MIND: how often a true item is listed above a false one.

A true item that the list lacks is above none, so a list never gains by being cut short.
Equal scores count as halves. A list whose items are all true or all false has no AUC.
"""

import numpy as np

from shortlist.competition.arrays import Floats, Ints
from shortlist.competition.metrics.metric import Hits, Metric


class ListAuc(Metric):
    name = "list-auc"
    title = "list AUC"
    at_k = False
    averages_ties = True
    needs_both_classes = True

    def worth(self, hits: Hits) -> Floats:
        false = (hits.listed - hits.total())[hits.row]
        place = hits.place if hits.tied is None else hits.place + (hits.tied - 1) / 2
        above = 1 - (place - hits.number) / np.maximum(false, 1)
        return hits.total(above) / hits.true.clip(1)

    def weight(self, true: Ints) -> Floats:
        return true.clip(max=1).astype(float)
