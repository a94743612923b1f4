"""Read the tables of users, items and groups. The order of their rows never matters."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd
import pyarrow.compute as pc

from shortlist.competition.arrays import Floats
from shortlist.competition.entities import Category, Entities, Groups
from shortlist.competition.reading.columns import Column
from shortlist.competition.reading.date_columns import read_numbers
from shortlist.competition.reading.dates import days_from_seconds, read_days
from shortlist.competition.reading.folder import Sources
from shortlist.competition.reading.forms.joins import read_sheet
from shortlist.competition.reading.ids import KnownIds, spelled_alike
from shortlist.competition.reading.list_cells import holds_lists, split_column
from shortlist.competition.reading.tables import Sheet
from shortlist.competition.table_specs import (
    ON_SALE_FROM,
    ON_SALE_UNTIL,
    GroupsSpec,
    ItemsSpec,
    TableSpec,
)
from shortlist.competition.text import arrow, fullmatch, text_index


def read_entities(
    sources: Sources,
    spec: TableSpec | None,
    timezone: str,
    others: Sequence[Column],
    samples: Sequence[Column] = (),
) -> tuple[Entities, KnownIds]:
    """The users or the items. `others` are the columns that may decide how an id is spelled."""
    if spec is None or spec.id is None:
        return Entities.bare(text_index()), KnownIds.across([*samples, *others], samples)
    sheet = _distinct_rows(sources, spec, spec.id)
    ids = sheet.ids(spec.id)
    known = KnownIds.across([*samples, *others, ids], [*samples, ids])
    return _entities(sheet, known.match(ids), spec, timezone), known


def read_groups(sources: Sources, spec: GroupsSpec) -> tuple[Groups, KnownIds]:
    sheet = read_sheet(sources, spec.file, spec, [spec.id], [spec.name])
    ids = sheet.ids(spec.id)
    ids.refuse_repeats()
    order = ids.cells.argsort()
    groups = Groups(ids.cells[order], sheet[spec.name].cells[order], spec.category)
    return groups, replace(KnownIds.exactly(ids), complete=(ids.file, ids.values))


def _distinct_rows(sources: Sources, spec: TableSpec, id_column: str) -> Sheet:
    """Rows that say the same count once, so a log that repeats each title will do."""
    extras = [spec.title, *spec.dates.values()] if isinstance(spec, ItemsSpec) else []
    names = [spec.created, *spec.categories, *spec.numbers, *spec.text, *extras]
    sheets = [
        read_sheet(sources, f, spec, [id_column], names, joins=spec.joins) for f in spec.files
    ]
    sheet = sheets[0]
    if sheets[1:]:
        for name in spec.categories:
            spelled = spelled_alike([one[name].values for one in sheets])
            for one, values in zip(sheets, spelled, strict=True):
                one.columns[name] = one[name].with_values(values)
        file, rows = (
            " or ".join(one.file for one in sheets),
            np.concatenate([s.rows for s in sheets]),
        )
        columns = {
            name: replace(Column.concatenate([one[name] for one in sheets], rows), file=file)
            for name in sheet.columns
        }
        sheet = replace(sheet, file=file, rows=rows, columns=columns)
    codes = pd.DataFrame({name: column.codes for name, column in sheet.columns.items()})
    return sheet.take(~codes.duplicated().to_numpy())


def _entities(sheet: Sheet, ids: Column, spec: TableSpec, timezone: str) -> Entities:
    ids.refuse_repeats()
    order = ids.cells.argsort()

    def text(name: str) -> pd.Index:
        return sheet[name].lists_as_text(spec.list_separator).cells[order]

    def days(name: str) -> Floats:
        return read_days(sheet, name, timezone, spec.time_unit, spec.time_format)[order]

    categories = {
        name: _category(sheet[name].take(order), spec.list_separator) for name in spec.categories
    }
    for name, prefix in spec.prefixes.items():
        categories[name] = _prefixes(categories[prefix.column], prefix.separator)
    entities = replace(
        Entities.bare(ids.cells[order]),
        listed=np.ones(len(ids), bool),
        categories=categories,
        numbers={
            n: read_numbers(sheet, n, spec.time_format, timezone)[order] for n in spec.numbers
        },
        text={name: text(name) for name in spec.text},
    )
    if spec.id_time:
        entities = replace(entities, created=objectid_days(entities.ids, timezone))
    if spec.created:
        entities = replace(entities, created=days(spec.created))
    if isinstance(spec, ItemsSpec) and spec.title:
        entities = replace(entities, titles=text(spec.title))
    if isinstance(spec, ItemsSpec):
        entities = replace(entities, dates={key: days(name) for key, name in spec.dates.items()})
        if spec.on_sale_from and spec.on_sale_until:
            never = np.floor(entities.dates[ON_SALE_FROM]) > entities.dates[ON_SALE_UNTIL]
            problem = f"has its {spec.on_sale_until} before its {spec.on_sale_from}. Correct it."
            ids.take(order).refuse_cells(never, problem)
    return entities


def _category(column: Column, separator: str | None) -> Category:
    owners, rows = np.arange(len(column)), len(column)
    if separator or holds_lists(column.values):
        column, lengths = split_column(column, separator)
        owners = np.repeat(owners, lengths)
    return Category.of(owners, column.categorical(), rows)


def _prefixes(category: Category, separator: str) -> Category:
    first_parts = pc.list_element(pc.split_pattern(arrow(category.values), separator), 0)
    pairs = category.members.tocoo()
    labels = pd.Categorical(text_index(first_parts).str.strip())[pairs.col]
    return Category.of(pairs.row, labels, pairs.shape[0])


def objectid_days(ids: pd.Index, timezone: str) -> Floats:
    valid = fullmatch(ids, "[0-9a-fA-F]{24}")
    seconds = np.full(len(ids), np.nan)
    seconds[valid] = np.frombuffer(bytes.fromhex("".join(ids[valid].str[:8].tolist())), ">u4")
    return days_from_seconds(seconds, timezone)
