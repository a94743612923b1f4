"""From the events file, or from lists of purchases, to a log."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pandas as pd
from pandas.api.types import union_categoricals

from shortlist.competition.arrays import Floats, Ints
from shortlist.competition.competition import Log
from shortlist.competition.errors import InputError
from shortlist.competition.reading.columns import Column
from shortlist.competition.reading.dates import parse_dates
from shortlist.competition.reading.folder import Sources
from shortlist.competition.reading.ids import require_ids
from shortlist.competition.reading.list_files import ListFile
from shortlist.competition.reading.sheets import Sheet
from shortlist.competition.spec import Spec, WindowsSpec

# After a gap, a last window with less than this share of the usual one's rows is taken for a slip.
STRAY_SHARE = 0.02


@dataclass(frozen=True)
class EventsFile:
    """As read: ids are not yet matched with those of the other files."""

    spec: Spec
    sheet: Sheet
    users: Column  # (rows,)
    items: Column  # (events,)
    rows: Ints | slice  # (events,) the row of each
    time: Floats | None  # (events,)

    @classmethod
    def read(cls, sources: Sources, spec: Spec, file: str | None = None) -> Self:
        """`file` is another with the same columns, to read in place of the events' own."""
        events = spec.events.model_copy(update={"file": file or spec.events.file})
        names = [events.user, events.item, events.time, events.order, events.kind, events.rating]
        sheet = Sheet.read(
            sources, events, [*names, *events.numbers, *events.categories], events.list_separator
        )
        users, items = sheet.ids(events.user), sheet[events.item]
        rows: Ints | slice = slice(None)
        if events.list_separator:
            items, lengths = items.split(events.list_separator)
            rows = np.repeat(np.arange(len(users)), lengths)
        if len(items) == 0:
            raise InputError(f"{users.file}: has no events.")
        time = None
        if events.time:
            column = sheet[events.time]
            time = parse_dates(column, spec.timezone, events.time_unit, events.time_format)
            if (missing := np.isnan(time)).any():
                problem = "is missing. Fill it in or remove the row."
                raise InputError(column.describe(int(missing.argmax()), problem))
            if spec.splits and (late := time >= spec.splits.validation.days[0]).any():
                problem = "is past the train split. Remove such rows, or use [windows]."
                raise InputError(column.describe(int(late.argmax()), problem))
            if spec.windows:
                _refuse_stray_dates(column, time, spec.windows)
            time = time[rows]
        return cls(spec, sheet, users, require_ids(items), rows, time)

    def before_validation(self) -> tuple[Column, Column]:
        """The users and items of the events that the validation pass may see."""
        if self.spec.windows is None or self.time is None:
            return self.users, self.items
        early = self.time < self.spec.windows.validation_start(self.time.max())
        rows = early if isinstance(self.rows, slice) else self.rows[early]
        return self.users.take(rows), self.items.take(early)

    def log(self, users: Column, items: Column) -> Log:
        """The log, given this file's users and items as they are to be spelled."""
        events, sheet, rows = self.spec.events, self.sheet, self.rows
        if events.list_separator and self.time is None and not (events.order or events.kind):
            users.refuse_repeats()
        log = Log(
            users.categorical()[rows],
            items.categorical(),
            self.time,
            rating=sheet.numbers(events.rating)[rows] if events.rating else None,
            numbers={name: sheet.numbers(name)[rows] for name in events.numbers},
            categories={name: sheet[name].categorical()[rows] for name in events.categories},
            order=self._order(events.order)[rows] if events.order else None,
            kind=sheet.ids(events.kind).categorical()[rows] if events.kind else None,
        )
        if events.list_separator:
            log = replace(log, user=log.user.remove_unused_categories())
        return log

    def _order(self, name: str) -> Floats:
        if (missing := np.isnan(order := self.sheet.numbers(name))).any():
            problem = "is missing. Fill it in or remove the row."
            raise InputError(self.sheet[name].describe(int(missing.argmax()), problem))
        return order


def _refuse_stray_dates(column: Column, time: Floats, windows: WindowsSpec) -> None:
    """The last date places every window, so one mistyped year would leave them all but empty."""
    start = windows.validation_start(time.max())
    late = time >= start
    if late.all() or (gap := start - time[~late].max()) <= windows.days:
        return
    usual = np.count_nonzero(~late) / len(np.unique(time[~late] // windows.days))
    if (count := np.count_nonzero(late)) < STRAY_SHARE * usual:
        problem = (
            f"is over {int(gap):,} days after the rest of the log, and would leave the validation "
            f"window only {count:,} of its rows. Correct it or remove the row."
        )
        raise InputError(column.describe(int(late.argmax()), problem))


def log_of_lists(files: Sequence[ListFile]) -> Log:
    """Each pair of a user and an item in any of the files, once."""
    users = [f.users.take(np.repeat(np.arange(len(f.users)), f.lengths)) for f in files]
    user = union_categoricals([column.categorical() for column in users], sort_categories=True)
    item = union_categoricals([f.entries.categorical() for f in files], sort_categories=True)
    first = ~pd.DataFrame({"user": user.codes, "item": item.codes}).duplicated().to_numpy()
    return Log(user[first], item[first])
