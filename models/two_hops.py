"""Two hops: the neighbours of an item's neighbours.

link(i, j) = Σ over items m of near(i, m) × near(m, j)

`near` is each item's strongest few RP3beta links, scaled to sum to 1. In a sparse log, most pairs
that will be bought together never have been, and this reaches them.
"""

from pydantic import PositiveFloat, PositiveInt

from shortlist.competition.history import History
from shortlist.features.matrix.nearest import nearest_in_product
from shortlist.features.matrix.sparse import row_shares
from shortlist.models.item_to_item import ItemToItem, LinkSettings
from shortlist.models.rp3beta import walk
from shortlist.models.sample import SPARSE_EVENTS, latest_purchases

# RP3beta's powers for a single hop.
ALPHA, BETA = 0.7, 0.4


class TwoHops(ItemToItem):
    name = "two-hops"
    scored_views = ("last",)
    fusion_weight = 0.5

    class Settings(LinkSettings):
        fan_out: PositiveInt = 30
        """Neighbours followed at each hop."""
        half_life: PositiveFloat = 8.0
        max_events: PositiveInt = SPARSE_EVENTS

    def learn(self, history: History) -> None:
        settings = self.settings
        weights = latest_purchases(history, settings.half_life, settings.max_events)
        near = row_shares(walk(weights, ALPHA, BETA, settings.fan_out))
        self.links = nearest_in_product(near, near, n=settings.neighbours)
