"""The blend: each item's value in each member's list, in a weighted sum over the members.

The members are the rankers and candidate sources or, when files are blended, the files.

A member with scores gives its score, scaled so that its list runs from 1 down to 0 (CombSUM with
min-max scaling). A member with only ranks, such as a teammate's CSV, gives 4 / (4 + rank) with
ranks from 0, which is reciprocal rank fusion. An item that a member doesn't list gets 0 from it.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from pydantic import Field, NonNegativeFloat, PositiveInt
from scipy import sparse

from shortlist.competition.arrays import NO_ITEM, Floats, Ints
from shortlist.competition.metrics.metric import Metric
from shortlist.competition.options import Options
from shortlist.features.matrix.best import Best
from shortlist.features.matrix.lists import distinct_pairs

RRF_OFFSET = 4  # the constant of reciprocal rank fusion
# This share of a member's value comes from its ranks, to break ties between its scores.
ORDER_SHARE = 0.001
# The search moves this share of the weight to one member at a time, for at most so many moves.
STEP, MAX_MOVES = 0.2, 6
# A step of the weight search must raise the metric by this many standard errors.
MIN_STANDARD_ERRORS = 1.5


class BlendSettings(Options):
    weights: dict[str, NonNegativeFloat] = Field(default_factory=dict)
    """By member: `ranker`, a later ranker, `demand` or a source. Under a metric of pairs, only
    rankers and `popularity`. Members left out get 0. Unset, they are learned.
    """
    users: PositiveInt = 2000
    """The most users held out from the rankers, to learn the weights on."""


def place_values(n: int) -> Floats:
    """(n,) the reciprocal rank fusion value of each rank."""
    return (RRF_OFFSET / (RRF_OFFSET + np.arange(n))).astype(np.float32)


@dataclass(frozen=True)
class Ranking:
    """One member's lists for some users, and what it gives each item in them."""

    items: Ints  # (users, n) the best first, padded with NO_ITEM
    values: Floats  # (users, n) above 0 and at most 1

    @classmethod
    def by_place(cls, top: Ints) -> Self:
        return cls(top, np.broadcast_to(place_values(top.shape[1]), top.shape))

    @classmethod
    def by_score(cls, top: Ints, scores: Floats) -> Self:
        scores = np.where(top == NO_ITEM, np.nan, scores)
        above = scores - np.fmin.reduce(scores, axis=1, keepdims=True, initial=np.inf)
        span = np.fmax.reduce(above, axis=1, keepdims=True, initial=0)
        # A list whose scores are all the same is valued by its ranks.
        scaled = np.where(span > 0, above / np.where(span > 0, span, 1), place_values(top.shape[1]))
        values = (1 - ORDER_SHARE) * np.nan_to_num(scaled) + ORDER_SHARE * place_values(
            top.shape[1]
        )
        return cls(top, values.astype(np.float32))

    def first(self, n: int) -> "Ranking":
        return Ranking(self.items[:, :n], self.values[:, :n])


@dataclass(frozen=True)
class _MemberValues:
    """Each pair that any member lists, and what each member gives it."""

    users: int
    row: Ints  # (pairs,) ascending
    item: Ints  # (pairs,)
    values: Floats  # (members, pairs)

    @classmethod
    def count(cls, rankings: Sequence[Ranking]) -> Self:
        rows, items, pair = distinct_pairs(np.hstack([r.items for r in rankings]))
        ends = np.cumsum([r.items.shape[1] for r in rankings])
        values = np.zeros((len(rankings), len(rows) + 1), np.float32)
        for own, ranking, pairs in zip(values, rankings, np.hsplit(pair, ends[:-1]), strict=True):
            # An id that a list repeats counts at its first place, which is assigned last.
            own[pairs[:, ::-1].ravel()] = ranking.values[:, ::-1].ravel()
        return cls(len(rankings[0].items), rows, items, values[:, :-1])

    @property
    def longest(self) -> int:
        """The most items that the members list for one user."""
        return int(np.bincount(self.row).max(initial=1))

    def top(self, weights: Floats, k: int) -> Ints:
        scores = np.zeros(len(self.row), np.float32)
        for member in np.flatnonzero(weights):
            scores += np.float32(weights[member]) * self.values[member]
        scores[scores == 0] = np.nan
        return Best.of_pairs(self.row, self.item, scores, self.users, k).items


def fuse(rankings: Sequence[Ranking], weights: Sequence[float], k: int) -> Ints:
    """(users, k) the items with the highest weighted sums."""
    used = np.flatnonzero(weights).tolist()
    if not used:
        return np.full((len(rankings[0].items), k), NO_ITEM, np.int32)
    shares = np.asarray(weights, float)[used] / np.sum(weights)
    return _MemberValues.count([rankings[member] for member in used]).top(shares, k)


def fill(first: Ints, rest: Ints, k: int) -> Ints:
    """(users, k) `first` without its gaps and repeats, then what else `rest` lists."""
    filled = np.full((len(first), k), NO_ITEM, np.int32)
    filled[:, : first.shape[1]] = first[:, :k]
    ordered = np.sort(filled, axis=1)
    short = (ordered[:, 0] == NO_ITEM) | (np.diff(ordered, axis=1) == 0).any(axis=1)
    if short.any():
        both = Ranking.by_place(np.hstack([first[short], rest[short]]))
        filled[short] = fuse([both], [1], k)
    return filled


def search_weights(
    blocks: Sequence[Sequence[Ranking]],
    truth: sparse.csr_array,
    metric: Metric,
    start: Sequence[float] | None = None,
    shares: Floats | float = 1.0,
) -> list[float]:
    """Greedy search for weights that sum to 1 and raise the metric on `truth`, (users, items).

    The search begins at `start`, or else at the best even blend of the few best members. It moves
    to a member alone, or a step towards one, only for a significant gain. A member with no weight
    that beats the start, though not significantly, gets half. `shares` weighs the users.
    Each of the `blocks` has every member's ranking for the next few users.
    """
    votes, members = [*map(_MemberValues.count, blocks)], np.eye(len(blocks[0]))
    ends = np.cumsum([own.users for own in votes])
    truths = [truth[end - own.users : end] for own, end in zip(votes, ends, strict=True)]

    def scored(tops: Iterable[Ints]) -> Floats:
        return np.concatenate([*map(metric.of_top, tops, truths)]) * shares

    def score_of(weights: Floats) -> Floats:
        return scored(own.top(weights, min(metric.k, own.longest)) for own in votes)

    alone = [scored(block[member].items for block in blocks) for member in range(len(members))]
    if start is None:
        best_first = members[np.argsort([-values.sum() for values in alone], kind="stable")]
        even = [best_first[:count].mean(axis=0) for count in range(1, len(members) + 1)]
        weights = max(even, key=lambda weights: score_of(weights).sum())
    else:
        weights = np.asarray(start) / np.sum(start)
    current, improving = score_of(weights), list(range(len(members)))
    best = int(np.argmax([values.sum() for values in alone]))
    if _is_significant(alone[best] - current, truth):
        weights, current = members[best], alone[best]
    elif weights[best] == 0 and _is_robust(alone[best] - current, truth):
        weights = (weights + members[best]) / 2
        current = score_of(weights)
    for _ in range(MAX_MOVES):
        trials = {m: (1 - STEP) * weights + STEP * members[m] for m in improving}
        gains = {m: score_of(trial) - current for m, trial in trials.items()}
        if not (improving := [m for m in improving if _is_significant(gains[m], truth)]):
            break
        best = max(improving, key=lambda m: gains[m].sum())
        weights, current = trials[best], current + gains[best]
    return [round(float(weight), 4) for weight in weights]


def _is_significant(gains: Floats, truth: sparse.csr_array) -> bool:
    """Whether the users' total gain exceeds MIN_STANDARD_ERRORS standard errors.

    Users who bought the same item aren't independent, as the next window has other best sellers.
    So the standard error is clustered by each user's first true item.
    """
    gains_by_item = np.bincount(_first_true_items(truth), gains)
    standard_error = np.linalg.norm(gains_by_item)
    return bool(gains.sum() > MIN_STANDARD_ERRORS * standard_error)


def _is_robust(gains: Floats, truth: sparse.csr_array) -> bool:
    """Whether the total gain is positive even without the item that contributed the most."""
    gains_by_item = np.bincount(_first_true_items(truth), gains)
    return bool(gains.sum() > gains_by_item.max(initial=0))


def _first_true_items(truth: sparse.csr_array) -> Ints:
    """(users,) a user with none gets any item, as no list changes their score."""
    starts = truth.indptr[:-1]
    return np.append(truth.indices, 0)[starts]
