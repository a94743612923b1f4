"""What a column's cells look like: numbers, ids, lists or prose, and how many are distinct."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
import pyarrow.compute as pc

from shortlist.competition.arrays import Floats
from shortlist.competition.errors import InputError
from shortlist.competition.reading.columns import Column
from shortlist.competition.reading.ids import among
from shortlist.competition.reading.list_cells import holds_lists, split_lists
from shortlist.competition.reading.numbers import NO, YES, parse_numbers
from shortlist.competition.text import arrow, fullmatch, text_index
from shortlist.drafting.hints import Hint

MOST = 0.5  # a share above this is most
FEW = 0.05
LONGEST_ID = 100  # characters
LIST_SEPARATORS = "|;, "
WHOLE_NUMBER = r"-?\d+(\.0)?"
CLOCK = r".* \d\d?:\d\d.*"  # a date and its time of day are no list
CODE = r"[!-~]*\d[!-~]*"  # one word with a digit in it
FEW_VALUES = 12  # as many as a scale of ratings has
SURE = 5  # standard deviations: beyond this, a pattern is no accident
LISTED_SHARE = 0.1  # of a column's cells have several entries, if it holds lists
CELLS_JUDGED = 20_000  # at most, to tell what kind of text a column holds
FIRST_CELLS = 5  # which are enough to show that most text is no number


@dataclass(frozen=True, eq=False)
class Field:
    """A column, and what can be said of it without knowing its role."""

    column: Column

    @classmethod
    def of(cls, name: str, ids: Iterable[str]) -> "Field":
        values = text_index(list(ids)).unique()
        return cls(Column("", name, np.arange(len(values)), np.arange(len(values)), values))

    @property
    def name(self) -> str:
        return self.column.name

    def __len__(self) -> int:
        return len(self.column)

    @cached_property
    def values(self) -> pd.Index:
        """The distinct cells that aren't empty."""
        return self.column.values[self.column.values != ""]

    @cached_property
    def ids(self) -> pd.Index:
        """The values, spelled so that `007`, `7` and `7.0` meet."""
        values = self.values
        is_odd = (values.str.startswith("0") & (values != "0")) | values.str.endswith(".0")
        if not is_odd.any():
            return values
        return values.str.replace(r"^0*(\d+)(\.0)?$", r"\1", regex=True).unique()

    @property
    def distinct(self) -> int:
        return len(self.values)

    @cached_property
    def filled(self) -> int:
        return int(np.count_nonzero(~self.column.blank))

    @property
    def is_key(self) -> bool:
        """Does every row have an id of its own?"""
        return self.distinct == len(self) and self.may_be_ids

    @cached_property
    def numbers(self) -> Floats | None:
        """(cells,) with NaN for an empty one, or None if any is no number."""
        try:
            parse_numbers(self.column.take(np.arange(min(len(self), FIRST_CELLS))))
            parse_numbers(self.some_cells)
            numbers = parse_numbers(self.column)
        except InputError:
            return None
        return None if np.isnan(numbers).all() else numbers

    @cached_property
    def is_whole(self) -> bool:
        are_digits = self.distinct > 0 and pc.all(pc.ascii_is_decimal(arrow(self.values))).as_py()
        return are_digits or self.share_matching(WHOLE_NUMBER) == 1

    @property
    def is_flag(self) -> bool:
        return bool((self.column.matches(YES) | self.column.matches(NO)).all())

    @property
    def is_code(self) -> bool:
        """Are its whole numbers labels, as those of a postcode or a brand are, and no amounts?"""
        return self.is_whole and (self.is_padded or self.named(Hint.ID, Hint.LABELLED))

    @cached_property
    def is_padded(self) -> bool:
        return self.share_matching(r"0\d{2,}") > 0

    def named(self, *hints: Hint) -> bool:
        return any(hint.fits(self.name) for hint in hints)

    @property
    def is_amount(self) -> bool:
        return self.numbers is not None and not self.is_code

    @cached_property
    def is_prose(self) -> bool:
        """Are most of its values several words?"""
        return self.share_matching(r"(?s).*\S\s+\S.*") > MOST

    @cached_property
    def may_be_ids(self) -> bool:
        is_fraction = self.share_matching(r"-?\d*[.,]\d*[1-9]\d*([eE].*)?") > LISTED_SHARE
        is_filled = self.filled > MOST * len(self)
        return is_filled and not is_fraction and self.values.str.len().max() <= LONGEST_ID

    @cached_property
    def list_separator(self) -> str | None:
        """The mark that splits its cells into entries that other cells have too."""
        if (self.numbers is not None and not self.is_prose) or self.share_matching(CLOCK) > MOST:
            return None
        try:
            mark = " " if holds_lists(self.values) else self._likely_separator()
            return mark if mark and len(split_lists(self.column, mark)[0]) else None
        except InputError:  # brackets that hold more than a list
            return None

    def _likely_separator(self) -> str | None:
        for mark in LIST_SEPARATORS:
            entries, lengths = split_lists(self.some_cells, mark)
            if np.count_nonzero(lengths > 1) < max(LISTED_SHARE * np.count_nonzero(lengths), 1):
                continue
            are_ids = entries.matches(r"\S*\d\S*")[entries.codes].mean() > 1 - LISTED_SHARE
            # Words recur too, so spaces can part only those that are whole cells as well.
            alone = mark != " " or entries.values.isin(self.values).mean() > 1 - LISTED_SHARE
            are_labels = alone and len(entries.values) < len(entries) / 2
            if mark == "|" or are_ids or are_labels:
                return mark
        return None

    @cached_property
    def entries(self) -> "Field":
        """The entries of its lists, or itself if it has none."""
        mark = self.list_separator
        return Field(split_lists(self.column, mark)[0]) if mark else self

    @cached_property
    def some_cells(self) -> Column:
        """Some of its cells, from all over the file."""
        return self.column.take(np.arange(0, len(self), 1 + len(self) // CELLS_JUDGED))

    def share_matching(self, pattern: str) -> float:
        """Of the distinct values."""
        return float(fullmatch(self.values, pattern).mean()) if self.distinct else 0.0

    def share_in(self, other: "Field") -> float:
        """The share of its distinct ids that `other` has too."""
        fewer, more = sorted((self.ids, other.ids), key=len)
        return int(among(more, fewer).sum()) / max(len(self.ids), 1)

    def overlap(self, other: "Field") -> float:
        """Jaccard's measure. Small whole numbers are in many columns, but few have the same set."""
        shared = self.share_in(other) * len(self.ids)
        return shared / max(len(self.ids) + len(other.ids) - shared, 1)

    def pairs_with(self, *others: "Field") -> int:
        """How many distinct combinations of values they have, row by row."""
        keys = self.column.codes.astype(np.int64)
        for other in others:
            keys = keys * len(other.column.values) + other.column.codes
        return len(pd.unique(keys))

    def determines(self, other: "Field") -> bool:
        """Does each of its values go with just one of `other`'s, as an order has one user?"""
        partner = np.empty(len(self.column.values), other.column.codes.dtype)
        partner[self.column.codes] = other.column.codes
        return np.array_equal(partner[self.column.codes], other.column.codes)

    def explains(self, numbers: Floats) -> bool:
        """Do the (cells,) numbers differ between its values by more than chance? (An ANOVA.)"""
        sizes = np.bincount(self.column.codes)
        sums = np.bincount(self.column.codes, numbers - numbers.mean())
        chance = len(sizes) + SURE * np.sqrt(2 * len(sizes))
        return bool((sums**2 / sizes).sum() > chance * numbers.var())
