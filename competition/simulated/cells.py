"""Lists inside a cell."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from shortlist.competition.arrays import Ints
from shortlist.competition.text import text_index


def list_cells(rows: Ints, values: Ints, names: pd.Index, count: int, separator: str) -> pd.Index:
    """`count` cells, each joining its row's distinct values, in the order of `names`."""
    distinct_pairs = np.unique(rows.astype(np.int64) * len(names) + values)
    rows, values = np.divmod(distinct_pairs, len(names))
    offsets = np.searchsorted(rows, np.arange(count + 1))
    lists = pa.ListArray.from_arrays(offsets, pa.array(names.tolist(), pa.string()).take(values))
    return text_index(pc.binary_join(lists, separator))
