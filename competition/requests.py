"""A request is one thing to predict: a row of the submission.

It has an id, a user whose history describes it, what else is known when it is made, and perhaps
the only items that it may be given. A user may have many requests. Sessions, baskets, searches,
shown lists and OTTO's three targets are all requests.

As a `Log` is to `Events`, a `RequestTable` holds text, and `Requests` a history's row numbers.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np
import pandas as pd
from scipy import sparse

from shortlist.competition.arrays import Floats, Ints
from shortlist.competition.events import Events
from shortlist.competition.history import ContextColumns, History
from shortlist.competition.lists import IdLists
from shortlist.competition.reading.ids import locate
from shortlist.competition.text import arrow, text_index


@dataclass(frozen=True)
class Context:
    """What is known of some requests beside their users, (rows,) each, by the events' columns."""

    numbers: dict[str, Floats] = field(default_factory=dict)
    categories: dict[str, Ints] = field(default_factory=dict)  # the history's value numbers, or -1
    text: dict[str, pd.Index] = field(default_factory=dict)
    time: Floats | None = None
    target: Ints | None = None  # which of a track's targets is asked for
    request: Ints | None = None  # what it is called among the history's `pending`
    user_id: pd.Index | None = None  # given where any of the users is unknown to the history

    @classmethod
    def of(cls, events: Events, columns: ContextColumns, values: Mapping[str, pd.Index]) -> Self:
        """Each event's. `values` says what the numbers of its categories stand for."""

        def text(name: str) -> pd.Index:
            return values[name].insert(len(values[name]), "")[events.categories[name]]

        return cls(
            {name: events.numbers[name] for name in columns.numbers},
            {name: events.categories[name] for name in columns.categories},
            {name: text(name) for name in columns.text},
            events.time if columns.time else None,
        )

    def take(self, rows: Ints) -> "Context":
        return Context(
            {name: column[rows] for name, column in self.numbers.items()},
            {name: column[rows] for name, column in self.categories.items()},
            {name: column[rows] for name, column in self.text.items()},
            None if self.time is None else self.time[rows],
            None if self.target is None else self.target[rows],
            None if self.request is None else self.request[rows],
            None if self.user_id is None else self.user_id[rows],
        )


@dataclass(frozen=True)
class Requests:
    users: Ints  # (rows,) in the history, whose last row stands for anyone unknown
    context: Context = field(default_factory=Context)
    allowed: sparse.csr_array | None = None  # (rows, items) the only items that each may list

    def __len__(self) -> int:
        return len(self.users)

    def take(self, rows: Ints) -> "Requests":
        allowed = None if self.allowed is None else self.allowed[rows]
        return Requests(self.users[rows], self.context.take(rows), allowed)

    def of_users(self, ids: pd.Index, history: History) -> Self:
        """With their (rows,) `ids`, as nothing else tells apart those who share the blank row."""
        if (self.users != len(history.users) - 1).all():
            return self
        return replace(self, context=replace(self.context, user_id=text_index(arrow(ids))))

    def limited_to_owned(self, history: History) -> Self:
        return replace(self, allowed=history.bought[self.users])

    def limited_to(self, candidates: sparse.csr_array, history: History) -> Self:
        """To the (rows, items) `candidates` that their users can be given."""
        if (owned := history.barred(self.users)) is not None:
            candidates = candidates - candidates.multiply(owned)
        if history.on_offer is not None:
            candidates = candidates.multiply(history.on_offer).tocsr()
            candidates.eliminate_zeros()
        return replace(self, allowed=candidates)


@dataclass(frozen=True)
class RequestTable:
    """The test's requests as its files give them, (rows,) each, in the sample's order."""

    ids: pd.Index
    users: pd.Index
    numbers: dict[str, Floats] = field(default_factory=dict)
    categories: dict[str, pd.Categorical] = field(default_factory=dict)
    text: dict[str, pd.Index] = field(default_factory=dict)
    time: Floats | None = None
    target: Ints | None = None
    candidates: IdLists | None = None  # by id, the only items that each may list
    has_context: bool = False  # whether a file describes each request, even if only by its user

    def __len__(self) -> int:
        return len(self.ids)

    @property
    def are_just_users(self) -> bool:
        """Whether a request says nothing but who it is for."""
        return not self.has_context and self.target is None and self.candidates is None

    @property
    def columns(self) -> ContextColumns | None:
        if not self.has_context:
            return None
        names = tuple(self.numbers), tuple(self.categories), tuple(self.text)
        return ContextColumns(*names, time=self.time is not None)

    def numbered(self, history: History) -> Requests:
        """For the history of the test."""

        def codes(name: str, column: pd.Categorical) -> Ints:
            known = locate(column.categories, history.event_values[name])
            return np.append(known, -1)[column.codes]

        categories = {name: codes(name, column) for name, column in self.categories.items()}
        request = None if history.pending is None else locate(self.ids, history.request_ids)
        context = Context(self.numbers, categories, self.text, self.time, self.target, request)
        requests = Requests(history.user_rows(self.users), context).of_users(self.users, history)
        if self.candidates is None:
            return requests
        items = history.items.ids
        return requests.limited_to(
            self.candidates.matrix(self.ids, items)[:, : len(items)], history
        )
