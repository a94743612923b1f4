"""The base of the generators that read side tables, and each table as a request may know it.

A request sees its user's rows from strictly before its time or, where the history
`sees_later_rows`, all that the history has.
"""

from abc import abstractmethod
from dataclasses import dataclass
from typing import ClassVar, Self

import numpy as np
import pandas as pd
from pydantic import PositiveFloat, PositiveInt
from scipy import sparse

from shortlist.competition.arrays import Floats, Ints, slots_of
from shortlist.competition.history import History
from shortlist.competition.options import Options
from shortlist.competition.requests import Requests
from shortlist.competition.sequences import Sequences
from shortlist.competition.side_spec import SideTableSpec
from shortlist.competition.side_tables import SideTable
from shortlist.features.matrix.sparse import row_shares, rows_of
from shortlist.features.timeline import Timeline
from shortlist.models.generator import Generator, Need
from shortlist.models.scores import Scores, SparseScores


class SideSettings(Options):
    history_rows: PositiveInt = 200
    """How many of a user's rows in a side table are used: the latest, or the most repeated."""
    history_half_life: PositiveFloat = 8.0
    """In a side table with times, the user's row this many steps ago counts half."""


@dataclass(frozen=True)
class UserRows:
    """A table's distinct rows, in the order of their time and then of how often they are repeated.

    A row's target is what it points to: an item, a value of an item category, or a friend.
    """

    keys_of_users: sparse.csr_array  # (users, user keys) ones
    timeline: Timeline  # of the rows, by user key
    time: Floats  # (rows,) -inf in a table without times
    steps_ago: Ints  # (rows,) how many later times its user key has
    target: Ints  # (rows,)
    count: Ints  # (rows,)
    targets: int
    settings: SideSettings

    @classmethod
    def of(cls, table: SideTable, history: History, settings: SideSettings) -> Self:
        rows, friend = table.rows, table.spec.friend
        targets = rows.categories[friend] if friend else rows.item
        time = rows.time if table.spec.time else -np.inf
        every = pd.DataFrame({"key": rows.user.codes, "target": targets.codes, "time": time})
        counted = every[targets.codes >= 0].value_counts(sort=False).reset_index()
        counted = counted.sort_values(["time", "count", "target"])
        key, target, time, count = (column.to_numpy() for _, column in counted.items())
        keys = table.key_matrix("user", history.users)
        timeline = Timeline.of(key, np.arange(len(key)))
        steps_ago = Sequences.of(key, [time], keys.shape[1]).by_event()
        return cls(
            keys, timeline, time, steps_ago, target, count, len(targets.categories), settings
        )

    def before(self, users: Ints, moments: Floats) -> sparse.csr_array:
        """(users, targets) weights of their rows from before their `moments`. NaN is no limit."""
        user, ends, lengths = self._spans(users, moments)
        last_entry = np.repeat(ends - 1, lengths)
        latest = self.timeline.positions[last_entry]
        own = self.timeline.positions[last_entry - slots_of(lengths)]
        age = self.steps_ago[own] - self.steps_ago[latest]
        weights = self.count[own] / (1 + age / self.settings.history_half_life)
        entries = weights.astype(np.float32), (np.repeat(user, lengths), self.target[own])
        return sparse.csr_array(entries, (len(users), self.targets))

    def sizes(self, users: Ints, moments: Floats) -> Ints:
        """(users,) how many rows `before` would read for each."""
        user, _, lengths = self._spans(users, moments)
        return np.bincount(user, lengths, len(users))

    def _spans(self, users: Ints, moments: Floats) -> tuple[Ints, Ints, Ints]:
        """For each key of each user: the user's place, where its entries end, and how many."""
        keys = self.keys_of_users[users]
        groups = self.timeline.find(keys.indices)
        user = rows_of(keys)[groups.asked]
        ends = groups.until(np.searchsorted(self.time, moments)[user])
        return user, ends, np.minimum(ends - groups.first, self.settings.history_rows)


class SideSource(Generator):
    """A subclass reads the tables of pairs, or of friends. Each has an equal say in the score."""

    Settings: ClassVar[type[Options]] = SideSettings
    needs: ClassVar[tuple[Need, ...]] = ("pairs",)
    serves_new_users = True
    meanings: ClassVar = {"*_table": "this side table alone"}

    def learn(self, history: History) -> None:
        self.reads_context = history.has_timed_requests
        tables = [table for table in history.side_tables.values() if self.reads(table.spec)]
        self.rows = {table.name: UserRows.of(table, history, self.settings) for table in tables}
        self.links = {table.name: self.links_of(table, history) for table in tables}

    @staticmethod
    def reads(spec: SideTableSpec) -> bool:
        return len(spec.sides) == 2

    @abstractmethod
    def links_of(self, table: SideTable, history: History) -> sparse.csr_array:
        """(columns of `profiles`, items) the score that each gives."""

    def profiles(self, name: str, users: Ints, moments: Floats) -> sparse.csr_array:
        """What describes the users in that table. By default, the weights of their rows."""
        return self.rows[name].before(users, moments)

    def scores(self, users: Ints) -> Scores:
        return self.answer(Requests(users))

    def answer(self, requests: Requests) -> Scores:
        users, moments = requests.users, requests.moments(self.history)
        if self.history.sees_later_rows:
            moments = np.full(len(users), np.inf)
        parts = {
            f"{name}_table": self.profiles(name, users, moments) @ links
            for name, links in self.links.items()
        }
        nothing = sparse.csr_array((len(users), len(self.history.items)), dtype=np.float32)
        return SparseScores(sum(map(row_shares, parts.values()), nothing), parts)
