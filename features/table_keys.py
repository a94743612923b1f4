"""What a table's rows are grouped by: the user, the item, both, or one and a category of the other.

A key has a facet for the request and one for the candidate, and either may be missing.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from shortlist.competition.arrays import Ints
from shortlist.competition.entities import Entities
from shortlist.competition.history import History
from shortlist.competition.requests import Requests
from shortlist.competition.side_tables import selection
from shortlist.features.feature import Pairs
from shortlist.features.keyed_tables import LOG, KeyedTable
from shortlist.features.matrix.sparse import rows_of
from shortlist.features.timeline import Timeline

# So many categories of the users, of the items and of the requests are keys: the first declared.
MAX_CATEGORIES = 6
# A category is no key if the table's keys have more values than this on average, as tags do.
MAX_VALUES = 2


@dataclass(frozen=True)
class Facet:
    """The user, the item, or a category of either or of the request."""

    name: str
    phrase: str  # as in "the rows for …"
    codes: Ints  # (table's rows,) its own column
    members: sparse.csr_array  # (the history's users or items, values)
    of_codes: sparse.csr_array | None = None  # (codes, values), unless the codes are the values
    context: str | None = None  # the request's category that is read in place of its user

    @property
    def is_category(self) -> bool:
        return self.of_codes is not None

    def of_requests(self, requests: Requests) -> sparse.csr_array:
        if self.context is None:
            return self.members[requests.users]
        return self.members[requests.categories[self.context]]

    def of_rows(self, rows: Ints) -> tuple[Ints, Ints]:
        """For each value of these rows of the table, its place among `rows`, and the value."""
        if self.of_codes is None:
            return np.arange(len(rows)), self.codes[rows]
        return _entries(self.of_codes[self.codes[rows]])


@dataclass(frozen=True)
class Key:
    request: Facet | None
    candidate: Facet | None

    @property
    def facets(self) -> list[Facet]:
        return [*filter(None, [self.request, self.candidate])]

    @property
    def name(self) -> str:
        return "_".join(facet.name for facet in self.facets)

    @property
    def phrase(self) -> str:
        return " and ".join(facet.phrase for facet in self.facets)

    @property
    def has_category(self) -> bool:
        return any(facet.is_category for facet in self.facets)

    @property
    def margins(self) -> list["Key"]:
        """Of a key with a category, each facet alone."""
        return [Key(self.request, None), Key(None, self.candidate)] if self.has_category else []

    def timeline(self, table: KeyedTable) -> Timeline:
        positions = np.arange(table.recent if self.has_category else 0, len(table.rows))
        keys = np.zeros(len(positions), np.int64)
        for facet in self.facets:
            own, values = facet.of_rows(positions)
            positions, keys = positions[own], keys[own] * facet.members.shape[1] + values
        return Timeline.of(keys, positions)

    def of_pairs(self, pairs: Pairs) -> tuple[Ints, Ints]:
        """For each of the pairs' keys, its pair and the key. Only categories give several."""
        pair: Ints = np.arange(len(pairs))
        keys = np.zeros(len(pairs), np.int64)
        if self.request:
            pair, values = _entries(self.request.of_requests(pairs.requests)[pairs.row])
            keys = values.astype(np.int64)
        if self.candidate:
            own, values = _entries(self.candidate.members[pairs.item[pair]])
            pair, keys = pair[own], keys[own] * self.candidate.members.shape[1] + values
        return pair, keys


def keys_of(table: KeyedTable, history: History) -> Iterator[Key]:
    """Keys of ids come first. The log has few, as other families and the sources cover the rest."""
    rows = table.rows
    user = None if table.users is None else Facet("user", "the user", rows.user, table.users)
    item = None if table.items is None else Facet("item", "the item", rows.item, table.items)
    if item:
        yield Key(None, item)
    if table.previous is not None:
        yield Key(_last_item(table.previous, history), item)
    if table.name == LOG and not history.roles.request_time:
        return
    if user:
        yield Key(user, None)
    if not (user and item):
        return
    yield Key(user, item)
    if table.name != LOG:
        yield from (Key(user, facet) for facet in _categories(item, history.items))
        yield from (Key(facet, item) for facet in _categories(user, history.users))
        yield from (Key(facet, item) for facet in _context(table, history))


def _categories(of: Facet, entities: Entities) -> list[Facet]:
    facets = []
    for name, category in entities.categories.items():
        members = category.members
        if len(category.values) > 1 and members.nnz <= MAX_VALUES * _described(members):
            by_code = (of.members.T @ members).sign().tocsr()
            phrase = f"{of.name}s with the {of.name}'s {name}"
            facets.append(Facet(f"{of.name}_{name}", phrase, of.codes, members, by_code))
    return facets[:MAX_CATEGORIES]


def _context(table: KeyedTable, history: History) -> list[Facet]:
    facets = []
    for name, codes in table.rows.categories.items():
        members = _own_values(len(history.event_values[name]))
        phrase = f"requests with this {name}"
        facets.append(Facet(f"request_{name}", phrase, codes, members, members, name))
    return facets[:MAX_CATEGORIES]


def _last_item(previous: Ints, history: History) -> Facet:
    sequences, items = history.sequences, len(history.items)
    last = np.append(history.events.item[sequences.event], -1)[sequences.starts[1:] - 1]
    members = selection(np.where(sequences.lengths > 0, last, -1), items)
    return Facet(
        "last_item", "a step from the user's last item", previous, members, _own_values(items)
    )


def _own_values(size: int) -> sparse.csr_array:
    """(size + 1, size) each code's own value. The last row is for -1, which has none."""
    return selection(np.append(np.arange(size), -1), size)


def _described(members: sparse.csr_array) -> int:
    return int(np.count_nonzero(np.diff(members.indptr)))


def _entries(matrix: sparse.csr_array) -> tuple[Ints, Ints]:
    return rows_of(matrix), matrix.indices
