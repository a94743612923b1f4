"""Typed cells, from Parquet, JSON or a DataFrame, as the text that a CSV would hold."""

from typing import Any
from uuid import UUID

import numpy as np
import pandas as pd
import pandas.core.arrays.arrow.extension_types  # So that Arrow knows pandas' periods.
import pyarrow as pa
import pyarrow.compute as pc

from shortlist.competition.reading.columns import LIST_MARK

ARROW_TEXT = pa.large_string()


def from_pandas(series: pd.Series) -> pa.Array:
    try:
        array = pa.array(series, from_pandas=True)
    except (pa.ArrowException, OverflowError):  # a column of mixed types
        array = pa.array(series.map(cell_text, na_action="ignore"), ARROW_TEXT, from_pandas=True)
    return array.combine_chunks() if isinstance(array, pa.ChunkedArray) else array


def cell_text(cell: Any) -> str:
    """A float too large to hold every whole number gets an exponent, which no id may have."""
    if isinstance(cell, list | tuple | np.ndarray):
        return LIST_MARK + LIST_MARK.join(map(cell_text, cell))
    if isinstance(cell, float | np.floating) and cell.is_integer():
        exact = np.spacing(np.abs(cell)) <= 1
        return str(int(cell)) if exact else np.format_float_scientific(float(cell), trim="0")
    if isinstance(cell, bytes):
        return cell.decode(errors="backslashreplace")
    return "" if pd.isna(cell) is True else str(cell)


def as_dictionary(array: pa.Array) -> pa.DictionaryArray:
    if pa.types.is_integer(array.type):  # only the distinct ones need printing
        distinct = array.dictionary_encode(null_encoding="encode")
        return pa.DictionaryArray.from_arrays(distinct.indices, as_text(distinct.dictionary))
    return as_text(array).dictionary_encode()


def is_list_type(kind: pa.DataType) -> bool:
    return isinstance(kind, pa.ListType | pa.LargeListType | pa.FixedSizeListType)


def as_text(array: pa.Array) -> pa.LargeStringArray:
    kind = array.type
    if pa.types.is_dictionary(kind):
        return as_text(array.dictionary).take(array.indices).fill_null("")
    if isinstance(kind, pa.BaseExtensionType):
        periods = kind.extension_name == "pandas.period"
        return as_text(pa.array(array.to_pandas().dt.start_time) if periods else array.storage)
    if is_list_type(kind):
        if pa.types.is_nested(kind.value_type):
            raise pa.ArrowTypeError("its lists hold more than ids")
        offsets = np.append(0, np.cumsum(array.value_lengths().fill_null(0)))
        lists = pa.LargeListArray.from_arrays(offsets, as_text(array.flatten()))
        entries = pc.binary_join(lists, pa.scalar(LIST_MARK, ARROW_TEXT))
        marked = pc.utf8_replace_slice(entries, 0, 0, LIST_MARK)  # the first entry too
        return pc.if_else(pc.equal(entries, ""), "", marked)
    if kind == pa.binary(16):  # a UUID
        array = pa.array([cell and str(UUID(bytes=cell)) for cell in array.to_pylist()], ARROW_TEXT)
    if pa.types.is_timestamp(kind) and kind.tz:
        # It is stored in UTC. To print it in its zone, Arrow needs a database that Windows lacks.
        text = array.view(pa.timestamp(kind.unit)).cast(ARROW_TEXT)
        zone, nothing = pa.scalar("Z", ARROW_TEXT), pa.scalar("", ARROW_TEXT)
        return pc.binary_join_element_wise(text, zone, nothing).fill_null("")
    if pa.types.is_floating(kind):
        return _floats_as_text(array.to_numpy(zero_copy_only=False))
    return array.cast(ARROW_TEXT).fill_null("")


def _floats_as_text(floats: np.ndarray) -> pa.LargeStringArray:
    """One missing value turns a column of whole ids into floats, which must print as ids again."""
    codes, distinct = pd.factorize(floats.view(f"i{floats.itemsize}"))
    distinct = distinct.view(floats.dtype)
    widened = distinct.astype(np.promote_types(floats.dtype, np.float32))
    text = pa.array(widened, from_pandas=True).cast(ARROW_TEXT).fill_null("")
    whole = np.floor(distinct) == distinct
    digits = pa.array(map(cell_text, distinct[whole]), ARROW_TEXT)
    return pc.replace_with_mask(text, whole, digits).take(codes)
