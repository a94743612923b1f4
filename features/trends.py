"""Whether an item's share of sales is rising, over a quarter, one and four windows."""

import numpy as np

from shortlist.competition.history import History
from shortlist.features.feature import Columns, Feature, Pairs
from shortlist.features.life_cycle import sales_shares


class Trends(Feature):
    name = "trends"

    def learn(self, history: History) -> None:
        floor = 0.1 / max(len(history.items), 1)
        short, middle, long = (sales_shares(history, span) + floor for span in (0.25, 1, 4))
        self.by_item = {
            "short_trend": np.log(short / middle),
            "long_trend": np.log(middle / long),
            "unsold": (~history.sold).astype(np.float32),
        }

    def columns(self, pairs: Pairs) -> Columns:
        return {name: column[pairs.item] for name, column in self.by_item.items()}
