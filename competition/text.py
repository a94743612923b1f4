"""Columns of text, such as ids, held by Arrow on every pandas that we support."""

from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from shortlist.competition.arrays import Bools, Ints

# What pandas 3 calls "str". Before 2.3 it had another name, and "str" meant Python objects.
TEXT = (
    pd.StringDtype("pyarrow_numpy")
    if pd.__version__.startswith("2.2.")
    else pd.StringDtype("pyarrow", na_value=np.nan)
)


def text_index(values: Any = ()) -> pd.Index:
    """From a list, an array, an Index or an Arrow array. Numbers become their digits."""
    return pd.Index(pd.array(values, dtype=TEXT))


def text_at(text: pd.Index, rows: Ints) -> pd.Index:
    """With "" for row -1."""
    return text.insert(len(text), "")[rows]


def text_of(column: pd.Categorical) -> pd.Index:
    """With "" for a missing value."""
    return text_at(text_index(column.categories), column.codes)


def join_lists(offsets: Ints, entries: pa.LargeStringArray, separator: str) -> pd.Index:
    """A cell for each list. List `n` holds `entries[offsets[n]:offsets[n + 1]]`."""
    lists = pa.LargeListArray.from_arrays(offsets, entries)
    return text_index(pc.binary_join(lists, pa.scalar(separator, pa.large_string())))


def arrow(text: pd.Index) -> pa.LargeStringArray:
    array = pa.array(text, pa.large_string())
    return array.combine_chunks() if isinstance(array, pa.ChunkedArray) else array


def fullmatch(text: pd.Index, pattern: str) -> Bools:
    """(text,) like `str.fullmatch`, which before pandas 2.3 takes `a|b` to match `ab`."""
    return pc.match_substring_regex(arrow(text), f"^(?:{pattern})$").to_numpy(zero_copy_only=False)
