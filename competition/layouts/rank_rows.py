"""A row for each rank. The user is repeated, with or without a column of ranks, or the rank is
the second part of an id, as in `4577_11`.
"""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pandas as pd

from shortlist.competition.arrays import NO_ITEM, Bools, Floats, Ints
from shortlist.competition.layouts.layout import (
    OUT_OF_LINE,
    Clues,
    Layout,
    LearnedSample,
    Lines,
    misranked,
    split_ids,
)
from shortlist.competition.lists import IdLists
from shortlist.competition.reading.columns import Column
from shortlist.competition.reading.forms.long_lists import RANKS, grouped
from shortlist.competition.reading.list_cells import ANY_LIST
from shortlist.competition.reading.list_files import ListFile
from shortlist.competition.reading.tables import Sheet, SourceTable
from shortlist.competition.text import text_at, text_index

JOINERS = "_-"
WHOLE = r"0|[1-9]\d{0,8}"


@dataclass(frozen=True)
class RankRows(Layout):
    name = "rows"
    has_line_per_item = True

    row: str
    item: str
    rank: str | None = None  # the column of ranks
    joiner: str | None = None  # between the parts of an id that ends in its rank
    first: int = 1  # the best rank
    count: int | None = None  # of each user's rows, if the sample gives all the same

    @classmethod
    def learn(cls, clues: Clues) -> LearnedSample | None:
        if (layout := cls.guess(clues)) is None:
            return None
        sheet = clues.sheet(*clues.others)
        users, ranks = layout._ranked(sheet)
        counts = np.bincount(users.codes)
        alike = len(counts) > 0 and counts.min() == counts.max() > 1
        first = 1 if ranks is None or not len(ranks) else int(np.nan_to_num(ranks).min())
        layout = replace(layout, first=first, count=int(counts[0]) if alike else None)
        wrong = layout._misranked(users, ranks)
        if layout.joiner and (wrong.any() or not alike):  # so its numbers are no ranks
            return cls.learn(replace(clues, whole_ids=True))
        users.refuse_cells(wrong, OUT_OF_LINE.format(first))
        # One user who is there twice is a slip.
        if not (clues.named or layout.rank or 2 * (counts > 1).sum() > max(len(counts), 2)):
            return None
        rows = users.take(np.unique(users.codes, return_index=True)[1])
        # One line for each user shows only the form.
        lines = Lines.of(users, ranks) if counts.max(initial=0) > 1 else None
        return LearnedSample(layout, rows, clues.head[layout.item].values, None, lines, users.rows)

    @classmethod
    def guess(cls, clues: Clues) -> Self | None:
        """As far as the header and the first rows show it."""
        head, others = clues.head, clues.others
        rank = Clues.find([*RANKS, "order", "ranking"], others) if len(others) == 2 else None
        if len(others) != 1 + bool(rank):
            return None
        item, ids = next(name for name in others if name != rank), head[clues.row]
        if head[item].matches(ANY_LIST).any():
            return None
        joiners = (mark for mark in JOINERS if ids.matches(f".+{mark}({WHOLE})").all())
        joiner = next(joiners, None) if clues.may_split_ids and not rank else None
        if head[item].values.str.contains("[ ,]").any() and not clues.named:
            joiner = None
        likely = clues.named or rank or joiner or len(ids.values) < len(ids)
        return cls(clues.names, clues.row, item, rank, joiner) if likely else None

    @classmethod
    def plain(cls, header: tuple[str, ...], k: int | None) -> Self | None:
        row, item, *rank = header
        return cls(header, row, item, next(iter(rank), None)) if len(rank) < 2 else None

    def line_counts(self, lists: IdLists) -> Ints:
        return lists.lengths.clip(self.count or 1, self.count)

    def cells(self, lists: IdLists, lines: Lines) -> dict[str, pd.Index]:
        """A slot that the list doesn't fill is a row without an item."""
        entries = lists.offsets[lines.requests] + lines.slots
        filled = entries < lists.offsets[lines.requests + 1]
        items = np.full(len(entries), NO_ITEM)
        items[filled] = lists.codes[entries[filled]]
        ranks = text_index([str(self.first + n) for n in range(lines.slots.max() + 1)])[lines.slots]
        rows = text_index(lists.users[lines.requests])
        return {
            self.row: rows + self.joiner + ranks if self.joiner else rows,
            self.item: text_at(lists.ids, items),
            **({self.rank: ranks} if self.rank else {}),
        }

    def read(self, table: SourceTable) -> ListFile:
        sheet = table.read(self.header)
        users, ranks = self._ranked(sheet)
        lines = ListFile.of_single_ids(users, sheet[self.item])
        return grouped(lines, None if ranks is None else ranks[lines.lengths > 0])

    def _ranked(self, sheet: Sheet) -> tuple[Column, Floats | None]:
        """(lines,) the user of each, and its rank if the file gives it."""
        if self.joiner:
            users, ranks = split_ids(sheet.ids(self.row), self.joiner)
        elif self.rank:
            users, ranks = sheet.ids(self.row), sheet[self.rank]
        else:
            return sheet.ids(self.row), None
        ranks.refuse(~ranks.matches(r"\d{1,9}"), "is no rank. Write a whole number.")
        return users, ranks.values.to_numpy(float)[ranks.codes]

    def faults(self, table: SourceTable) -> list[str]:
        users, ranks = self._ranked(table.read(self.header))
        faults = users.tally(self._misranked(users, ranks), OUT_OF_LINE.format(self.first))
        if self.count:
            first = ~pd.Index(users.codes).duplicated()
            odd = first & (np.bincount(users.codes) != self.count)[users.codes]
            faults += users.tally(odd, f"must have {self.count} rows, as in the sample.")
        return faults

    def _misranked(self, users: Column, ranks: Floats | None) -> Bools:
        """(lines,)"""
        return np.zeros(len(users), bool) if ranks is None else misranked(users, ranks, self.first)

    def holds(self, table: SourceTable) -> bool:
        if not self.heads(table):
            return False
        ids = table.head(self.header)[self.row]
        if self.joiner:
            return bool(ids.matches(rf".+{self.joiner}\d+").all())
        return bool(self.rank) or len(ids.values) < len(ids)

    @property
    def k(self) -> int | None:
        return self.count

    @property
    def row_column(self) -> str:
        return self.row

    @property
    def item_column(self) -> str:
        return self.item

    def __str__(self) -> str:
        return "a row for each rank"
