"""Hit rate: 1 for a list with any true item."""

from shortlist.competition.arrays import Floats
from shortlist.competition.metrics.metric import Hits, Metric


class HitRate(Metric):
    name = "hit"
    title = "hit rate"

    def worth(self, hits: Hits) -> Floats:
        return hits.total().clip(max=1)
