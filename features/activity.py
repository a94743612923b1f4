"""The user's frequency and recency, and the popularity of their items."""

from typing import ClassVar

import numpy as np

from shortlist.competition.arrays import Floats, Ints, changes
from shortlist.competition.history import PROFILE_EVENTS, History
from shortlist.features.feature import Columns, Feature, Pairs
from shortlist.features.matrix.groupwise import means


class Activity(Feature):
    name = "activity"
    reads_context = False
    serves_new_users = False
    meanings: ClassVar = {
        "user_events": "how many events the user has",
        "user_steps": "how many baskets, days or single events the user has",
        "user_variety": "the user's distinct items for each of their events",
        "user_popularity": "the mean log buyers of the user's items",
        "popularity_gap": "the item's log buyers, less the mean of the user's items",
        "last_popularity": "the mean log buyers of the user's last item or basket",
        "last_step_size": "how many events the user's last basket has",
        "last_kind": "the kind of the user's last event",
        "user_*_share": "the share of the user's events that are of this kind",
        "user_days_active": "days from the user's first event to their last",
        "user_days_idle": "days from the user's last event to the window",
    }

    def learn(self, history: History) -> None:
        self.popularity = np.log1p(history.buyers).astype(np.float32)

    def columns(self, pairs: Pairs) -> Columns:
        history, users, height = self.history, pairs.users, len(pairs.users)
        rows, own, steps_ago = history.sequences.block(users, PROFILE_EVENTS)
        events, last = history.events.take(own), steps_ago == 0
        lengths = history.sequences.starts[users + 1] - history.sequences.starts[users]
        by_row = {
            "user_events": lengths,
            "user_variety": np.diff(history.bought[users].indptr) / lengths.clip(1),
            "user_popularity": means(rows, self.popularity[events.item], height),
        }
        if history.ordered:
            by_row["user_steps"] = _first(rows, steps_ago + 1.0, height)
            by_row["last_step_size"] = np.bincount(rows[last], minlength=height)
            by_row["last_popularity"] = means(
                rows[last], self.popularity[events.item[last]], height
            )
        if history.ordered and history.events.dated:
            latest = _first(rows[::-1], events.time[::-1], height)
            by_row["user_days_active"] = latest - _first(rows, events.time, height)
            if history.has_calendar:
                by_row["user_days_idle"] = history.window.start - latest
        if events.kind is not None:
            by_row["last_kind"] = means(rows[last], events.kind[last].astype(float), height)
            for number, kind in enumerate(history.kinds):
                by_row[f"user_{kind}_share"] = means(rows, 1.0 * (events.kind == number), height)
        columns = {name: column[pairs.row] for name, column in by_row.items()}
        return columns | {
            "popularity_gap": self.popularity[pairs.item] - columns["user_popularity"]
        }


def _first(rows: Ints, values: Floats, height: int) -> Floats:
    """(height,) each row's first value; NaN for a row with none."""
    firsts, begins = np.full(height, np.nan), changes(rows)
    firsts[rows[begins]] = values[begins]
    return firsts
