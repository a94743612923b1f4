"""Recall = hits / true items."""

from shortlist.competition.arrays import Floats
from shortlist.competition.metrics.metric import Hits, Metric


class Recall(Metric):
    name = "recall"
    title = "recall"

    def worth(self, hits: Hits) -> Floats:
        return hits.total() / hits.true.clip(1)
