"""Whether an item's share of sales is rising, over a quarter, one and four windows."""

from typing import ClassVar

import numpy as np

from shortlist.competition.history import History
from shortlist.features.demand_terms import SPAN_FLOOR
from shortlist.features.feature import Columns, Feature, Pairs
from shortlist.features.life_cycle import sales_shares

SPANS = 0.25, 1, 4  # in windows


class Trends(Feature):
    name = "trends"
    reads_context = False
    meanings: ClassVar = {
        "short_trend": "the item's share of sales in the last quarter window, against the last one",
        "long_trend": "the item's share of sales in the last window, against the last four",
        "unsold": "whether nobody has bought the item yet",
    }

    @classmethod
    def applies(cls, history: History) -> bool:
        return history.has_calendar

    def learn(self, history: History) -> None:
        floor = SPAN_FLOOR / history.catalogue_size
        short, middle, long = (sales_shares(history, span) + floor for span in SPANS)
        self.by_item = {
            "short_trend": np.log(short / middle),
            "long_trend": np.log(middle / long),
            "unsold": (~history.sold).astype(np.float32),
        }

    def columns(self, pairs: Pairs) -> Columns:
        return {name: column[pairs.item] for name, column in self.by_item.items()}
