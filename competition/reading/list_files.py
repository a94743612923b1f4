"""Files with a list of ids for each user: submissions, samples and truths."""

from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from shortlist.competition.arrays import Ints
from shortlist.competition.errors import InputError
from shortlist.competition.lists import IdLists
from shortlist.competition.reading.columns import Column, split_lists
from shortlist.competition.reading.ids import among, require_ids
from shortlist.competition.reading.tables import Table
from shortlist.competition.text import text_index


@dataclass(frozen=True)
class ListFile:
    """As read: a user may still be repeated."""

    users: Column  # (users,)
    entries: Column  # (entries,)
    lengths: Ints  # (users,)

    @classmethod
    def read(cls, table: Table, user: str, ids: str) -> Self:
        # Each block is split while the next is parsed, so the lists' text is never held whole.
        with ThreadPoolExecutor(1) as splitter:
            jobs = [
                (rows, users.dictionary_encode(), splitter.submit(split_lists, lists, " "))
                for rows, (users, lists) in table.blocks([user, ids], " ")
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
        return IdLists.from_lengths(self.users.cells, self.lengths, entries.codes, entries.values)


def require_header(file: str, header: tuple[str, str], known: Iterable[Column]) -> None:
    """Refuse a first row that holds known ids: as a header, it would lose its user."""
    words = text_index([header[0], header[1].split()[0]])
    if any(among(column.values, words).any() for column in known):
        raise InputError(
            f"{file}: has no header: its first row, for {header[0]!r}, holds ids. "
            "Add a row that names the two columns."
        )


def list_columns(
    table: Table, users: Sequence[str], lists: Sequence[str], advice: str
) -> tuple[str, str]:
    """The names of the user column and the list column, given what each is likely to be called.

    Otherwise users come first, and the lists are in the only other column.
    """
    names = [name.strip() for name in table.header]
    # An unnamed column is a row number that pandas wrote.
    free = [name for name in names if name and not name.startswith("Unnamed: ")]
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

    user, ids = claim(users), claim(lists)
    user = user or free.pop(0)
    if ids is None and len(free) > 1:
        raise InputError(f"{table.name}: the ids could be in any of {', '.join(free)}. {advice}")
    return user, ids or free[0]
