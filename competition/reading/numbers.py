"""Numbers as programs and spreadsheets write them."""

from contextlib import suppress

import numpy as np
import pandas as pd
import pyarrow as pa

from shortlist.competition.arrays import Bools, Floats
from shortlist.competition.reading.columns import Column
from shortlist.competition.text import arrow, fullmatch

MISSING = r"(?i)|-|\\N|#?n/?a|nan|nat|none|null"
YES, NO = r"(?i)\+?1([.,]0*)?|true|t|yes|y", r"(?i)(0|-1)([.,]0*)?|false|f|no|n"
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
    advice = 'decimal = "." or "," for this file.'
    if semicolons:
        problem = f"could have a decimal or a thousands mark. Set {advice}"
        column.refuse(~missing & (sound[0] != sound[-1]), problem)
    if len(sound) < len(readings) and (semicolons or faults[0].any()):
        signs = faults[0] | faults[1]
        problem = f"alone shows which mark is the decimal one. Correct it, or set {advice}"
        column.refuse_format_from_one_cell(
            signs, ~missing & ~signs & (readings[0] != readings[1]), problem
        )
    return sound[0][column.codes]


def _read(text: pd.Index, decimal: str) -> Floats:
    thousands = "," if decimal == "." else "."
    whole = rf"(\d+|[1-9]\d{{0,2}}(\{thousands}\d{{3}})+)"
    fits = fullmatch(text, rf"[+-]?({whole}(\{decimal}\d*)?|\{decimal}\d+)([eE][+-]?\d+)?")
    digits = text.str.replace(thousands, "").str.replace(decimal, ".").where(fits, "nan")
    return arrow(digits).cast(pa.float64()).to_numpy()


def read_flags(column: Column, if_empty: bool | None = None) -> Bools:
    """(cells,) from ones and zeros, or words such as true and no."""
    yes, no = column.matches(YES), column.matches(NO)
    empty = (column.values == "") & (if_empty is not None)
    column.refuse(~(yes | no | empty), "is neither 1 nor 0, nor true or false. Correct it.")
    return (yes | (empty & bool(if_empty)))[column.codes]
