"""Numbers as programs and spreadsheets write them."""

from contextlib import suppress

import numpy as np
import pandas as pd
import pyarrow as pa

from shortlist.competition.arrays import Floats
from shortlist.competition.reading.columns import Column
from shortlist.competition.text import arrow, fullmatch

MISSING = r"(?i)|-|\\N|#?n/?a|nan|nat|none|null"
DECORATION = r"^[A-Z]{1,2}\$|[$€£¥元'’ ]"


def parse_numbers(column: Column, decimal: str | None = None, semicolons: bool = False) -> Floats:
    """(cells,) float64, NaN where missing. The whole column shows which mark is the decimal one.

    Where it can't (`1,234`), that is the point, unless the file is split by `semicolons`.
    """
    if not semicolons and decimal != ",":
        with suppress(pa.ArrowInvalid):
            if np.isfinite(numbers := arrow(column.values).cast(pa.float64()).to_numpy()).all():
                return numbers[column.codes]
    missing = column.matches(MISSING)
    text = (
        column.values.str.normalize("NFKC")
        .str.replace(DECORATION, "", regex=True)
        .str.replace("\u2212", "-")
    )
    readings = [_read(text, mark) for mark in decimal or ".,"]
    faults = [~missing & ~np.isfinite(reading) for reading in readings]
    column.refuse(
        min(faults, key=np.count_nonzero), "isn't a number. Correct it or leave it empty."
    )
    sound = [reading for reading, bad in zip(readings, faults, strict=True) if not bad.any()]
    if semicolons:
        column.refuse(
            ~missing & (sound[0] != sound[-1]),
            'could have a decimal or a thousands mark. Set decimal = "." or "," for this file.',
        )
    return sound[0][column.codes]


def _read(text: pd.Index, decimal: str) -> Floats:
    thousands = "," if decimal == "." else "."
    whole = rf"(\d+|[1-9]\d{{0,2}}(\{thousands}\d{{3}})+)"
    fits = fullmatch(text, rf"[+-]?({whole}(\{decimal}\d*)?|\{decimal}\d+)([eE][+-]?\d+)?")
    digits = text.str.replace(thousands, "").str.replace(decimal, ".").where(fits, "nan")
    return arrow(digits).cast(pa.float64()).to_numpy()
