"""Read a table's declared columns, looking up any that it lacks in the tables joined to it."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace

import numpy as np

from shortlist.competition.arrays import Floats, Ints
from shortlist.competition.errors import InputError
from shortlist.competition.reading.columns import Column
from shortlist.competition.reading.dates import holds_dates
from shortlist.competition.reading.folder import Sources
from shortlist.competition.reading.ids import KnownIds, locate
from shortlist.competition.reading.tables import Sheet, SourceTable
from shortlist.competition.table_specs import FileFormat, JoinSpec
from shortlist.competition.text import text_index


def read_sheet(
    sources: Sources,
    file: str,
    file_format: FileFormat,
    ids: Sequence[str],
    text: Iterable[str | None] = (),
    numbers: Iterable[str | None] = (),
    joins: Sequence[JoinSpec] = (),
) -> Sheet:
    """Each column comes from the first table that has it. None stands for a key left out."""
    ids_and_text = [*ids, *(join.on for join in joins), *filter(None, text)]
    names = list(dict.fromkeys([*ids_and_text, *filter(None, numbers)]))
    only_numbers = set(names) - set(ids_and_text)
    tables = [sources.table(file, file_format, names)]
    tables += [sources.table(join.file, join, [join.key, *names]) for join in joins]
    homes = {name: _table_with(name, tables) for name in names}
    own, *looked_up = ([name for name in names if homes[name] is table] for table in tables)

    sheet = replace(tables[0].read(own, only_numbers), decimal=file_format.decimal)
    sheet = sheet.without_total([*ids, *(join.on for join in joins)])
    if len(sheet) == 0:
        raise InputError(f"{sheet.file}: has no rows. Export it again, or leave it out.")
    for join, table, wanted in zip(joins, tables[1:], looked_up, strict=True):
        if join.on not in sheet.columns:
            raise InputError(f"{table.name}: is joined on {join.on!r}, which no earlier file has.")
        if set(wanted) & set(ids):
            sheet.ids(join.on)
        sheet = _joined(sheet, join, table, wanted, only_numbers)
    return sheet


def look_up(
    keys: Column, join: JoinSpec, table: SourceTable, names: Sequence[str], numbers: Collection[str]
) -> tuple[Sheet, Ints]:
    """The joined table's columns, and (keys' values,) the row of each: -1 for an empty key."""
    found = replace(table.read([join.key, *names], numbers), decimal=join.decimal)
    ids = found.ids(join.key)
    ids.refuse_repeats()
    spelled = KnownIds.exactly(ids).match(keys)
    places = np.full(len(keys.values), -1, np.int32)
    places[keys.codes] = locate(spelled.values, ids.cells)[spelled.codes]
    keys.refuse((places < 0) & (keys.values != ""), f"is unknown: {ids.file} doesn't list it.")
    return found, places


def narrowed(numbers: Floats) -> Floats:
    """As float32, if that changes none of the numbers."""
    with np.errstate(over="ignore"):
        singles = numbers.astype(np.float32)
    return singles if ((singles == numbers) | np.isnan(numbers)).all() else numbers


def _table_with(name: str, tables: list[SourceTable]) -> SourceTable:
    """The first table that has the column, or else the main one, which will report it missing."""
    return next((table for table in tables if table.position(name) is not None), tables[0])


def _joined(
    sheet: Sheet, join: JoinSpec, table: SourceTable, names: list[str], numbers: Collection[str]
) -> Sheet:
    keys = sheet[join.on]
    found, places = look_up(keys, join, table, names, numbers)
    rows = places[keys.codes]
    columns, numeric = dict(sheet.columns), dict(sheet.numeric)
    for name in names:
        if name in numbers:
            try:
                numeric[name] = narrowed(np.append(found.numbers(name), np.nan))[rows]
            except InputError:
                if not holds_dates(found[name]):
                    raise
        if name not in numeric:
            columns[name] = _with_empty_cell(found[name]).take(rows)
    return replace(sheet, columns=columns, numeric=numeric)


def _with_empty_cell(column: Column) -> Column:
    """Append an empty cell, which row -1 then selects."""
    codes, values = column.values.append(text_index([""])).factorize()
    cells = codes.astype(np.int32)[np.append(column.codes, -1)]
    return replace(column, rows=np.pad(column.rows, (0, 1)), codes=cells, values=values)
