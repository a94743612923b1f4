"""RP3beta (Paudel and others, 2016): a random walk from an item to a buyer and on to another item.

link(i, j) = Σ over their common buyers u of (1 / buyers(i))^α × (1 / items(u))^α, ÷ buyers(j)^β

Dividing by j's buyers keeps the walk from always ending at a best seller. It is sparse, covers the
whole catalogue, and is the strongest simple method on most logs without an order.
"""

from pydantic import Field, PositiveFloat, PositiveInt
from scipy import sparse

from shortlist.competition.history import History
from shortlist.features.matrix.nearest import nearest_in_product
from shortlist.features.matrix.sparse import scale_columns, scale_rows
from shortlist.models.item_to_item import ItemToItem, LinkSettings
from shortlist.models.sample import SPARSE_EVENTS, latest_purchases


class Rp3beta(ItemToItem):
    name = "rp3beta"
    scored_views = ("all", "last", "previous", "liked")

    class Settings(LinkSettings):
        alpha: float = Field(0.7, ge=0, le=2)
        """The power of the transition probabilities."""
        beta: float = Field(0.3, ge=0, le=1)
        """Divide by the candidate's popularity to this power."""
        half_life: PositiveFloat = 8.0
        max_events: PositiveInt = SPARSE_EVENTS

    def learn(self, history: History) -> None:
        settings = self.settings
        weights = latest_purchases(history, settings.half_life, settings.max_events)
        self.links = walk(weights, settings.alpha, settings.beta, settings.neighbours)


def walk(weights: sparse.csr_array, alpha: float, beta: float, n: int) -> sparse.csr_array:
    """(items, items) the `n` strongest links of each, from (users, items) purchases."""
    bought = weights.sign()
    buyers, lengths = bought.sum(axis=0).clip(1), bought.sum(axis=1).clip(1)
    to_users = scale_rows(bought.T.tocsr(), buyers**-alpha)
    to_items = scale_columns(scale_rows(weights, lengths**-alpha), buyers**-beta)
    return nearest_in_product(to_users, to_items, n=n)
