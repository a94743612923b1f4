"""Repeat purchases: what the user has bought before, the often and lately bought first.

score(user, item) = Σ over their purchases of it of 2^(-age / half-life) × demand(item)^weight

Demand breaks ties within a basket, and demotes items that have gone out of season or stock.
"""

import numpy as np
from pydantic import Field, PositiveFloat, PositiveInt

from shortlist.competition.arrays import Ints
from shortlist.competition.history import History
from shortlist.competition.options import Options
from shortlist.features.matrix.sparse import scale_columns
from shortlist.models.generator import Generator
from shortlist.models.scores import SparseScores


class Repurchase(Generator):
    name = "repurchase"
    needs = ("repeats",)
    fusion_weight = 3.0

    class Settings(Options):
        half_life: PositiveFloat = 3.0
        """A purchase this many windows or steps old counts half."""
        demand_weight: float = Field(0.25, ge=0, le=2)
        """Multiply by the item's recent sales to this power."""
        max_events: PositiveInt = 5000
        """How many of each user's latest events are used."""

    def learn(self, history: History) -> None:
        self.demand = np.power(history.recent_sales + 1, self.settings.demand_weight)

    def scores(self, users: Ints) -> SparseScores:
        own = self.history.profiles(users, self.settings.half_life, self.settings.max_events)
        return SparseScores(scale_columns(own, self.demand))
