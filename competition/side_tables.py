"""Side tables: rows about users, items or pairs of them, any number for each, beside the log.

What a table says of one user or item is summarised into more columns of the users or the items:

    a category   every value that the rows have
    text         the rows' distinct texts, a line each
    a number     the sum over the rows, beside their count, which is named after the table

A table keyed by both gives its categories and text to both. Its pairs feed the `aggregates`
and propose candidates.
"""

from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np
import pandas as pd
import pyarrow.compute as pc
from scipy import sparse

from shortlist.competition.arrays import Bools, Floats, Ints
from shortlist.competition.entities import USER_AT_ROW, Category, Entities, named_users
from shortlist.competition.reading.ids import locate
from shortlist.competition.side_spec import Side, SideTableSpec
from shortlist.competition.table import Log, subset
from shortlist.competition.text import arrow, join_lists, text_index


@dataclass(frozen=True)
class SideTable:
    """Its ids stay text, so it is the same whichever way a fold numbers users and items."""

    name: str
    spec: SideTableSpec
    rows: Log  # `friend`, `text` and the long form's columns are among its categories
    # By a declared column's name, its name among the users' or items' columns.
    renamed: dict[str, str] = field(default_factory=dict)
    # How many days the test's copy runs past its users' requests, if it does. A fold's does too.
    days_past_request: float | None = None
    # If it stops early in the test, how many days after the first request. A fold's does too.
    days_into_test: float = np.inf

    def keys(self, side: Side) -> pd.Categorical:
        """(rows,) ids, or values of the category that it is keyed by."""
        return self.rows.user if side == "user" else self.rows.item

    @property
    def announces_items(self) -> bool:
        """Whether an item that only this table names can be proposed, once its rows have begun."""
        return bool(self.spec.time and self.spec.item and not self.spec.item_category)

    def take(self, rows: Bools | Ints) -> Self:
        """Without a trace of the other rows' values."""
        some = subset(self.rows, rows)
        categories = {name: c.remove_unused_categories() for name, c in some.categories.items()}
        return replace(self, rows=replace(some, categories=categories))

    def with_users_renamed(self, old: pd.Index, new: pd.Index) -> Self:
        """`new` is `old` in another order. Other ids stay as they are."""

        def renamed(ids: pd.Categorical) -> pd.Categorical:
            at = locate(ids.categories, old)
            return ids.rename_categories(ids.categories.where(at < 0, new[at]))

        rows, friend = self.rows, self.spec.friend
        user = rows.user if self.spec.user_category else renamed(rows.user)
        friends = {friend: renamed(rows.categories[friend])} if friend else {}
        return replace(self, rows=replace(rows, user=user, categories=rows.categories | friends))

    def before(self, moments: Floats | float) -> Self:
        """The rows that are known at their (rows,) `moments`. All of an undated table are."""
        if not self.spec.time:
            return self
        time, past = self.rows.time, self.days_past_request
        known = time < moments if past is None else time <= moments + past
        return self if known.all() else self.take(known)

    def key_matrix(self, side: Side, entities: Entities) -> sparse.csr_array:
        """(users or items, distinct keys) ones where the key's rows are about them."""
        keys = self.keys(side).categories
        if category := self.spec.category(side):
            own = entities.categories[category]
            return own.members @ selection(locate(own.values, keys), len(keys))
        return selection(locate_users(entities.ids, keys), len(keys))

    def summarised(self, side: Side, entities: Entities) -> Entities:
        """The users or the items, with what this table says of each."""
        spec, rows, keys = self.spec, self.rows, self.keys(side)
        members, size = self.key_matrix(side, entities), len(keys.categories)

        def values(name: str, separator: str | None = None) -> Category:
            by_key = _values_by_key(keys, rows.categories[name], separator)
            return Category(by_key.values, (members @ by_key.members).sign().sorted_indices())

        categories = {name: values(name, spec.list_separator) for name in spec.categories}
        text = {name: _as_lines(values(name)) for name in spec.text}
        numbers, dates = {}, dict(entities.dates)
        if len(spec.sides) == 1:
            for name in spec.numbers:
                numbers[name] = _means(members, _sums(keys.codes, rows.numbers[name], size))
            numbers[self.name] = members @ np.bincount(keys.codes, minlength=size).astype(float)
        if spec.objectid:
            span = pd.Series(rows.numbers[spec.objectid]).groupby(keys.codes).agg(["min", "max"])
            dates["first_part"], dates["last_part"] = (
                _means(members, span[end].to_numpy()) for end in span
            )
        return replace(
            entities,
            categories=entities.categories | self._named(categories),
            numbers=entities.numbers | self._named(numbers),
            text=entities.text | self._named(text),
            dates=dates,
        )

    def removed_from(self, entities: Entities) -> Entities:
        """The users or the items, without what this table says of them."""
        declared = [self.name, *self.spec.categories, *self.spec.numbers, *self.spec.text]
        own = {self.renamed.get(name, name) for name in declared}
        if self.spec.feature:
            columns = *entities.categories, *entities.numbers
            own |= {name for name in columns if name.startswith(f"{self.name}_")}
        return entities.without(own)

    def _named(self, columns: dict[str, Any]) -> dict[str, Any]:
        return {self.renamed.get(name, name): column for name, column in columns.items()}


def locate_users(ids: pd.Index, known: pd.Index) -> Ints:
    """As `locate`. A labelled row that is a user of its own stands for the user that it names."""
    places = locate(ids, known)
    lost = np.flatnonzero(places < 0)
    apart = lost[ids[lost].str.contains(USER_AT_ROW, regex=False)]
    if len(apart) == 0:
        return places
    places = places.copy()
    places[apart] = locate(named_users(ids[apart]), known)
    return places


def selection(places: Ints, width: int) -> sparse.csr_array:
    """(places, width) with a one at each place but -1."""
    rows = np.flatnonzero(places >= 0)
    entries = np.ones(len(rows), np.float32), (rows.astype(np.int32), places[rows].astype(np.int32))
    return sparse.csr_array(entries, (len(places), width))


def _values_by_key(keys: pd.Categorical, cells: pd.Categorical, separator: str | None) -> Category:
    by_key = Category.of(keys.codes, cells, len(keys.categories))
    if separator is None:
        return by_key
    lists = pc.split_pattern(arrow(by_key.values), separator)
    entries = text_index(pc.list_flatten(lists)).str.strip()
    owners = pc.list_parent_indices(lists).to_numpy()[entries != ""]
    by_cell = Category.of(owners, pd.Categorical(entries[entries != ""]), len(by_key.values))
    return Category(by_cell.values, by_key.members @ by_cell.members)


def _as_lines(category: Category) -> pd.Index:
    members = category.members
    return join_lists(members.indptr, arrow(category.values[members.indices]), "\n")


def _sums(keys: Ints, values: Floats, size: int) -> Floats:
    """NaN for a key with no value. Sorting keeps the rows' order out of the last digit."""
    order = np.argsort(values)[: np.count_nonzero(~np.isnan(values))]
    sums = np.bincount(keys[order], values[order], size)
    return np.where(np.bincount(keys[order], minlength=size) > 0, sums, np.nan)


def _means(members: sparse.csr_array, by_key: Floats) -> Floats:
    """Over each one's keys, of which it has several only by a category with several values."""
    counts = members @ (~np.isnan(by_key)).astype(float)
    return members @ np.nan_to_num(by_key) / np.where(counts > 0, counts, np.nan)
