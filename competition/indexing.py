"""The history of a pass: the one place where text ids become row numbers."""

import logging
from collections.abc import Iterable
from functools import reduce

import numpy as np
import pandas as pd

from shortlist.competition.arrays import Floats, Ints
from shortlist.competition.competition import Competition, Log
from shortlist.competition.dating import estimate_dates
from shortlist.competition.entities import Entities
from shortlist.competition.history import Events, History, Roles, Window
from shortlist.competition.spec import Spec, Split
from shortlist.competition.splits import known_logs, window_of

logger = logging.getLogger("shortlist")


def history_for(competition: Competition, split: Split, *, repeats: bool, seed: int) -> History:
    """All that is known before `split`, in an order that no file's row order affects."""
    spec, window = competition.spec, window_of(competition, split)
    logs = known_logs(competition, split)
    user_ids = _union([competition.users.ids, *(log.user.categories for log in logs)])
    item_ids = _union([competition.items.ids, *(log.item.categories for log in logs)])
    # No id is empty, so the blank last row can stand for every user of whom nothing is known.
    users = competition.users.reindex(user_ids.insert(len(user_ids), ""))
    items = competition.items.reindex(item_ids)

    user = [_rows(log.user, user_ids) for log in logs]
    item = [_rows(log.item, item_ids) for log in logs]
    time = [
        _estimated(competition, number, user[number], item[number], users, items, seed)
        if log.time is None
        else log.time
        for number, log in enumerate(logs)
    ]
    events = Events(
        np.concatenate(user), np.concatenate(item), np.concatenate(time), *_extras(logs)
    )
    return History(_in_order(events, len(items)), users, items, window, repeats, _roles(spec))


def _roles(spec: Spec) -> Roles:
    interests = spec.users.interests if spec.users else None
    if spec.items is None:
        return Roles(interests=interests)
    return Roles(spec.items.price, spec.items.creator, spec.items.audience, interests)


def _union(indexes: Iterable[pd.Index]) -> pd.Index:
    return reduce(pd.Index.append, indexes).astype("str").unique().sort_values()


def _rows(column: pd.Categorical, ids: pd.Index) -> Ints:
    return ids.get_indexer(column.categories).astype(np.int32)[column.codes]


def _estimated(
    competition: Competition,
    number: int,
    user: Ints,
    item: Ints,
    users: Entities,
    items: Entities,
    seed: int,
) -> Floats:
    splits = competition.spec.splits
    assert splits, "window_of has refused an undated log without splits"
    span = Window(*(splits.train, splits.validation)[number].days)
    if number == 0 and not (users.created[user] >= span.start).any():
        logger.warning(
            "the purchases have no dates and the user ids give none, "
            "so inner windows hold out a random part of each user's list"
        )
    order = np.lexsort((item, user))
    time = np.empty(len(user))
    time[order] = estimate_dates(user[order], item[order], users.created, items.created, span, seed)
    return time


def _extras(logs: list[Log]) -> tuple[dict[str, Floats], dict[str, Ints]]:
    """The first log's other columns. Validation files hold only ids, so theirs are missing."""
    more = 0, sum(len(log) for log in logs[1:])
    numbers = {
        name: np.pad(column.astype(np.float32), more, constant_values=np.nan)
        for name, column in logs[0].numbers.items()
    }
    categories = {
        name: np.pad(column.codes, more, constant_values=-1)
        for name, column in logs[0].categories.items()
    }
    return numbers, categories


def _in_order(events: Events, items: int) -> Events:
    pair = events.user.astype(np.int64) * items + events.item
    keys = *events.numbers.values(), *events.categories.values(), pair, events.time
    return events.take(np.lexsort(keys))
