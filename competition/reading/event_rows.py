"""The rows of a file of events or requests, with their declared columns."""

import logging
from collections.abc import Collection
from dataclasses import dataclass, replace
from pathlib import PurePosixPath
from typing import Self

import numpy as np

from shortlist.competition.arrays import Bools, Floats, Ints
from shortlist.competition.entities import USER_AT_ROW
from shortlist.competition.errors import InputError
from shortlist.competition.metrics.metric import MAX_GRADE
from shortlist.competition.reading.columns import Column
from shortlist.competition.reading.date_columns import read_numbers
from shortlist.competition.reading.dates import UNITS, read_days
from shortlist.competition.reading.files import stem
from shortlist.competition.reading.folder import Sources
from shortlist.competition.reading.forms.joins import narrowed, read_sheet
from shortlist.competition.reading.ids import among
from shortlist.competition.reading.tables import NO_VALUE, Sheet
from shortlist.competition.spec import Spec
from shortlist.competition.stray_dates import as_date
from shortlist.competition.table import Log, Table, no_ids, undated
from shortlist.competition.table_specs import FILE, ROW, JoinSpec
from shortlist.competition.text import text_index

log = logging.getLogger("shortlist")

NO_USER = "is empty. Fill it in or, to leave such rows out, set skip_anonymous = true in [events]."
YEAR = 365  # days
MAX_ROWS = 2.0**32  # per file, so that row numbers can continue across files


@dataclass(frozen=True)
class EventRows:
    spec: Spec
    sheet: Sheet
    users: Column  # (rows,)
    requests: Column | None  # (rows,) for labelled rows, the request that each belongs to
    file_tag: str  # stands for the file in the ids that are made up for its users and requests

    @classmethod
    def read(cls, sources: Sources, spec: Spec, file: str, *, unlabelled: bool = False) -> Self:
        """An `unlabelled` file, the test's, may lack the label and other outcome columns."""
        events = spec.events
        items = events.item_columns or [events.item]
        afterwards = [events.rating, events.quantity, events.label, events.kind]
        afterwards += [*events.numbers, *events.categories, *events.text]
        joins = _joins_of(sources, spec, file) if unlabelled else events.joins
        absent: set[str | None] = {ROW, FILE}
        if unlabelled:
            absent |= _lacking(sources, spec, file, joins, afterwards)
            absent |= {events.label} if events.label else set(items)
        request = (spec.holdout.id or events.user) if spec.holdout and spec.labelled_rows else None
        if request and not unlabelled:
            absent |= _lacking(sources, spec, file, joins, [request])

        def present(*names: str | None) -> list[str]:
            return [name for name in names if name and name not in absent]

        ids = present(events.user, request, None if events.item_columns else events.item)
        text = present(*items, events.held, events.taken, events.kind, *events.categories)
        text += present(*events.text, None if events.time_unit else events.time)
        numbers = present(
            events.time, events.order, events.rated_by, events.quantity, *events.numbers
        )
        sheet = read_sheet(sources, file, events, ids, text, numbers, joins)
        sheet = _with_made_up_columns(_without_returns_or_anonymous_rows(sheet, spec), spec, file)
        # The file that was found may be spelled otherwise than the one that was declared.
        declared, tag = _name(file), _name(sheet.file)
        if _shares_its_name(spec, file):
            declared = tag = file
        requests = None
        if request:
            requests = (
                sheet.ids(request) if request in ids else row_ids(sheet.file, sheet.rows, tag)
            )
        if events.user != ROW and (requests is None or not sheet[events.user].blank.any()):
            sheet.refuse(events.user, sheet[events.user].blank, NO_USER)
            rows = cls(spec, sheet, sheet.ids(events.user), requests, tag)
            return rows._with_a_user_for_each_row(unlabelled) if events.held else rows
        assert requests is not None
        # A request without a user is its own user. The prefix keeps two files' ids apart.
        users = requests.with_values(f"{declared} " + requests.values)
        if events.user != ROW:
            has_user = ~sheet[events.user].blank
            named, codes = sheet.take(has_user).ids(events.user), users.codes.copy()
            codes[has_user] = len(users.values) + named.codes
            values = users.values.append(named.values)
            users = replace(named, rows=users.rows, codes=codes, values=values)
        return cls(spec, sheet, users.take(np.arange(len(users))), requests, tag)

    def _with_a_user_for_each_row(self, unlabelled: bool) -> Self:
        """Make each row its own user, as one row's held items may be another row's label."""
        users, requests, sheet = self.users, self.requests, self.sheet
        assert requests is not None
        if requests.name == users.name:
            if unlabelled or self.spec.events.label or len(users.values) == len(users):
                return self
            requests = row_ids(sheet.file, sheet.rows, self.file_tag)
        codes, ids = (users.cells + f"{USER_AT_ROW}{self.file_tag} " + requests.cells).factorize()
        return replace(self, users=replace(users, codes=codes, values=ids), requests=requests)

    def take(self, rows: Ints | Bools) -> Self:
        requests = None if self.requests is None else self.requests.take(rows)
        return replace(
            self, sheet=self.sheet.take(rows), users=self.users.take(rows), requests=requests
        )

    def details(self) -> Log:
        """Every column but the users and the items."""
        events, sheet = self.spec.events, self.sheet
        sign = -1 if events.backwards else 1
        order = sign * _order(sheet, events.order) if events.order else None
        if events.held and order is None:
            order = np.ones(len(sheet), np.float32)
        kind = sheet.ids(events.kind) if events.kind and events.kind in sheet else None
        if kind is not None and events.kinds:
            kind = kind.with_values(text_index([events.kinds.get(v, v) for v in kind.values]))
        categories = [name for name in (*events.categories, *events.text) if name in sheet]
        time = _time(sheet, events.time, self.spec) if events.time else undated(len(sheet))
        rating = None
        if events.rated_by and events.rated_by in sheet:
            rating = (
                _grades(sheet, events.grade) if events.grade else sheet.numbers(events.rated_by)
            )
        return Table(
            no_ids(len(sheet)),
            no_ids(len(sheet)),
            order=order,
            time=-time if events.time and events.backwards else time,
            rating=rating,
            numbers={
                name: read_numbers(sheet, name, events.time_format, self.spec.timezone)
                for name in events.numbers
                if name in sheet
            },
            categories={name: sheet[name].lists_as_text().categorical() for name in categories},
            kind=None if kind is None else kind.categorical(),
            request=None if self.requests is None else self.requests.categorical(),
        )


def _lacking(
    sources: Sources, spec: Spec, file: str, joins: list[JoinSpec], names: Collection[str | None]
) -> set[str | None]:
    """The `names` that neither the file nor any table joined to it has."""
    wanted = [*filter(None, [spec.events.user, *names])]
    tables = [sources.table(file, spec.events, wanted)]
    tables += [sources.table(join.file, join, [join.key, *wanted]) for join in joins]
    return {name for name in names if name and all(t.position(name) is None for t in tables)}


def _joins_of(sources: Sources, spec: Spec, file: str) -> list[JoinSpec]:
    """The joins that add columns to the test's rows. A table of labels isn't one."""
    events, joins = spec.events, list[JoinSpec]()
    for join in events.joins:
        table = sources.table(join.file, join, [join.key])
        has_labels = table.position(events.label or events.item) is not None
        if has_labels or _lacking(sources, spec, file, joins, [join.on]):
            continue
        ours = read_sheet(sources, file, events, [join.on], joins=joins)[join.on]
        own = sources.table(file, events, [join.on])
        adds = any(own.position(name) is None for name in table.header)
        if adds and among(ours.values, table.read([join.key])[join.key].values).any():
            joins.append(join)
    return joins


def _without_returns_or_anonymous_rows(sheet: Sheet, spec: Spec) -> Sheet:
    events = spec.events
    if (
        events.skip_anonymous
        and events.user != ROW
        and (anonymous := sheet[events.user].blank).any()
    ):
        count = f"{anonymous.sum():,}"
        log.info("%s: %s rows have no %s, and are left out", sheet.file, count, events.user)
        sheet = sheet.take(~anonymous)
    if events.quantity and events.quantity in sheet:
        sheet = sheet.take(~(sheet.numbers(events.quantity) <= 0))
    return sheet


def _with_made_up_columns(sheet: Sheet, spec: Spec, file: str) -> Sheet:
    events, columns, numeric = spec.events, dict(sheet.columns), dict(sheet.numeric)
    if events.order == ROW:
        number = events.files.index(file) if file in events.files else 0
        numeric[ROW] = number * MAX_ROWS + sheet.rows
    if events.kind == FILE:
        codes = np.zeros(len(sheet), np.int8)
        columns[FILE] = Column(sheet.file, FILE, sheet.rows, codes, text_index([_name(file)]))
    return replace(sheet, columns=columns, numeric=numeric)


def _name(file: str) -> str:
    """Without its folder and its ending, and with its own letter case."""
    name = PurePosixPath(file).name
    return name[: len(stem(name).removesuffix(".jsonl"))]


def _shares_its_name(spec: Spec, file: str) -> bool:
    """As `train/x.csv` and `test/x.csv` do."""
    files = {*spec.events.files, *filter(None, [spec.holdout.test if spec.holdout else None])}
    return any(_name(other) == _name(file) for other in files - {file})


def row_ids(file: str, rows: Ints, tag: str) -> Column:
    """`TAG:ROW`, for requests that no column names."""
    numbers, codes = np.unique(rows, return_inverse=True)
    return Column(file, ROW, rows, codes.astype(np.int32), f"{tag}:" + text_index(numbers))


def _order(sheet: Sheet, name: str) -> Floats:
    sheet.refuse(name, np.isnan(order := sheet.numbers(name)), NO_VALUE)
    return narrowed(order)


def _grades(sheet: Sheet, name: str) -> Floats:
    sheet.refuse(name, np.isnan(grades := sheet.numbers(name)), NO_VALUE)
    problem = f"isn't a grade. Number the grades from 0, for a negative, up to {MAX_GRADE} at most."
    sheet.refuse(name, (grades < 0) | (grades > MAX_GRADE) | (grades % 1 != 0), problem)
    return grades


def _time(sheet: Sheet, name: str, spec: Spec) -> Floats:
    unit = spec.events.time_unit
    time = read_days(sheet, name, spec.timezone, unit, spec.events.time_format)
    sheet.refuse(name, np.isnan(time), NO_VALUE)
    if spec.splits:
        problem = "is past the train split. Remove such rows, or use [windows]."
        sheet.refuse(name, time >= spec.splits.validation.days[0], problem)
    # Too small a unit squeezes every time into the first days of 1970.
    first, last = time.min(), time.max()
    squeezed = last < 1 or (unit != "s" and last < YEAR and first > last / 2)
    if unit in ("s", "ms", "us", "ns") and squeezed and first > -1:
        raise InputError(
            f"{sheet.file}: time_unit = {unit!r} puts every {name} near {as_date(last)}. Check the "
            f"unit: it is {UNITS}. For numbers that only order the events, use `order`."
        )
    return time
