"""The base of the generators that read side tables, and each table as a request may know it.

A request that has a time sees its user's rows from strictly before it. Any other request sees the
table as its history has it.
"""

from abc import abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass, field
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
from shortlist.models.generator import Generator, Need
from shortlist.models.scores import Scores, SparseScores


class SideSettings(Options):
    history_rows: PositiveInt = 200
    """How many of a user's rows in a side table are used: the latest, or the most repeated."""
    history_half_life: PositiveFloat = 8.0
    """In a side table with times, the user's row this many steps ago counts half."""


@dataclass(frozen=True)
class UserRows:
    """A table's distinct rows, sorted by user key, then time, then how often they are repeated.

    A row's target is what it points to: an item, a value of an item category, or a friend.
    """

    keys_of_users: sparse.csr_array  # (users, user keys) ones
    times: Floats  # (distinct times,) ascending. A table without times has -inf alone
    slot: Ints  # (rows,) user key × (distinct times + 1) + the place of its time
    steps_ago: Ints  # (rows,) how many later times its user key has
    target: Ints  # (rows,)
    count: Ints  # (rows,)
    targets: int
    settings: SideSettings

    @classmethod
    def of(cls, table: SideTable, history: History, settings: SideSettings) -> Self:
        rows, friend = table.rows, table.spec.friend
        targets = rows.categories[friend] if friend else rows.item
        time = rows.time if table.spec.time else np.full(len(rows), -np.inf)
        times, when = np.unique(time, return_inverse=True)
        slot = rows.user.codes.astype(np.int64) * (len(times) + 1) + when
        columns = pd.DataFrame({"slot": slot, "target": targets.codes})[targets.codes >= 0]
        counted = columns.value_counts(sort=False).reset_index()
        slot, target, count = counted.sort_values(["slot", "count", "target"]).to_numpy().T
        keys = table.key_matrix("user", history.users)
        steps_ago = Sequences.of(slot // (len(times) + 1), [slot], keys.shape[1]).steps_ago
        return cls(keys, times, slot, steps_ago, target, count, len(targets.categories), settings)

    def before(self, users: Ints, moments: Floats) -> sparse.csr_array:
        """(users, targets) weights of their rows from before their `moments`. NaN is no limit."""
        row, ends, lengths = self._spans(users, moments)
        span = np.repeat(np.arange(len(ends)), lengths)
        latest = (ends - 1)[span]
        own = latest - slots_of(lengths)
        age = self.steps_ago[own] - self.steps_ago[latest]
        weights = self.count[own] / (1 + age / self.settings.history_half_life)
        entries = weights.astype(np.float32), (row[span], self.target[own])
        return sparse.csr_array(entries, (len(users), self.targets))

    def sizes(self, users: Ints, moments: Floats) -> Ints:
        """(users,) how many rows `before` would read for each."""
        row, _, lengths = self._spans(users, moments)
        return np.bincount(row, lengths, len(users))

    def _spans(self, users: Ints, moments: Floats) -> tuple[Ints, Ints, Ints]:
        """For each key of each user: the user's place, and where and how long its rows are."""
        keys = self.keys_of_users[users]
        row, first = rows_of(keys), keys.indices.astype(np.int64) * (len(self.times) + 1)
        last = first + np.searchsorted(self.times, moments)[row]
        starts, ends = np.searchsorted(self.slot, [first, last])
        return row, ends, np.minimum(ends - starts, self.settings.history_rows)


@dataclass(frozen=True)
class TableScores(SparseScores):
    """The tables' scores together, and each one's as a part."""

    by_name: Mapping[str, sparse.csr_array] = field(default_factory=dict)

    @property
    def parts(self) -> Mapping[str, Scores]:
        return {name: SparseScores(values) for name, values in self.by_name.items()}


class SideSource(Generator):
    """A subclass reads the tables of pairs, or of friends. Each has an equal say in the score."""

    Settings: ClassVar[type[Options]] = SideSettings
    needs: ClassVar[tuple[Need, ...]] = ("pairs",)
    serves_new_users = True
    reads_context = True
    meanings: ClassVar = {"*_table": "this side table alone"}

    def learn(self, history: History) -> None:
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
        if moments is None:
            moments = np.full(len(users), np.inf)
        parts = {
            f"{name}_table": self.profiles(name, users, moments) @ links
            for name, links in self.links.items()
        }
        nothing = sparse.csr_array((len(users), len(self.history.items)), dtype=np.float32)
        return TableScores(sum(map(row_shares, parts.values()), nothing), parts)
