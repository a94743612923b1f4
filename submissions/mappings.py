"""Predictions and truths that are given in Python as `{user: ids}`, as the table they stand for."""

from collections.abc import ItemsView, Iterable, KeysView, Mapping, Set
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from shortlist.competition.errors import InputError
from shortlist.competition.holdouts.draws import id_hashes
from shortlist.competition.reading.columns import LIST_MARK
from shortlist.competition.reading.typed import cell_text
from shortlist.competition.text import text_index
from shortlist.submissions.ties import draws


def as_frame(lists: Mapping[Any, Any] | pd.Series, name: str, is_truth: bool) -> pd.DataFrame:
    """Each user has ids, as a list or as in a file, or `(id, score)` pairs, or `{id: score}`."""
    if isinstance(lists, pd.Series) and lists.index.nlevels == 2:
        names = lists.index.names if all(lists.index.names) else ["user", "item"]
        column = "grade" if is_truth else "score"
        return lists.rename_axis(names).rename(column).reset_index(allow_duplicates=True)
    users, cells = [], []
    for user, ids in lists.items():
        try:
            cells.append(_cell(user, ids, is_truth))
        except ValueError as error:
            raise InputError(f"{name}, user {user!r}: {error}") from None
        users.append(cell_text(user))
    if any(isinstance(cell, dict) for cell in cells):
        return _graded_rows(users, cells, name)
    return pd.DataFrame({"user": text_index(users), "items": text_index(cells)})


def _graded_rows(users: list[str], cells: list[Any], name: str) -> pd.DataFrame:
    """A row for each user and id of a truth. A user with no id gets one row without any."""
    rows = []
    for user, cell in zip(users, cells, strict=True):
        if not isinstance(cell, dict) and cell not in (None, "", LIST_MARK):
            raise InputError(f"{name}, user {user!r}: has no grades. Give them to all or to none.")
        pairs = cell.items() if isinstance(cell, dict) else [("", 0.0)]
        rows += [(user, LIST_MARK + one, grade) for one, grade in pairs]
    return pd.DataFrame(rows, columns=["user", "item", "grade"])


def _cell(user: Any, ids: Any, is_truth: bool) -> str | dict[str, float] | None:
    """The ids as a file's cell would hold them or, for a truth with grades, each id's grade."""
    if isinstance(ids, str | bytes) or not isinstance(ids, Iterable):
        return None if pd.isna(ids) else _id(ids)
    if isinstance(ids, Set) and not isinstance(ids, KeysView | ItemsView) and not is_truth:
        raise ValueError("a set has no order. Give a list, with the best id first.")
    if isinstance(ids, tuple) and len(ids) == 2 and all(isinstance(a, np.ndarray) for a in ids):
        ids = zip(*ids, strict=True)  # (ids, scores), as the `implicit` library recommends
    entries = list(ids.items() if isinstance(ids, Mapping) else ids)
    if any(isinstance(entry, tuple | list | np.ndarray) for entry in entries):
        _require_pairs(entries)
        if is_truth:
            return {_id(one): float(grade) for one, grade in entries}
        entries = _by_score(user, entries)
    return LIST_MARK + LIST_MARK.join(map(_id, entries))


def _require_pairs(pairs: list[Any]) -> None:
    for pair in pairs:
        is_pair = isinstance(pair, tuple | list | np.ndarray) and len(pair) == 2
        if not (is_pair and isinstance(pair[1], Real | np.bool_) and not pd.isna(pair[1])):
            raise ValueError(f"{pair!r} isn't an id with its score.")


def _by_score(user: Any, pairs: list[Any]) -> list[Any]:
    """The ids, best first."""
    if len({score for _, score in pairs}) < len(pairs):
        drawn = draws(id_hashes([cell_text(user)]), id_hashes([_id(one) for one, _ in pairs]))
        pairs = [pairs[at] for at in drawn.argsort()]
    return [one for one, _ in sorted(pairs, key=lambda pair: -float(pair[1]))]


def _id(one: Any) -> str:
    if isinstance(one, Iterable) and not isinstance(one, str | bytes):
        raise ValueError(f"{one!r} isn't an id. Give ids, (id, score) pairs or {{id: score}}.")
    if isinstance(one, float | np.floating) and not (one.is_integer() or np.isnan(one)):
        raise ValueError(f"{one!r} isn't an id. Where ids have scores, put each id first.")
    return cell_text(one)
