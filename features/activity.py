"""How much and how lately a user buys, and how an item has been selling."""

import numpy as np

from competition.history import History
from features.feature import Columns, Feature, Pairs
from features.life_cycle import sales_shares


class Activity(Feature):
    name = "activity"
    serves_new_users = False

    def learn(self, history: History) -> None:
        events, users = history.events, len(history.users)
        last = np.full(users, np.nan)
        np.fmax.at(last, events.user, events.time)
        self.by_user = {
            "items_owned": np.diff(history.bought.indptr).astype(np.float32),
            "recent_purchases": np.bincount(events.user, history.recency(1), users),
            "days_idle": np.floor(history.window.start - last),
        }

    def columns(self, pairs: Pairs) -> Columns:
        return {name: column[pairs.user] for name, column in self.by_user.items()}


class Trends(Feature):
    name = "trends"

    def learn(self, history: History) -> None:
        floor = 0.1 / len(history.items) if len(history.items) else 0
        week, window, season = (sales_shares(history, span) + floor for span in (0.25, 1, 4))
        self.by_item = {
            "short_trend": np.log(week / window),
            "long_trend": np.log(window / season),
            "unsold": (~history.sold).astype(np.float32),
        }

    def columns(self, pairs: Pairs) -> Columns:
        return {name: column[pairs.item] for name, column in self.by_item.items()}
