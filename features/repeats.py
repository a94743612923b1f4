"""A user's own past purchases of an item: how many, how lately, and at what rhythm.

A visit is a day on which the user bought anything. Counting in visits, and not only in days,
sets a weekly customer and a yearly one on the same scale.
"""

from dataclasses import dataclass

import numpy as np

from shortlist.competition.arrays import Bools, Floats, Ints
from shortlist.competition.history import History
from shortlist.features.feature import Columns, Feature, Pairs

VISIT_DECAY = 0.8


@dataclass(frozen=True)
class _Lines:
    """One line for each pair and visit. A pair's lines are together, the oldest first."""

    pair: Ints  # row × items + item
    age: Floats  # in days
    visits_ago: Floats  # the user's latest visit is 0
    visits: Floats  # (rows,) each user's number of them


class Repeats(Feature):
    name = "repeats"
    serves_new_users = False

    @classmethod
    def applies(cls, history: History) -> bool:
        return history.repeats

    def learn(self, history: History) -> None:
        events = history.events
        self.by_user = np.argsort(events.user, kind="stable").astype(np.int32)
        self.starts = np.append(0, np.bincount(events.user, minlength=len(history.users)).cumsum())
        sales = np.bincount(events.item, minlength=len(history.items))
        self.repeat_rate = (sales - history.buyers + 1) / (sales + 10)

    def columns(self, pairs: Pairs) -> Columns:
        items, days = len(self.history.items), self.history.window.days
        lines = self._lines(pairs.users)
        owned, first, count = np.unique(lines.pair, return_index=True, return_counts=True)
        last, row = first + count - 1, owned // items
        line_of = np.repeat(np.arange(len(owned)), count)
        interval = (lines.age[first] - lines.age[last]) / np.where(count > 1, count - 1, np.nan)
        all_visits = (1 - VISIT_DECAY ** lines.visits[row]) / (1 - VISIT_DECAY)
        facts = {
            "times_bought": count,
            "days_since_bought": lines.age[last],
            "visits_since_bought": lines.visits_ago[last],
            "share_of_visits": count / (lines.visits_ago[first] + 2),
            "recent_times_bought": np.bincount(line_of, np.exp2(-lines.age / (2 * days))),
            "recent_share": np.bincount(line_of, VISIT_DECAY**lines.visits_ago) / all_visits,
            "days_between_purchases": interval,
            "overdue": (lines.age[last] + days / 2) / interval,
        }

        wanted = pairs.row.astype(np.int64) * items + pairs.item
        found = np.searchsorted(owned, wanted)
        found[np.append(owned, -1)[found] != wanted] = len(owned)
        repeated, bought = (np.bincount(row, n, len(pairs.users)) for n in (count - 1, count))
        return {name: np.append(fact, np.nan)[found] for name, fact in facts.items()} | {
            "visits": lines.visits[pairs.row],
            "user_repeat_rate": (repeated / np.maximum(bought, 1))[pairs.row],
            "item_repeat_rate": self.repeat_rate[pairs.item],
        }

    def _lines(self, users: Ints) -> _Lines:
        events, sizes = self.history.events, self.starts[users + 1] - self.starts[users]
        row = np.repeat(np.arange(len(users)), sizes)
        own = self.by_user[np.arange(len(row)) + (self.starts[users + 1] - sizes.cumsum())[row]]
        age = self.history.window.start - np.floor(events.time[own])

        opens_visit = _changes(row) | _changes(age)
        visits = np.bincount(row[opens_visit], minlength=len(users)).astype(float)
        visits_ago = visits.cumsum()[row] - opens_visit.cumsum()

        pair = row * len(self.history.items) + events.item[own]
        order = np.argsort(pair, kind="stable")
        order = order[_changes(pair[order]) | _changes(age[order])]
        return _Lines(pair[order], age[order], visits_ago[order], visits)


def _changes(values: Ints | Floats) -> Bools:
    return np.diff(values, prepend=-1) != 0
