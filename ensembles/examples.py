"""The rankers' training rows: a fold's candidates with their labels, and most negatives dropped."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd
from scipy import sparse

from shortlist.competition.arrays import Bools, Floats, Ints
from shortlist.competition.fingerprint import fingerprint
from shortlist.competition.metrics.metric import GAINS
from shortlist.competition.requests import Requests
from shortlist.ensembles.pool import Pool
from shortlist.features.feature import Columns, Feature, Pairs, as_matrix
from shortlist.features.matrix.sparse import lookup

# Added to the votes, so that a given candidate that no source proposed can be sampled too.
LEAST_VOTES = 0.002


@dataclass(frozen=True)
class Sample:
    """The kept candidates of one block of a fold's requests."""

    pairs: Pairs
    labels: Floats  # (pairs,) grades, where 0 is a negative
    offsets: Floats  # (pairs,) initial log-odds, which the ranker corrects
    columns: Columns
    missed: int  # true items that weren't among the candidates
    user: Ints  # (pairs,) a hash of the user's id, the same in every fold; -1 if unknown
    lists: Pairs  # the candidates before negatives were dropped
    kept: Ints  # (pairs,) positions in `lists`
    gathered: Pairs | None = None  # `lists`, and those of the requests that have no positive

    @property
    def positives(self) -> int:
        return int(np.count_nonzero(self.labels))

    def columns_of(self, family: Feature) -> Columns:
        """(pairs,) float32, without the unused columns."""
        pairs, rows = (self.lists, self.kept) if family.reads_whole_lists else (self.pairs, ...)
        return {
            name: np.asarray(column, np.float32)[rows]
            for name, column in family.columns(pairs).items()
            if name not in family.unused
        }


@dataclass(frozen=True)
class Sampler:
    """Turns blocks of a fold's requests, with their (rows, items) labels, into samples."""

    pool: Pool
    prior: Floats  # (items,) the log-odds of each item's observed purchase rate in this fold
    negatives: int  # for each positive
    hardness: float  # hard-negative sampling: the keep rate is proportional to votes^hardness
    keep_misses: bool  # whether to keep requests that have no positive among their candidates
    seed: int

    def __call__(self, block: tuple[Requests, sparse.csr_array]) -> Sample:
        requests, truth = block
        candidates = self.pool.gather(requests)
        labels = lookup(truth, candidates.pairs.row, candidates.pairs.item)
        gathered = candidates.pairs
        if not self.keep_misses:
            has_hit = (np.bincount(candidates.pairs.row, labels) > 0)[candidates.pairs.row]
            candidates, labels = candidates.take(has_hit), labels[has_hit]
        weights = (candidates.votes + LEAST_VOTES) ** self.hardness
        wanted = self.negatives * ((labels > 0).sum(dtype=labels.dtype) + 1)
        rates = np.minimum(1, wanted * weights / max(weights.sum(), 1e-30))
        draws = np.random.default_rng([self.seed, self._block_key(requests)]).random(len(labels))
        kept = np.flatnonzero((labels > 0) | (draws < rates))
        pairs = candidates.pairs.take(kept)
        # Dropping negatives raises the odds by 1 / rate, which the trees must not learn.
        offsets = self.prior[pairs.item] - np.log(rates[kept])
        columns = {name: column[kept] for name, column in self.pool.columns(candidates).items()}
        missed = truth.nnz - int(np.count_nonzero(labels))
        user = self._user_hashes(pairs.users)[pairs.row]
        lists = candidates.pairs
        return Sample(pairs, labels[kept], offsets, columns, missed, user, lists, kept, gathered)

    def _block_key(self, requests: Requests) -> int:
        """Its first user's number or, where later rows must not shift that, the hash of the id."""
        first = requests.users[:1]
        return int(
            (first if self.pool.history.sees_later_rows else self._user_hashes(first) + 1)[0]
        )

    def _user_hashes(self, users: Ints) -> Ints:
        """Each fold numbers its users anew, so these come from their ids."""
        ids = self.pool.history.users.ids
        hashes = pd.util.hash_array(ids[users].to_numpy(object)).astype(np.uint32) >> 1
        return np.where(users == len(ids) - 1, -1, hashes.astype(np.int32))


@dataclass(frozen=True)
class Examples:
    """The training table. A request's rows are together."""

    names: list[str]  # (features,)
    matrix: Floats  # (rows, features)
    labels: Floats  # (rows,) 0 for a negative, and else 1 or the grade
    offsets: Floats  # (rows,)
    query: Ints  # (rows,) the number of each row's request, ascending: LightGBM's groups
    missed: float  # the mean number of a request's true items that the pool missed
    user: Ints | None = None  # (rows,) as in a Sample
    grade_gain: str = "binary"  # what a grade is worth, as in `Metric`

    @classmethod
    def of(
        cls, samples: Sequence[Sample], without: Collection[str] = (), grade_gain: str = "binary"
    ) -> Self:
        """A column that some samples lack is NaN there."""
        every = dict.fromkeys(name for sample in samples for name in sample.columns)
        names = [name for name in every if name not in without]
        ends = np.cumsum([0, *(len(sample.labels) for sample in samples)])
        firsts = np.cumsum([0, *(len(sample.pairs.users) for sample in samples)])
        matrix = np.empty((ends[-1], len(names)), np.float32, order="F")
        labels, offsets = np.empty((2, ends[-1]))
        query, user = np.empty((2, ends[-1]), np.int32)
        for number, sample in enumerate(samples):
            rows = slice(ends[number], ends[number + 1])
            matrix[rows] = as_matrix(sample.columns, len(sample.labels), names)
            labels[rows], offsets[rows] = sample.labels, sample.offsets
            query[rows], user[rows] = firsts[number] + sample.pairs.row, sample.user
        missed = sum(sample.missed for sample in samples) / max(firsts[-1], 1)
        return cls(names, matrix, labels, offsets, query, float(missed), user, grade_gain)

    def __len__(self) -> int:
        return len(self.labels)

    @property
    def positives(self) -> int:
        return int(np.count_nonzero(self.labels))

    @property
    def has_positives(self) -> bool:
        """Whether there are positives, and negatives or other grades, to learn from."""
        return len(self) > 0 and bool(self.labels.min() < self.labels.max())

    @property
    def is_graded(self) -> bool:
        return bool(self.labels.max(initial=0) > 1)

    @cached_property
    def gains(self) -> Floats:
        """(rows,) what each is worth to the metric, from 0 to 1. Without grades, the labels."""
        if not self.is_graded:
            return self.labels
        gains = GAINS[self.grade_gain](self.labels)
        return gains / gains.max()

    @property
    def single_positive(self) -> bool:
        """Whether every request has exactly one true item, and it is among the candidates."""
        positives = np.bincount(self.query, self.labels > 0)[np.unique(self.query)]
        return self.missed == 0 and bool((positives == 1).all())

    @property
    def sizes(self) -> Ints:
        """(requests,) the number of rows of each request that has any."""
        return np.unique(self.query, return_counts=True)[1]

    @property
    def owners(self) -> Ints:
        """(rows,) each row's user. A request whose user is unknown counts as a user of its own."""
        unknown = -1 - self.query
        return unknown if self.user is None else np.where(self.user < 0, unknown, self.user)

    @cached_property
    def fingerprint(self) -> str:
        labels = self.labels, self.grade_gain
        return fingerprint(self.names, self.matrix.T, labels, self.offsets, self.query)

    def take(self, rows: Bools) -> Self:
        return replace(
            self,
            matrix=self.matrix[rows],
            labels=self.labels[rows],
            offsets=self.offsets[rows],
            query=self.query[rows],
            user=None if self.user is None else self.user[rows],
        )

    def without(self, columns: Collection[str]) -> Self:
        kept = [place for place, name in enumerate(self.names) if name not in columns]
        if len(kept) == len(self.names):
            return self
        return replace(self, names=[self.names[i] for i in kept], matrix=self.matrix.T[kept].T)

    def split(self, share: float, seed: int = 0) -> tuple[Self, Self]:
        """A training and a held-out part, split by user. `share` of the users are held out."""
        user = self.owners
        users = np.random.default_rng(seed).permutation(np.unique(user))
        held_out = np.isin(user, users[: round(share * len(users))])
        return self.take(~held_out), self.take(held_out)
