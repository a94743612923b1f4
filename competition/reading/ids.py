"""Ids are text, but spreadsheets treat them as numbers: undo that, or say that it happened."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from shortlist.competition.arrays import Bools, Ints
from shortlist.competition.reading.columns import Column
from shortlist.competition.reading.list_cells import TYPED
from shortlist.competition.text import arrow, fullmatch, text_index

FLOAT = r"-?\d+[.,]0+"
EXPONENT = r"-?\d([.,]\d+)?[eE]\+\d+|-?\d[.,]\d+[eE]\d+"  # but `12e3` may be hexadecimal
LIST = rf"""(?s){TYPED}.*|\[\s*['"\d].*\]"""
ASCII = "[[:ascii:]]*"
EXCEL_DIGITS = 15
EVIDENCE_BITS = 30  # ids are taken for rounded if chance would fit them once in 2**30 times
CHANCE_PAIRS = 2  # so many pairs like `7` and `007` in one file may be a coincidence
AS_TEXT = "Export the file again with this column as text."
GROUPED = f"has thousands marks, as if it were a number. {AS_TEXT}"


def among(ids: pd.Index, known: pd.Index) -> Bools:
    """(ids,) like `isin`, which would turn every known id into a Python object."""
    if len(ids) == 0:
        return np.zeros(0, bool)
    return pc.is_in(arrow(ids), arrow(known)).to_numpy(zero_copy_only=False)


def locate(ids: pd.Index, known: pd.Index) -> Ints:
    """(ids,) their places in `known`, or -1: like `get_indexer`, which is slow for text."""
    return pc.index_in(arrow(ids), arrow(known)).fill_null(-1).to_numpy()


def require_ids(column: Column) -> Column:
    column.refuse(column.values == "", "is empty. Fill it in or remove the row.")
    column.refuse(
        column.matches(EXPONENT) | _rounded(column.values),
        f"was rounded, by a spreadsheet or a float too narrow for it. {AS_TEXT}",
    )
    column.refuse(column.matches("\\d{1,3}([,\u00a0\u202f]\\d{3})+"), GROUPED)
    column.refuse(column.matches(LIST), "is a list, where one id is needed.")
    column.refuse(column.matches("(?s).*\n.*"), "holds a line break. Look for a stray quote mark.")
    return column


def _rounded(ids: pd.Index) -> Bools:
    """(ids,) the long numbers, if they all are what a float or a spreadsheet would round to."""
    long = fullmatch(ids, r"[1-9]\d{7,18}(\.0+)?")
    written = ids[np.flatnonzero(long)[:1000]]
    numbers = arrow(_without_decimals(written)).cast(pa.uint64()).to_numpy()
    singles, doubles = numbers.astype(np.float32), numbers.astype(float)
    excel = 10 ** (np.floor(np.log10(doubles)) + 1 - EXCEL_DIGITS)
    for spacing in (np.spacing(singles), np.spacing(doubles), excel):
        # Ids that merely count in twos or in thousands fit no spacing this exactly.
        coarse = spacing > 2
        steps, rest = np.divmod(numbers[coarse], spacing[coarse].astype(np.uint64))
        sure = np.log2(spacing[coarse]).sum() > EVIDENCE_BITS
        if sure and not rest.any() and np.gcd.reduce(steps) == 1:
            return long
    # A float is also printed with the fewest digits that tell it from the next.
    floats = fullmatch(written, FLOAT)
    sure = np.log2(np.spacing(singles[floats]).clip(min=1)).sum() > EVIDENCE_BITS
    shortest = sure and (singles.astype(str).astype(float) == doubles)[floats].all()
    return long & (shortest or (np.spacing(doubles[floats]) > 1).any())


def lost_zeros(ids: pd.Index, known: pd.Index) -> Bools:
    """(ids,) those like `7` where `known` has `007` but no `7`.

    Where `ids` has both, they are two ids, unless it has several such pairs and `known` has
    none: then two exports were joined, and one had lost its zeros.
    """
    bare = _unpadded(known)
    if len(bare) == 0:
        return np.zeros(len(ids), bool)
    apart = among(bare, known)
    lost = among(ids, bare[~apart])
    paired = lost & among(ids, _unpadded(ids))
    return lost if paired.sum() > CHANCE_PAIRS and not apart.any() else lost & ~paired


def mend_floats(column: Column, known: pd.Index) -> Column:
    """With `51.0` read as `51` where only the latter is known."""
    floats = column.matches(FLOAT)
    if not floats.any():
        return column
    whole = _without_decimals(column.values)
    mend = floats & among(whole, known) & ~among(column.values, known)
    return column.respell(column.values.where(~mend, whole))


def mend_accents(column: Column, known: pd.Index) -> Column:
    """Unicode has two spellings of `é`. Each id gets the one that comes first in `known`."""
    accented = ~column.matches(ASCII)
    if not accented.any():
        return column
    spellings = known[~fullmatch(known, ASCII)].append(column.values[accented])
    forms = spellings.str.normalize("NFD")
    first = spellings[locate(forms[-accented.sum() :], forms)]
    mended = pc.replace_with_mask(arrow(column.values), accented, arrow(first))
    return column.respell(text_index(mended))


def mend(column: Column, known: pd.Index, source: str) -> Column:
    """With its ids spelled as in `known`, which come from `source`."""
    column = mend_accents(mend_floats(column, known), known)
    _refuse_lost_zeros(column, known, source)
    if (points := column.matches(r"\d{1,3}(\.\d{3})+")).any():
        digits = column.values.str.replace(".", "")
        column.refuse(points & among(digits, known) & ~among(column.values, known), GROUPED)
    return column


@dataclass(frozen=True)
class Spelling:
    """How one kind of id is read across a competition's files."""

    references: Sequence[Column]  # where they differ in accents, the first one decides
    drop_decimals: bool

    @classmethod
    def learn(cls, references: Sequence[Column], listings: Sequence[Column]) -> Self:
        """From the samples, the tables and the events before the validation window.

        No later event is a reference, so none can change how an earlier one is read. `listings`
        name each id once, so one that has both `51` and `51.0` shows them to be two ids.
        """
        drop = any(
            among(ids, c.values).any() for ids in map(_wholes, references) for c in references
        )
        if drop := drop and not any(among(_wholes(c), c.values).any() for c in listings):
            references = [c.respell(_without_decimals(c.values)) for c in references]
        return cls(references, drop)

    def read(self, column: Column) -> Column:
        if self.drop_decimals:
            column = column.respell(_without_decimals(column.values))
        known = text_index().append([reference.values for reference in self.references])
        column = mend_accents(mend_floats(column, known), known)
        # A file that has both `7` and `007` shows the others that they are two ids.
        others = [r.values for r in self.references if r.file != column.file]
        apart = [bare[among(bare, ids)] for ids in others if len(bare := _unpadded(ids))]
        for reference in self.references:
            _refuse_lost_zeros(column, reference.values.append(apart), reference.file)
        return column


def _refuse_lost_zeros(column: Column, known: pd.Index, source: str) -> None:
    problem = f"lost the leading zeros that it has in {source}. {AS_TEXT}"
    column.refuse(lost_zeros(column.values, known), problem)


def _unpadded(ids: pd.Index) -> pd.Index:
    """The numbers that have leading zeros, without them."""
    # The pattern is slow, and most ids fail it at their first character.
    ids = ids[ids.str.startswith("0")]
    return ids[fullmatch(ids, r"0\d+")].str.replace(r"^0+(\d)", r"\1", regex=True)


def _wholes(column: Column) -> pd.Index:
    """Its ids like `51.0`, as `51`."""
    return _without_decimals(column.values[column.matches(FLOAT)])


def _without_decimals(ids: pd.Index) -> pd.Index:
    return ids.str.replace(r"^(-?\d+)[.,]0+$", r"\1", regex=True)
