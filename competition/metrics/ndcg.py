"""Normalised discounted cumulative gain, where every true item gains 1.

NDCG = Σ over hits of 1 / log2(1 + place), divided by that of min(true items, k) hits on top
"""

import numpy as np

from shortlist.competition.arrays import Floats
from shortlist.competition.metrics.metric import Hits, Metric


class Ndcg(Metric):
    name = "ndcg"
    title = "NDCG"

    def worth(self, hits: Hits) -> Floats:
        ideal = np.cumsum(1 / np.log2(1 + np.arange(1, self.k + 1)))
        return hits.total(1 / np.log2(1 + hits.place)) / ideal[hits.true.clip(1, self.k) - 1]
