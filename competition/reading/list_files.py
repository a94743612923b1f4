"""Files with a list of ids for each user: submissions, samples and truths."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pandas as pd

from shortlist.competition.arrays import Bools, Floats, Ints
from shortlist.competition.errors import InputError
from shortlist.competition.lists import IdLists
from shortlist.competition.reading.columns import Column
from shortlist.competition.reading.ids import KnownIds, among, require_ids
from shortlist.competition.reading.list_cells import Splitter
from shortlist.competition.reading.tables import SourceTable, plain_name
from shortlist.competition.text import fullmatch, text_index

NUMBERED = r"[0-9a-f-]{16,}|\d+"  # the part that tells one id from the next
SHAPES_TRIED = 100  # ids
UNNAMED_SERIES = "0"  # what pandas writes for its name
UNIT = r"[^\pL\pN]+|\(.*\)|\[.*\]"


@dataclass(frozen=True)
class ListFile:
    """The lists of a file, with their row numbers. A user may still be repeated."""

    users: Column  # (users,)
    entries: Column  # (entries,)
    lengths: Ints  # (users,)
    scores: Floats | None = None  # (entries,)
    tied: Bools | None = None  # (entries,) whether each ties with the entry before it

    @classmethod
    def read(cls, table: SourceTable, user: str, ids: str, split: Splitter) -> Self:
        users, entries, lengths = [], [], []
        for sheet in table.sheets([user, ids]):  # so that the lists' text is never held whole
            listed, counts = split(sheet[ids])
            filled = ~sheet[user].blank | (counts > 0)
            users.append(sheet[user].take(filled))
            entries.append(listed)
            lengths.append(counts[filled])
        return cls(require_no_units(_all_ids(users)), _all_ids(entries), np.concatenate(lengths))

    @classmethod
    def of_single_ids(cls, users: Column, ids: Column) -> Self:
        """From two columns of a sheet, where each cell of `ids` is one id or empty."""
        return cls(users, require_ids(ids.take(~ids.blank)), (~ids.blank).astype(np.int64))

    def matched(self, users: KnownIds, entries: KnownIds) -> Self:
        return replace(self, users=users.match(self.users), entries=entries.match(self.entries))

    @property
    def owners(self) -> Ints:
        """(entries,) the number of the list that each is in."""
        return np.repeat(np.arange(len(self.lengths)), self.lengths)

    def distinct(self) -> Self:
        """With only the first of each list's equal entries."""
        pairs = self.owners * len(self.entries.values) + self.entries.codes
        return self.keep(~pd.Index(pairs).duplicated())

    def keep(self, entries: Bools) -> Self:
        return replace(
            self,
            entries=self.entries.take(entries),
            lengths=np.bincount(self.owners[entries], minlength=len(self.lengths)),
            scores=None if self.scores is None else self.scores[entries],
            tied=None if self.tied is None else self.tied[entries],
        )

    def lists(self) -> IdLists:
        self.users.refuse_repeats()
        entries = self.entries
        lists = IdLists.from_lengths(self.users.cells, self.lengths, entries.codes, entries.values)
        has_ties = self.tied is not None and bool(self.tied.any())
        return replace(lists, scores=self.scores, has_ties=has_ties)


def _all_ids(parts: list[Column]) -> Column:
    return require_ids(Column.concatenate(parts, np.concatenate([part.rows for part in parts])))


def require_no_units(users: Column) -> Column:
    """A row of units under the header would pass for one more user."""
    if fullmatch(users.values[users.codes[:1]], UNIT).any():
        raise InputError(users.describe(0, "is a unit or a dash, not a user. Remove the row."))
    return users


def require_header(users: Column, lists: str, known: pd.Index) -> None:
    """Refuse a first row that holds ids: as a header, it would lose its user.

    It does if it has one of the `known` ids, or is numbered as they or the users are.
    """
    # A number counts only as the first word, as in `top 10` it is no id.
    first = [] if lists == UNNAMED_SERIES else lists.split()[:1]
    words = text_index([users.name, *first, *filter(str.isalpha, lists.split())])
    numbered = words[words.str.contains(NUMBERED)]
    ids = users.values[:SHAPES_TRIED].append(known[:SHAPES_TRIED])
    if among(known, words).any() or among(_shapes(numbered), _shapes(ids)).any():
        raise InputError(
            f"{users.file}: has no header: its first row, for {users.name!r}, holds ids. "
            "Add a row that names the columns."
        )


def _shapes(ids: pd.Index) -> pd.Index:
    """The ids with their numbers masked: `u17` and `u5` both give `u9`."""
    return ids.str.replace(NUMBERED, "9", regex=True)


def named_columns(table: SourceTable) -> list[str]:
    """The header without unnamed columns, which are row numbers that pandas wrote."""
    names = map(str.strip, table.header)
    return [name for name in names if name and not name.startswith(("Unnamed: ", "__index_level_"))]


def has_columns(table: SourceTable, names: Sequence[str]) -> bool:
    """Whether a table has just these columns, in any case and order."""
    return sorted(map(plain_name, named_columns(table))) == sorted(map(plain_name, names))


def list_columns(
    table: SourceTable,
    users: Sequence[str],
    lists: Sequence[str],
    advice: str,
    others: Sequence[str],
) -> tuple[str, str]:
    """The names of the user column and the list column, given what each is likely to be called.

    Otherwise users come first, and the lists are in the only other column but the `others`.
    """
    names = [name.strip() for name in table.header]
    free = named_columns(table)
    if len(free) < 2:
        raise InputError(
            f"{table.name}: needs a column of users and one of ids, "
            f"but its header is {','.join(names)[:80]!r}."
        )

    def pop_first(likely: Sequence[str]) -> str | None:
        for at in map(table.position, likely):
            if at is not None and names[at] in free:
                return free.pop(free.index(names[at]))
        return None

    for other in others:
        if len(free) > 2:
            pop_first([other])
    user, ids = pop_first(users), pop_first(lists)
    user = user or free.pop(0)
    if ids is None and len(free) > 1:
        raise InputError(f"{table.name}: the ids could be in any of {', '.join(free)}. {advice}")
    return user, ids or free[0]
