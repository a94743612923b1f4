"""What a track asks for at the level of items, and the rows that ask it.

Tracks with equal tasks share their candidates and rankers. A track of groups has the task of
finding the items behind them.
"""

from dataclasses import dataclass, field
from typing import Self

import numpy as np
import pandas as pd
from scipy import sparse

from shortlist.competition.arrays import Floats, Ints
from shortlist.competition.history import History
from shortlist.competition.lists import IdLists
from shortlist.competition.row_ids import split_row_ids
from shortlist.competition.spec import TargetSpec

# How far down a list of items is rolled up to groups.
ROLL_UP_DEPTH = 50
TARGET = "target"  # in a request's context: the position of its kind among the targets


@dataclass(frozen=True)
class Task:
    depth: int  # how many items a list needs
    repeats: bool
    only_repeats: bool = False
    targets: dict[str, TargetSpec] = field(default_factory=dict)
    context: tuple[str, ...] = ()  # the event numbers that are known of the coming basket
    candidates: IdLists | None = None  # the test's given lists
    calibrated: bool = False  # whether probabilities matter, and not only their order


@dataclass(frozen=True)
class Requests:
    """Rows to make lists for. Each has a user, and perhaps facts and candidates of its own."""

    users: Ints  # (rows,) in the history
    context: dict[str, Floats] = field(default_factory=dict)  # (rows,) each
    allowed: sparse.csr_array | None = None  # (rows, items) the only items that each may list

    @classmethod
    def of(
        cls,
        history: History,
        task: Task,
        rows: pd.Index,
        candidates: IdLists | None = None,
        context: dict[str, Floats] | None = None,
        owners: pd.Index | None = None,
    ) -> Self:
        """`owners` are the users of `rows`, where those name baskets."""
        context = dict(context or {})
        if task.targets:
            owners, target = split_row_ids(rows, task.targets)
            context[TARGET] = target.astype(np.float32)
        users = history.user_rows(rows if owners is None else owners)
        allowed = history.bought[users] if task.only_repeats else None
        if candidates is not None:
            allowed = candidates.matrix(rows, history.items.ids)
            if (owned := history.barred(users)) is not None:
                allowed = allowed - allowed.multiply(owned)
        return cls(users, context, allowed)

    def __len__(self) -> int:
        return len(self.users)

    def take(self, rows: Ints) -> "Requests":
        context = {name: column[rows] for name, column in self.context.items()}
        return Requests(
            self.users[rows], context, None if self.allowed is None else self.allowed[rows]
        )
