"""Turn files of events, or lists of purchases, into a log."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pandas as pd
from pandas.api.types import union_categoricals

from shortlist.competition.arrays import Bools, Ints
from shortlist.competition.errors import InputError
from shortlist.competition.reading.columns import Column
from shortlist.competition.reading.event_rows import EventRows, row_ids
from shortlist.competition.reading.folder import Sources
from shortlist.competition.reading.ids import KnownIds, require_ids
from shortlist.competition.reading.list_cells import NOT_IDS, holds_lists, split_column, split_lists
from shortlist.competition.reading.list_files import ListFile
from shortlist.competition.reading.numbers import read_flags
from shortlist.competition.reading.tables import Sheet
from shortlist.competition.spec import Spec
from shortlist.competition.stray_dates import stray_dates
from shortlist.competition.table import Log, Table, undated
from shortlist.competition.text import text_index


@dataclass(frozen=True)
class EventsFile:
    """As read: ids are not yet matched with those of the other files."""

    users: Column  # (events,)
    items: Column  # (events,)
    details: Log  # every column but the users and the items
    keys: dict[str, pd.Index]  # the values of each column that a table is joined on
    taken: Bools | None  # (events,) for impressions, whether each is a positive
    file_tag: str  # as in `EventRows`

    @classmethod
    def read(cls, sources: Sources, spec: Spec, file: str) -> list[Self]:
        """The file's events and, for labelled rows, the items that their users held."""
        rows = EventRows.read(sources, spec, file)
        return [cls.of(rows), *cls.held_in(rows)]

    @classmethod
    def of(cls, rows: EventRows) -> Self:
        events, sheet = rows.spec.events, rows.sheet
        keys = {join.on: sheet[join.on].values for join in events.joins if join.on in sheet.columns}
        if events.item_columns:
            items, owners = _ticked(sheet, events.item_columns, events.item)
            rows = rows.take(owners)
        elif events.list_separator or holds_lists(sheet[events.item].values):
            if not (events.time or events.order or events.kind or events.joins or rows.requests):
                rows.users.refuse_repeats()
            items, lengths = split_column(sheet[events.item], events.list_separator)
            rows = rows.take(np.repeat(np.arange(len(sheet)), lengths))  # a row for each item
        else:
            items = sheet[events.item]
        if len(items) == 0:
            raise InputError(f"{sheet.file}: has no events.")
        said = events.taken is not None and events.taken in sheet.columns
        taken = read_flags(rows.sheet[events.taken or ""]) if said else None
        items, details = require_ids(items), rows.details()
        if events.grade and details.rating is not None:
            taken = details.rating > 0
        return cls(rows.users, items, details, keys, taken, rows.file_tag)

    @classmethod
    def held_in(cls, rows: EventRows) -> list[Self]:
        """The held items as events just before their row, which are history and never labels."""
        if (name := rows.spec.events.held) is None:
            return []
        cells = rows.sheet[name]
        cells.refuse(cells.matches(r"\[[^\]]*"), NOT_IDS)
        items, lengths = split_lists(cells, rows.spec.events.list_separator or " ")
        rows = rows.take(np.repeat(np.arange(len(lengths)), lengths))
        # A list that is written again in each of a user's rows counts once, at the earliest.
        pairs, when = {"user": rows.users.codes, "item": items.codes}, rows.details()
        table = pd.DataFrame(pairs | {"time": when.time, "order": when.order})
        first = table.sort_values(["time", "order"]).drop_duplicates([*pairs]).index.to_numpy()
        rows, items = rows.take(first), require_ids(items.take(first))
        details = rows.details()
        assert details.order is not None
        assert details.request is not None
        unasked = pd.Categorical.from_codes(np.full(len(items), -1), details.request.categories)
        # The row's rating or grade is that of its label, and would give it away.
        unrated = None if details.rating is None else np.full(len(items), np.nan)
        details = replace(details, order=details.order - 0.5, request=unasked, rating=unrated)
        taken = np.ones(len(items), bool) if rows.spec.events.label else None
        return [cls(rows.users, items, details, {}, taken, rows.file_tag)] if len(items) else []

    def with_a_request_for_each_row(self) -> Self:
        """Make each row its own request. Held items belong to no request."""
        assert self.details.request is not None
        if (self.details.request.codes < 0).all():
            return self
        requests = row_ids(self.items.file, self.items.rows, self.file_tag).categorical()
        return replace(self, details=replace(self.details, request=requests))

    def before(self, cut: float | None) -> tuple[Column, Column]:
        """The users and items of the events before `cut`, if there is one."""
        if cut is None or not self.details.dated:
            return self.users, self.items
        early = self.details.time < cut
        return self.users.take(early), self.items.take(early)

    def log(self, users: KnownIds, items: KnownIds) -> Log:
        user, item = users.match(self.users), items.match(self.items)
        return replace(self.details, user=user.categorical(), item=item.categorical())


def _ticked(sheet: Sheet, columns: list[str], name: str) -> tuple[Column, Ints]:
    """From a 0/1 column for each item: the items that are ticked, and the row of each."""
    owners, codes = np.nonzero(np.column_stack([read_flags(sheet[c], False) for c in columns]))
    items = Column(sheet.file, name, sheet.rows[owners], codes, text_index(columns))
    return items.take(np.arange(len(items))), owners


def validation_start(files: Sequence[EventsFile], spec: Spec) -> float | None:
    """With [windows]. The last date places every window, so a few stray late rows are refused.

    Ids are matched on the events before this day alone, so no label affects how one is read.
    """
    if spec.windows is None:
        return None
    times = np.concatenate([file.details.time for file in files])
    if strays := stray_dates(times, spec.windows.days):
        late = (np.unique(file.items.rows[file.details.time >= strays.end + 1]) for file in files)
        file, rows = next(pair for pair in zip(files, late, strict=True) if len(pair[1]))
        named = ", ".join(map(str, rows[:5])) + (" and more" if len(rows) > 5 else "")
        raise InputError(f"{file.items.file}, row {named}: {strays}")
    return spec.windows.validation_start(np.floor(times.max()))


def log_of_lists(files: Sequence[ListFile]) -> Log:
    """Each pair of a user and an item in any of the files, once."""
    users = [f.users.take(f.owners) for f in files]
    user = union_categoricals([column.categorical() for column in users], sort_categories=True)
    item = union_categoricals([f.entries.categorical() for f in files], sort_categories=True)
    first = ~pd.DataFrame({"user": user.codes, "item": item.codes}).duplicated().to_numpy()
    return Table(user[first], item[first], undated(first.sum()))
