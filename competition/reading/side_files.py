"""From the files under `[tables]` to side tables, and to more columns of the users and items."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pandas as pd

from shortlist.competition.entities import Entities
from shortlist.competition.errors import InputError, suggest
from shortlist.competition.reading.columns import LIST_MARK, Column
from shortlist.competition.reading.dates import read_days
from shortlist.competition.reading.entity_tables import objectid_days
from shortlist.competition.reading.folder import Sources
from shortlist.competition.reading.forms.features import LongForm
from shortlist.competition.reading.forms.joins import read_sheet
from shortlist.competition.reading.ids import KnownIds, among, spelled_alike
from shortlist.competition.reading.list_cells import holds_lists, split_column
from shortlist.competition.reading.tables import NO_VALUE, Sheet
from shortlist.competition.side_spec import Side, SideTableSpec
from shortlist.competition.side_tables import SideTable
from shortlist.competition.spec import Spec
from shortlist.competition.table import Table, in_order, no_ids, undated
from shortlist.competition.text import arrow, join_lists

log = logging.getLogger("shortlist")


@dataclass(frozen=True)
class SideFile:
    """As read: ids are not yet matched with those of the other files."""

    name: str
    spec: SideTableSpec
    sheet: Sheet

    @classmethod
    def read_all(cls, sources: Sources, spec: Spec) -> list[Self]:
        files = []
        for name, table in spec.tables.items():
            if table.optional and table.file not in sources:
                log.info("%s is absent: going on without it", table.file)
                continue
            ids = [*filter(None, [table.user, table.item, table.friend, table.feature])]
            text = [table.objectid, table.value, *table.categories, *table.text]
            text += [None if table.time_unit else table.time]
            numbers = [table.time, *table.numbers]
            sheet = read_sheet(sources, table.file, table, ids, text, numbers, table.joins)
            files.append(cls(name, table, sheet))
        return files

    def id_columns(self, side: Side) -> list[Column]:
        """Those that hold ids of users, or of items."""
        names = [self.spec.key(side), self.spec.friend if side == "user" else None]
        return [] if self.spec.category(side) else [*map(self.sheet.ids, filter(None, names))]

    def table(
        self, known: Mapping[Side, KnownIds], entities: Mapping[Side, Entities], timezone: str
    ) -> SideTable:
        spec, sheet = self.spec, self.sheet

        def keys(side: Side) -> pd.Categorical:
            if (name := spec.key(side)) is None:
                return no_ids(len(sheet))
            if (category := spec.category(side)) is None:
                return known[side].match(sheet.ids(name)).categorical()
            return _as_values_of(sheet.ids(name), entities[side], side, category).categorical()

        time = undated(len(sheet))
        if spec.time:
            time = read_days(sheet, spec.time, timezone, spec.time_unit, spec.time_format)
            sheet.refuse(spec.time, np.isnan(time), NO_VALUE)
        numbers = {name: sheet.numbers(name) for name in spec.numbers}
        if spec.objectid:
            numbers[spec.objectid] = objectid_days(sheet[spec.objectid].cells, timezone)
        if any(holds_lists(sheet[name].values) for name in spec.categories):
            spec = spec.model_copy(update={"list_separator": spec.list_separator or LIST_MARK})
        categories = {
            name: _cells(sheet[name], spec.list_separator).categorical() for name in spec.categories
        }
        for name in filter(None, [*spec.text, spec.feature, spec.value]):
            categories[name] = sheet[name].lists_as_text().categorical()
        if spec.friend:
            categories[spec.friend] = known["user"].match(sheet.ids(spec.friend)).categorical()
        rows = Table(keys("user"), keys("item"), time, numbers, categories)
        return SideTable(self.name, spec, in_order(rows))


def side_tables(
    files: Sequence[SideFile],
    spec: Spec,
    known: Mapping[Side, KnownIds],
    entities: Mapping[Side, Entities],
) -> tuple[dict[str, SideTable], Entities, Entities]:
    """The tables, and the users and items with the summaries of those that have no times."""
    entities, tables = dict(entities), dict[str, SideTable]()
    for file in files:
        table = file.table(known, entities, spec.timezone)
        for side in file.spec.sides:
            if _lists_its_ids(file.spec, side, spec):
                entities[side] = _listing(entities[side], table.keys(side).categories)
        tables[file.name] = table = _with_free_names(table, entities, tables)
        for side in file.spec.sides:
            if file.spec.feature:
                ids = known[side].match(file.id_columns(side)[0])
                entities[side] = LongForm(file.name, file.spec, file.sheet).added_to(
                    entities[side], ids
                )
    # Only now is every id listed that any of the tables has rows for.
    for table in tables.values():
        for side in () if table.spec.time or table.spec.feature else table.spec.sides:
            entities[side] = table.summarised(side, entities[side])
    return tables, entities["user"], entities["item"]


def _lists_its_ids(table: SideTableSpec, side: Side, spec: Spec) -> bool:
    """A new user needs a row to be described. An item's row makes it a candidate, in every fold."""
    if table.category(side):
        return False
    # A row with a time could tell a fold of an item that comes later.
    is_catalogue = not table.time and not (spec.items and spec.items.file)
    return side == "user" or is_catalogue or bool(table.feature)


def _listing(entities: Entities, ids: pd.Index) -> Entities:
    every = entities.ids.append(ids[~among(ids, entities.ids)]).sort_values()
    return replace(entities.reindex(every), listed=np.ones(len(every), bool))


def _with_free_names(
    table: SideTable, entities: Mapping[Side, Entities], earlier: Mapping[str, SideTable]
) -> SideTable:
    """A column whose name the users or the items already have gets its table's name before it."""

    def names(one: SideTable) -> list[str]:
        return [*one.spec.categories, *one.spec.numbers, *one.spec.text]

    taken = {name for other in earlier.values() for name in (other.name, *names(other))}
    for own in map(entities.__getitem__, table.spec.sides):
        taken |= {*own.categories, *own.numbers, *own.text}
    renamed = {name: f"{table.name}_{name}" for name in names(table) if name in taken}
    if table.name in (*taken, *names(table)):
        renamed = {**renamed, table.name: f"{table.name}_rows"}
    return replace(table, renamed=renamed)


def _as_values_of(column: Column, entities: Entities, side: Side, category: str) -> Column:
    """A key column, spelled as the values of that category are."""
    if category not in entities.categories:
        raise InputError(
            f"{column.file}: {side}_category = {category!r} isn't among the {side}s' categories. "
            f"{suggest(category, entities.categories)}"
        )
    values = entities.categories[category].values
    column = KnownIds([(f"[{side}s]", values)]).match(
        column.with_values(spelled_alike([column.values, values])[0])
    )
    if not among(column.values, values).any():
        raise InputError(
            f"{column.file}: no {column.name}, such as {column.values[0]!r}, is among the "
            f"{side}s' {category}. Check both columns."
        )
    return column


def _cells(column: Column, separator: str | None) -> Column:
    """With `separator` between the entries of each list, however the file writes its lists."""
    if separator is None or not holds_lists(column.values):
        return column
    distinct = column.take(np.unique(column.codes, return_index=True)[1])
    entries, lengths = split_column(distinct, None if separator == LIST_MARK else separator)
    offsets = np.append(0, np.cumsum(lengths))
    return column.with_values(join_lists(offsets, arrow(entries.cells), separator))
