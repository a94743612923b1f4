"""A row for each request and a column for each rank: `trip,city_1,city_2`."""

import re
from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from shortlist.competition.errors import InputError
from shortlist.competition.layouts.layout import Clues, Layout, LearnedSample, Lines
from shortlist.competition.lists import IdLists
from shortlist.competition.reading.columns import Column
from shortlist.competition.reading.ids import require_ids
from shortlist.competition.reading.list_files import ListFile
from shortlist.competition.reading.tables import SourceTable, plain_name


@dataclass(frozen=True)
class RankColumns(Layout):
    name = "columns"

    row: str
    ranks: tuple[str, ...]  # the columns of ids, the best first

    @classmethod
    def learn(cls, clues: Clues) -> LearnedSample | None:
        if numbered([*clues.names]) and clues.may_split_ids:
            raise InputError(
                f"{clues.table.name}: has a column for each rank, but none of ids. Its rows can "
                "be told only from the competition's holdout.test."
            )
        if not (ranks := numbered(clues.others) or (clues.named and tuple(clues.others))):
            return None
        items = Column.concatenate([clues.head[name] for name in ranks], clues.head.rows).values
        return LearnedSample(
            cls(clues.names, clues.row, ranks), clues.sheet().ids(clues.row), items
        )

    @classmethod
    def plain(cls, header: tuple[str, ...], k: int | None) -> Self | None:
        row, *ranks = header
        if len(ranks) == 1 and k and k > 1:
            ranks = [f"{ranks[0]}_{rank}" for rank in range(1, k + 1)]
        return cls((row, *ranks), row, tuple(ranks))

    def cells(self, lists: IdLists, lines: Lines) -> dict[str, pd.Index]:
        lists = lists.take(lines.requests)
        ids = lists.ids.insert(len(lists.ids), "")  # where NO_ITEM points
        top = lists.top(lists.users, lists.ids, len(self.ranks))
        columns = {name: ids[top[:, rank]] for rank, name in enumerate(self.ranks)}
        return {self.row: lists.users, **columns}

    def read(self, table: SourceTable) -> ListFile:
        sheet = table.read(self.header)
        columns = [sheet[name] for name in self.ranks]
        by_rank = Column.concatenate(columns, np.tile(sheet.rows, len(columns)))
        cells = by_rank.take(np.arange(len(by_rank)).reshape(len(columns), -1).T.ravel())
        lengths = (~cells.blank).reshape(-1, len(columns)).sum(axis=1)
        return ListFile(sheet.ids(self.row), require_ids(cells.take(~cells.blank)), lengths)

    def faults(self, table: SourceTable) -> list[str]:
        sheet = table.read(self.header)
        blank = np.array([sheet[name].blank for name in self.ranks])
        gaps = (blank[:-1] & ~blank[1:]).sum(axis=0) > 0
        return sheet[self.row].tally(gaps, "has an empty rank before a filled one.")

    @property
    def answers(self) -> tuple[str, ...]:
        return self.ranks

    @property
    def k(self) -> int:
        return len(self.ranks)

    @property
    def row_column(self) -> str:
        return self.row

    @property
    def item_column(self) -> str:
        return self.ranks[0]

    def __str__(self) -> str:
        return "a column for each rank"


def numbered(names: list[str]) -> tuple[str, ...] | None:
    """In their order, if the names differ only in a number that counts up from 0 or 1."""
    parts = [re.fullmatch(r"(.*?)(\d+)(\D*)", plain_name(name)) for name in names]
    found = {int(part[2]): name for part, name in zip(parts, names, strict=True) if part}
    stems = {part and (part[1], re.sub("^(st|nd|rd|th)", "", part[3])) for part in parts}
    if len(names) < 2 or len(stems) > 1 or (first := min(found, default=2)) > 1:
        return None
    ranks = range(first, first + len(names))
    return tuple(map(found.__getitem__, ranks)) if sorted(found) == [*ranks] else None
