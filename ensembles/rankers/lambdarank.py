"""LightGBM's lambdarank: learns the order within each user's candidates, the top above all."""

import numpy as np

from shortlist.competition.arrays import Ints
from shortlist.ensembles.examples import Examples
from shortlist.ensembles.rankers.boosted import Boosted
from shortlist.features.matrix.groupwise import places

# LightGBM refuses a larger group, so a request with more rows becomes several.
MAX_GROUP = 10_000
# Pairs are compared down to this many places past k, as LightGBM's documentation advises.
SPARE_PLACES = 3
# Its gradients are scaled down for each request, so a leaf needs a lighter penalty than a
# classifier's. How much lighter is a judgement: no measurement of it is on record.
L2_DIVISOR = 5


def groups_of(query: Ints) -> Ints:
    """(rows,) ascending numbers, from those of the rows' requests."""
    return np.cumsum(places(query) % MAX_GROUP == 0) - 1


class Lambdarank(Boosted):
    name = "lambdarank"
    only_orders_lists = True

    def learn(self, examples: Examples) -> None:
        self.grow(
            examples,
            examples.offsets,
            np.bincount(groups_of(examples.query)),
            objective="lambdarank",
            lambdarank_truncation_level=self.k + SPARE_PLACES,
            lambda_l2=self.settings.l2 / L2_DIVISOR,
        )
