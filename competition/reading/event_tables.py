"""From the events' files, or from lists of purchases, to a log."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass, fields, replace
from typing import Any, Self

import numpy as np
import pandas as pd
from pandas.api.types import union_categoricals

from shortlist.competition.arrays import Floats
from shortlist.competition.data import Log
from shortlist.competition.errors import InputError
from shortlist.competition.reading.columns import Column
from shortlist.competition.reading.dates import UNITS, read_days
from shortlist.competition.reading.folder import Sources
from shortlist.competition.reading.forms.joins import narrowed, read_sheet
from shortlist.competition.reading.ids import KnownIds, require_ids
from shortlist.competition.reading.list_cells import holds_lists, split_lists
from shortlist.competition.reading.list_files import ListFile
from shortlist.competition.reading.tables import Sheet
from shortlist.competition.spec import Spec

log = logging.getLogger("shortlist")

NO_VALUE = "is missing. Fill it in or remove the row."
NO_USER = "is empty. Fill it in or, to leave such rows out, set skip_anonymous = true in [events]."
# A log has ended where its rows fall at once to less than this share of their usual rate.
STRAY_SHARE = 0.1
WEEK, YEAR = 7, 365  # days


@dataclass(frozen=True)
class EventsFile:
    """As read: ids are not yet matched with those of the other files."""

    users: Column  # (events,)
    items: Column  # (events,)
    details: Log  # all but its users and items
    keys: dict[str, pd.Index]  # the values of each column that a table is joined on

    @classmethod
    def read(cls, sources: Sources, spec: Spec, file: str) -> Self:
        events = spec.events
        ids = [events.user, events.item]
        text = [events.kind, *events.categories, None if events.time_unit else events.time]
        numbers = [events.time, events.order, events.rating, events.quantity, *events.numbers]
        sheet = read_sheet(sources, file, events, ids, text, numbers, events.joins)
        if events.skip_anonymous and (anonymous := sheet[events.user].blank).any():
            count = f"{anonymous.sum():,}"
            log.info("%s: %s rows have no %s, and are left out", sheet.file, count, events.user)
            sheet = sheet.take(~anonymous)
        if events.quantity:
            sheet = sheet.take(~(sheet.numbers(events.quantity) <= 0))
        sheet.refuse(events.user, sheet[events.user].blank, NO_USER)
        keys = {join.on: sheet[join.on].values for join in events.joins}
        users, items = sheet.ids(events.user), sheet[events.item]
        if events.list_separator or holds_lists(items.values):
            if not (events.time or events.order or events.kind or events.joins):
                users.refuse_repeats()
            items, lengths = split_lists(items, events.list_separator)
            sheet = sheet.take(np.repeat(np.arange(len(sheet)), lengths))  # a row for each item
        if len(sheet) == 0:
            raise InputError(f"{sheet.file}: has no events.")
        details = Log(
            pd.Categorical([]),
            pd.Categorical([]),
            order=_order(sheet, events.order) if events.order else None,
            time=_time(sheet, events.time, spec) if events.time else None,
            rating=sheet.numbers(events.rating) if events.rating else None,
            numbers={name: sheet.numbers(name) for name in events.numbers},
            categories={n: sheet[n].lists_as_text().categorical() for n in events.categories},
            kind=sheet.ids(events.kind).categorical() if events.kind else None,
        )
        return cls(sheet[events.user], require_ids(items), details, keys)

    def before(self, cut: float | None) -> tuple[Column, Column]:
        """The users and items of the events before `cut`, if there is one."""
        if cut is None or self.details.time is None:
            return self.users, self.items
        early = self.details.time < cut
        return self.users.take(early), self.items.take(early)

    def log(self, users: KnownIds, items: KnownIds) -> Log:
        user, item = users.match(self.users), items.match(self.items)
        return replace(self.details, user=user.categorical(), item=item.categorical())


def _order(sheet: Sheet, name: str) -> Floats:
    sheet.refuse(name, np.isnan(order := sheet.numbers(name)), NO_VALUE)
    return narrowed(order)


def _time(sheet: Sheet, name: str, spec: Spec) -> Floats:
    unit = spec.events.time_unit
    time = read_days(sheet, name, spec.timezone, unit, spec.events.time_format)
    sheet.refuse(name, np.isnan(time), NO_VALUE)
    if spec.splits:
        problem = "is past the train split. Remove such rows, or use [windows]."
        sheet.refuse(name, time >= spec.splits.validation.days[0], problem)
    # Day numbers taken for seconds all fall on one day, and seconds taken for less a few days on.
    first, last = time.min(), time.max()
    squeezed = last < 1 or (unit != "s" and last < YEAR and first > last / 2)
    if unit in ("s", "ms", "us", "ns") and squeezed and first > -1:
        raise InputError(
            f"{sheet.file}: time_unit = {unit!r} puts every {name} near {_date(last)}. Check the "
            f"unit: it is {UNITS}. For numbers that only order the events, use `order`."
        )
    return time


def validation_start(files: Sequence[EventsFile], spec: Spec) -> float | None:
    """With [windows]. The last date places them all, so a few stray rows there are refused."""
    if spec.windows is None:
        return None
    times = [file.details.time for file in files if file.details.time is not None]
    daily = pd.Series(np.floor(concatenate(times))).value_counts().sort_index()
    days, counts = daily.index.to_numpy(), daily.to_numpy()
    window, lookback = spec.windows.days, max(spec.windows.days, WEEK)
    so_far = np.cumsum(np.append(0, counts))
    recent = so_far[1:] - so_far[np.searchsorted(days, days - lookback, "right")]
    left, after = days[-1] - days, so_far[-1] - so_far[1:]
    expected = recent / lookback * np.minimum(left, window)
    if (ended := (2 * left >= window) & (after < STRAY_SHARE * expected)).any():
        end = int(ended.argmax())
        strays = [
            file.items.rows[time >= days[end] + 1] for file, time in zip(files, times, strict=True)
        ]
        file, rows = next((f, np.unique(r)) for f, r in zip(files, strays, strict=True) if len(r))
        named = ", ".join(map(str, rows[:5])) + (" and more" if len(rows) > 5 else "")
        raise InputError(
            f"{file.items.file}, row {named}: the log all but ends on {_date(days[end])}. From "
            f"then to {_date(days[-1])} it has only {after[end]:,} of its rows, which would leave "
            "the validation window too few users. Correct or remove these rows."
        )
    return spec.windows.validation_start(days[-1])


def _date(days: float) -> np.datetime64:
    return np.datetime64(int(days), "D")


def concatenate(parts: Sequence[Any]) -> Any:
    """Logs, or the same field of each, one after another."""
    first = parts[0]
    if len(parts) == 1 or first is None:
        return first
    if isinstance(first, Log):
        return Log(*(concatenate([getattr(part, f.name) for part in parts]) for f in fields(Log)))
    if isinstance(first, dict):
        return {name: concatenate([part[name] for part in parts]) for name in first}
    if isinstance(first, pd.Categorical):
        return union_categoricals(parts, sort_categories=True)
    return np.concatenate(parts)


def log_of_lists(files: Sequence[ListFile]) -> Log:
    """Each pair of a user and an item in any of the files, once."""
    users = [f.users.take(np.repeat(np.arange(len(f.users)), f.lengths)) for f in files]
    user = concatenate([column.categorical() for column in users])
    item = concatenate([f.entries.categorical() for f in files])
    first = ~pd.DataFrame({"user": user.codes, "item": item.codes}).duplicated().to_numpy()
    return Log(user[first], item[first])
