"""The item's mean rating, and the user's mean and last ratings."""

from typing import ClassVar

import numpy as np

from shortlist.competition.history import PROFILE_EVENTS, History
from shortlist.features.feature import Columns, Feature, Pairs
from shortlist.features.matrix.groupwise import means

# An item's mean is smoothed towards the global mean with this many pseudo-ratings.
PRIOR_RATINGS = 3


class Ratings(Feature):
    name = "ratings"
    reads_context = False
    meanings: ClassVar = {
        "mean_rating": "the item's mean rating, drawn towards that of all items if it has few",
        "user_rating": "the mean of the user's ratings",
        "last_rating": "the user's rating of their last item",
    }

    @classmethod
    def applies(cls, history: History) -> bool:
        return history.events.rating is not None

    def learn(self, history: History) -> None:
        events = history.events
        assert events.rating is not None
        rated = ~np.isnan(events.rating)
        totals = history.sales(events, np.nan_to_num(events.rating))
        counts = history.sales(events, rated)
        overall = totals.sum() / max(counts.sum(), 1)
        self.by_item = (totals + PRIOR_RATINGS * overall) / (counts + PRIOR_RATINGS)

    def columns(self, pairs: Pairs) -> Columns:
        history, height = self.history, len(pairs.users)
        assert history.events.rating is not None
        rows, own, steps_ago = history.sequences.block(pairs.users, PROFILE_EVENTS)
        rating, last = history.events.rating[own], steps_ago == 0
        columns = {
            "mean_rating": self.by_item[pairs.item],
            "user_rating": means(rows, rating, height)[pairs.row],
        }
        if history.ordered:
            columns["last_rating"] = means(rows[last], rating[last], height)[pairs.row]
        return columns
