"""What is known of the request itself: the kind of event it asks for, or the coming basket.

A number of the coming basket, such as its hour or the days since the last one, is set against the
user's earlier baskets and against those that held the item.
"""

from typing import ClassVar

import numpy as np

from shortlist.competition.events import changes
from shortlist.competition.history import PROFILE_EVENTS
from shortlist.features.feature import Columns, Feature, Pairs, facts_at
from shortlist.features.matrix.groupwise import means


class Occasion(Feature):
    name = "occasion"
    meanings: ClassVar = {
        "coming_target": "the kind of event that the row asks for",
        "coming_*_gap": "this number of the coming basket, less its mean over the user's baskets",
        "coming_*_distance": "how far this number is from that of the user's baskets with it",
        "coming_*_since": "this number summed over the baskets since the item's last, and this one",
        "coming_*_overdue": "this number summed since the item's last basket, against the usual",
        "coming_*": "a number that is known of the coming basket",
    }

    def columns(self, pairs: Pairs) -> Columns:
        columns = {f"coming_{name}": value[pairs.row] for name, value in pairs.context.items()}
        for name in pairs.context.keys() & self.history.events.numbers.keys():
            columns |= {
                f"coming_{name}_{fact}": c for fact, c in self._against(name, pairs).items()
            }
        return dict(sorted(columns.items()))

    def _against(self, name: str, pairs: Pairs) -> Columns:
        history, coming, height = self.history, pairs.context[name], len(pairs.users)
        rows, own, steps_ago = history.sequences.block(pairs.users, PROFILE_EVENTS)
        values, items = history.events.numbers[name][own], history.events.item[own]
        opens_basket = changes(rows) | changes(steps_ago)

        # The sum over each event's later baskets, and the coming one. Of gaps, that is the time.
        so_far = np.cumsum(np.nan_to_num(values) * opens_basket, dtype=np.float64)
        totals = np.cumsum(np.bincount(rows, np.nan_to_num(values) * opens_basket, height))
        since = totals[rows] - so_far + coming[rows]

        keys, pair = np.unique(
            rows.astype(np.int64) * len(history.items) + items, return_inverse=True
        )
        latest, oldest = np.full((2, len(keys)), np.nan)
        np.fmin.at(latest, pair, since)
        np.fmax.at(oldest, pair, since)
        usual = (oldest - latest) / (np.bincount(pair) - 1).clip(1)
        facts = {
            "distance": means(pair, np.abs(values - coming[rows]), len(keys)),
            "since": latest,
            "overdue": latest / np.where(usual > 0, usual, np.nan),
        }
        gap = coming - means(rows[opens_basket], values[opens_basket], height)
        return facts_at(keys, facts, pairs.keys(len(history.items))) | {"gap": gap[pairs.row]}
