"""Mean reciprocal rank: 1 / the place of the first hit."""

from shortlist.competition.arrays import Floats
from shortlist.competition.metrics.metric import Hits, Metric


class ReciprocalRank(Metric):
    name = "mrr"
    title = "MRR"

    def worth(self, hits: Hits) -> Floats:
        return hits.total((hits.number == 1) / hits.place)
