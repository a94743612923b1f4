"""Ids are text, but spreadsheets treat them as numbers: undo that, or say that it happened."""

from collections.abc import Sequence
from dataclasses import dataclass
from decimal import Decimal
from math import gcd
from typing import Self

import numpy as np
import pandas as pd
import pyarrow.compute as pc
from numpy.typing import ArrayLike, DTypeLike

from shortlist.competition.arrays import Bools, Ints
from shortlist.competition.reading.columns import LIST_MARK, Column
from shortlist.competition.text import arrow, fullmatch, text_index

FLOAT = r"-?\d+[.,]0+"
EXPONENT = r"-?\d([.,]\d+)?[eE]\+\d+|-?\d[.,]\d+[eE]\d+"  # but `12e3` may be hexadecimal
LIST = rf"""(?s){LIST_MARK}.*|\[\s*['"\d].*\]"""
EXCEL_DIGITS = 15
IDS_TRIED = 1000
FEW_IDS = 8  # ids are few if there are this many known ones for each
EVIDENCE_BITS = 30  # ids are taken for rounded if chance would fit them once in 2**30 times
CHANCE_PAIRS = 2  # so many pairs like `7` and `007` in one file may be a coincidence
AS_TEXT = "Export the file again with this column as text."
THOUSANDS = f"has thousands marks, as if it were a number. {AS_TEXT}"


def among(ids: pd.Index, known: pd.Index) -> Bools:
    """(ids,) whether each is in `known`. pandas' `isin` would make Python objects of them."""
    if len(ids) == 0 or len(known) == 0:
        return np.zeros(len(ids), bool)
    return pc.is_in(arrow(ids), arrow(known)).to_numpy(zero_copy_only=False)


def locate(ids: pd.Index, known: pd.Index) -> Ints:
    """(ids,) their places in `known`, or -1: like `get_indexer`, which is slow for text."""
    if len(ids) * FEW_IDS < len(known):  # Hash the few, and probe with the many.
        rows = np.flatnonzero(among(known, ids)).astype(np.int32)
        return np.append(rows, np.int32(-1))[_places(ids, known[rows])]
    return _places(ids, known)


def locate_cells(column: pd.Categorical, known: pd.Index, dtype: DTypeLike = np.int64) -> Ints:
    """(cells,) their places in `known`; -1 for a missing or unknown value."""
    return np.append(locate(column.categories, known), -1).astype(dtype)[column.codes]


def _places(ids: pd.Index, known: pd.Index) -> Ints:
    return pc.index_in(arrow(ids), arrow(known)).fill_null(-1).to_numpy()


def require_ids(column: Column) -> Column:
    column.refuse(column.values == "", "is empty. Fill it in or remove the row.")
    column.refuse(
        column.matches_with_signs(EXPONENT) | _rounded(column.values),
        f"was rounded, by a spreadsheet or a float too narrow for it. {AS_TEXT}",
    )
    column.refuse(column.matches_with_signs("\\d{1,3}([,\u00a0\u202f]\\d{3})+"), THOUSANDS)
    column.refuse(column.matches_with_signs(LIST), "is a list, where one id is needed.")
    column.refuse(
        column.matches_with_signs("(?s).*\n.*"), "holds a line break. Look for a stray quote mark."
    )
    return column


def _rounded(ids: pd.Index) -> Bools:
    """(ids,) marks the long numeric ids, if they all look rounded by a float or a spreadsheet."""
    long = fullmatch(ids, r"-?[1-9]\d{7,37}(\.0+)?")
    written = ids[np.flatnonzero(long)[:IDS_TRIED]]
    # Python's own integers, as an id may have more digits than numpy's hold.
    numbers = [abs(int(number)) for number in _without_decimals(written)]
    doubles = np.array(numbers, float)
    singles = doubles.astype(np.float32)
    excel = [10 ** (len(str(number)) - EXCEL_DIGITS) for number in numbers]
    for spacings in (np.spacing(singles), np.spacing(doubles), excel):
        # Ids that merely count in twos or in thousands fit no spacing this exactly.
        coarse = [(n, int(gap)) for n, gap in zip(numbers, spacings, strict=True) if gap > 2]
        fit = all(n % gap == 0 for n, gap in coarse) and gcd(*(n // gap for n, gap in coarse)) == 1
        if fit and _beyond_chance([gap for _, gap in coarse]):
            return long
    # A float is also printed with the fewest digits that tell it from the next, and then zeros.
    padded = all(Decimal(repr(float(number))) == number for number in numbers)
    if padded and _beyond_chance(np.spacing(doubles) / float(gcd(*numbers))):
        return long
    floats = fullmatch(written, FLOAT)
    shortest = (singles.astype(str).astype(float) == doubles)[floats].all()
    too_narrow = (np.spacing(doubles[floats]) > 1).any()
    return long & (too_narrow or (shortest and _beyond_chance(np.spacing(singles[floats]))))


def _beyond_chance(odds: ArrayLike) -> bool:
    """Whether so many ids are unlikely to match by chance. Each does with probability 1 / odds."""
    return bool(np.log2(np.asarray(odds, float).clip(min=1)).sum() > EVIDENCE_BITS)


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


def match_floats(column: Column, known: pd.Index) -> Column:
    """With `51.0` read as `51` where only the latter is known."""
    floats = column.matches_with_signs(FLOAT)
    if not floats.any():
        return column
    whole = _without_decimals(column.values)
    changed = floats & among(whole, known) & ~among(column.values, known)
    return column.with_values(column.values.where(~changed, whole))


def spelled_alike(files: Sequence[pd.Index]) -> list[pd.Index]:
    """One column's values in several files, with `3.0` as `3` and `é` as one character.

    A file keeps its own spelling unless the other one occurs too.
    """
    every = text_index().append(list(files))

    def spelled(values: pd.Index) -> pd.Index:
        wholes = _without_decimals(values[fullmatch(values, FLOAT)])
        if len(wholes) and among(wholes, every).any() and not among(wholes, values).any():
            values = _without_decimals(values)
        if len(accented := values[~_is_ascii(values)]) == 0:
            return values
        composed = accented.str.normalize("NFC")
        differs = among(composed[composed != accented], every).any()
        return text_index(values.str.normalize("NFC")) if differs else values

    return [spelled(values) for values in files]


def match_accents(column: Column, known: pd.Index) -> Column:
    """Unicode has two spellings of `é`. Each id gets the one that comes first in `known`."""
    accented = ~_is_ascii(column.values)
    if not accented.any():
        return column
    spellings = known[~_is_ascii(known)].append(column.values[accented])
    forms = spellings.str.normalize("NFD")
    first = spellings[locate(forms[-accented.sum() :], forms)]
    matched = pc.replace_with_mask(arrow(column.values), accented, arrow(first))
    return column.with_values(text_index(matched))


@dataclass(frozen=True)
class KnownIds:
    """The users' or the items' ids as some files spell them, for matching those of any file."""

    files: Sequence[tuple[str, pd.Index]]  # where they differ in accents, the first one decides
    drop_decimals: bool = False  # from every id, as some file has been through floats
    complete: tuple[str, pd.Index] | None = None  # a file that must list every id, and its ids

    @classmethod
    def exactly(cls, column: Column) -> Self:
        return cls([(column.file, column.values)])

    @classmethod
    def across(cls, columns: Sequence[Column], listings: Sequence[Column]) -> Self:
        """`listings` are columns of unique ids. If one has `51` and `51.0`, they are two ids."""
        files = [(column.file, column.values) for column in columns]
        wholes = text_index().append(list(map(_wholes, columns)))
        if not any(among(wholes, column.values).any() for column in columns):
            return cls(files)
        if any(among(_wholes(listing), listing.values).any() for listing in listings):
            return cls(files)
        return cls([(file, _without_decimals(ids)) for file, ids in files], drop_decimals=True)

    @property
    def ids(self) -> pd.Index:
        return text_index().append([ids for _, ids in self.files])

    def match(self, column: Column) -> Column:
        """Spell the column's ids as the known ones are, and refuse those that were damaged."""
        if self.drop_decimals:
            column = column.with_values(_without_decimals(column.values))
        column = match_accents(match_floats(column, known := self.ids), known)
        # If any other file has both `7` and `007`, they are two ids.
        others = [ids for file, ids in self.files if file != column.file]
        distinct = [bare[among(bare, ids)] for ids in others if len(bare := _unpadded(ids))]
        for file, ids in self.files:
            problem = f"lost the leading zeros that it has in {file}. {AS_TEXT}"
            column.refuse(lost_zeros(column.values, ids.append(distinct)), problem)
        if (points := column.matches_with_signs(r"\d{1,3}(\.\d{3})+")).any():
            digits = column.values.str.replace(".", "")
            column.refuse(points & among(digits, known) & ~among(column.values, known), THOUSANDS)
        if self.complete:
            file, ids = self.complete
            problem = f"is unknown: {file} doesn't list it. Correct it or add it there."
            column.refuse(~among(column.values, ids), problem)
        return column


def _is_ascii(text: pd.Index) -> Bools:
    return pc.string_is_ascii(arrow(text)).to_numpy(zero_copy_only=False)


def _unpadded(ids: pd.Index) -> pd.Index:
    """The numbers that have leading zeros, without them."""
    # The pattern is slow, and most ids fail it at their first character.
    ids = ids[pc.starts_with(arrow(ids), "0").to_numpy(zero_copy_only=False)]
    if len(ids) == 0:
        return ids
    return ids[fullmatch(ids, r"0\d+")].str.replace(r"^0+(\d)", r"\1", regex=True)


def _wholes(column: Column) -> pd.Index:
    """Its ids like `51.0`, as `51`."""
    return _without_decimals(column.values[column.matches_with_signs(FLOAT)])


def _without_decimals(ids: pd.Index) -> pd.Index:
    return ids.str.replace(r"^(-?\d+)[.,]0+$", r"\1", regex=True)
