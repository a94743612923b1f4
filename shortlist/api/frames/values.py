"""What a user's function returned, as numbers by user, by item or by pair."""

from dataclasses import dataclass
from typing import Any, Literal, Self

import numpy as np
import pandas as pd
from pandas.api import types

from shortlist.api.frames.events import timestamps
from shortlist.api.frames.naming import Naming, positions_of
from shortlist.competition.arrays import Floats, Ints
from shortlist.competition.errors import InputError
from shortlist.competition.history import History
from shortlist.competition.reading.frames import FrameTable, is_frame
from shortlist.features.feature import LARGEST, Columns, facts_at

By = Literal["user", "item", "pair"]
DAY = pd.Timedelta(days=1)


@dataclass(frozen=True)
class FunctionValues:
    by: By
    items: int  # how many the history has
    keys: Ints  # (rows,) ascending: the user, the item, or user × `items` + item
    columns: Columns  # (rows,) float32

    @classmethod
    def of(cls, result: Any, name: str, history: History, naming: Naming) -> Self:
        """Rows whose ids the history doesn't know are dropped, as nothing can ask for them."""
        table = _as_table(result, name)
        if len(table) == 0:
            return cls("pair", len(history.items), np.zeros(0, np.int64), {})
        ids = _take_ids(table, name, naming)
        _require_distinct(ids, name)
        known = {naming.user: history.users.ids, naming.item: history.items.ids}
        rows = {column: positions_of(values, known[column]) for column, values in ids.items()}
        for column, found in rows.items():
            if (found < 0).all():
                raise InputError(
                    f"{name}: none of the ids under {column!r} is known, such as "
                    f"{ids[column].tolist()[0]!r}. They look like {known[column][0]!r}."
                )
        by: By = "pair" if len(ids) == 2 else "user" if naming.user in ids else "item"
        keys = _keys(by, len(history.items), rows.get(naming.user), rows.get(naming.item))
        kept = np.flatnonzero(np.min([*rows.values()], axis=0) >= 0)
        kept = kept[np.argsort(keys[kept], kind="stable")]
        now = _now(history)
        columns = {str(c): _numbers(values, name, now)[kept] for c, values in table.items()}
        if not columns:
            raise InputError(f"{name} returned only ids. Add a column of numbers.")
        return cls(by, len(history.items), keys[kept], columns)

    def at(self, users: Ints, items: Ints) -> Columns:
        """(pairs,) NaN where the function gave no row."""
        return facts_at(self.keys, self.columns, _keys(self.by, self.items, users, items))

    @property
    def users(self) -> Ints:
        """(rows,) unless it is by item."""
        return self.keys if self.by == "user" else self.keys // self.items


def _keys(by: By, width: int, users: Any, items: Any) -> Ints:
    return users if by == "user" else items if by == "item" else users * np.int64(width) + items


def _as_table(result: Any, name: str) -> pd.DataFrame:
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


def _take_ids(table: pd.DataFrame, name: str, naming: Naming) -> dict[str, pd.Index]:
    """From the index or else, as `as_index=False` leaves them, out of the table's columns."""
    keys, levels = (naming.user, naming.item), table.index.names
    if set(levels) <= {*keys} and len(set(levels)) == len(levels):
        return {level: table.index.get_level_values(level) for level in levels}
    if levels == [None] and (held := [key for key in keys if key in table]):
        return {key: pd.Index(table.pop(key)) for key in held}
    found = " and ".join("an index without a name" if n is None else repr(n) for n in levels)
    raise InputError(
        f"{name} returned rows by {found}, but they must be by {naming.user!r}, by "
        f"{naming.item!r} or by both. Group by those, or name the index with `rename_axis`."
    )


def _require_distinct(ids: dict[str, pd.Index], name: str) -> None:
    table = pd.DataFrame(ids)
    if len(again := table[table.duplicated()]):
        where = " and ".join(f"{column} {again[column].tolist()[0]!r}" for column in ids)
        raise InputError(
            f"{name} returned several rows for {where}. Make them one, as with "
            f"`.groupby({[*ids]}).max()`."
        )


def _now(history: History) -> pd.Timestamp:
    latest = history.learnable.events.time.max(initial=-np.inf)
    return timestamps(np.array([history.window.start if history.has_calendar else latest]))[0]


def _numbers(values: pd.Series, name: str, now: pd.Timestamp) -> Floats:
    """A date becomes days before `now`, so that it means the same in every fold."""
    if isinstance(values.dtype, pd.CategoricalDtype) or values.dtype == object:
        values = values.astype(object).convert_dtypes()
        if types.infer_dtype(values) == "date":
            values = pd.to_datetime(values)
    if types.is_datetime64_any_dtype(values) and now is not pd.NaT:
        values = now - values.dt.tz_localize(None)
    if types.is_timedelta64_dtype(values):
        values = values / DAY
    if not (given := values.dropna()).size:
        return np.full(len(values), np.nan, np.float32)
    if not types.is_numeric_dtype(values) or types.is_complex_dtype(values):
        raise InputError(
            f"{name}: the column {values.name!r} holds {given.tolist()[0]!r}, which is no number. "
            "Turn it into one that means the same in every fold, such as a count or a share."
        )
    return values.to_numpy(np.float64, na_value=np.nan).clip(-LARGEST, LARGEST).astype(np.float32)
