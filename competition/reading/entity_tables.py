"""From the user, item, part and group tables to what they say, whatever the order of their rows."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from scipy import sparse

from shortlist.competition.arrays import Floats, Ints
from shortlist.competition.entities import Category, Entities, Groups
from shortlist.competition.reading.columns import Column
from shortlist.competition.reading.dates import days_from_seconds, parse_dates
from shortlist.competition.reading.folder import Sources
from shortlist.competition.reading.sheets import Sheet
from shortlist.competition.table_specs import (
    PART_COUNT,
    GroupsSpec,
    ItemsSpec,
    PartsSpec,
    TableSpec,
)
from shortlist.competition.text import arrow, fullmatch, text_index


def read_sheet(sources: Sources, spec: TableSpec) -> Sheet:
    extras = [spec.title, spec.published] if isinstance(spec, ItemsSpec) else []
    names = [spec.id, spec.created, *spec.categories, *spec.numbers, *spec.text, *extras]
    return Sheet.read(sources, spec, names, spec.list_separator)


def to_entities(sheet: Sheet, ids: Column, spec: TableSpec, timezone: str) -> Entities:
    ids.refuse_repeats()
    order = ids.cells.argsort()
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
        text={name: sheet[name].cells[order] for name in spec.text},
    )
    if spec.id_time:
        entities = replace(entities, created=_objectid_days(entities.ids, timezone))
    if spec.created:
        days = parse_dates(sheet[spec.created], timezone, time_format=spec.time_format)
        entities = replace(entities, created=days[order])
    if isinstance(spec, ItemsSpec) and spec.title:
        entities = replace(entities, titles=sheet[spec.title].cells[order])
    if isinstance(spec, ItemsSpec) and spec.published:
        days = parse_dates(sheet[spec.published], timezone, time_format=spec.time_format)
        entities = replace(entities, dates={"published": days[order]})
    return entities


def with_parts(
    items: Entities, sheet: Sheet, ids: Column, spec: PartsSpec, timezone: str
) -> Entities:
    """Parts of items that the item table doesn't list are left out."""
    owners = items.ids.get_indexer(ids.values)[ids.codes]
    known = owners >= 0
    owners = owners[known]
    text = {
        name: _joined(_members(owners, sheet[name].take(known), len(items))) for name in spec.text
    }
    numbers = {name: _sums(owners, sheet.numbers(name)[known], len(items)) for name in spec.numbers}
    numbers[PART_COUNT] = np.bincount(owners, minlength=len(items)).astype(float)
    dates = dict(items.dates)
    if spec.objectid:
        created = pd.Series(_objectid_days(sheet[spec.objectid].cells[known], timezone))
        span = created.groupby(owners).agg(["min", "max"]).reindex(range(len(items)))
        dates |= {"first_part": span["min"].to_numpy(), "last_part": span["max"].to_numpy()}
    return replace(items, text=items.text | text, numbers=items.numbers | numbers, dates=dates)


def read_groups(sources: Sources, spec: GroupsSpec) -> tuple[Groups, Column]:
    """The groups, and the column of their ids."""
    sheet = Sheet.read(sources, spec, [spec.id, spec.name])
    ids = sheet.ids(spec.id)
    ids.refuse_repeats()
    order = ids.cells.argsort()
    return Groups(ids.cells[order], sheet[spec.name].cells[order], spec.category), ids


def _category(column: Column, separator: str | None) -> Category:
    owners = np.arange(len(column))
    if separator is None:
        return _members(owners, column, len(column))
    entries, lengths = column.split(separator)
    return _members(np.repeat(owners, lengths), entries, len(column))


def _members(owners: Ints, labels: Column, size: int) -> Category:
    values = labels.categorical()
    given = values.codes >= 0
    return _pairs(owners[given], values.codes[given], size, values.categories)


def _pairs(owners: Ints, codes: Ints, size: int, values: pd.Index) -> Category:
    pairs = owners.astype(np.int32), codes.astype(np.int32)
    members = sparse.csr_array((np.ones(len(owners), np.float32), pairs), (size, len(values)))
    members.data[:] = 1
    return Category(values, members)


def _prefixes(category: Category, separator: str) -> Category:
    first_parts = pc.list_element(pc.split_pattern(arrow(category.values), separator), 0)
    codes, values = text_index(first_parts).str.strip().factorize(sort=True)
    pairs = category.members.tocoo()
    return _pairs(pairs.row, codes[pairs.col], pairs.shape[0], values)


def _joined(category: Category) -> pd.Index:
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
