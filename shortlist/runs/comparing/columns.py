"""The columns that segments can be defined by: any declared one, or the user's own Series."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
from pandas.api.types import is_string_dtype

from shortlist.competition.arrays import Floats, Ints
from shortlist.competition.entities import Category, Entities
from shortlist.competition.errors import InputError, suggest
from shortlist.competition.reading.ids import locate
from shortlist.competition.reading.typed import as_text, from_pandas
from shortlist.competition.table_specs import ItemsSpec, UsersSpec
from shortlist.competition.text import text_index
from shortlist.competition.validation import ScoredFold, Validation

# One or several, each a declared column's name or a Series by user or by item.
By: TypeAlias = Any


@dataclass(frozen=True)
class Column:
    name: str
    of_items: bool  # whether it describes true items, and not whole rows
    # Indexed by row of the fold's truth, or by true item. A position may have several values.
    of_fold: Callable[[ScoredFold], pd.Series]

    def values(self, validation: Validation) -> pd.Series:
        """Indexed by position in the truth of all its folds."""
        found, start = [], 0
        for part in validation.parts:
            own = self.of_fold(part)
            found.append(own.set_axis(own.index + start))
            start += len(part.truth.codes if self.of_items else part.truth)
        return pd.concat([own for own in found if len(own)] or found[:1])


def find_columns(by: By, validation: Validation) -> list[Column]:
    several = [] if by is None else by if isinstance(by, list | tuple) else [by]
    return [
        _named(one, validation) if isinstance(one, str) else _own(one, validation)
        for one in several
    ]


def _named(name: str, validation: Validation) -> Column:
    declared = {
        (table, own): Column(name, of_items, values)
        for table, own, of_items, values in _declared(validation.parts[0])
    }
    found = [key for key in declared if name in (key[1], ".".join(key))]
    if len(found) > 1:
        choices = " or ".join(map(".".join, found))
        raise InputError(f"several tables have the column {name!r}. Write {choices}.")
    if not found:
        raise InputError(
            f"there is no column {name!r} to cut segments by. "
            f"{suggest(name, dict.fromkeys(own for _, own in declared))} "
            "For another, declare it in the competition file or, in Python, give a Series."
        )
    return declared[found[0]]


def _own(values: object, validation: Validation) -> Column:
    events = validation.parts[0].data.spec.events
    if not isinstance(values, pd.Series) or values.index.nlevels > 1:
        raise InputError(
            f"`by` takes a column's name, or a Series by {events.user!r} or by {events.item!r}."
        )
    of_items = values.index.name == events.item
    by_id = values.set_axis(text_index(as_text(from_pandas(values.index.to_series()))))
    name = "own" if values.name is None else str(values.name)
    column = Column(name, of_items, lambda fold: _at(_ids(fold, of_items), by_id))
    if column.values(validation).empty:
        raise InputError(
            f"the Series in `by` has no value for any validation {'item' if of_items else 'user'}. "
            f"Its index must hold their ids, and be named {events.item!r} if they are items'."
        )
    return column


def _declared(fold: ScoredFold) -> Iterator[tuple[str, str, bool, Any]]:
    """For each declared column: its table, its name, `of_items` and its `of_fold` function."""
    data = fold.data
    tables = ("users", data.users, data.spec.users), ("items", data.items, data.spec.items)
    for table, entities, spec in tables:
        for name, column in _table_columns(entities, spec).items():
            of_items = table == "items"
            yield table, name, of_items, partial(_of_table, entities, column, of_items)
    of_requests = _context_columns(fold)
    for name in _event_columns(fold):
        values = _of_requests if name in of_requests else _of_events
        yield "events", name, name not in of_requests, partial(values, name)


def _table_columns(table: Entities, spec: UsersSpec | ItemsSpec | None) -> dict[str, Any]:
    dates = {spec.created: table.created} if spec and spec.created else {}
    if isinstance(spec, ItemsSpec):
        dates |= {name: table.dates[key] for key, name in spec.dates.items()}
    days = {name: _days(column) for name, column in dates.items()}
    return {**table.text, **table.numbers, **days, **table.categories}


def _of_table(table: Entities, column: Any, of_items: bool, fold: ScoredFold) -> pd.Series:
    rows = None
    if isinstance(column, Category):
        members = column.members.tocoo()
        rows, column = members.row, _labels(members.col, column.values)
    return _at(locate(_ids(fold, of_items), table.ids), pd.Series(column, rows))


def _context_columns(fold: ScoredFold) -> dict[str, Any]:
    context, values = fold.scored.requests, fold.cut.history.event_values
    labels = {name: _labels(codes, values[name]) for name, codes in context.categories.items()}
    return {**context.text, **context.numbers, **labels}


def _of_requests(name: str, fold: ScoredFold) -> pd.Series:
    return _at(
        locate(fold.truth.users, fold.scored.ids),
        pd.Series(_context_columns(fold)[name]),
    )


def _event_columns(fold: ScoredFold) -> dict[str, Any]:
    """The columns of the fold's held-out events."""
    spec, hidden, values = fold.data.spec.events, fold.cut.hidden, fold.cut.values
    columns: dict[str, Any] = dict(hidden.numbers)
    columns |= {name: _labels(codes, values[name]) for name, codes in hidden.categories.items()}
    if spec.kind and hidden.kind is not None:
        columns[spec.kind] = _labels(hidden.kind, text_index(fold.cut.history.kinds))
    if spec.rated_by and hidden.rating is not None:
        columns[spec.rated_by] = hidden.rating
    return columns


def _of_events(name: str, fold: ScoredFold) -> pd.Series:
    """A true item has the values of the hidden events that made it true."""
    cut, truth, hidden = fold.cut, fold.truth, fold.cut.hidden
    if hidden.request is None:
        owners, rows = hidden.user, locate(fold.users, cut.user_ids)
    else:
        owners, rows = hidden.request, locate(truth.users, cut.history.request_ids)
    width = np.int64(len(cut.item_ids) + 1)  # so that no pair has the key of an unknown item's
    values = pd.Series(_event_columns(fold)[name], owners.astype(np.int64) * width + hidden.item)
    items = locate(truth.ids, cut.item_ids)[truth.codes]
    keys = rows[truth.rows].astype(np.int64) * width + items
    return _at(keys, values[cut.history.of_kinds(hidden, fold.track.spec.kinds)])


def _ids(fold: ScoredFold, of_items: bool) -> pd.Index:
    return fold.truth.ids[fold.truth.codes] if of_items else fold.users


def _at(keys: Ints | pd.Index, values: pd.Series) -> pd.Series:
    """Join `keys` to the non-missing `values`. The result is indexed by position in `keys`."""
    known = values.dropna()
    known = known[known != ""] if is_string_dtype(known) else known
    wanted = pd.DataFrame({"key": keys}).reset_index(names="position")
    found = wanted.merge(pd.DataFrame({"key": known.index, "value": known.array}), on="key")
    return found.set_index("position")["value"]


def _labels(codes: Ints, values: pd.Index) -> pd.Categorical:
    return pd.Categorical.from_codes(codes, values)


def _days(days: Floats) -> pd.DatetimeIndex:
    return pd.DatetimeIndex(np.floor(days).astype("datetime64[D]"))
