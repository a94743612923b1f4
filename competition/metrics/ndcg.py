"""Normalised discounted cumulative gain, where every true item gains 1.

NDCG = Σ over hits of 1 / log2(1 + place), divided by that of min(true items, k) hits on top

Ids with equal scores share the mean discount of their places, as in scikit-learn.
"""

import numpy as np

from shortlist.competition.arrays import Floats
from shortlist.competition.metrics.metric import Hits, Metric


class Ndcg(Metric):
    name = "ndcg"
    title = "NDCG"
    averages_ties = True

    def worth(self, hits: Hits) -> Floats:
        ideal = np.cumsum(1 / np.log2(1 + np.arange(1, self.k + 1)))
        if hits.tied is None:
            gains = 1 / np.log2(1 + hits.place)
        else:
            upto, above = np.append(0, ideal), hits.place - 1
            gains = (upto[np.minimum(above + hits.tied, self.k)] - upto[above]) / hits.tied
        return hits.total(gains) / ideal[hits.true.clip(1, self.k) - 1]
