"""From logs to a history: the one place where text ids become row numbers."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import reduce
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import DTypeLike, NDArray

from shortlist.competition.arrays import Floats, Ints
from shortlist.competition.clocks import Clock
from shortlist.competition.data import Data, Log
from shortlist.competition.events import Events, changes
from shortlist.competition.history import ContextColumns, History, Roles
from shortlist.competition.holdouts.draws import id_hashes
from shortlist.competition.reading.ids import among, locate
from shortlist.competition.spec import Spec
from shortlist.competition.text import text_index


@dataclass(frozen=True)
class TestShape:
    """What can be seen of a track's test, beyond the data, that its folds must rehearse."""

    candidates: pd.Index | None = None  # the items in its given lists
    allowed: pd.Index | None = None  # the only items that any row may list
    kinds: tuple[str, ...] = ()  # of the events that are labels; all if there is none
    context: ContextColumns | None = None
    times: Floats | None = None  # (rows,) at which its requests are made
    newcomers: float = 0.0  # the share of its users with no event
    lists_newcomers: bool = True  # whether the table of users describes those


def index_logs(data: Data, logs: Sequence[Log], clock: Clock, test: TestShape) -> History:
    """The logs one after another, each in an order that no file's row order affects.

    With given candidates, every item is known to exist from the start.
    """
    every = [*logs, *filter(None, [data.ignored, data.pending])]
    user_ids = _union([data.users.ids, *(log.user.categories for log in every)])
    given = [data.items.ids, test.candidates, test.allowed]
    item_ids = _union([*given, *(log.item.categories for log in every)])
    if test.candidates is not None or data.pending is not None:
        # Ties go to the lower number, and the ids of a list may count up from its true item.
        item_ids = item_ids[np.argsort(id_hashes(item_ids), kind="stable")]
    # No id is empty, so the blank last row can stand for every user of whom nothing is known.
    users = data.users.reindex(user_ids.insert(len(user_ids), ""))
    items = data.items.reindex(item_ids)
    allowed = None if test.allowed is None else among(item_ids, test.allowed)
    if test.candidates is not None:
        items = replace(items, listed=np.ones(len(items), bool))
    elif allowed is not None:
        items = replace(items, listed=items.listed | allowed)
    ids = _Ids(
        user_ids,
        item_ids,
        _union(log.kind.categories for log in every if log.kind is not None),
        _union(log.request.categories for log in every if log.request is not None),
        {
            name: _union(log.categories[name].categories for log in every if name in log.categories)
            for name in logs[0].categories
        },
    )

    def events(log: Log) -> Events:
        return in_order(_events(log, logs[0], ids))

    return History(
        joined([*map(events, logs)]),
        users,
        items,
        clock,
        roles=replace(_roles(data.spec), context=test.context, labels=test.kinds),
        kinds=tuple(ids.kinds),
        event_values=ids.values,
        request_ids=ids.requests,
        ignored=None if data.ignored is None else events(data.ignored),
        pending=None if data.pending is None else events(data.pending),
        allowed=allowed,
    )


@dataclass(frozen=True)
class _Ids:
    users: pd.Index
    items: pd.Index
    kinds: pd.Index
    requests: pd.Index
    values: dict[str, pd.Index]  # by category


def in_order(events: Events) -> Events:
    """By time, then user, then order. Whatever else the events hold breaks the ties."""
    keys = [events.time if events.dated else None, events.user, events.order, events.item]
    keys += [events.kind, events.rating, *events.categories.values(), *events.numbers.values()]
    keys += [events.request]
    return events.take(_sorting_order([key for key in keys if key is not None]))


def joined(parts: Sequence[Events]) -> Events:
    """Events with the same columns, one lot after another."""
    if len(parts) == 1:
        return parts[0]

    def column(pick: Callable[[Events], Ints | Floats | None]) -> Any:
        return None if pick(parts[0]) is None else np.concatenate([*map(pick, parts)])

    return Events(
        column(lambda part: part.user),
        column(lambda part: part.item),
        column(lambda part: part.time),
        {name: np.concatenate([p.numbers[name] for p in parts]) for name in parts[0].numbers},
        {name: np.concatenate([p.categories[name] for p in parts]) for name in parts[0].categories},
        column(lambda part: part.order),
        column(lambda part: part.kind),
        column(lambda part: part.rating),
        column(lambda part: part.request),
    )


def _sorting_order(keys: Sequence[Ints | Floats]) -> Ints:
    """As `np.lexsort` with the first key leading, but later keys sort only what is still tied."""
    order = np.argsort(keys[0], kind="stable")
    begins_run = changes(keys[0][order])
    for key in keys[1:]:
        tied = np.flatnonzero(~begins_run | ~np.append(begins_run[1:], True))
        values = np.nan_to_num(key[order[tied]], nan=np.inf)
        if (~begins_run[tied][1:] & (values[1:] < values[:-1])).any():
            within = _order_within(np.cumsum(begins_run[tied]), values)
            order[tied], values = order[tied][within], values[within]
        begins_run[tied] |= changes(values)
    return order


def _order_within(runs: Ints, values: NDArray[Any]) -> Ints:
    """By run and then by value. Row numbers are packed with their run, which sorts far faster."""
    if values.dtype == np.int32:
        return np.argsort((runs << 32) + values)
    return np.lexsort((values, runs))


def _events(log: Log, first: Log, ids: _Ids) -> Events:
    """With the columns of the `first` log. Validation files hold only ids, so they lack those."""

    def numbers(column: Floats | None) -> Floats:
        return (
            np.full(len(log), np.nan, np.float32) if column is None else column.astype(np.float32)
        )

    def codes(column: pd.Categorical | None, values: pd.Index) -> Ints:
        narrow = np.min_scalar_type(-len(values) - 1)
        return np.full(len(log), -1, narrow) if column is None else _rows(column, values, narrow)

    return Events(
        _rows(log.user, ids.users, np.int32),
        _rows(log.item, ids.items, np.int32),
        numbers(None) if log.time is None else log.time,
        {name: numbers(log.numbers.get(name)) for name in first.numbers},
        {name: codes(log.categories.get(name), values) for name, values in ids.values.items()},
        order=None if first.order is None else (numbers(None) if log.order is None else log.order),
        kind=None if first.kind is None else codes(log.kind, ids.kinds),
        rating=None if first.rating is None else numbers(log.rating),
        request=None if first.request is None else codes(log.request, ids.requests),
    )


def _rows(column: pd.Categorical, ids: pd.Index, dtype: DTypeLike) -> Ints:
    """(events,) positions in `ids`; -1 for a missing or unknown value."""
    return np.append(locate(column.categories, ids), -1).astype(dtype)[column.codes]


def _union(indexes: Iterable[pd.Index | None]) -> pd.Index:
    given = [index for index in indexes if index is not None and len(index)]
    return reduce(pd.Index.append, given).unique().sort_values() if given else text_index([])


def _roles(spec: Spec) -> Roles:
    interests = spec.users.interests if spec.users else None
    if spec.items is None:
        return Roles(interests=interests)
    return Roles(spec.items.price, spec.items.creator, spec.items.audience, interests)
