"""A table of pandas, Polars or Arrow."""

from collections.abc import Iterator
from typing import Any, Self

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from shortlist.competition.errors import InputError
from shortlist.competition.reading.tables import Batch, SourceTable
from shortlist.competition.reading.typed import as_text, from_pandas


def is_frame(data: object) -> bool:
    return hasattr(data, "columns") and hasattr(data, "__arrow_c_stream__")


class FrameTable(SourceTable):
    def __init__(self, name: str, data: Any) -> None:
        if not is_frame(data):
            kind = type(data).__name__
            raise InputError(f"{name}: is a {kind}. Give a table of pandas, Polars or Arrow.")
        if not isinstance(data, pd.DataFrame):
            # Polars' own export avoids the view types, which older Arrow can do little with.
            data = pa.table(data.to_arrow() if hasattr(data, "to_arrow") else data)
        elif any(level is not None and level not in data for level in data.index.names):
            data = data.reset_index(allow_duplicates=True)
        self.name, self.data = name, data
        self.header = data.column_names if isinstance(data, pa.Table) else list(map(str, data))
        self.require_within_limit()

    def batches(self, positions: list[int]) -> Iterator[Batch]:
        if isinstance(self.data, pa.Table):
            arrays = [self.data.column(at).combine_chunks() for at in positions]
        else:
            arrays = [from_pandas(self.data.iloc[:, at]) for at in positions]
        yield 1 + np.arange(len(self.data)), arrays

    def filled(self, name: str, word: str) -> Self:
        """Fill a column's missing cells with `word`, unless the column has `word` as text too."""
        _, arrays = next(self.batches([*range(len(self.header))]))
        cells = arrays[at := self.required_position(name)]
        if not cells.null_count or pc.any(pc.equal(text := as_text(cells), word)).as_py():
            return self
        arrays[at] = pc.if_else(cells.is_null(), word, text)
        return type(self)(self.name, pa.table(arrays, names=self.header))
