"""LightGBM's lambdarank, with each request's candidates as a group. It optimises NDCG near k."""

import numpy as np

from shortlist.competition.arrays import Ints, places
from shortlist.competition.metrics.metric import GAINS, MAX_GRADE
from shortlist.ensembles.examples import Examples
from shortlist.ensembles.rankers.boosted import Boosted
from shortlist.ensembles.rankers.ranker import Size

# LightGBM refuses a larger group, so a request with more rows becomes several.
MAX_GROUP = 10_000
# Pairs are compared down to this many places past k, as LightGBM's documentation advises.
TRUNCATION_MARGIN = 3
# lambdarank normalises each group's gradients, so it needs a smaller L2 penalty than a classifier.
# The divisor is not tuned.
L2_DIVISOR = 5


def groups_of(query: Ints) -> Ints:
    """(rows,) ascending group numbers: one for each request, split at `MAX_GROUP` rows."""
    return np.cumsum(places(query) % MAX_GROUP == 0) - 1


class Lambdarank(Boosted):
    name = "lambdarank"
    only_orders_lists = True

    def learn(self, examples: Examples) -> None:
        self.grow(
            Size.of(self.settings, examples),
            examples.matrix,
            examples.labels,
            examples.offsets,
            np.bincount(groups_of(examples.query)),
            objective="lambdarank",
            lambdarank_truncation_level=self.k + TRUNCATION_MARGIN,
            label_gain=GAINS[examples.grade_gain](np.arange(MAX_GRADE + 1.0)).tolist(),
            lambda_l2=self.settings.l2 / L2_DIVISOR,
        )
