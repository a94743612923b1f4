"""F1 = 2 × hits / (listed + true items). A longer list can score less."""

from shortlist.competition.arrays import Floats
from shortlist.competition.metrics.metric import SETS, Hits, Metric


class F1(Metric):
    name = "f1"
    title = "F1"
    output = SETS

    def worth(self, hits: Hits) -> Floats:
        return 2 * hits.total() / (hits.listed + hits.true).clip(1)
