"""A request is one thing to predict, and one row of the submission: what ranking calls a query.

Users, sessions, coming baskets, searches, shown lists and OTTO's three targets are all requests. A
user may have many.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy import sparse

from shortlist.competition.arrays import Floats, Ints
from shortlist.competition.history import History
from shortlist.competition.padding import depths_for
from shortlist.competition.table import Events
from shortlist.competition.text import arrow, text_at, text_index


@dataclass(frozen=True)
class Requests:
    """Every column is (requests,), with ids as one history numbers them."""

    users: Ints  # the history's last row stands for anyone unknown
    # The context: what is known when the request is made, under the names of the events' columns.
    numbers: dict[str, Floats] = field(default_factory=dict)
    categories: dict[str, Ints] = field(default_factory=dict)  # -1 for a missing or new value
    text: dict[str, pd.Index] = field(default_factory=dict)
    time: Floats | None = None
    target: Ints | None = None  # which of a track's targets is asked for
    id: Ints | None = None  # the `request` of its rows among the history's test impressions
    user_id: pd.Index | None = None  # given where any of the users is unknown to the history
    allowed: sparse.csr_array | None = None  # (requests, items) the only items that each may list
    # By category with any value that the history lacks, those values as written, and else "".
    new_values: dict[str, pd.Index] = field(default_factory=dict)

    @classmethod
    def of(cls, rows: Events, history: History, values: Mapping[str, pd.Index]) -> Self:
        """A request for each row, with the columns that the history's roles make its context.

        `values` says what the rows' category codes stand for. It starts with the history's own.
        """
        roles = history.roles

        def known(name: str) -> Ints:
            codes = rows.categories[name]
            return np.where(codes < len(history.event_values[name]), codes, -1)

        def text(name: str) -> pd.Index:
            return text_at(values[name], rows.categories[name])

        return cls(
            history.known_users(rows.user),
            {name: rows.numbers[name] for name in roles.request_numbers},
            {name: known(name) for name in roles.request_categories},
            {name: text(name) for name in roles.request_text},
            rows.time if roles.request_time else None,
            new_values={
                name: text(name).where(known(name) < 0, "")
                for name in roles.request_categories
                if (rows.categories[name] >= len(history.event_values[name])).any()
            },
        )

    def __len__(self) -> int:
        return len(self.users)

    def take(self, rows: Ints) -> Self:
        def some(column: Any) -> Any:
            if isinstance(column, dict):
                return {name: own[rows] for name, own in column.items()}
            return None if column is None else column[rows]

        return type(self)(**{name: some(column) for name, column in vars(self).items()})

    def moments(self, history: History) -> Floats:
        """When each is made: at its own time or, if it asks for a next step, at the user's last.

        Any other is made at the start of the window or, without one, at NaN, which sorts last.
        """
        if self.time is not None:
            return self.time
        moments = np.full(len(self), history.window.start if history.has_calendar else np.nan)
        if history.has_timed_requests and not history.roles.request_time:
            rows, latest, _ = history.sequences.block(self.users, 1)
            moments[rows] = history.events.time[latest]
        return moments

    def depths(self, k: int) -> Ints:
        """How many of `k` places are worth ranking: no list outgrows its given candidates."""
        given = np.full(len(self), k) if self.allowed is None else np.diff(self.allowed.indptr)
        return depths_for(given, k)

    def depth(self, k: int) -> int:
        return int(self.depths(k).max(initial=1))

    def with_user_ids(self, ids: pd.Index, history: History) -> Self:
        """Attach the (requests,) user `ids` if any user is unknown: all those share one row."""
        if (self.users != len(history.users) - 1).all():
            return self
        return replace(self, user_id=text_index(arrow(ids)))

    def limited_to_owned(self, history: History) -> Self:
        return replace(self, allowed=history.bought[self.users])

    def limited_to(self, candidates: sparse.csr_array, history: History) -> Self:
        """Set `allowed` to the (requests, items) `candidates`, less barred or off-sale items."""
        if (owned := history.barred(self.users)) is not None:
            candidates = candidates - candidates.multiply(owned)
        if history.on_offer is not None:
            candidates = candidates.multiply(history.on_offer).tocsr()
            candidates.eliminate_zeros()
        return replace(self, allowed=candidates)
