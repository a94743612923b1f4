"""Popularity: the same list for everyone.

score(item) = Σ over its buyers of 2^(-age / half-life), or their plain number for all time.
The baseline to beat, and the list for users whom another model can't serve.
"""

import numpy as np
from pydantic import PositiveFloat, PositiveInt

from shortlist.competition.arrays import Ints
from shortlist.competition.history import History
from shortlist.competition.options import Options
from shortlist.models.generator import Generator
from shortlist.models.scores import SharedScores


class Popularity(Generator):
    name = "popularity"
    serves_new_users = True
    fits_groups = True

    class Settings(Options):
        recent: bool = True
        half_life: PositiveFloat = 1.0
        max_items: PositiveInt | None = None

    def learn(self, history: History) -> None:
        purchases = history.bought
        if self.settings.recent and history.has_calendar:
            purchases = history.matrix(history.events, history.freshness(self.settings.half_life))
        sales = np.bincount(
            purchases.indices, purchases.data.clip(max=1), len(history.items)
        ).astype(float)
        self.items = history.ranked(sales)[: self.settings.max_items]
        self.sales = sales[self.items].astype(np.float32)

    def scores(self, users: Ints) -> SharedScores:
        return SharedScores(self.items, self.sales, len(users))
