"""Ids are text, but spreadsheets treat them as numbers: undo that, or say that it happened."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import permutations, product
from typing import Self

import numpy as np
import pandas as pd
import pyarrow.compute as pc

from shortlist.competition.arrays import Bools, Ints
from shortlist.competition.reading.columns import Column
from shortlist.competition.text import arrow, fullmatch

FLOAT = r"-?\d+[.,]0+"
PADDED = r"0\d+"
AS_TEXT = "Export the file again with this column as text."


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
        column.matches(r"\d[.,]\d+E\+\d\d"), f"was rounded as if it were a number. {AS_TEXT}"
    )
    column.refuse(
        column.matches(r"\d{1,3}(,\d{3})+"), f"has commas, as if it were a number. {AS_TEXT}"
    )
    broken = column.values.str.contains("\n", regex=False)
    column.refuse(broken, "holds a line break. Look for a stray quote mark.")
    return column


def lost_zeros(ids: pd.Index, known: pd.Index) -> Bools:
    """(ids,) those like `7` where `known` has `007` alone, and `ids` hasn't."""
    padded = _padded(known)
    bare = _without_zeros(padded[~among(padded, ids)])
    bare = bare[~among(bare, known)]
    return among(ids, bare) if len(bare) else np.zeros(len(ids), bool)


def mend_floats(column: Column, known: pd.Index) -> Column:
    """With `51.0` read as `51` where only the latter is known."""
    floats = column.matches(FLOAT)
    if not floats.any():
        return column
    whole = _without_decimals(column.values)
    mend = floats & among(whole, known) & ~among(column.values, known)
    return column.respell(column.values.where(~mend, whole))


@dataclass(frozen=True)
class Spelling:
    """How one kind of id is read across a competition's files."""

    witnesses: Sequence[Column]
    listings: int  # the first so many witnesses list each id once
    drop_decimals: bool

    @classmethod
    def judge(cls, listings: Sequence[Column], history: Sequence[Column]) -> Self:
        """From the files that list each id once, and from events before the validation window.

        No later event is a witness, so none can change how an earlier one is read.
        """
        witnesses = [*listings, *history]
        wholes = [_without_decimals(c.values[c.matches(FLOAT)]) for c in witnesses]
        twins = any(among(ids, c.values).any() for ids, c in product(wholes, witnesses))
        apart = any(among(ids, c.values).any() for ids, c in zip(wholes, listings, strict=False))
        if drop_decimals := twins and not apart:
            witnesses = [c.respell(_without_decimals(c.values)) for c in witnesses]
        spelling = cls(witnesses, len(listings), drop_decimals)
        for suspect, witness in permutations(witnesses, 2):
            spelling._refuse_lost_zeros(suspect, witness)
        return spelling

    def read(self, column: Column) -> Column:
        if self.drop_decimals:
            return column.respell(_without_decimals(column.values))
        return column

    def read_later(self, column: Column) -> Column:
        """For a column that was no witness, or only in part."""
        column = self.read(column)
        if self.witnesses and column.matches(FLOAT).any():
            first, *others = (witness.values for witness in self.witnesses)
            column = mend_floats(column, first.append(others))
        for witness in self.witnesses:
            self._refuse_lost_zeros(column, witness)
        for listing in self.witnesses[: self.listings]:
            _refuse_both_spellings(column, listing)
        return column

    def _refuse_lost_zeros(self, suspect: Column, witness: Column) -> None:
        lost = lost_zeros(suspect.values, witness.values)
        if lost.any():
            for other in self.witnesses:
                # A file that has both `7` and `007` shows that they are two ids.
                twins = _without_zeros(_padded(other.values))
                lost &= ~among(suspect.values, twins[among(twins, other.values)])
            suspect.refuse(lost, f"lost the leading zeros that it has in {witness.file}. {AS_TEXT}")


def _refuse_both_spellings(column: Column, listing: Column) -> None:
    """As when two exports are joined, and only one of them has lost its zeros."""
    bare = _without_zeros(_padded(listing.values))
    if len(bare) == 0 or among(bare, listing.values).any():
        return
    # One `7` beside a listed `007` may well be another id. Several are no coincidence.
    if np.count_nonzero(lost := among(column.values, bare)) > 2:
        column.refuse(lost, f"lost the leading zeros that it has in {listing.file}. {AS_TEXT}")


def _padded(ids: pd.Index) -> pd.Index:
    # The pattern is slow, and most ids fail it at their first character.
    ids = ids[ids.str.startswith("0")]
    return ids[fullmatch(ids, PADDED)]


def _without_decimals(ids: pd.Index) -> pd.Index:
    return ids.str.replace(r"^(-?\d+)[.,]0+$", r"\1", regex=True)


def _without_zeros(ids: pd.Index) -> pd.Index:
    return ids.str.replace(r"^0+(\d)", r"\1", regex=True)
