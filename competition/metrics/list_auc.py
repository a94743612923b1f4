"""The AUC of each list, as in MIND: how often a true item is listed above a false one.

A true item that the list lacks is above none, so a list never gains by being cut short.
"""

import numpy as np

from shortlist.competition.arrays import Floats
from shortlist.competition.metrics.metric import Hits, Metric


class ListAuc(Metric):
    name = "list-auc"
    title = "list AUC"
    at_k = False

    def worth(self, hits: Hits) -> Floats:
        false = (hits.listed - hits.total())[hits.row]
        above = 1 - (hits.place - hits.number) / np.maximum(false, 1)
        return hits.total(above) / hits.true.clip(1)
