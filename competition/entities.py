"""What the user and item tables say, one row for each id, in sorted id order."""

from collections.abc import Container, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd
from scipy import sparse

from shortlist.competition.arrays import Bools, Floats, Ints
from shortlist.competition.fingerprint import fingerprint
from shortlist.competition.text import text_at, text_index

USER_AT_ROW = " @ "  # joins a user's id to a row's id, where each row counts as its own user
# A caption must fit a table's cell, and H&M's articles have a dozen categories.
SHOWN_CATEGORIES = 3
SHOWN_VALUES = 3  # of one category


def named_users(ids: pd.Index) -> pd.Index:
    """The users' own ids, where rows count as users. Other ids stay as they are."""
    return ids.str.replace(f"{USER_AT_ROW}.*", "", regex=True)


@dataclass(frozen=True)
class Category:
    """A column of labels. A row may hold several values, or none."""

    values: pd.Index  # (values,) sorted text
    members: sparse.csr_array  # (rows, values) float32 ones

    @classmethod
    def of(cls, owners: Ints, labels: pd.Categorical, rows: int) -> Self:
        """From the row that each label belongs to. Missing labels are left out."""
        given = labels.codes >= 0
        pairs = owners[given].astype(np.int32), labels.codes[given].astype(np.int32)
        shape = rows, len(labels.categories)
        members = sparse.csr_array((np.ones(len(pairs[0]), np.float32), pairs), shape)
        members.data[:] = 1
        return cls(labels.categories, members)


@dataclass(frozen=True)
class Entities:
    """Users or items. Every array has one entry for each id; NaN and "" mean unknown.

    Times are days since 1970 on the competition's own calendar.
    """

    ids: pd.Index
    listed: Bools  # the id has a row in a declared table
    created: Floats
    titles: pd.Index
    categories: dict[str, Category] = field(default_factory=dict)
    numbers: dict[str, Floats] = field(default_factory=dict)
    text: dict[str, pd.Index] = field(default_factory=dict)  # as written, HTML included
    dates: dict[str, Floats] = field(default_factory=dict)  # milestones, such as "published"

    @classmethod
    def bare(cls, ids: pd.Index) -> Self:
        """Ids of which nothing else is known."""
        unknown = np.full(len(ids), np.nan)
        titles = text_index([""] * len(ids))
        return cls(ids, np.zeros(len(ids), bool), unknown, titles)

    def __len__(self) -> int:
        return len(self.ids)

    @cached_property
    def fingerprint(self) -> str:
        return fingerprint(self)

    @cached_property
    def text_fingerprint(self) -> str:
        """The key of what depends on the text alone, which the folds then share."""
        return fingerprint(self.text)

    def captions(self, ids: Sequence[str]) -> list[str]:
        """What to show beside each id: its title or else its categories, if any is known."""
        rows = self.ids.get_indexer(text_index(ids))
        return ["" if row < 0 else self.titles[row] or self.categories_of(row) for row in rows]

    def categories_of(self, row: int) -> str:
        """Such as "brand: Acme; colour: blue, red"."""
        listed = []
        for name, category in self.categories.items():
            members = category.members
            values = members.indices[members.indptr[row] : members.indptr[row + 1]]
            if len(values):
                more = ", …" if len(values) > SHOWN_VALUES else ""
                listed.append(f"{name}: {', '.join(category.values[values[:SHOWN_VALUES]])}{more}")
        return "; ".join(listed[:SHOWN_CATEGORIES])

    def without(self, names: Container[str]) -> Self:
        """Without those categories, numbers, text and dates."""
        return replace(
            self,
            categories={n: c for n, c in self.categories.items() if n not in names},
            numbers={n: c for n, c in self.numbers.items() if n not in names},
            text={n: c for n, c in self.text.items() if n not in names},
            dates={n: c for n, c in self.dates.items() if n not in names},
        )

    def only(self, rows: Ints) -> Self:
        """Some of its own rows, in their order."""
        return self if len(rows) == len(self) else self._take(self.ids[rows], rows)

    def reindex(self, ids: pd.Index) -> Self:
        """The same facts in the order of `ids`, with blank rows for the ids that are new."""
        return self._take(ids, self.ids.get_indexer(ids))

    def _take(self, ids: pd.Index, rows: Ints) -> Self:
        known = np.flatnonzero(rows >= 0)
        pick = sparse.csr_array(
            (np.ones(len(known), np.float32), (known, rows[known])), shape=(len(ids), len(self))
        )

        def numbers(column: Floats) -> Floats:
            return np.append(column, np.nan)[rows]

        return replace(
            self,
            ids=ids,
            listed=np.append(self.listed, False)[rows],
            created=numbers(self.created),
            titles=text_at(self.titles, rows),
            categories={
                name: Category(category.values, (pick @ category.members).sorted_indices())
                for name, category in self.categories.items()
            },
            numbers={name: numbers(column) for name, column in self.numbers.items()},
            text={name: text_at(column, rows) for name, column in self.text.items()},
            dates={name: numbers(column) for name, column in self.dates.items()},
        )


@dataclass(frozen=True)
class Groups:
    """A roll-up target: each group is one value of an item category."""

    ids: pd.Index  # (groups,) sorted text
    names: pd.Index  # (groups,) the category's value for each id
    category: str

    def members(self, items: Entities) -> sparse.csr_array:
        """(items, groups) ones."""
        category = items.categories[self.category]
        columns = category.values.get_indexer(self.names)
        used = np.flatnonzero(columns >= 0)
        shape = len(category.values), len(self.ids)
        ones = np.ones(len(used), np.float32)
        return category.members @ sparse.csr_array((ones, (columns[used], used)), shape=shape)
