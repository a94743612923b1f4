"""A table of interactions, whose columns have roles: user, item, time, order and so on.

The training log, the test's known events, impressions and the test's requests are all such tables.
As read from the files, ids are text, and the table is a `Log`. In a history they are row numbers,
and it is `Events`.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, fields, replace
from typing import Any, Generic, Self, TypeAlias, TypeVar

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from pandas.api.types import union_categoricals

from shortlist.competition.arrays import Bools, Floats, Ints, changes

# A column of ids: a Categorical with sorted text categories, or row numbers. -1 is a missing id.
Ids = TypeVar("Ids")

# The names of a competition's tables. Only the first is always there.
TRAIN = "train"  # the training events
VALIDATION = "validation"  # the events in given validation files
TEST_EVENTS = "test events"  # what the test's users did before their requests
NEGATIVES = "negatives"  # impressions that weren't taken
TEST_IMPRESSIONS = "test impressions"  # what the requests to predict are shown, without labels


@dataclass(frozen=True)
class Table(Generic[Ids]):
    """Every column has an entry for each row. A role that no column has is None."""

    user: Ids
    item: Ids
    time: Floats  # days since 1970 on the competition's own calendar; NaN in an undated table
    numbers: dict[str, Floats] = field(default_factory=dict)
    categories: dict[str, Ids] = field(default_factory=dict)  # free text too
    order: Floats | None = None  # orders a user's rows; equal numbers are one basket
    kind: Ids | None = None  # such as click or order
    rating: Floats | None = None  # or the grade, where the events are graded
    request: Ids | None = None  # the labelled request that the row belongs to

    def __len__(self) -> int:
        return len(self.time)

    @property
    def dated(self) -> bool:
        return len(self) > 0 and not np.isnan(self.time[0])

    def take(self, rows: slice | Ints | Bools) -> Self:
        return _combined([self], lambda columns: columns[0][rows])

    def between(self, start: float, end: float) -> Self:
        """The rows in [start, end) of a table that is sorted by time."""
        return self.take(slice(*np.searchsorted(self.time, [start, end])))


Log: TypeAlias = Table[pd.Categorical]
Events: TypeAlias = Table[Ints]
T = TypeVar("T", bound=Table[Any])


def undated(rows: int) -> Floats:
    """The `time` of a table that has none. It takes no memory."""
    return np.broadcast_to(np.float32(np.nan), rows)


def no_ids(rows: int) -> pd.Categorical:
    """The `user` or `item` of a log that has none."""
    return pd.Categorical.from_codes(np.broadcast_to(np.int8(-1), rows), [], validate=False)


def subset(log: Log, rows: Bools | Ints) -> Log:
    """Some rows, without the ids of the users and items that only the others have."""
    some = log.take(rows)
    user, item = some.user.remove_unused_categories(), some.item.remove_unused_categories()
    return replace(some, user=user, item=item)


def concat(tables: Sequence[T]) -> T:
    """The rows of tables with the same columns, one table after another."""

    def joined(columns: list[Any]) -> Any:
        if isinstance(columns[0], pd.Categorical):
            return union_categoricals(columns, sort_categories=True)
        return np.concatenate(columns)

    return tables[0] if len(tables) == 1 else _combined(tables, joined)


def in_order(events: T) -> T:
    """Sorted by time, user and order. The other columns break ties, so file order plays no part."""
    keys = [events.time if events.dated else None, events.user, events.order, events.item]
    keys += [events.kind, events.rating, *events.categories.values(), *events.numbers.values()]
    keys += [events.request]
    codes = [getattr(key, "codes", key) for key in keys if key is not None]
    return events.take(_sorting_order(codes))


def _combined(tables: Sequence[T], combine: Callable[[list[Any]], Any]) -> T:
    """A table whose every column is `combine` of that column in each of the `tables`."""

    def column(parts: list[Any]) -> Any:
        if isinstance(parts[0], dict):
            return {name: combine([part[name] for part in parts]) for name in parts[0]}
        return None if parts[0] is None else combine(parts)

    roles = ([getattr(table, role.name) for table in tables] for role in fields(Table))
    return type(tables[0])(*map(column, roles))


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
