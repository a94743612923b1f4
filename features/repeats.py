"""Frequency, recency and intervals of the user's own purchases of the item.

A visit is one of the user's steps: a day, a basket or a single event. Counting in visits, and not
only in days, sets a weekly customer and a yearly one on the same scale.
"""

from dataclasses import dataclass
from typing import ClassVar, Self

import numpy as np

from shortlist.competition.arrays import Floats, Ints, changes
from shortlist.competition.history import History
from shortlist.competition.noise import without
from shortlist.features.feature import Columns, Feature, Pairs, facts_at
from shortlist.features.matrix.groupwise import means

# The decay of a purchase's weight per visit, for `recent_share` and `latest_share`.
SLOW_DECAY, FAST_DECAY = 0.8, 0.5
# In windows, for the count of recent purchases.
HALF_LIFE = 2
# An item's repeat rate is smoothed with one repeat in this many pseudo-sales.
PRIOR_SALES = 10
# Only this many of a user's latest events are used.
MAX_EVENTS = 5000
# `item_return_rate` is estimated from a sample of about this many events.
SAMPLE_EVENTS = 3_000_000


@dataclass(frozen=True)
class _Owned:
    """The (user, item) pairs that a block's users bought. A line is one visit with the pair."""

    key: Ints  # (owned,) row × items + item, ascending
    row: Ints  # (owned,)
    first: Ints  # (owned,) the position of the pair's oldest line
    count: Ints  # (owned,) the number of the pair's lines, which are contiguous
    event: Ints  # (lines,) positions in `history.events`
    visits_ago: Ints  # (lines,) the user's latest visit is 0
    visits: Ints  # (rows,) each user's number of visits

    @classmethod
    def of(cls, history: History, users: Ints, kind: int | None = None) -> Self:
        row, event, visits_ago = history.sequences.block(users, MAX_EVENTS)
        visits = np.zeros(len(users), int)
        np.maximum.at(visits, row, visits_ago + 1)
        key = row.astype(np.int64) * len(history.items) + history.events.item[event]
        order = np.argsort(key, kind="stable")
        if kind is not None and history.events.kind is not None:
            order = order[history.events.kind[event[order]] == kind]
        order = order[changes(key[order]) | changes(visits_ago[order])]
        first = np.flatnonzero(changes(key[order]))
        count = np.diff(first, append=len(order))
        pairs = order[first]
        return cls(key[pairs], row[pairs], first, count, event[order], visits_ago[order], visits)

    @property
    def last(self) -> Ints:
        """(owned,) the position of each pair's latest line."""
        return self.first + self.count - 1

    def total(self, values: Floats) -> Floats:
        """(owned,) sums of (lines,) values."""
        return np.add.reduceat(values, self.first)

    def mean_gap(self, ago: Floats | Ints) -> Floats:
        """(owned,) the mean gap between a pair's lines; NaN for a pair with one."""
        return (ago[self.first] - ago[self.last]) / np.where(self.count > 1, self.count - 1, np.nan)


class Repeats(Feature):
    name = "repeats"
    reads_context = False
    serves_new_users = False
    meanings: ClassVar = {
        "times_bought": "on how many visits the user had the item",
        "visits_since_bought": "the user's visits since they last had the item",
        "visits_between_purchases": "the mean number of visits from one purchase of it to the next",
        "share_of_visits": "the share of visits that held the item, since the first that did",
        "recent_share": "the share of the user's visits that held the item, recent ones above all",
        "latest_share": "the share of the user's very latest visits that held the item",
        "days_since_bought": "days since the user last had the item",
        "days_between_purchases": "the mean number of days from one purchase of it to the next",
        "recent_times_bought": "the user's purchases of the item, halved with every two windows",
        "overdue": "the time since the last purchase, against the usual time between two",
        "times_*": "on how many visits the user had an event of this kind with the item",
        "visits_since_*": "the user's visits since their last event of this kind with the item",
        "own_*": "this number's mean over the user's own events with the item",
        "user_repeat_rate": "the share of the user's purchases that were repeats",
        "item_repeat_rate": "the share of the item's sales that were repeats",
        "item_return_rate": "the share of its buyers' later visits that held the item again",
    }

    @classmethod
    def applies(cls, history: History) -> bool:
        return history.repeats and history.ordered

    def learn(self, history: History) -> None:
        sales = history.sales(history.events)
        buyers = history.not_bot.astype(np.float32) @ history.bought
        self.repeat_rate = (sales - buyers + 1) / (sales + PRIOR_SALES)
        self.return_rate = _return_rates(history)

    def columns(self, pairs: Pairs) -> Columns:
        history, height = self.history, len(pairs.users)
        owned = _Owned.of(history, pairs.users)
        wanted = pairs.keys(len(history.items))
        columns = facts_at(
            owned.key, _in_visits(owned) | self._in_days(owned) | self._numbers(owned), wanted
        )
        for number, kind in enumerate(history.kinds):
            some = _Owned.of(history, pairs.users, number)
            facts = {
                f"times_{kind}": some.count,
                f"visits_since_{kind}": some.visits_ago[some.last],
            }
            columns |= facts_at(some.key, facts, wanted)
        distinct, bought = (np.bincount(owned.row, n, height) for n in (None, owned.count))
        return columns | {
            "user_repeat_rate": (1 - distinct / bought.clip(1))[pairs.row],
            "item_repeat_rate": self.repeat_rate[pairs.item],
            "item_return_rate": self.return_rate[pairs.item],
        }

    def _in_days(self, owned: _Owned) -> Columns:
        history = self.history
        if not history.events.dated:
            return {}
        time = history.events.time[owned.event]
        if not history.has_calendar:
            now = np.full(len(owned.visits), -np.inf)
            np.maximum.at(now, owned.row, time[owned.last])
            return {"days_since_bought": now[owned.row] - time[owned.last]}
        age, days = history.window.start - np.floor(time), history.window.days
        return {
            "days_since_bought": age[owned.last],
            "recent_times_bought": owned.total(np.exp2(-age / (HALF_LIFE * days))),
            "days_between_purchases": owned.mean_gap(age),
            "overdue": (age[owned.last] + days / 2) / owned.mean_gap(age),
        }

    def _numbers(self, owned: _Owned) -> Columns:
        events = self.history.events
        numbers = without(events.numbers, self.history.noise.events)
        numbers |= {} if events.rating is None else {"rating": events.rating}
        pair = np.repeat(np.arange(len(owned.key)), owned.count)
        return {
            f"own_{name}": means(pair, column[owned.event], len(owned.key))
            for name, column in numbers.items()
        }


def _in_visits(owned: _Owned) -> Columns:
    def share(decay: float) -> Floats:
        all_visits = (1 - decay ** owned.visits[owned.row]) / (1 - decay)
        return owned.total(decay**owned.visits_ago) / all_visits

    return {
        "times_bought": owned.count,
        "visits_since_bought": owned.visits_ago[owned.last],
        "visits_between_purchases": owned.mean_gap(owned.visits_ago),
        "share_of_visits": owned.count / (owned.visits_ago[owned.first] + 2),
        "recent_share": share(SLOW_DECAY),
        "latest_share": share(FAST_DECAY),
    }


def _return_rates(history: History) -> Floats:
    """(items,) repeat purchases per visit after the first purchase, from a sample of users."""
    users = np.flatnonzero(history.not_bot & history.seen)
    owned = _Owned.of(history, users[:: len(history.events) // SAMPLE_EVENTS + 1])
    item, items = owned.key % max(len(history.items), 1), len(history.items)
    repeats = np.bincount(item, owned.count - 1, items)
    chances = np.bincount(item, owned.visits_ago[owned.first], items)
    typical = repeats.sum() / max(chances.sum(), 1)
    return (repeats + 1) / (chances + 1 / max(typical, 1e-9))
