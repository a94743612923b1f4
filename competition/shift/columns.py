"""The inputs of the training requests beside those of the test's, a column at a time.

No label is read: a training request's rows count alike, whether they were taken or not.
"""

from collections.abc import Container, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd
from pandas.api.types import union_categoricals
from scipy.special import chdtrc

from shortlist.competition.arrays import Floats, Ints
from shortlist.competition.data import Data
from shortlist.competition.holdouts.draws import id_hashes
from shortlist.competition.shift import copies
from shortlist.competition.side_tables import SideTable, locate_users
from shortlist.competition.table import TEST_IMPRESSIONS, Log, concat
from shortlist.competition.text import text_index
from shortlist.competition.track import Track

# A column is compared in this many bins, and one more for missing values.
BINS = 10
# It differs if this share of the rows would have to change bin, and chance is this unlikely.
LEAST_DISTANCE, CHANCE = 0.15, 1e-5
# The names of what is compared but is no column of the files.
LIST_LENGTH, COPIES, ASKED = "list length", "all columns together", "the items asked for"
# Before the name of a column of the users, as the events may have one of the same name.
OF_USERS = "users."
# The test's users count as new if under this share of its requests are by training users.
FEW_KNOWN = 0.1
# Text that sorts by time, such as 2024-03-01, 2024-W05 or 2024Q1.
PERIOD = r"(19|20)\d\d[-/]?[A-Z]?\d"


@dataclass(frozen=True)
class Compared:
    """One column in training and in the test. NaN is a missing value."""

    name: str
    train: Floats
    test: Floats
    values: pd.Index | None = None  # of a category or text, what its codes stand for
    is_time: bool = False

    @classmethod
    def of_categories(cls, name: str, train: pd.Categorical, test: pd.Categorical) -> Self:
        both = union_categoricals([train, test], sort_categories=True)
        codes = np.where(both.codes < 0, np.nan, both.codes)
        return cls(name, codes[: len(train)], codes[len(train) :], both.categories)

    @cached_property
    def is_ordered(self) -> bool:
        return self.values is None or bool(self.values.str.match(PERIOD).all())

    @cached_property
    def codes(self) -> tuple[Ints, Ints]:
        """Each row's value, numbered as they occur from training on. A missing one is -1."""
        codes = pd.factorize(np.append(self.train, self.test))[0].astype(np.int32)
        return codes[: len(self.train)], codes[len(self.train) :]

    @property
    def distinct(self) -> int:
        """How many values training has."""
        return int(self.codes[0].max(initial=-1)) + 1

    @property
    def share_new(self) -> float:
        """The share of the test's rows whose value training lacks."""
        return float(np.mean(self.codes[1] >= self.distinct))

    def take(self, train: Ints, test: Ints) -> Self:
        return replace(self, train=self.train[train], test=self.test[test])

    @cached_property
    def bins(self) -> tuple[Ints, Ints]:
        """Each row's bin, in training and in the test: by decile, or by the commonest values."""
        both = np.append(self.train, self.test)
        known = both[~np.isnan(both)]
        distinct, counts = np.unique(known, return_counts=True)
        if self.values is None and len(distinct) > BINS:
            edges = np.quantile(known, np.arange(1, BINS) / BINS, method="lower")
            bins = np.searchsorted(edges, both)
        else:
            common = pd.Index(distinct[np.argsort(-counts, kind="stable")[: BINS - 1]])
            bins = common.get_indexer(both) % BINS
        bins = np.where(np.isnan(both), BINS, bins)
        return bins[: len(self.train)], bins[len(self.train) :]

    @cached_property
    def distance(self) -> float:
        """The total variation distance d. The best classifier by its bins is right (1 + d) / 2."""
        return distance(*map(shares, self.bins))

    @property
    def differs(self) -> bool:
        """By enough to matter, and beyond chance by Pearson's chi-squared test."""
        counts = np.array([np.bincount(bins, minlength=BINS + 1) for bins in self.bins])
        counts = counts[:, counts.any(axis=0)]
        if self.distance < LEAST_DISTANCE:
            return False
        expected = np.outer(counts.sum(axis=1), counts.sum(axis=0)) / counts.sum()
        statistic = ((counts - expected) ** 2 / expected).sum()
        return bool(chdtrc(counts.shape[1] - 1, statistic) < CHANCE)

    def labels(self, cells: Floats) -> pd.Index:
        """Some of its known cells as text."""
        return (
            text_index(cells.astype(str)) if self.values is None else self.values[cells.astype(int)]
        )

    def summary(self, cells: Floats) -> str:
        """Of its `train` or its `test`, such as "3 to 9, median 5"."""
        known = cells[~np.isnan(cells)]
        if len(known) == 0:
            return "empty"
        missing = f", {1 - len(known) / len(cells):.0%} empty" * (len(known) < 0.995 * len(cells))
        distinct, counts = np.unique(known, return_counts=True)
        if len(distinct) == 1:
            return f"always {self._shown(distinct[0])}{missing}"
        if self.values is not None:
            top = f"{self._shown(distinct[counts.argmax()])} {counts.max() / len(known):.0%}"
            return f"{len(distinct):,} values, {top}{missing}"
        low, middle, high = map(self._shown, np.quantile(known, [0, 0.5, 1], method="lower"))
        return f"{low} to {high}, median {middle}{missing}"

    def usual(self, cells: Floats) -> str:
        """The commonest of cells that are nearly all alike, such as "always 0"."""
        distinct, counts = np.unique(cells, return_counts=True)
        value = distinct[counts.argmax()]
        shown = "empty" if np.isnan(value) else self._shown(value)
        return "nearly " * (len(distinct) > 1) + f"always {shown}"

    def _shown(self, value: float) -> str:
        if self.values is not None:
            text = self.values[int(value)]
            return repr(text if len(text) <= 20 else f"{text[:19]}…")
        return str(np.datetime64(int(value // 1), "D")) if self.is_time else f"{value:.6g}"


@dataclass(frozen=True)
class Inputs:
    """What is known of labelled requests and of the test's before they are answered."""

    ids: pd.Index  # (requests,) of training
    users: pd.Index  # (requests,)
    context: list[Compared]  # with a row for each request
    candidates: list[Compared]  # with a row for each impression
    lists: tuple[Ints, Ints]  # (impressions,) the request of each, in training and in the test
    of_users: list[Compared]  # the users' own columns, with a row for each request
    of_new_users: list[Compared]  # the same with a row for each user, if the test's are new
    side_rows: list[Compared]  # by undated side table, how many rows each user has
    lengths: Compared | None  # how many items each request is shown
    items: Compared | None  # with a row for each impression
    text: list[Compared]  # the part of the context that is free text

    @classmethod
    def of(cls, data: Data, track: Track) -> Self:
        rows = concat(data.training_logs)
        assert rows.request is not None
        assert track.context is not None
        rows = rows.take(rows.request.codes >= 0)  # Held items belong to no request.
        assert rows.request is not None
        codes, first, owner, lengths = np.unique(rows.request.codes, True, True, True)
        requests = rows.take(first)
        users = requests.user.categories[requests.user.codes]

        context = _columns(requests, track.context)
        if (time := data.spec.events.time) and track.context.dated:
            began = pd.Series(rows.time).groupby(rows.request.codes).min().to_numpy()
            context.insert(0, Compared(time, began, track.context.time, is_time=True))
        candidates, lists, shown, items = [], (owner, owner[:0]), None, None
        if test := data.tables.get(TEST_IMPRESSIONS):
            assert test.request is not None
            named = {column.name for column in context}
            candidates = [column for column in _columns(rows, test) if column.name not in named]
            lists = owner, test.request.codes
            shown = Compared(LIST_LENGTH, 1.0 * lengths, 1.0 * np.bincount(test.request.codes))
            items = Compared.of_categories("item", rows.item, test.item)
        side_rows = [
            Compared(name, _row_counts(table, users), _row_counts(table, track.users))
            for name, table in data.side_tables.items()
            if table.spec.user and not (table.spec.time or table.spec.user_category)
        ]
        ids, of_users = rows.request.categories[codes], _user_columns(data, users, track.users)
        of_new_users = []
        if of_users and _are_other_users(data, users, track.users):
            once = np.flatnonzero(~users.duplicated()), np.flatnonzero(~track.users.duplicated())
            of_new_users = [column.take(*once) for column in of_users]
        text = [column for column in context if column.name in data.spec.events.text]
        return cls(
            ids,
            users,
            context,
            candidates,
            lists,
            of_users,
            of_new_users,
            side_rows,
            shown,
            items,
            text,
        )

    def by_request(self, column: Compared, summary: str = "median") -> Compared:
        """A candidates' column with one value for each list."""
        train, test = (
            pd.Series(cells).groupby(owner).agg(summary).to_numpy()
            for cells, owner in zip((column.train, column.test), self.lists, strict=True)
        )
        return replace(column, train=train, test=test)

    def near_copies(self, dropped: Container[str]) -> Iterator[Compared]:
        """Columns with one value for requests whose texts, or whose lists, are nearly the same."""
        for column in (column for column in self.text if column.name not in dropped):
            assert column.values is not None
            groups = np.append(copies.of_texts(column.values), np.nan)
            train, test = (
                np.nan_to_num(c, nan=-1).astype(int) for c in (column.train, column.test)
            )
            yield Compared(COPIES, groups[train], groups[test])
        if (items := self.items) and self.lengths:
            assert items.values is not None
            size, shown = len(self.ids), np.append(items.train, items.test).astype(int)
            owners = np.append(self.lists[0], self.lists[1].astype(int) + size)
            groups = copies.of_sets(
                owners, id_hashes(items.values)[shown], size + len(self.lengths.test)
            )
            yield Compared(COPIES, groups[:size], groups[size:])


def shares(bins: Ints, weights: Floats | None = None) -> Floats:
    counts = np.bincount(bins, weights, BINS + 1)
    return counts / max(counts.sum(), 1e-30)


def distance(first: Floats, second: Floats) -> float:
    """The share of one distribution that would have to change bin to give the other."""
    return float(np.abs(first - second).sum() / 2)


def _columns(train: Log, test: Log) -> list[Compared]:
    """Those that the test has. One that is both a number and a category is compared as a number."""
    numbers = [Compared(name, train.numbers[name], cells) for name, cells in test.numbers.items()]
    return numbers + [
        Compared.of_categories(name, train.categories[name], cells)
        for name, cells in test.categories.items()
        if name not in test.numbers
    ]


def _user_columns(data: Data, train: pd.Index, test: pd.Index) -> list[Compared]:
    """A category with several values for a user is compared by the first."""
    users = data.users
    if not (users.numbers or users.categories):
        return []
    rows = locate_users(train, users.ids), locate_users(test, users.ids)

    def compared(name: str, cells: Floats, values: pd.Index | None = None) -> Compared:
        cells = np.append(cells, np.nan)
        return Compared(OF_USERS + name, cells[rows[0]], cells[rows[1]], values)

    columns = [compared(name, cells) for name, cells in users.numbers.items()]
    for name, category in users.categories.items():
        starts = category.members.indptr
        first = np.append(category.members.indices, 0)[starts[:-1]]
        columns += [compared(name, np.where(np.diff(starts), first, np.nan), category.values)]
    # The competition file refers to these, so they can't be left out.
    needed = [table.spec.user_category for table in data.side_tables.values()]
    needed += [data.spec.users.interests if data.spec.users else None]
    return [column for column in columns if column.name.removeprefix(OF_USERS) not in needed]


def _are_other_users(data: Data, train: pd.Index, test: pd.Index) -> bool:
    """Whether hardly any test request has a training user's row in the users' table."""
    known, asked = (locate_users(users, data.users.ids) for users in (train, test))
    return bool(np.isin(asked, known[known >= 0]).mean() < FEW_KNOWN)


def _row_counts(table: SideTable, users: pd.Index) -> Floats:
    """For each of the distinct `users`."""
    keys = table.keys("user")
    counts = np.bincount(keys.codes, minlength=len(keys.categories))
    return np.append(counts, 0.0)[locate_users(users.unique(), keys.categories)]
