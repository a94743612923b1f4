"""The interface of every layout, and what one learns from a sample submission."""

import re
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import ClassVar, Self

import numpy as np
import pandas as pd

from shortlist.competition.arrays import Bools, Floats, Ints, slots_of
from shortlist.competition.lists import IdLists
from shortlist.competition.reading.columns import Column
from shortlist.competition.reading.list_files import (
    ListFile,
    has_columns,
    named_columns,
    require_no_units,
)
from shortlist.competition.reading.tables import Sheet, SourceTable, plain_name
from shortlist.competition.text import text_index

OUT_OF_LINE = "has a rank that is repeated or out of line. They must count up from {}."
LISTS = "prediction"  # the usual name of a submission's second column


@dataclass(frozen=True)
class Lines:
    """What some rows of a file are about."""

    requests: Ints  # (lines,)
    slots: Ints  # (lines,) the place in that request's list, from 0

    @classmethod
    def in_turn(cls, requests: Ints, counts: Ints) -> Self:
        return cls(np.repeat(requests, counts), slots_of(counts))

    @classmethod
    def of(cls, requests: Column, ranks: Floats | None = None) -> Self:
        """A request's rows take its slots in the order of their `ranks`, or else as they stand."""
        order = np.lexsort((requests.codes,) if ranks is None else (ranks, requests.codes))
        slots = np.empty(len(order), np.int32)
        slots[order] = slots_of(np.bincount(requests.codes))
        return cls(requests.codes, slots)


@dataclass(frozen=True)
class Layout(ABC):
    """One way of writing the answers, down to their punctuation, and the columns that it needs."""

    name: ClassVar[str]  # as a track's `layout`
    # Whether a file has a number for every pair that is asked, and not a list of the best.
    of_pairs: ClassVar[bool] = False
    has_scores: ClassVar[bool] = False  # whether those numbers compare across requests
    has_line_per_item: ClassVar[bool] = False

    header: tuple[str, ...]

    @classmethod
    @abstractmethod
    def learn(cls, clues: "Clues") -> "LearnedSample | None":
        """None if the table isn't laid out this way."""

    @classmethod
    @abstractmethod
    def plain(cls, header: tuple[str, ...], k: int | None) -> Self | None:
        """Its usual form, where no sample shows one. None if it can't have that header."""

    @abstractmethod
    def cells(self, lists: IdLists, lines: Lines) -> dict[str, pd.Index]:
        """The text of each column of the header."""

    @abstractmethod
    def read(self, table: SourceTable) -> ListFile:
        """What `cells` wrote."""

    def faults(self, table: SourceTable) -> list[str]:
        """What Kaggle would refuse in a table that `read` accepts."""
        return []

    def holds(self, table: SourceTable) -> bool:
        """Whether a table from anywhere is laid out this way."""
        return self.heads(table)

    def heads(self, table: SourceTable) -> bool:
        """Whether a table has just this header, in any case and order."""
        return has_columns(table, self.header)

    def line_counts(self, lists: IdLists) -> Ints:
        """(requests,) how many rows each gets, where no sample says."""
        return np.ones(len(lists), np.int8)

    def numbered(self, pairs: IdLists) -> IdLists:
        """With the numbers to write in place of the pairs' scores."""
        return pairs

    @property
    def answers(self) -> tuple[str, ...]:
        """The columns to fill in."""
        return (self.item_column,)

    @property
    def k(self) -> int | None:
        """How many ids it has room for in each list, if that is fixed."""
        return None

    @property
    def reserved(self) -> str | None:
        """A pattern for the characters that no listed id may hold."""
        return None

    @property
    def row_column(self) -> str:
        return self.header[0]

    @property
    def item_column(self) -> str:
        return self.header[1]

    def __str__(self) -> str:
        """What a file looks like, to follow "must have"."""
        return self.name


@dataclass(frozen=True)
class LearnedSample:
    layout: Layout
    rows: Column  # (rows,) their ids
    items: pd.Index = field(default_factory=text_index)  # some that it holds, as it spells them
    pairs: ListFile | None = None  # by row, the items that it asks about, if it names them
    lines: Lines | None = None  # where a request has several
    line_numbers: Ints | None = None  # (lines,) in the file

    @property
    def k(self) -> int | None:
        return self.layout.k


@dataclass(frozen=True)
class Clues:
    """What a layout is learned from: a table of two columns or more, and its likely names."""

    table: SourceTable
    row_names: Sequence[str] = ()  # columns whose cells are a row's whole id
    item_names: Sequence[str] = ()
    of_pairs: bool = False  # whether numbers from 0 to 1 are probabilities, rather than ids
    whole_ids: bool = False  # whether a row's id is whole, whatever its column is called
    named: bool = False  # whether the track asks for the layout, which needs no evidence then
    only: tuple[str, ...] = ()  # the columns that count, if not all do
    row_ids: bool = False  # whether each row stands for one of the test's, which gave its item

    @cached_property
    def names(self) -> tuple[str, ...]:
        return self.only or tuple(named_columns(self.table))

    @cached_property
    def row(self) -> str:
        """The column of the rows' ids."""
        known = self.only[0] if len(self.only) == 2 else self.find(self.row_names, self.names)
        item = self.find(self.item_names, self.names)
        return known or next(name for name in self.names if name != item)

    @property
    def others(self) -> list[str]:
        return [name for name in self.names if name != self.row]

    @property
    def may_split_ids(self) -> bool:
        """Whether an id may be two joined parts. Never in a column that the log names as an id."""
        return not (self.whole_ids or self.find(self.row_names, self.names))

    @cached_property
    def head(self) -> Sheet:
        return self.table.head(self.names).without_total([self.row])

    def sheet(self, *others: str) -> Sheet:
        """The whole of the rows' column, and of some others."""
        sheet = self.table.read([self.row, *others]).without_total([self.row])
        require_no_units(sheet[self.row])
        return sheet

    @staticmethod
    def find(likely: Sequence[str], names: Sequence[str]) -> str | None:
        spelled = {plain_name(name): name for name in names}
        return next((spelled[plain] for plain in map(plain_name, likely) if plain in spelled), None)


def misranked(requests: Column, ranks: Floats, first: int) -> Bools:
    """(lines,) those whose rank breaks the count from `first` up, within their request."""
    return np.asarray(ranks != first + Lines.of(requests, ranks).slots)


def split_ids(ids: Column, joiner: str) -> tuple[Column, Column]:
    """Ids of two parts, such as `4577_11`, cut at their last `joiner`."""
    mark = re.escape(joiner)
    ids.refuse(~ids.matches(f".+{mark}.+"), f"isn't two parts joined by {joiner!r}.")
    first, second = (
        ids.with_values(ids.values.str.replace(f"^(.+){mark}(.+)$", part, regex=True))
        for part in (r"\1", r"\2")
    )
    return first, second
