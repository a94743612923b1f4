"""Turn what a user's function returned into columns keyed by user, item, category or pair."""

from dataclasses import dataclass, replace
from typing import Any, Self
from zlib import crc32

import numpy as np
import pandas as pd
from pandas.api import types
from scipy import sparse

from shortlist.api.frames.events import timestamps
from shortlist.competition.arrays import Floats, Ints
from shortlist.competition.entities import Entities
from shortlist.competition.errors import InputError
from shortlist.competition.history import History
from shortlist.competition.holdouts.draws import id_hashes
from shortlist.competition.naming import Naming, as_ids, positions_of
from shortlist.competition.reading.frames import FrameTable, is_frame
from shortlist.competition.reading.ids import among, locate
from shortlist.competition.reading.typed import cell_text
from shortlist.competition.requests import Requests
from shortlist.features.feature import CATEGORY, LARGEST, Columns, Pairs, facts_at
from shortlist.features.matrix.groupwise import find_keys, maxima, means

DAY = pd.Timedelta(days=1)
# A float32 holds every whole number below this.
CODES = 2**24


@dataclass(frozen=True)
class Key:
    """A key column of the result: the user or item id, or a category of users or items."""

    column: str
    values: pd.Index
    members: sparse.csr_array | None = None  # (users or items, values) unless it is the id
    # Sorted hashes of the user ids that `values` lacks. Their rows follow those of `values`.
    cold_users: Ints | None = None

    @classmethod
    def among(cls, columns: list[Any], id_column: str, of: Entities) -> Self | None:
        if id_column in columns:
            return cls(id_column, of.ids)
        found = ((name, of.categories[name]) for name in columns if name in of.categories)
        return next((cls(name, one.values, one.members) for name, one in found), None)

    def rows(self, requests: Requests) -> Ints:
        """(users,) each user's row in the history, or a row past its end for a known cold user."""
        users = requests.users
        if self.cold_users is None or requests.user_id is None:
            return users
        places = find_keys(self.cold_users, id_hashes(requests.user_id))
        found = (places < len(self.cold_users)) & (users == len(self.values) - 1)
        return np.where(found, len(self.values) + places, users)


@dataclass(frozen=True)
class FunctionValues:
    user_key: Key | None
    item_key: Key | None
    keys: Ints  # (rows,) ascending: the user's value × `width` + the item's
    columns: Columns  # (rows,) float32

    @classmethod
    def of(cls, result: Any, name: str, history: History, naming: Naming) -> Self:
        """Rows for items or categories outside the history are dropped: no candidate has them."""
        table = as_table(result, name)
        if len(table) == 0:
            return cls(None, None, np.zeros(0, np.int64), {})
        user, item = _keys_of(table, name, history, naming)
        labels = {key.column: _take(table, key.column) for key in (user, item) if key}
        _require_distinct(labels, name)
        users: Ints = np.zeros(len(table), np.int64)
        if user and user.members is None:
            user, users = _with_cold_users(user, labels[user.column], name, naming)
        elif user:
            users = _positions(user, labels[user.column], name)
        items = _positions(item, labels[item.column], name) if item else np.zeros_like(users)
        keys = users * np.int64(len(item.values) if item else 1) + items
        kept = np.flatnonzero((users >= 0) & (items >= 0))
        kept = kept[np.argsort(keys[kept], kind="stable")]
        columns = {c: values[kept] for c, values in as_columns(table, name, history).items()}
        return cls(user, item, keys[kept], columns)

    @property
    def width(self) -> int:
        return len(self.item_key.values) if self.item_key else 1

    @property
    def is_per_user(self) -> bool:
        """Whether the result is keyed by user id. An empty result counts as one that is."""
        return self.user_key.members is None if self.user_key else self.item_key is None

    @property
    def has_cold_users(self) -> bool:
        return self.user_key is not None and self.user_key.cold_users is not None

    def user_rows(self, requests: Requests) -> Ints:
        return self.user_key.rows(requests) if self.user_key else requests.users

    def at(self, pairs: Pairs) -> Columns:
        """(pairs,) NaN where the function gave no row.

        A user or item with several values gets the mean over them, or one of their categories.
        """
        pair, keys = np.arange(len(pairs)), np.zeros(len(pairs), np.int64)
        for key, rows, step in (
            (self.user_key, self.user_rows(pairs.requests)[pairs.row], self.width),
            (self.item_key, pairs.item, 1),
        ):
            if key and key.members is not None:
                entry, values = key.members[rows[pair]].nonzero()
                pair, keys = pair[entry], keys[entry] + values * np.int64(step)
            elif key:
                keys += rows[pair] * np.int64(step)
        found = facts_at(self.keys, self.columns, keys)
        if np.array_equal(pair, np.arange(len(pairs))):
            return found
        return {
            name: (maxima if name.endswith(CATEGORY) else means)(pair, values, len(pairs))
            for name, values in found.items()
        }


def as_table(result: Any, name: str) -> pd.DataFrame:
    """A copy with plain column names. A Series is named after its function."""
    if isinstance(result, pd.Series):
        return result.to_frame(name)
    if is_frame(result) and not isinstance(result, pd.DataFrame):
        return FrameTable(name, result).data.to_pandas()
    if not isinstance(result, pd.DataFrame):
        raise InputError(
            f"{name} returned {result!r:.40}. Return a Series or a DataFrame, as "
            "`history.groupby(...).size()` does."
        )
    labels = (c if isinstance(c, tuple) else (c,) for c in result.columns)
    names = pd.Index(["_".join(filter(None, map(str, parts))) for parts in labels])
    if names.has_duplicates:
        twice = names[names.duplicated()][0]
        raise InputError(f"{name} returned two columns named {twice!r}. Rename one.")
    return result.set_axis(names, axis="columns")


def as_columns(table: pd.DataFrame, name: str, history: History) -> Columns:
    """The table's value columns, encoded so that they mean the same in every fold."""
    if table.columns.empty:
        raise InputError(f"{name} returned only ids. Add a column of numbers.")
    columns = {}
    for column, values in table.items():
        if _holds_categories(values):
            columns[column.removesuffix(CATEGORY) + CATEGORY] = _codes(values)
        else:
            columns[column] = _numbers(values, name, history)
    return columns


def cutoff_of(history: History) -> pd.Timestamp:
    """When the window starts or, without one, the time of the latest event. NaT without times."""
    if history.has_calendar:
        return timestamps(np.array([history.window.start]))[0]
    return timestamps(np.array([history.learnable.events.time.max(initial=-np.inf)]))[0]


def _keys_of(
    table: pd.DataFrame, name: str, history: History, naming: Naming
) -> tuple[Key | None, Key | None]:
    """The user and item keys: in the index, or in columns, as `as_index=False` leaves them."""
    levels = list(table.index.names)
    names = levels
    if levels == [None]:
        # Keys come before values, so the last column is a key only if it is an id.
        names = [c for c in table if c != table.columns[-1] or c in (naming.user, naming.item)]
    item = Key.among(names, naming.item, history.items)
    user = Key.among([n for n in names if not item or n != item.column], naming.user, history.users)
    if (found := bool(user) + bool(item)) and (levels == [None] or found == len(levels)):
        return user, item
    given = " and ".join("an index without a name" if n is None else repr(n) for n in levels)
    raise InputError(
        f"{name} returned rows by {given}, but they must be by {naming.user!r}, by "
        f"{naming.item!r} or by both. Group by those, or name the index with `rename_axis`. "
        "One of the `categories` under [users] or [items] may stand for its id."
    )


def _take(table: pd.DataFrame, column: str) -> pd.Index:
    if column in table.index.names:
        return table.index.get_level_values(column)
    return pd.Index(table.pop(column))


def _positions(key: Key, labels: pd.Index, name: str) -> Ints:
    found = positions_of(labels, key.values)
    if (found < 0).all() and len(given := labels.dropna()) and len(key.values):
        raise InputError(
            f"{name}: none of the ids under {key.column!r} is known, such as "
            f"{given.tolist()[0]!r}. They look like {key.values[0]!r}."
        )
    return found


def _with_cold_users(key: Key, labels: pd.Index, name: str, naming: Naming) -> tuple[Key, Ints]:
    """Keep the rows of cold users, who are in no table or event but may have a request."""
    codes, ids = as_ids(labels)
    found = locate(ids, key.values)
    if (found < 0).all() and not any(among(ids, known).any() for known in naming.users):
        return key, _positions(key, labels, name)
    if (new := found < 0).any():
        cold_users, places = np.unique(id_hashes(ids[new]), return_inverse=True)
        key, found = replace(key, cold_users=cold_users), found.astype(np.int64)
        found[new] = len(key.values) + places
    return key, np.append(found, -1)[codes]


def _require_distinct(labels: dict[str, pd.Index], name: str) -> None:
    table = pd.DataFrame(labels).dropna()
    if len(again := table[table.duplicated()]):
        where = " and ".join(f"{column} {again[column].tolist()[0]!r}" for column in labels)
        raise InputError(
            f"{name} returned several rows for {where}. Make them one, as with "
            f"`.groupby({[*labels]}).max()`."
        )


def _holds_categories(values: pd.Series) -> bool:
    """True for text, and for a Categorical unless it is an ordered one of numbers."""
    if isinstance(kind := values.dtype, pd.CategoricalDtype):
        return not (kind.ordered and types.is_numeric_dtype(kind.categories))
    return types.infer_dtype(values) == "string"


def _codes(values: pd.Series) -> Floats:
    """Hash each value's text, so that a category has the same code in every fold."""
    numbers, distinct = pd.factorize(values)
    codes = [crc32(cell_text(value).encode(errors="replace")) % CODES for value in distinct]
    return np.array([*codes, np.nan], np.float32)[numbers]


def _numbers(values: pd.Series, name: str, history: History) -> Floats:
    """A date becomes days before the cut-off."""
    if isinstance(values.dtype, pd.CategoricalDtype) or values.dtype == object:
        values = values.astype(object).convert_dtypes()
        if types.infer_dtype(values) == "date":
            values = pd.to_datetime(values)
    if types.is_datetime64_any_dtype(values) and (now := cutoff_of(history)) is not pd.NaT:
        values = now - values.dt.tz_localize(None)
    if types.is_timedelta64_dtype(values):
        values = values / DAY
    if not (given := values.dropna()).size:
        return np.full(len(values), np.nan, np.float32)
    if not types.is_numeric_dtype(values) or types.is_complex_dtype(values):
        raise InputError(
            f"{name}: the column {values.name!r} holds {given.tolist()[0]!r}, which is no number "
            "or category. Turn it into one that means the same in every fold, such as a count."
        )
    return values.to_numpy(np.float64, na_value=np.nan).clip(-LARGEST, LARGEST).astype(np.float32)
