"""Context: what was chosen under the same values, backing off to commoner ones.

    p(item | values) = (its count under them + s × p(item | all but the last)) / (their count + s)

The fields, such as a category, the hour or the user, are listed in `fields.py`. A chain is a
sequence of fields, and backs off one at a time, down to popularity. Its fields and each s are
chosen greedily, by the likelihood of held-out choices. Each further chain excludes the first field
of the earlier ones, and the score is the chains' mean. The ranker also sees each chain, and each
field alone.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import ClassVar, Self

import numpy as np
import pandas as pd
from pydantic import PositiveInt
from scipy import sparse

from shortlist.competition.arrays import Bools, Floats, Ints
from shortlist.competition.history import History
from shortlist.competition.options import Options
from shortlist.competition.requests import Requests
from shortlist.features.matrix.best import Best, top_per_row
from shortlist.features.matrix.groupwise import find_keys
from shortlist.features.matrix.sparse import lookup, row_shares, rows_of, scale_columns
from shortlist.models.fields import Choices, Fields, holdings_of
from shortlist.models.generator import Generator
from shortlist.models.matched_items import MatchedItems
from shortlist.models.scores import Scores, SharedScores, SparseScores

# The smoothing strengths s that are tried.
STRENGTHS = 1.0, 4.0, 16.0, 64.0, 256.0
# A field joins a chain if it raises the mean log-likelihood by this much.
LEAST_GAIN = 0.002
MAX_FIELDS = 6  # in a chain
# Chains are chosen on at most this many of the latest choices.
TRIED_CHOICES = 150_000
# Each value proposes at most this many items.
PROPOSED = 300

Links = list[tuple[str, float]]  # a chain's fields, each with its s


@dataclass(frozen=True)
class _Counts:
    """The item counts under each combination of some fields' values."""

    keys: Ints  # (combinations,) ascending
    chosen: sparse.csr_array  # (combinations + 1, items) with a blank last row
    totals: Floats  # (combinations + 1,)
    top: sparse.csr_array  # `chosen`, cut to the items to propose
    strength: float

    @classmethod
    def of(cls, keys: Ints, choices: Choices, items: int, strength: float) -> Self:
        keys, rows = np.unique(keys, return_inverse=True)
        chosen = sparse.csr_array((choices.weights, (rows, choices.item)), (len(keys) + 1, items))
        return cls(keys, chosen, chosen.sum(axis=1), top_per_row(chosen, PROPOSED), strength)

    def rows(self, keys: Ints) -> Ints:
        return find_keys(self.keys, keys)


@dataclass(frozen=True)
class _Chain:
    """A chain for a block of requests: each level's counts, and each request's row in them."""

    levels: Sequence[tuple[_Counts, Ints]]
    popularity: Floats  # (items,)

    def at(self, rows: Ints, items: Ints) -> Floats:
        p = self.popularity[items]
        for counts, own in self.levels:
            chosen, total = lookup(counts.chosen, own[rows], items), counts.totals[own[rows]]
            p = (chosen + counts.strength * p) / (total + counts.strength)
        return p.astype(np.float32)

    def proposals(self) -> Iterator[sparse.csr_array]:
        return (counts.top[own] for counts, own in self.levels)


@dataclass(frozen=True)
class ChainScores(Scores):
    """The mean of some chains. Any item has a score, and those counted or popular are proposed."""

    chains: Sequence[_Chain]
    popular: sparse.csr_array  # (rows, items) further items to propose
    parts: Mapping[str, Scores]
    allowed: Bools | None = None
    positive = True

    def best(self, n: int, skip: sparse.csr_array | None = None) -> Best:
        pairs = sum((part for chain in self.chains for part in chain.proposals()), self.popular)
        if self.allowed is not None:
            pairs = scale_columns(pairs, self.allowed.astype(np.float32))
            pairs.eliminate_zeros()
        scores = self.at(rows_of(pairs), pairs.indices), pairs.indices, pairs.indptr
        return Best.of_matrix(sparse.csr_array(scores, pairs.shape), n, skip)

    def at(self, rows: Ints, items: Ints) -> Floats:
        return np.mean([chain.at(rows, items) for chain in self.chains], axis=0)

    def only(self, allowed: Bools) -> Self:
        return replace(self, allowed=allowed)

    def parts_at(self, rows: Ints, items: Ints) -> dict[str, Floats]:
        return {name: part.at(rows, items) for name, part in self.parts.items()}


class ContextCounts(Generator):
    name = "context"
    needs = ("context",)
    serves_new_users = True
    reads_context = True
    # As high as `repurchase`'s, as this source sees the request's context.
    fusion_weight = 3.0
    meanings: ClassVar = {
        "chain_*": "one chain of fields",
        "matches": "the items whose columns match the request's",
        "by_*": "this field alone",
    }

    class Settings(Options):
        chains: PositiveInt = 3
        """How many back-off chains are averaged."""
        max_events: PositiveInt = 1_000_000

    def learn(self, history: History) -> None:
        choices, items = Choices.of(history, self.settings.max_events), len(history.items)
        self.fields = Fields.of(history, choices)
        values = self.fields.values(history, choices.requests, choices.holdings)
        self.popularity = _popularity(choices.item, choices.weights, history)
        self.popular = history.ranked(self.popularity)[:PROPOSED]
        self.popularity[~history.available] = np.nan

        def counted(links: Links) -> list[tuple[str, _Counts]]:
            keys = _keys(values, [name for name, _ in links])
            return [
                (name, _Counts.of(key, choices, items, strength))
                for (name, strength), key in zip(links, keys, strict=True)
            ]

        search = _Search(choices, values, history)
        self.alone = {name: counted([(name, search.strength_of(name))]) for name in values}
        self.chains: list[list[tuple[str, _Counts]]] = []
        left = list(values)
        while len(self.chains) < self.settings.chains and (links := search.chain(left)):
            self.chains.append(counted(links))
            left.remove(links[0][0])
        if len(self.chains) < self.settings.chains:
            # Every useful field leads a chain. Numbered by name and not by merit, each chain is
            # the same column of the ranker in every fold.
            self.chains.sort(key=lambda chain: chain[0][0])

        self.matched = MatchedItems.of(history, self.store)

    def scores(self, users: Ints) -> Scores:
        """Popularity, as there is no context."""
        return SharedScores(self.popular, self.popularity[self.popular], len(users))

    def answer(self, requests: Requests) -> Scores:
        history, height = self.history, len(requests)
        values = self.fields.values(history, requests, holdings_of(history, requests.users))
        rows = np.repeat(np.arange(height), len(self.popular))
        entries = np.ones(len(rows), np.float32), (rows, np.tile(self.popular, height))
        popular = sparse.csr_array(entries, (height, len(history.items)))
        matched = self.matched.scores(history, requests) if self.matched else None
        popular = popular if matched is None else popular + matched

        def chain(counted: list[tuple[str, _Counts]]) -> _Chain:
            keys = _keys(values, [name for name, _ in counted])
            levels = [(c, c.rows(key)) for (_, c), key in zip(counted, keys, strict=True)]
            return _Chain(levels, self.popularity)

        chains = [*map(chain, self.chains)] or [chain([])]
        parts = {f"chain_{number}": one for number, one in enumerate(chains, 1)}
        parts |= {f"by_{name}": chain(counted) for name, counted in self.alone.items()}
        others: dict[str, Scores] = {n: ChainScores([one], popular, {}) for n, one in parts.items()}
        if matched is not None:
            others["matches"] = SparseScores(matched)
            chains = [*chains, _Shares(row_shares(matched), self.popularity)]
        return ChainScores(chains, popular, others)


class _Shares(_Chain):
    """The items whose columns match the request's, as one more chain."""

    def __init__(self, shares: sparse.csr_array, popularity: Floats) -> None:
        rows = np.arange(shares.shape[0])
        counts = _Counts(rows, shares, shares.sum(axis=1), shares, strength=0.1)
        super().__init__([(counts, rows)], popularity)


class _Search:
    """Greedy selection of fields, by the likelihood of held-out choices given the others."""

    def __init__(self, choices: Choices, values: dict[str, Ints], history: History) -> None:
        latest = slice(-TRIED_CHOICES, None)
        self.values = {name: column[latest] for name, column in values.items()}
        self.item, self.held_out = choices.item[latest], choices.held_out[latest]
        self.items = len(history.items)
        self.counted = choices.weights[latest] * ~self.held_out
        self.start = _popularity(self.item, self.counted, history)[self.item[self.held_out]]

    def strength_of(self, name: str) -> float:
        return self._step(self.values[name], self.start)[1]

    def chain(self, names: Sequence[str]) -> Links:
        links, p = Links(), self.start
        key: Ints = np.zeros(len(self.item), np.uint64)
        while len(links) < MAX_FIELDS and (left := [n for n in names if n not in dict(links)]):
            steps = {name: self._step(_joined(key, self.values[name]), p) for name in left}
            name = max(steps, key=lambda name: _likelihood(steps[name][0]))
            if _likelihood(steps[name][0]) < _likelihood(p) + LEAST_GAIN:
                break
            (p, strength), key = steps[name], _joined(key, self.values[name])
            links.append((name, strength))
        return links

    def _step(self, keys: Ints, before: Floats) -> tuple[Floats, float]:
        """The probabilities of the held-out choices after one more level, and its best s."""
        group = pd.factorize(keys)[0]
        pair = pd.factorize(group * self.items + self.item)[0]
        total, same = (np.bincount(g, self.counted)[g[self.held_out]] for g in (group, pair))
        tried = (((same + s * before) / (total + s), s) for s in STRENGTHS)
        return max(tried, key=lambda one: _likelihood(one[0]))


def _likelihood(p: Floats) -> float:
    return float(np.log(p).sum() / max(len(p), 1))


def _popularity(item: Ints, weights: Floats, history: History) -> Floats:
    """With one pseudo-choice, which the catalogue's items share."""
    counts = np.bincount(item, weights, len(history.items)) + 1 / history.catalogue_size
    return counts / (weights.sum(dtype=float) + 1)


def _joined(key: Ints, values: Ints) -> Ints:
    return pd.util.hash_array(key ^ pd.util.hash_array(values + np.uint64(1)))


def _keys(values: Mapping[str, Ints], names: Sequence[str]) -> Iterator[Ints]:
    """Hash keys of the first field, of the first two together, and so on."""
    key: Ints = np.zeros(1, np.uint64)
    for name in names:
        yield (key := _joined(key, values[name]))
