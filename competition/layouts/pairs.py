"""A row for each pair of a request and an item, with its probability, score or rank.

The pair is two columns, or an id of two parts such as `USER X ITEM`, or the id alone of a request
that has one candidate.
"""

from dataclasses import dataclass, replace
from itertools import permutations, product
from typing import Self

import numpy as np
import pandas as pd
import pyarrow as pa

from shortlist.competition.arrays import Floats, Ints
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
NUMBER = r"-?\d+([.,]\d*)?"
VALUE = "probability"  # the usual name of the last column
THE_CANDIDATE = "its candidate"  # stands for the item of a row that doesn't name it


@dataclass(frozen=True)
class PairRows(Layout):
    name = "pairs"
    of_pairs = has_scores = has_line_per_item = True

    row: str
    value: str
    item: str | None = None  # the column of items
    joiner: str | None = None  # between the parts of an id that ends in its item
    repeats: bool = False  # whether rows have ids of their own, so that two may be of one pair

    @classmethod
    def learn(cls, clues: Clues) -> LearnedSample | None:
        if (layout := cls.guess(clues)) is None:
            return None
        sheet = replace(clues, row_names=[layout.row]).sheet(*filter(None, [layout.item]))
        if not layout.names_items:
            return LearnedSample(layout, sheet.ids(layout.row))
        layout = replace(layout, repeats=clues.row_ids)
        lines = layout._lines(sheet)
        clues.head.numbers(layout.value)  # which refuses a second header
        pairs, users = grouped(lines), lines.users
        items = pairs.entries.values
        return LearnedSample(layout, pairs.users, items, pairs, Lines.of(users), users.rows)

    @classmethod
    def guess(cls, clues: Clues) -> Self | None:
        """As far as the header and the first rows show it."""
        head, others = clues.head, clues.others
        if clues.may_split_ids and len(clues.names) == 2:
            # A faulty row is then refused, instead of making the pairs pass for users.
            for (row, label), cross in product(permutations(clues.names), CROSSES):
                if _mostly(head[row], f".+{cross}.+") and _mostly(head[label], PROBABILITY):
                    return cls(clues.names, row, label, joiner=cross)
        named_item = Clues.find(clues.item_names[:1], others) if clues.row_ids else None
        values = [name for name in others if name != named_item]
        numeric = [name for name in values if head[name].matches(f"|{PROBABILITY}").all()]
        titled = Clues.find([*SCORES, "target", *(RANKS if clues.named else [])], values)
        if clues.named and not numeric:
            numeric = [name for name in values if head[name].matches(NUMBER).all()]
        if len(others) > 2 or (value := titled or next(reversed(numeric), None)) is None:
            return None
        certain = clues.named or clues.of_pairs or head[value].matches(FRACTION).any()
        if len(others) == 2:
            item = next(name for name in others if name != value)
            several = len(head[clues.row].values) < len(head)
            ranks = Clues.find(RANKS, [value])
            lists = head[item].values.str.contains("[ ,]").any()
            fits = (
                clues.named or clues.row_ids or (certain and not lists) or (several and not ranks)
            )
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

    def line_counts(self, lists: IdLists) -> Ints:
        return lists.lengths

    def cells(self, lists: IdLists, lines: Lines) -> dict[str, pd.Index]:
        assert lists.scores is not None
        entries = lists.offsets[lines.requests] + lines.slots
        rows, items = lists.users[lines.requests], lists.ids[lists.codes[entries]]
        return {
            **({self.item: items} if self.item else {}),
            self.row: text_index(rows) + self.joiner + text_index(items) if self.joiner else rows,
            self.value: text_index(pa.array(lists.scores[entries]).cast(pa.large_string())),
        }

    def read(self, table: SourceTable) -> ListFile:
        sheet = table.read(self.header, [self.value])
        scores = sheet.numbers(self.value).astype(float)
        sheet.refuse(self.value, np.isnan(scores), "is missing. Fill it in.")
        lines = self._lines(sheet)
        scores = self._scores(lines.users, scores)
        file = grouped(replace(lines, scores=scores), -scores)
        return file.distinct() if self.repeats else file

    def _scores(self, requests: Column, numbers: Floats) -> Floats:
        return numbers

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
        lines = ListFile.of_single_ids(users, items)
        if not self.repeats:
            refuse_repeated_pairs(lines)
        return lines

    def holds(self, table: SourceTable) -> bool:
        if not self.heads(table):
            return False
        ids = table.head(self.header)[self.row].values
        return not self.joiner or bool(ids.str.contains(self.joiner, regex=False).all())

    @property
    def answers(self) -> tuple[str, ...]:
        return (self.value,)

    @property
    def row_column(self) -> str:
        return self.row

    @property
    def item_column(self) -> str:
        return self.item or "item"

    def __str__(self) -> str:
        return "a row for each of the sample's pairs"


@dataclass(frozen=True)
class PairRanks(PairRows):
    """The number is the pair's rank within its request. Only `layout` can tell it from a score."""

    name = "ranks"
    has_scores = False

    first: int = 1  # the best rank

    @classmethod
    def learn(cls, clues: Clues) -> LearnedSample | None:
        if not clues.named or (sample := super().learn(clues)) is None:
            return None
        layout = sample.layout
        assert isinstance(layout, cls)
        requests, ranks = layout._ranked(clues.table)
        from_zero = ranks.any() and not misranked(requests, ranks, 0).any()
        return replace(sample, layout=replace(layout, first=int(not from_zero)))

    def numbered(self, pairs: IdLists) -> IdLists:
        """Ties go by id, as the order of the sample's rows may leak the labels."""
        assert pairs.scores is not None
        by_id = np.argsort(pairs.ids.argsort())[pairs.codes]
        ranks = np.empty(len(by_id))
        ranks[np.lexsort((by_id, -pairs.scores, pairs.rows))] = self.first + pairs.slots
        return replace(pairs, scores=ranks)

    def _scores(self, requests: Column, numbers: Floats) -> Floats:
        """1 / rank. A truth may have the same columns, with a 1 for each true item."""
        if numbers.max(initial=0) <= 1 and misranked(requests, numbers, self.first).any():
            return numbers
        requests.refuse_cells(numbers < self.first, OUT_OF_LINE.format(self.first))
        return 1 / (1 + numbers - self.first)

    def _ranked(self, table: SourceTable) -> tuple[Column, Floats]:
        sheet = table.read(self.header, [self.value])
        return self._lines(sheet).users, np.nan_to_num(sheet.numbers(self.value))

    def faults(self, table: SourceTable) -> list[str]:
        requests, ranks = self._ranked(table)
        wrong = misranked(requests, ranks, self.first)
        return requests.tally(wrong, OUT_OF_LINE.format(self.first))

    def __str__(self) -> str:
        return "a rank for each of the sample's pairs"


def _mostly(cells: Column, pattern: str) -> bool:
    return bool(2 * cells.matches(pattern)[cells.codes].sum() > len(cells))
