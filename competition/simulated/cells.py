"""The text of a synthetic table's cells, made without a loop: random ids, and lists."""

import numpy as np
import pandas as pd
import pyarrow as pa

from shortlist.competition.arrays import Ints
from shortlist.competition.text import arrow, join_lists, text_index


def list_cells(rows: Ints, values: Ints, names: pd.Index, count: int, separator: str) -> pd.Index:
    """`count` cells, each joining its row's distinct values, in the order of `names`."""
    distinct_pairs = np.unique(rows.astype(np.int64) * len(names) + values)
    rows, values = np.divmod(distinct_pairs, len(names))
    offsets = np.searchsorted(rows, np.arange(count + 1))
    return join_lists(offsets, arrow(names).take(values), separator)


def random_bytes(rng: np.random.Generator, count: int, width: int) -> Ints:
    return rng.integers(256, size=(count, width), dtype=np.uint8)


def hex_ids(rows: Ints) -> pd.Index:
    """One id for each row of bytes."""
    digits = np.frombuffer(rows.tobytes().hex().encode(), f"S{2 * rows.shape[1]}")
    return text_index(pa.array(digits, pa.binary()).cast(pa.large_string()))
