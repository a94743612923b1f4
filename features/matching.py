"""Find the columns of the request and of the candidate whose agreement predicts the choice.

Each of some past requests gives its chosen candidate and a rival, which is a negative of its list
or else another request's choice. A pair of columns is kept if

    how much better the chosen one fits the request than the rival does

is beyond chance, after the same is subtracted for a random other request. So neither column's own
effect counts, and columns with no shared values or scale score 0. Names play no part.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.special import ndtri

from shortlist.competition.arrays import Floats, Ints, occurring
from shortlist.competition.codes import is_whole
from shortlist.competition.entities import Category
from shortlist.competition.history import History
from shortlist.competition.requests import Requests
from shortlist.competition.table import Events, concat
from shortlist.features import cells
from shortlist.features.cells import HASHES, ITEM, USER, Cells
from shortlist.features.impression_rows import given_columns
from shortlist.features.matrix.sparse import rows_of
from shortlist.features.store import Store

# Of each kind: by equality, and by difference.
MAX_MATCHES = 12
# How many pairs of categories pass the screening.
SCREENED = 60
# How many requests are tried, and the fewest if the tables are too wide for MAX_COMPARISONS.
REQUESTS, FEWEST_REQUESTS = 10_000, 500
MAX_COMPARISONS = 30_000_000  # requests × pairs of columns
# The chance that any pair of unrelated columns is kept.
CHANCE = 0.001
# At most this many columns of the request are taken to hold an item's id, as most of theirs do.
MAX_ITEM_IDS, MOST = 3, 0.5


@dataclass(frozen=True)
class Match:
    """A column of the request and one of the candidate, by their names in `cells.py`."""

    request: str
    candidate: str
    fit: float  # from -1 to 1: how much more often the chosen one is equal, or nearer
    several: bool = False  # whether both columns have several values in a cell


@dataclass(frozen=True)
class Matches:
    equal: list[Match] = field(default_factory=list)
    near: list[Match] = field(default_factory=list)
    item_ids: list[str] = field(default_factory=list)  # as in `cells.of_requests`

    def __bool__(self) -> bool:
        return bool(self.equal or self.near)

    @classmethod
    def of(cls, history: History, store: Store) -> Self:
        if not (may_match(history) and history.answers.any()):
            return cls()
        return store.fetch("matches", history.fingerprint, lambda: cls._found_in(history))

    @classmethod
    def _found_in(cls, history: History) -> Self:
        rng = np.random.default_rng(0)
        chosen, rivals = _choices_and_rivals(history, rng)
        requests = Requests.of(chosen, history, history.event_values)
        item_ids = _holding_item_ids(history, requests)
        of_requests = cells.of_requests(history, requests, item_ids)
        # The chosen candidates' rows, and then the rivals'.
        both = concat([chosen, rivals])
        of_candidates = cells.of_candidates(history, both.item, own_columns(history, both))
        ours, theirs = _read(history, of_requests, of_candidates)
        count = max(MAX_COMPARISONS // max(len(ours) * len(theirs), 1), FEWEST_REQUESTS)
        rows = np.arange(len(chosen))
        tried = _Tried(rows, rng.permutation(rows), len(chosen) + rows)
        equal, near = tried.equal(ours, theirs, count), tried.first(count).near(ours, theirs)
        used = [match.request for match in (*equal, *near)]
        joined = [name for name in item_ids if any(one.startswith(f"{name}_") for one in used)]
        # An item matches its own columns best of all, so the ranker must know when it is the same.
        found = [match.request for match in equal if match.candidate == ITEM]
        return cls(
            equal + [Match(name, ITEM, 0) for name in joined if name not in found], near, joined
        )


def may_match(history: History) -> bool:
    """Whether there are columns on both sides, beyond the ids."""
    users, items = history.users, history.items
    described = bool(users.categories or users.numbers) and bool(items.categories or items.numbers)
    return history.roles.has_context or described


def own_columns(history: History, impressions: Events) -> Events:
    """With only the columns that describe a candidate, and that the test's candidates have too."""
    roles, (numbers, categories) = history.roles, given_columns(history)
    context = {*roles.request_numbers, *roles.request_categories, *roles.request_text}
    return replace(
        impressions,
        numbers={name: impressions.numbers[name] for name in numbers if name not in context},
        categories={n: impressions.categories[n] for n in categories if n not in context},
    )


def _choices_and_rivals(history: History, rng: np.random.Generator) -> tuple[Events, Events]:
    """In random order, with one choice for each request or user, so that they are independent."""
    answers, negatives = np.flatnonzero(history.answers), history.negatives
    chosen = history.events.take(rng.choice(answers, min(len(answers), 10 * REQUESTS), False))
    owners = chosen.user if chosen.request is None else chosen.request
    chosen = chosen.take(np.flatnonzero(~pd.Index(owners).duplicated())[:REQUESTS])
    if not negatives or negatives.request is None or chosen.request is None:
        return chosen, chosen.take(rng.permutation(len(chosen)))
    size = len(history.request_ids)
    rows = rng.permutation(np.flatnonzero(occurring(chosen.request, size)[negatives.request]))
    rival = np.full(size, -1)
    rival[negatives.request[rows]] = rows
    rival = rival[chosen.request]
    return chosen.take(rival >= 0), negatives.take(rival[rival >= 0])


def _holding_item_ids(history: History, requests: Requests) -> list[str]:
    """The request's columns that name the most items."""
    columns, items = cells.of_requests(history, requests), history.items
    if not (items.categories or items.numbers):
        return []
    named = {
        n: cells.items_named(columns[n](), items) for n in requests.numbers | requests.categories
    }
    counts = {n: len(np.unique(c)) for n, c in named.items() if (c >= 0).sum() > MOST * len(c)}
    return sorted(counts, key=lambda name: -counts[name])[:MAX_ITEM_IDS]


def _read(history: History, *sides: cells.Readers) -> list[dict[str, Cells]]:
    """The columns that aren't blank. Noise can match a column, but not a bare id."""
    skipped = cells.noise(history) if any(map(cells.is_bare, sides)) else set()
    read = ({n: c() for n, c in side.items() if n not in skipped} for side in sides)
    return [
        {n: c for n, c in side.items() if isinstance(c, Category) or not np.isnan(c).all()}
        for side in read
    ]


@dataclass(frozen=True)
class _Tried:
    """Each is (tried,) positions in a column."""

    own: Ints  # of a request, and of its chosen candidate
    other: Ints  # of a random other request
    rival: Ints

    def first(self, count: int) -> "_Tried":
        return _Tried(self.own[:count], self.other[:count], self.rival[:count])

    def equal(self, ours: dict[str, Cells], theirs: dict[str, Cells], count: int) -> list[Match]:
        """Every pair is screened on `count` requests, and the likeliest are tested on all."""
        left, right = (
            {n: cells.tokens(c) for n, c in side.items() if isinstance(c, Category) or is_whole(c)}
            for side in (ours, theirs)
        )
        asked = [column[self.own] - column[self.other] for column in left.values()]
        better = [column[self.own] - column[self.rival] for column in right.values()]
        rough = _rough_z([one[:count] for one in asked], [one[:count] for one in better])
        likeliest = np.argsort(-rough, axis=None, kind="stable")[:SCREENED]
        z, sums = np.zeros((2, *rough.shape))
        for at in zip(*np.unravel_index(likeliest, rough.shape), strict=True):
            z[at], sums[at] = _z_and_sum(asked[at[0]].multiply(better[at[1]]).sum(axis=1))
        # Two kinds of id agree only where the organisers numbered them alike.
        z[[*left].index(USER), [*right].index(ITEM)] = 0

        def has_several(column: sparse.csr_array) -> bool:
            return bool(np.diff(column.indptr).max(initial=0) > 1)

        return [
            replace(m, several=has_several(left[m.request]) and has_several(right[m.candidate]))
            for m in self._best([*left], [*right], z, sums)
        ]

    def near(self, ours: dict[str, Cells], theirs: dict[str, Cells]) -> list[Match]:
        """By whether the chosen one is nearer to the request's number, or on one side of it."""
        left, right = (
            {n: c.astype(np.float32) for n, c in side.items() if not isinstance(c, Category)}
            for side in (ours, theirs)
        )
        if not (left and right):
            return []
        chosen, rival = (np.array([c[at] for c in right.values()]) for at in (self.own, self.rival))
        known = ~np.isnan(chosen + rival)

        def better(asked: Floats) -> Ints:
            """(2, columns, tried) 1 where the chosen one is nearer, or alone reaches `asked`."""
            ahead, behind = np.abs(rival - asked), np.abs(chosen - asked)
            yes = np.array([ahead > behind, chosen >= asked])
            no = np.array([ahead < behind, rival >= asked])
            return (yes.view(np.int8) - no.view(np.int8)) * known

        z, sums = np.zeros((2, len(left), len(right)))
        for at, column in enumerate(left.values()):
            scores, totals = _z_and_sum(better(column[self.own]) - better(column[self.other]))
            z[at], sums[at] = scores.max(axis=0), totals[0]
        return self._best([*left], [*right], z, sums)

    def _best(self, left: list[str], right: list[str], z: Floats, sums: Floats) -> list[Match]:
        """From (left, right) z-scores, with Bonferroni's correction."""
        top = np.argsort(-z, axis=None, kind="stable")[:MAX_MATCHES]
        top = np.sort(top[z.flat[top] > -ndtri(CHANCE / z.size)])
        return [
            Match(left[ours], right[theirs], float(sums[ours, theirs] / len(self.own)))
            for ours, theirs in zip(*np.unravel_index(top, z.shape), strict=True)
        ]


def _z_and_sum(gains: Floats | Ints) -> tuple[Floats, Floats]:
    """Over the last axis, of gains whose mean is 0 if the columns are unrelated."""
    sums = gains.sum(axis=-1)
    return np.abs(sums) / np.sqrt((gains * gains).sum(axis=-1) + 1), sums


def _rough_z(left: Sequence[sparse.csr_array], right: Sequence[sparse.csr_array]) -> Floats:
    """(left, right) from one sparse product, which takes a row's tokens to be independent."""
    keys = pd.Index(np.concatenate([*map(_keys, right)])).unique()
    ours, theirs = _stacked(left, keys).T, _stacked(right, keys)
    return np.abs((ours @ theirs).toarray()) / np.sqrt((abs(ours) @ abs(theirs)).toarray() + 1)


def _keys(tokens: sparse.csr_array) -> Ints:
    """(entries,) one number for a row and a token."""
    return rows_of(tokens).astype(np.int64) * HASHES + tokens.indices


def _stacked(columns: Sequence[sparse.csr_array], keys: pd.Index) -> sparse.csc_array:
    """(keys, columns) the entries of each column's tokens, without those that `keys` lacks."""
    places = keys.get_indexer(np.concatenate([*map(_keys, columns)]))
    column = np.repeat(np.arange(len(columns)), [one.nnz for one in columns])
    data, kept = np.concatenate([one.data for one in columns]), places >= 0
    return sparse.csc_array((data[kept], (places[kept], column[kept])), (len(keys), len(columns)))
