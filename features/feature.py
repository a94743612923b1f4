"""The interface of every family of ranker features."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar, Self, TypeAlias

import numpy as np

from shortlist.competition.arrays import Floats, Ints
from shortlist.competition.history import History
from shortlist.features.store import Store

Columns: TypeAlias = dict[str, Floats]


def as_matrix(columns: Columns, rows: int) -> Floats:
    """(rows, columns) float32, stored a column at a time."""
    matrix = np.empty((len(columns), rows), np.float32)
    for position, column in enumerate(columns.values()):
        matrix[position] = column
    return matrix.T


@dataclass(frozen=True)
class Pairs:
    """The (user, item) pairs of a block of users."""

    users: Ints  # (rows,) the block
    row: Ints  # (pairs,) ascending positions in `users`
    item: Ints  # (pairs,)

    def __len__(self) -> int:
        return len(self.row)

    @cached_property
    def user(self) -> Ints:
        """(pairs,)"""
        return self.users[self.row]


class Feature(ABC):
    """Learns from a history, then describes pairs.

    A subclass sets `name`, writes `columns` and may write `learn`. Which columns it gives may
    depend on the tables but not on the events, so that every window has the same ones.
    """

    name: ClassVar[str]
    # Whether it has anything to say of a user with no purchases.
    serves_new_users: ClassVar[bool] = True

    history: History

    def __init__(self, store: Store | None = None) -> None:
        self.store = store or Store()

    @classmethod
    def applies(cls, history: History) -> bool:
        """Whether the competition has the columns that it is built from."""
        return True

    def fit(self, history: History) -> Self:
        self.history = history
        self.learn(history)
        return self

    def learn(self, history: History) -> None:  # noqa: B027
        """Work out whatever the blocks share."""

    @abstractmethod
    def columns(self, pairs: Pairs) -> Columns:
        """(pairs,) numbers by name; NaN where unknown."""
