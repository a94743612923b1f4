"""Recall pooled over users, as in the OTTO competition.

score = Σ over users of hits / Σ over users of min(true items, k)
"""

from shortlist.competition.arrays import Floats, Ints
from shortlist.competition.metrics.metric import Hits, Metric


class PooledRecall(Metric):
    name = "pooled-recall"
    title = "pooled recall"

    def worth(self, hits: Hits) -> Floats:
        return hits.total() / hits.true.clip(1, self.k)

    def weight(self, true: Ints) -> Floats:
        return true.clip(max=self.k).astype(float)
