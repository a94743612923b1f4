"""The interface of every family of ranker features."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Sequence
from copy import copy
from dataclasses import dataclass, replace
from fnmatch import fnmatchcase
from functools import cached_property
from typing import Any, ClassVar, Self, TypeAlias

import numpy as np
from numpy.typing import NDArray

from shortlist.competition.arrays import Bools, Floats, Ints, places
from shortlist.competition.history import History
from shortlist.competition.requests import Requests
from shortlist.features.matrix.groupwise import find_keys
from shortlist.features.store import Store

Columns: TypeAlias = dict[str, NDArray[Any]]

# Libraries differ on infinity, and some refuse it.
LARGEST = 1e30
# The suffix of categorical columns. Their codes are the same in every fold.
CATEGORY = "__category"


def as_matrix(columns: Columns, rows: int, names: Sequence[str] | None = None) -> Floats:
    """(rows, names) float32, stored a column at a time. Infinity becomes a large number."""
    names = list(columns) if names is None else names
    matrix = np.empty((len(names), rows), np.float32)
    with np.errstate(over="ignore"):
        for position, name in enumerate(names):
            matrix[position] = columns.get(name, np.nan)
    return matrix.clip(-LARGEST, LARGEST, out=matrix).T


def facts_at(keys: Ints, facts: Columns, wanted: Ints) -> Columns:
    """A left join: the `facts` columns of the ascending `keys`, at `wanted`. NaN if absent."""
    found = find_keys(keys, wanted)
    return {name: np.append(fact, np.nan).astype(np.float32)[found] for name, fact in facts.items()}


@dataclass(frozen=True)
class Pairs:
    """The candidates of a block of requests: pairs of a request's user and an item."""

    requests: Requests  # (rows,) the block
    row: Ints  # (pairs,) ascending positions in `requests`
    item: Ints  # (pairs,)

    @classmethod
    def of_all(cls, users: Ints, items: Ints) -> Self:
        """Each of the users with each of the items."""
        row = np.arange(len(users)).repeat(len(items))
        return cls(Requests(users), row, np.tile(items, len(users)))

    @property
    def users(self) -> Ints:
        """(rows,)"""
        return self.requests.users

    def __len__(self) -> int:
        return len(self.row)

    @cached_property
    def user(self) -> Ints:
        """(pairs,)"""
        return self.users[self.row]

    def keys(self, items: int) -> Ints:
        """(pairs,) row × `items` + item."""
        return self.row.astype(np.int64) * items + self.item

    def take(self, pairs: Bools | Ints) -> Self:
        return replace(self, row=self.row[pairs], item=self.item[pairs])

    def of_rows(self, rows: Ints, requests: Requests) -> tuple["Pairs", Ints]:
        """The pairs of `rows` as those of `requests`, and the position of each among these."""
        starts = np.searchsorted(self.row, np.arange(len(self.users) + 1))
        row = np.repeat(np.arange(len(rows)), np.diff(starts)[rows])
        origin = starts[rows][row] + places(row)
        return Pairs(requests, row, self.item[origin]), origin


class Feature(ABC):
    """Learns from a history, then describes pairs.

    A subclass sets `name`, writes `columns` and may write `learn`. A column that some fold
    lacks is unknown there.
    """

    name: ClassVar[str]
    # A description of each column, by name. A * stands for a column of the competition.
    meanings: ClassVar[dict[str, str]] = {}
    # Whether its columns are of use for a user with no history.
    serves_new_users: ClassVar[bool] = True
    # Whether it learns from the test's rows too, as it reads them only up to each request's time.
    point_in_time: ClassVar[bool] = False
    # False if fitting is faster than reading the cache, as when the costly part is in `store`.
    worth_caching: ClassVar[bool] = True
    # Whether its columns are generated wholesale, so that the trial may drop the useless ones.
    generated: ClassVar[bool] = False

    history: History
    # False if it reads no context, so that one user's requests can share their columns.
    reads_context: bool = True
    # Whether it compares a request's candidates. If so, it gets them all in training too, and not
    # just those that were sampled.
    reads_whole_lists: bool = False
    unused: frozenset[str] = frozenset()  # the columns that the trial dropped, which it may skip

    def __init__(self, store: Store | None = None) -> None:
        self.store = store or Store()

    @classmethod
    def applies(cls, history: History) -> bool:
        """Whether the competition has the columns that it is built from."""
        return True

    def fit(self, history: History) -> Self:
        self.history = history if self.point_in_time else history.learnable
        self.learn(self.history)
        self.history = history
        return self

    def without(self, unused: Collection[str]) -> Self:
        """A copy that knows which of its columns no ranker will read."""
        if not (self.generated and unused):
            return self
        other = copy(self)
        other.unused = frozenset(unused)
        return other

    def meaning(self, name: str) -> str:
        """The description of one of its columns, or "" if it has none."""
        lines = (line for pattern, line in self.meanings.items() if fnmatchcase(name, pattern))
        return self.meanings.get(name) or next(lines, "")

    def learn(self, history: History) -> None:  # noqa: B027
        """Precompute what doesn't depend on the block.

        `history` lacks the test sessions' prefixes. `self.history` has them in `columns`.
        """

    @abstractmethod
    def columns(self, pairs: Pairs) -> Columns:
        """(pairs,) numbers by name; NaN where unknown."""
