"""From logs to a history: the one place where text ids become row numbers."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import reduce

import numpy as np
import pandas as pd

from shortlist.competition.arrays import Floats, Ints
from shortlist.competition.clocks import Clock
from shortlist.competition.data import Data
from shortlist.competition.history import History, Roles
from shortlist.competition.holdouts.draws import id_hashes
from shortlist.competition.holdouts.profile import TestProfile
from shortlist.competition.holdouts.side_cuts import for_the_test
from shortlist.competition.reading.ids import among, locate_cells
from shortlist.competition.spec import Spec
from shortlist.competition.table import (
    NEGATIVES,
    TEST_IMPRESSIONS,
    Events,
    Log,
    Table,
    concat,
    in_order,
)
from shortlist.competition.text import text_index

# The tables that every history holds beside its events.
IMPRESSIONS = NEGATIVES, TEST_IMPRESSIONS


def index_logs(
    data: Data, logs: Sequence[Log], clock: Clock, test: TestProfile, prefixes: Log | None = None
) -> History:
    """The logs and then any `prefixes`, each in an order that no file's row order affects.

    With given candidates, every item is known to exist from the start.
    """
    logs = logs if prefixes is None else [*logs, prefixes]
    beside = {name: data.tables[name] for name in IMPRESSIONS if name in data.tables}
    every = [*logs, *filter(None, beside.values())]
    user_ids = _union([data.users.ids, *(log.user.categories for log in every)])
    given = [*data.declared_items, test.candidates, test.allowed]
    item_ids = _union([*given, *(log.item.categories for log in every)])
    if test.candidates is not None or TEST_IMPRESSIONS in beside:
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

    history = History(
        concat([*map(events, logs)]),
        users,
        items,
        clock,
        roles=_with_declared(test.roles, data.spec),
        kinds=tuple(ids.kinds),
        prefix_events=0 if prefixes is None else len(prefixes),
        learn_from_test=data.spec.holdout.learn_from_test if data.spec.holdout else None,
        event_values=ids.values,
        request_ids=ids.requests,
        tables={name: events(log) for name, log in beside.items()},
        allowed=allowed,
    )
    return for_the_test(history, data.side_tables, test)


@dataclass(frozen=True)
class _Ids:
    users: pd.Index
    items: pd.Index
    kinds: pd.Index
    requests: pd.Index
    values: dict[str, pd.Index]  # by category


def _events(log: Log, first: Log, ids: _Ids) -> Events:
    """With the columns of the `first` log. Validation files hold only ids, so they lack those."""

    def numbers(column: Floats | None) -> Floats:
        return (
            np.full(len(log), np.nan, np.float32) if column is None else column.astype(np.float32)
        )

    def codes(column: pd.Categorical | None, values: pd.Index) -> Ints:
        narrow = np.min_scalar_type(-len(values) - 1)
        if column is None:
            return np.full(len(log), -1, narrow)
        return locate_cells(column, values, narrow)

    return Table(
        locate_cells(log.user, ids.users, np.int32),
        locate_cells(log.item, ids.items, np.int32),
        log.time,
        {name: numbers(log.numbers.get(name)) for name in first.numbers},
        {name: codes(log.categories.get(name), values) for name, values in ids.values.items()},
        order=None if first.order is None else (numbers(None) if log.order is None else log.order),
        kind=None if first.kind is None else codes(log.kind, ids.kinds),
        rating=None if first.rating is None else numbers(log.rating),
        request=None if first.request is None else codes(log.request, ids.requests),
    )


def _union(indexes: Iterable[pd.Index | None]) -> pd.Index:
    given = [index for index in indexes if index is not None and len(index)]
    return reduce(pd.Index.append, given).unique().sort_values() if given else text_index([])


def _with_declared(roles: Roles, spec: Spec) -> Roles:
    """With the roles that the competition file gives to columns of the users and the items."""
    roles = replace(roles, interests=spec.users.interests if spec.users else None)
    if (items := spec.items) is None:
        return roles
    return replace(roles, price=items.price, creator=items.creator, meant_for=items.audience)
