"""Mean average precision, as Kaggle computes it.

AP = Σ over hits of (hits so far / place), divided by min(true items, k)
"""

from shortlist.competition.arrays import Floats
from shortlist.competition.metrics.metric import Hits, Metric


class AveragePrecision(Metric):
    name = "map"
    title = "MAP"

    def worth(self, hits: Hits) -> Floats:
        return hits.total(hits.number / hits.place) / hits.true.clip(1, self.k)
