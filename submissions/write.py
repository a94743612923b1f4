"""Fill in the sample's answers and write the file, a block of rows at a time."""

from collections.abc import Iterable
from dataclasses import replace
from functools import reduce
from pathlib import Path
from typing import IO

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import parquet

from shortlist.competition.arrays import Ints
from shortlist.competition.atomic import atomic
from shortlist.competition.layouts.sample import Sample
from shortlist.competition.lists import IdLists
from shortlist.competition.reading.columns import LIST_MARK
from shortlist.competition.reading.typed import as_text, is_list_type
from shortlist.competition.spec import Split
from shortlist.competition.text import arrow, text_index
from shortlist.competition.track import Track

Block = dict[str, pd.Index | pa.Array]


def write_submission(path: Path, track: Track, lists: IdLists, split: Split = "test") -> None:
    """Write the lists' scores if the sample has a row for each pair, and otherwise their order."""
    sample = track.sample_of(split)
    if split == "test":
        if not lists.users.equals(track.rows):
            lists = lists.reindex(track.rows)
        if sample.layout.of_pairs:
            assert sample.to_order is not None
            lists = sample.layout.numbered(lists.on_pairs(sample.to_order, missing=0))
        elif track.lengths is not None:
            lists = _with_lengths(lists, track.lengths, sample.to_order or track.candidates)
    lists = track.spelling.written(lists)
    write_file(path, sample, lists if sample.ids is None else replace(lists, users=sample.ids))


def _with_lengths(lists: IdLists, lengths: Ints, given: IdLists | None) -> IdLists:
    """Each list cut to the sample's length, or completed with the request's other `given` items.

    A list can be short because a user's table omits candidates, or the sample lists one twice. The
    missing ones follow in order of id, as their order in the organisers' file may leak the labels.
    """
    if given is not None and (lists.lengths < lengths).any():
        given = given.reindex(lists.users)
        parts = [lists, given.keep((lists.find(given) < 0) & ~given.repeated)]
        parts.append(given.keep(given.repeated))
        ids = lists.ids.append(given.ids).unique().sort_values()
        rows = np.concatenate([part.rows for part in parts])
        codes = np.concatenate([ids.get_indexer(part.ids)[part.codes] for part in parts])
        turn = np.repeat(np.arange(len(parts)), [len(part.codes) for part in parts])
        order = np.lexsort((np.where(turn > 0, codes, 0), turn, rows))
        counts = np.bincount(rows, minlength=len(lengths))
        lists = IdLists.from_lengths(lists.users, counts, codes[order], ids)
    return lists.keep(lists.slots < lengths[lists.rows])


def write_file(path: Path, sample: Sample, lists: IdLists) -> None:
    with atomic(path) as file:
        if sample.parquet is None:
            file.write(_csv_lines([text_index([name]) for name in sample.header]))
            for block in sample.filled(lists):
                file.write(_csv_lines(block.values()))
        else:
            _write_parquet(file, _schema(sample, lists), sample.filled(lists))


def _csv_lines(columns: Iterable[pd.Index | pa.Array]) -> bytes:
    lines = reduce(lambda left, right: left + "," + right, map(_quoted, columns))
    lines = lines.where(lines != "", '""')  # as readers skip an empty line
    return "".join((lines + "\n").tolist()).encode()


def _quoted(cells: pd.Index | pa.Array) -> pd.Index:
    if isinstance(cells, pa.Array):
        cells = text_index(as_text(cells)).str.lstrip(LIST_MARK).str.replace(LIST_MARK, " ")
    cells = text_index(cells)
    special = cells.str.contains('[",\r\n]')
    if not special.any():
        return cells
    return cells.where(~special, '"' + cells.str.replace('"', '""') + '"')


def _schema(sample: Sample, lists: IdLists) -> pa.Schema:
    """The sample's types, unless its placeholders are of one that can't hold the answers."""
    assert sample.parquet is not None
    if sample.layout.of_pairs:
        assert lists.scores is not None
        values, wider = pa.array(lists.scores), pa.float64()
    else:
        values, wider = arrow(lists.ids), pa.string()

    def fitting(kind: pa.DataType) -> pa.DataType:
        if is_list_type(kind):
            inner = fitting(kind.value_type)
            is_fixed = pa.types.is_fixed_size_list(kind)
            return kind if inner == kind.value_type and not is_fixed else pa.list_(inner)
        return kind if _holds(kind, values) else wider

    answers = sample.layout.answers
    return pa.schema(
        field.with_type(fitting(field.type)) if field.name in answers else field
        for field in sample.parquet
    )


def _holds(kind: pa.DataType, values: pa.Array) -> bool:
    """Whether none of them changes, as `007` or 0.5 would in a column of integers."""
    try:
        return bool(values.cast(kind).cast(values.type).equals(values))
    except pa.ArrowException:
        return False


def _write_parquet(file: IO[bytes], schema: pa.Schema, blocks: Iterable[Block]) -> None:
    with parquet.ParquetWriter(file, schema) as writer:
        for block in blocks:
            columns = [_typed(block[field.name], field.type) for field in schema]
            writer.write_table(pa.table(columns, schema=schema))


def _typed(cells: pd.Index | pa.Array, kind: pa.DataType) -> pa.Array:
    if isinstance(cells, pd.Index):
        text = arrow(cells)
        cells = pc.if_else(pc.equal(text, ""), None, text)
        if is_list_type(kind):
            cells = pc.split_pattern(cells, " ")
            cells = cells.fill_null(pa.scalar([], cells.type))
    return cells.cast(kind)
