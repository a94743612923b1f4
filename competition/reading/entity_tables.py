"""Read the tables of users, items, item parts and groups. The order of their rows never matters."""

import logging
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from shortlist.competition.arrays import Floats, Ints
from shortlist.competition.entities import Category, Entities, Groups
from shortlist.competition.reading.columns import Column
from shortlist.competition.reading.dates import days_from_seconds, read_days
from shortlist.competition.reading.folder import Sources
from shortlist.competition.reading.forms.features import FeaturesFile
from shortlist.competition.reading.forms.joins import read_sheet
from shortlist.competition.reading.ids import KnownIds, spelled_alike
from shortlist.competition.reading.list_cells import holds_lists, split_column
from shortlist.competition.reading.tables import Sheet
from shortlist.competition.table_specs import (
    ON_SALE_FROM,
    ON_SALE_UNTIL,
    PART_COUNT,
    GroupsSpec,
    ItemsSpec,
    PartsSpec,
    TableSpec,
)
from shortlist.competition.text import arrow, fullmatch, text_index

log = logging.getLogger("shortlist")


def read_entities(
    sources: Sources,
    spec: TableSpec | None,
    timezone: str,
    history: Sequence[Column],
    samples: Sequence[Column] = (),
) -> tuple[Entities, KnownIds]:
    """The users or the items. No event later than `history` can change how an id is read."""
    entities = Entities.bare(text_index())
    if spec is None:
        return entities, KnownIds.across([*samples, *history], samples)
    own = []  # the ids of the main table, if there is one
    if spec.id:
        sheet = _distinct_rows(sources, spec, spec.id)
        own.append(sheet.ids(spec.id))
    features = [FeaturesFile.read(sources, table) for table in spec.features]
    tables = [*own, *(file.ids for file in features)]
    known = KnownIds.across([*samples, *history, *tables], [*samples, *own])
    if own:
        entities = _entities(sheet, known.match(own[0]), spec, timezone)
    for file in features:
        entities = file.added_to(entities, known.match(file.ids))
    if isinstance(spec, ItemsSpec) and spec.parts:
        entities = _with_parts(entities, known, sources, spec.parts, timezone)
    complete = (tables[0].file, entities.ids) if spec.complete else None
    return entities, replace(known, complete=complete)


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
        read_sheet(sources, f, spec, [id_column], names, joins=spec.joins) for f in spec.own_files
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
        numbers={name: sheet.numbers(name)[order] for name in spec.numbers},
        text={name: text(name) for name in spec.text},
    )
    if spec.id_time:
        entities = replace(entities, created=_objectid_days(entities.ids, timezone))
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


def _with_parts(
    items: Entities, known: KnownIds, sources: Sources, spec: PartsSpec, timezone: str
) -> Entities:
    """Parts of items that the item table doesn't list are left out."""
    if spec.file not in sources:
        log.info("%s is absent: going on without it", spec.file)
        return items
    names = [spec.objectid, *spec.text]
    sheet = read_sheet(sources, spec.file, spec, [spec.id], names, spec.numbers)
    ids = known.match(sheet.ids(spec.id))
    owners = items.ids.get_indexer(ids.values)[ids.codes]
    owners, sheet = owners[owners >= 0], sheet.take(owners >= 0)
    text = {
        name: _as_lines(Category.of(owners, sheet[name].lists_as_text().categorical(), len(items)))
        for name in spec.text
    }
    numbers = {name: _sums(owners, sheet.numbers(name), len(items)) for name in spec.numbers}
    numbers[PART_COUNT] = np.bincount(owners, minlength=len(items)).astype(float)
    dates = dict(items.dates)
    if spec.objectid:
        created = pd.Series(_objectid_days(sheet[spec.objectid].cells, timezone))
        span = created.groupby(owners).agg(["min", "max"]).reindex(range(len(items)))
        dates |= {"first_part": span["min"].to_numpy(), "last_part": span["max"].to_numpy()}
    return replace(items, text=items.text | text, numbers=items.numbers | numbers, dates=dates)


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


def _as_lines(category: Category) -> pd.Index:
    members = category.members
    lists = pa.LargeListArray.from_arrays(members.indptr, arrow(category.values[members.indices]))
    return text_index(pc.binary_join(lists, pa.scalar("\n", pa.large_string())))


def _sums(owners: Ints, values: Floats, size: int) -> Floats:
    """NaN for an item with no value. Sorting keeps the rows' order out of the last digit."""
    order = np.argsort(values)[: np.count_nonzero(~np.isnan(values))]
    sums = np.bincount(owners[order], values[order], size)
    return np.where(np.bincount(owners[order], minlength=size) > 0, sums, np.nan)


def _objectid_days(ids: pd.Index, timezone: str) -> Floats:
    valid = fullmatch(ids, "[0-9a-fA-F]{24}")
    seconds = np.full(len(ids), np.nan)
    seconds[valid] = np.frombuffer(bytes.fromhex("".join(ids[valid].str[:8].tolist())), ">u4")
    return days_from_seconds(seconds, timezone)
