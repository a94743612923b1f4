"""Write a submission, a block of users at a time."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import IO

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from shortlist.competition.arrays import Ints
from shortlist.competition.atomic import atomic
from shortlist.competition.lists import IdLists
from shortlist.competition.text import arrow, text_index
from shortlist.competition.track import Track

BLOCK_ROWS = 100_000


@dataclass(frozen=True)
class SubmissionWriter:
    file: IO[bytes]
    ids: pd.Index

    def write(self, users: pd.Index, top: Ints) -> None:
        """`top` is (users, n) positions in `ids`, best first, padded with NO_ITEM."""
        self.write_lists(IdLists.from_top(users, top, self.ids))

    def write_lists(self, lists: IdLists) -> None:
        entries = pa.LargeListArray.from_arrays(lists.offsets, arrow(self.ids).take(lists.codes))
        joined = pc.binary_join(entries, pa.scalar(" ", pa.large_string()))
        self.file.write(_lines(lists.users, text_index(joined)))


def write_submission(path: Path, track: Track, lists: IdLists) -> None:
    with open_submission(path, track.header, lists.ids) as writer:
        for start in range(0, len(lists), BLOCK_ROWS):
            writer.write_lists(lists.take(np.arange(start, min(start + BLOCK_ROWS, len(lists)))))


@contextmanager
def open_submission(
    path: Path, header: tuple[str, str], ids: pd.Index
) -> Iterator[SubmissionWriter]:
    with atomic(path) as file:
        file.write(_lines(pd.Index(header[:1]), pd.Index(header[1:])))
        yield SubmissionWriter(file, ids)


def _lines(first: pd.Index, second: pd.Index) -> bytes:
    return "".join((_quoted(first) + "," + _quoted(second) + "\n").tolist()).encode()


def _quoted(cells: pd.Index) -> pd.Index:
    cells = text_index(cells)
    special = cells.str.contains('[",\r\n]')
    if not special.any():
        return cells
    return cells.where(~special, '"' + cells.str.replace('"', '""') + '"')
