"""All that a model may see: the events before a cut, the tables, and the window to predict."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd
from scipy import sparse

from shortlist.competition.arrays import Bools, Floats, Ints
from shortlist.competition.entities import Entities, Groups
from shortlist.competition.fingerprint import fingerprint
from shortlist.competition.spec import Audience


@dataclass(frozen=True)
class Window:
    """The half-open span [start, end), in days since 1970."""

    start: float
    end: float

    @property
    def days(self) -> float:
        return self.end - self.start

    def earlier(self, days: float) -> "Window":
        return Window(self.start - days, self.end - days)

    def __str__(self) -> str:
        first, last = (np.datetime64(int(day), "D") for day in (self.start, self.end - 1))
        return f"{first} to {last}"


@dataclass(frozen=True)
class Events:
    """One entry for each event, sorted by time, so a span of time is a slice."""

    user: Ints
    item: Ints
    time: Floats
    numbers: dict[str, Floats] = field(default_factory=dict)
    categories: dict[str, Ints] = field(default_factory=dict)  # value numbers; -1 if missing

    def __len__(self) -> int:
        return len(self.user)

    def take(self, rows: slice | Ints | Bools) -> "Events":
        return Events(
            self.user[rows],
            self.item[rows],
            self.time[rows],
            {name: column[rows] for name, column in self.numbers.items()},
            {name: column[rows] for name, column in self.categories.items()},
        )

    def between(self, start: float, end: float) -> "Events":
        return self.take(slice(*np.searchsorted(self.time, [start, end])))


@dataclass(frozen=True)
class Roles:
    """The declared columns that have a meaning of their own, by name."""

    price: str | None = None  # in items.numbers
    creator: str | None = None  # in items.categories
    audience: str | None = None  # in items.text: whom the item is for
    interests: str | None = None  # in users.categories: what the user says they like


@dataclass(frozen=True)
class History:
    """Users and items are row numbers of `users` and `items`.

    Cached matrices are shared by every model: never change one in place.
    """

    events: Events
    users: Entities
    items: Entities
    window: Window
    repeats: bool = False  # may a user be given an item that they already have?
    roles: Roles = field(default_factory=Roles)

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.users), len(self.items)

    @cached_property
    def fingerprint(self) -> str:
        tables = self.users.fingerprint, self.items.fingerprint
        return fingerprint(self.events, tables, self.window, self.repeats, self.roles)

    @cached_property
    def bought(self) -> sparse.csr_array:
        """(users, items) float32 ones."""
        bought = self.matrix(self.events)
        bought.data[:] = 1
        return bought

    @cached_property
    def taste(self) -> sparse.csr_array:
        """(users, items) purchases, weighted to halve with every four windows of age."""
        return self.matrix(self.events, self.recency(4))

    @cached_property
    def seen(self) -> Bools:
        """(users,) who has bought anything."""
        return np.bincount(self.events.user, minlength=len(self.users)) > 0

    @cached_property
    def sold(self) -> Bools:
        """(items,) what anyone has bought."""
        return np.bincount(self.events.item, minlength=len(self.items)) > 0

    @cached_property
    def buyers(self) -> Ints:
        """(items,) how many users have bought each."""
        return np.bincount(self.bought.indices, minlength=len(self.items))

    @cached_property
    def available(self) -> Bools:
        """(items,) what could be bought in the window, as far as the history can tell."""
        return self.sold | (self.items.listed & ~(self.items.created >= self.window.end))

    def audience(self, audience: Audience) -> Bools:
        return self.seen if audience == "seen" else ~self.seen

    def matrix(self, events: Events, weights: Floats | None = None) -> sparse.csr_array:
        """(users, items) float32 sums of `weights`, or counts, over `events`."""
        values = np.ones(len(events), np.float32) if weights is None else weights.astype(np.float32)
        return sparse.csr_array((values, (events.user, events.item)), shape=self.shape)

    def latest(self, windows: float) -> Events:
        """The events of the last `windows` window lengths that have any, or of the last day."""
        end = np.floor(self.events.time[-1]) + 1 if len(self.events) else self.window.start
        return self.events.between(end - max(windows * self.window.days, 1), end)

    def recency(self, half_life: float) -> Floats:
        """(events,) a weight that halves with every `half_life` windows of age."""
        age = (self.window.start - self.events.time) / (half_life * self.window.days)
        # The floor keeps the oldest events above zero in float32.
        return np.exp2(-np.minimum(age, 60))

    @cached_property
    def recent_sales(self) -> Floats:
        """(items,) sales, with a weight that halves with each window of age."""
        return np.bincount(self.events.item, self.recency(1), len(self.items)).astype(float)

    def ranked(self, values: Floats) -> Ints:
        """The available items by their (items,) `values`, the highest first."""
        order = np.argsort(-values, kind="stable").astype(np.int32)
        return order[self.available[order]]

    def best_sellers(self, limit: int, *, unsold: bool = False) -> Ints:
        """Up to `limit` available items, by recent sales. With `unsold`, new ones come last."""
        order = self.ranked(self.recent_sales)
        return (order if unsold else order[self.sold[order]])[:limit]

    def barred(self, users: Ints) -> sparse.csr_array | None:
        """(users, items) what they can't be given because they own it."""
        return None if self.repeats else self.bought[users]

    def rewind(self, window: Window) -> Self:
        """The history as it stood at the start of an earlier window."""
        return replace(self, events=self.events.between(-np.inf, window.start), window=window)

    def rolled_up(self, groups: Groups) -> "History":
        """The same history with groups for items: a purchase counts for each of its groups."""
        members = groups.members(self.items)[self.events.item].sorted_indices().tocoo()
        events = replace(self.events.take(members.row), item=members.col.astype(np.int32))
        items = replace(
            Entities.bare(groups.ids), listed=np.ones(len(groups.ids), bool), titles=groups.names
        )
        roles = Roles(interests=self.roles.interests)
        return History(events, self.users, items, self.window, repeats=True, roles=roles)

    def user_rows(self, ids: pd.Index) -> Ints:
        """The row of each id. Ids that no table or event names share the last, blank row."""
        return (self.users.ids.get_indexer(ids) % len(self.users)).astype(np.int32)
