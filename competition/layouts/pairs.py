"""A row for each pair of a request and an item, with a number such as its probability.

The pair is two columns, or an id of two parts such as `USER X ITEM`, or the id alone of a request
that has one candidate.
"""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from itertools import permutations, product
from typing import Self

import numpy as np
import pandas as pd
import pyarrow as pa

from shortlist.competition.arrays import Ints
from shortlist.competition.layouts.layout import BLOCK_ROWS, Clues, Layout, LearnedSample, split_ids
from shortlist.competition.lists import IdLists
from shortlist.competition.reading.columns import Column
from shortlist.competition.reading.forms.long_lists import (
    RANKS,
    SCORES,
    grouped,
    refuse_repeated_pairs,
)
from shortlist.competition.reading.list_files import ListFile
from shortlist.competition.reading.tables import Sheet, SourceTable
from shortlist.competition.text import text_index

CROSSES = [" X ", " x "]  # no id of one part holds these
JOINERS = [*CROSSES, "_", "|", ":", "-"]
PROBABILITY = r"[01]([.,]0*)?|0?[.,]\d+|\d(\.\d+)?[eE](-\d+|\+0+)"
FRACTION = r"0?[.,]\d+"
VALUE = "probability"  # the usual name of the last column
THE_CANDIDATE = "its candidate"  # stands for the item of a row that doesn't name it


@dataclass(frozen=True)
class PairRows(Layout):
    name = "pairs"
    of_pairs = True

    row: str
    value: str
    item: str | None = None  # the column of items
    joiner: str | None = None  # between the parts of an id that ends in its item
    # (pairs,) which entry of the sample's lists each of its rows is, unless they are in turn.
    order: Ints | None = field(default=None, compare=False, repr=False)

    @classmethod
    def learn(cls, clues: Clues) -> LearnedSample | None:
        if (layout := cls.guess(clues)) is None:
            return None
        sheet = replace(clues, row_names=[layout.row]).sheet(*filter(None, [layout.item]))
        if not layout.names_items:
            return LearnedSample(layout, sheet.ids(layout.row))
        lines = layout._lines(sheet)
        clues.head.numbers(layout.value)  # which refuses a second header
        pairs, by_row = grouped(lines), np.argsort(lines.users.codes, kind="stable")
        order = np.argsort(by_row) if (np.diff(by_row) < 0).any() else None
        return LearnedSample(replace(layout, order=order), pairs.users, pairs.entries.values, pairs)

    @classmethod
    def guess(cls, clues: Clues) -> Self | None:
        """As far as the header and the first rows show it."""
        head, others = clues.head, clues.others
        if clues.may_split_ids and len(clues.names) == 2:
            # A faulty row is then refused, instead of making the pairs pass for users.
            for (row, label), cross in product(permutations(clues.names), CROSSES):
                if _mostly(head[row], f".+{cross}.+") and _mostly(head[label], PROBABILITY):
                    return cls(clues.names, row, label, joiner=cross)
        numeric = [name for name in others if head[name].matches(f"|{PROBABILITY}").all()]
        titled = Clues.find([*SCORES, "target"], others)
        if len(others) > 2 or (value := titled or next(reversed(numeric), None)) is None:
            return None
        certain = clues.named or clues.of_pairs or head[value].matches(FRACTION).any()
        if len(others) == 2:
            item = next(name for name in others if name != value)
            several = len(head[clues.row].values) < len(head)
            ranks = Clues.find(RANKS, [value])
            lists = head[item].values.str.contains("[ ,]").any()
            fits = clues.named or (certain and not lists) or (several and not ranks)
            return cls(clues.names, clues.row, value, item) if fits else None
        ids = head[clues.row].values
        marks = JOINERS if clues.may_split_ids else []
        joiner = next((mark for mark in marks if ids.str.contains(mark, regex=False).all()), None)
        if value in numeric and (certain or joiner in CROSSES):
            return cls(clues.names, clues.row, value, joiner=joiner)
        return None

    @classmethod
    def plain(cls, header: tuple[str, ...], k: int | None) -> Self | None:
        if len(header) == 3:
            return cls(header, header[0], header[2], header[1])
        joiner = next((mark for mark in CROSSES if mark in header[0]), None)
        return cls(header, header[0], header[1], joiner=joiner) if len(header) == 2 else None

    @property
    def names_items(self) -> bool:
        return bool(self.item or self.joiner)

    def blocks(self, lists: IdLists) -> Iterator[list[pd.Index]]:
        owners = lists.rows
        order = np.arange(len(owners)) if self.order is None else self.order
        for start in range(0, len(order), BLOCK_ROWS):
            yield self._cells(lists, owners, order[start : start + BLOCK_ROWS])

    def cells(self, lists: IdLists) -> list[pd.Index]:
        return self._cells(lists, lists.rows, np.arange(len(lists.codes)))

    def _cells(self, lists: IdLists, owners: Ints, entries: Ints) -> list[pd.Index]:
        assert lists.scores is not None
        rows, items = lists.users[owners[entries]], lists.ids[lists.codes[entries]]
        columns = {
            self.row: text_index(rows) + self.joiner + text_index(items) if self.joiner else rows,
            self.value: text_index(pa.array(lists.scores[entries]).cast(pa.large_string())),
        }
        return [columns.get(name, items) for name in self.header]

    def read(self, table: SourceTable) -> ListFile:
        sheet = table.read(self.header, [self.value])
        scores = sheet.numbers(self.value).astype(float)
        sheet.refuse(self.value, np.isnan(scores), "is missing. Fill it in.")
        return grouped(replace(self._lines(sheet), scores=scores), -scores)

    def _lines(self, sheet: Sheet) -> ListFile:
        users = sheet.ids(self.row)
        if self.item:
            items = sheet.ids(self.item)
        elif self.joiner:
            users, items = split_ids(users, self.joiner)
        else:
            users.refuse_repeats()
            only = text_index([THE_CANDIDATE])
            items = Column(users.file, self.value, users.rows, np.zeros_like(users.codes), only)
        refuse_repeated_pairs(lines := ListFile.of_single_ids(users, items))
        return lines

    def holds(self, table: SourceTable) -> bool:
        if not self.heads(table):
            return False
        ids = table.head(self.header)[self.row].values
        return not self.joiner or bool(ids.str.contains(self.joiner, regex=False).all())

    @property
    def row_column(self) -> str:
        return self.row

    @property
    def item_column(self) -> str:
        return self.item or "item"

    def __str__(self) -> str:
        return "a row for each of the sample's pairs"


def _mostly(cells: Column, pattern: str) -> bool:
    return bool(2 * cells.matches(pattern)[cells.codes].sum() > len(cells))
