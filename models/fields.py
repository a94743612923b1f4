"""A request's context as categorical fields, for the `context` and `classifier` generators.

The fields are its categories, binned numbers, codes, weekday, hour and text, and its user's id,
profile and holdings (the items that they already have). Past events have the same fields, so they
are the training rows, here called choices.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd
from scipy import sparse

from shortlist.competition.arrays import Bools, Floats, Ints
from shortlist.competition.clocks import weekday
from shortlist.competition.codes import are_codes
from shortlist.competition.history import History
from shortlist.competition.holdouts.draws import id_hashes, uniform
from shortlist.competition.noise import without
from shortlist.competition.requests import Requests
from shortlist.features.matrix.sparse import rows_of
from shortlist.features.request_facts import days_since_user_dates

USER, HOLDINGS = "user", "holdings"
# A number with more than FEW_VALUES distinct values is cut into PARTS quantile bins.
FEW_VALUES, PARTS = 32, 12
# In windows, on a calendar.
HALF_LIFE = 1.0
HELD_OUT_SHARE = 0.2
# Each choice has a copy of its user's holdings. This bounds their total size.
MAX_HELD = 10_000_000


@dataclass(frozen=True)
class Choices:
    """Training rows: past events, each as a request and the item that was chosen."""

    requests: Requests
    item: Ints  # (choices,)
    weights: Floats  # (choices,)
    holdings: sparse.csr_array | None  # (choices, items) what the user had when they chose
    held_out: Bools  # (choices,) a validation set that is like the test

    @classmethod
    def of(cls, history: History, limit: int) -> Self:
        events, answers = history.events, history.answers
        removable = events.request is None and not history.ordered
        if removable:  # leave-one-out: any of a user's items could be the target
            counts = np.diff(history.bought.indptr)[events.user]
            answers &= counts > 1
        chosen = np.flatnonzero(answers & history.not_bot[events.user])
        if not history.has_calendar:  # events are then sorted by user, so the last are biased
            keys = events.user[chosen], events.item[chosen]
            chosen = chosen[np.argsort(uniform(1, *keys), kind="stable")]
        if _has_holdings(history):
            held = history.sequences.lengths[events.user[chosen]]
            limit = min(limit, max(int((np.cumsum(held[::-1]) <= MAX_HELD).sum()), 1))
        chosen = chosen[-limit:]
        events, weights = events.take(chosen), history.freshness(HALF_LIFE, chosen)
        holdings = holdings_of(history, events.user)
        if removable and holdings is not None:
            own = np.ones(len(events), np.float32), (np.arange(len(events)), events.item)
            holdings, weights = holdings - sparse.csr_array(own, holdings.shape), 1 / counts[chosen]
        if history.has_calendar:
            held_out = np.arange(len(events)) >= (1 - HELD_OUT_SHARE) * len(events)
        else:
            owner = events.user if events.request is None else events.request
            held_out = uniform(0, owner) < HELD_OUT_SHARE
        requests = Requests.of(events, history, history.event_values)
        weights = weights / max(weights.max(initial=0), 1e-9)
        return cls(requests, events.item, weights.astype(np.float32), holdings, held_out)


def _has_holdings(history: History) -> bool:
    if history.events.request is None:
        return not history.ordered
    return history.ordered and not history.has_calendar


def holdings_of(history: History, users: Ints) -> sparse.csr_array | None:
    """(users, items) the items that each already has, or None if requests don't say."""
    if not _has_holdings(history):
        return None
    if (request := history.events.request) is None:
        return history.bought[users]
    rows, own, _ = history.sequences.block(users)
    rows, items = rows[request[own] < 0], history.events.item[own[request[own] < 0]]
    ones = np.ones(len(rows), np.float32)
    return sparse.csr_array((ones, (rows, items)), (len(users), len(history.items))).sign()


@dataclass(frozen=True)
class Fields:
    edges: dict[str, Floats]  # the bin edges of each numeric field
    codes: list[str]  # the binned numbers whose exact value is a field too

    @classmethod
    def of(cls, history: History, choices: Choices) -> Self:
        numbers = _numbers(history, choices.requests)
        edges = {name: _edges(values) for name, values in numbers.items()}
        codes = [
            name
            for name, values in numbers.items()
            if len(pd.unique(values)) > FEW_VALUES
            and are_codes(values, choices.item, choices.requests.users)
        ]
        return cls(edges, codes)

    def values(
        self, history: History, requests: Requests, holdings: sparse.csr_array | None
    ) -> dict[str, Ints]:
        """(rows,) category codes for each field."""
        users, profiles = requests.users, without(history.users.categories, history.noise.users)
        fields = without(requests.categories, history.noise.events)
        fields |= {name: id_hashes(text.str.lower()) for name, text in requests.text.items()}
        labels = {*fields, *(f"{USER}_{name}" for name in profiles)}
        for name, numbers in _numbers(history, requests).items():
            part = np.searchsorted(self.edges[name], numbers.astype(np.float32), "right")
            field = f"{name}_range" if name in labels else name  # a column may be declared as both
            fields[field] = np.where(np.isnan(numbers), -1, part)
            if name in self.codes:
                fields[f"{name}_code"] = pd.util.hash_array(numbers.astype(np.float32))
        for name, category in profiles.items():
            fields[f"{USER}_{name}"] = _set_hashes(category.members[users])
        if holdings is not None:
            fields[HOLDINGS] = _set_hashes(holdings)
        return {name: v.astype(np.uint64) for name, v in (fields | {USER: users}).items()}


def _numbers(history: History, requests: Requests) -> dict[str, Floats]:
    users = history.users.without(history.noise.users)
    numbers = without(requests.numbers, history.noise.events) | {
        f"{USER}_{n}": c[requests.users] for n, c in users.numbers.items()
    }
    if not np.isnan(users.created).all():
        numbers[f"{USER}_created"] = users.created[requests.users]
    if requests.time is not None:
        numbers |= {
            "weekday": weekday(requests.time),
            "hour_of_day": np.floor(requests.time % 1 * 24),
        }
    return numbers | days_since_user_dates(users, requests)


def _edges(values: Floats) -> Floats:
    values = values[~np.isnan(values)].astype(np.float32)
    if len(distinct := np.unique(values)) <= FEW_VALUES:
        return distinct
    return np.unique(np.quantile(values, np.arange(PARTS) / PARTS, method="lower"))


def _set_hashes(members: sparse.csr_array) -> Ints:
    """(rows,) equal for equal sets of columns, and 0 for an empty one."""
    hashes = np.zeros(members.shape[0], np.uint64)
    np.add.at(hashes, rows_of(members), pd.util.hash_array(members.indices.astype(np.int64) + 1))
    return hashes
