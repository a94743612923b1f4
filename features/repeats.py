"""A user's own past purchases of an item: how many, how lately, and at what rhythm."""

import numpy as np

from competition.history import History
from features.feature import Columns, Feature, Pairs


class Repeats(Feature):
    name = "repeats"
    serves_new_users = False

    @classmethod
    def applies(cls, history: History) -> bool:
        return history.repeats

    def learn(self, history: History) -> None:
        events = history.events
        self.order = np.argsort(events.user, kind="stable").astype(np.int32)
        self.starts = np.append(0, np.bincount(events.user, minlength=len(history.users)).cumsum())
        lines = np.bincount(events.item, minlength=len(history.items))
        self.repeat_rate = (lines - history.buyers + 1) / (lines + 10)

    def columns(self, pairs: Pairs) -> Columns:
        window, items = self.history.window, len(self.history.items)
        sizes = self.starts[pairs.users + 1] - self.starts[pairs.users]
        row = np.repeat(np.arange(len(pairs.users)), sizes)
        within = np.arange(len(row)) - (sizes.cumsum() - sizes)[row]
        own = self.order[self.starts[pairs.users][row] + within]
        item = self.history.events.item[own]
        age = window.start - np.floor(self.history.events.time[own])

        # A visit is a day on which the user bought; the latest is number 0.
        new_visit = np.diff(row, prepend=-1).astype(bool) | np.diff(age, prepend=-1).astype(bool)
        visits = np.bincount(row, new_visit, len(pairs.users))
        visits_ago = visits.cumsum()[row] - new_visit.cumsum()

        # One line for each pair and visit, a pair's lines together and the oldest first.
        key = row * items + item
        lines = np.argsort(key, kind="stable")
        lines = lines[
            (np.diff(key[lines], prepend=-1) | np.diff(age[lines].astype(int), prepend=-1)) != 0
        ]
        keys, first, count = np.unique(key[lines], return_index=True, return_counts=True)
        age, visits_ago, last = age[lines], visits_ago[lines], first + count - 1
        pair = np.repeat(np.arange(len(keys)), count)
        interval = (age[first] - age[last]) / np.where(count > 1, count - 1, np.nan)
        facts = {
            "times_bought": count,
            "days_since_bought": age[last],
            "visits_since_bought": visits_ago[last],
            "share_of_visits": count / (visits_ago[first] + 2),
            "recent_times_bought": np.bincount(pair, np.exp2(-age / (2 * window.days))),
            "share_of_recent_visits": np.bincount(pair, 0.8**visits_ago)
            / (1 - 0.8 ** visits[keys // items])
            / 5,
            "days_between_purchases": interval,
            "overdue": (age[last] + window.days / 2) / interval,
        }
        wanted = pairs.row.astype(np.int64) * items + pairs.item
        found = np.searchsorted(keys, wanted)
        found[np.append(keys, -1)[found] != wanted] = len(keys)
        distinct = np.bincount(keys // items, minlength=len(pairs.users))
        return {name: np.append(fact, np.nan)[found] for name, fact in facts.items()} | {
            "visits": visits[pairs.row],
            "user_repeat_rate": (1 - distinct / np.maximum(sizes, 1))[pairs.row],
            "item_repeat_rate": self.repeat_rate[pairs.item],
        }
