"""Files with a list of ids for each user: submissions, samples and truths."""

from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pyarrow as pa

from shortlist.competition.arrays import Floats, Ints
from shortlist.competition.errors import InputError
from shortlist.competition.lists import IdLists
from shortlist.competition.reading.columns import Column
from shortlist.competition.reading.ids import among, require_ids
from shortlist.competition.reading.list_cells import ListError, split_lists
from shortlist.competition.reading.tables import Table
from shortlist.competition.text import text_index

NUMBERED = r"[0-9a-f-]{16,}|\d+"  # the part that tells one id from the next


@dataclass(frozen=True)
class ListFile:
    """As read: a user may still be repeated."""

    users: Column  # (users,)
    entries: Column  # (entries,)
    lengths: Ints  # (users,)
    scores: Floats | None = None  # (entries,)

    @classmethod
    def read(cls, table: Table, user: str, ids: str, printed: bool = False) -> Self:
        """With `printed`, a cell such as `[10, 20]` is the list that it shows."""

        def split(rows: Ints, cells: pa.Array) -> tuple[pa.DictionaryArray, Ints]:
            try:
                return split_lists(table.text(ids, cells), " ", printed)
            except ListError as error:
                place = f"{table.name}, row {rows[error.cell]}"
                raise InputError(f"{place}: {ids} {error.problem}") from None

        # Each block is split while the next is parsed, so the lists' text is never held whole.
        with ThreadPoolExecutor(1) as splitter:
            jobs = [
                (rows, table.encoded(user, users), splitter.submit(split, rows, lists))
                for rows, (users, lists) in table.blocks([user, ids])
            ]
        blocks = [(rows, users, *job.result()) for rows, users, job in jobs]
        numbers, user_blocks, entry_blocks, counts = map(list, zip(*blocks, strict=True))
        rows, lengths = np.concatenate(numbers), np.concatenate(counts)
        users = Column.from_blocks(table.name, user, rows, user_blocks)
        entries = Column.from_blocks(table.name, ids, np.repeat(rows, lengths), entry_blocks)
        if (empty := users.blank & (lengths == 0)).any():
            users, lengths = users.take(~empty), lengths[~empty]
        return cls(require_ids(users), require_ids(entries), lengths)

    def mended(self, user: Callable[[Column], Column], entry: Callable[[Column], Column]) -> Self:
        return replace(self, users=user(self.users), entries=entry(self.entries))

    def lists(self) -> IdLists:
        self.users.refuse_repeats()
        entries = self.entries
        lists = IdLists.from_lengths(self.users.cells, self.lengths, entries.codes, entries.values)
        return replace(lists, scores=self.scores)


def require_header(users: Column, lists: str, known: Iterable[Column]) -> None:
    """Refuse a first row that holds ids: as a header, it would lose its user."""
    words = text_index([users.name, *lists.split()[:1]])
    shapes = text_index([users.name, *users.values[:100]]).str.replace(NUMBERED, "9", regex=True)
    like_the_rest = "9" in shapes[0] and shapes[0] in shapes[1:]
    if like_the_rest or any(among(column.values, words).any() for column in known):
        raise InputError(
            f"{users.file}: has no header: its first row, for {users.name!r}, holds ids. "
            "Add a row that names the columns."
        )


def named_columns(table: Table) -> list[str]:
    """An unnamed column is a row number that pandas wrote."""
    names = map(str.strip, table.header)
    return [name for name in names if name and not name.startswith(("Unnamed: ", "__index_level_"))]


def list_columns(
    table: Table, users: Sequence[str], lists: Sequence[str], advice: str, other: str | None = None
) -> tuple[str, str]:
    """The names of the user column and the list column, given what each is likely to be called.

    Otherwise users come first, and the lists are in the only other column but `other`.
    """
    names = [name.strip() for name in table.header]
    free = named_columns(table)
    if len(free) < 2:
        raise InputError(
            f"{table.name}: needs a column of users and one of ids, "
            f"but its header is {','.join(names)[:80]!r}."
        )

    def claim(likely: Sequence[str]) -> str | None:
        for at in map(table.position, likely):
            if at is not None and names[at] in free:
                return free.pop(free.index(names[at]))
        return None

    claim([other] if other else [])
    user, ids = claim(users), claim(lists)
    user = user or free.pop(0)
    if ids is None and len(free) > 1:
        raise InputError(f"{table.name}: the ids could be in any of {', '.join(free)}. {advice}")
    return user, ids or free[0]
