"""Ids whose leading zeros the sample has and the data lacks, as where Parquet holds integers.

Inside they stay as the data has them, so that they match the user's own frames.
"""

from dataclasses import dataclass, replace

import pandas as pd

from shortlist.competition.lists import IdLists
from shortlist.competition.reading.columns import Column
from shortlist.competition.reading.list_files import ListFile
from shortlist.competition.text import fullmatch, text_index

NUMBER, PADDED = r"\d+", r"0\d+"


@dataclass(frozen=True)
class Spelling:
    """How many digits the sample gives each kind of id; 0 if it spells them as the data does."""

    rows: int = 0
    items: int = 0

    def written(self, lists: IdLists) -> IdLists:
        return replace(
            lists, users=padded(lists.users, self.rows), ids=padded(lists.ids, self.items)
        )

    def read(self, file: ListFile) -> ListFile:
        users, entries = unpadded(file.users, self.rows), unpadded(file.entries, self.items)
        return replace(file, users=users, entries=entries)


def lost_width(sample: pd.Index, data: pd.Index) -> int:
    """The number of digits to which `sample` pads its ids, if `data` holds such ids unpadded."""
    numbers = sample[fullmatch(sample, NUMBER)]
    zeros = numbers[fullmatch(numbers, r"0+[1-9]\d*")]
    if len(zeros) == 0 or fullmatch(data, PADDED).any():
        return 0
    width = len(zeros[0])
    if (zeros.str.len() != width).any() or (numbers.str.len() < width).any():
        return 0
    return width if (data[fullmatch(data, NUMBER)].str.len() < width).any() else 0


def padded(ids: pd.Index, width: int) -> pd.Index:
    if not width:
        return ids
    ids = text_index(ids)
    return ids.where(~fullmatch(ids, NUMBER), ids.str.pad(width, fillchar="0"))


def unpadded(ids: Column, width: int) -> Column:
    if not width:
        return ids
    return ids.with_values(ids.values.str.replace(r"^0+(\d+)$", r"\1", regex=True))
