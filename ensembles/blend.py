"""Weighted rank fusion.

score(user, item) = Σ over members of weight / (OFFSET + the item's place in the member's list)

Only places count, so members need no common scale, and a teammate's CSV can be one.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from pydantic import Field, NonNegativeFloat, PositiveInt
from scipy import sparse

from shortlist.competition.arrays import NO_ITEM, Floats, Ints
from shortlist.competition.metrics.metric import Metric
from shortlist.competition.options import Options
from shortlist.models.scores import top_pairs

OFFSET = 4
# The search moves this share of the weight to one member at a time.
STEPS = 0.5, 0.25, 0.1


def place_values(n: int) -> Floats:
    """(n,) what each place in a list is worth."""
    return 1 / (OFFSET + np.arange(n))


class BlendSettings(Options):
    weights: dict[str, NonNegativeFloat] = Field(default_factory=dict)  # learned if there are none
    users: PositiveInt = 2000  # of the last inner window, to learn them on


@dataclass(frozen=True)
class _Votes:
    """Each pair that any member lists, and what each member gives it."""

    users: int
    row: Ints  # (pairs,) ascending
    item: Ints  # (pairs,)
    values: Floats  # (members, pairs)

    @classmethod
    def count(cls, lists: Sequence[Ints]) -> Self:
        listed = np.hstack(lists)
        member = np.concatenate([np.full(top.shape[1], m) for m, top in enumerate(lists)])
        value = np.concatenate([place_values(top.shape[1]) for top in lists])
        rows, columns = np.nonzero(listed != NO_ITEM)
        pairs, pair = np.unique(rows << 32 | listed[rows, columns], return_inverse=True)
        values = np.zeros((len(lists), len(pairs)))
        # An id that a list repeats counts at its best place.
        np.maximum.at(values, (member[columns], pair), value[columns])
        return cls(len(listed), pairs >> 32, pairs.astype(np.int32), values)

    def top(self, weights: Floats, k: int) -> Ints:
        scores = (self.values * weights[:, None]).sum(axis=0)
        scores[scores <= 0] = np.nan
        return top_pairs(self.row, self.item, scores, self.users, k)


def fuse(lists: Sequence[Ints], weights: Sequence[float], k: int) -> Ints:
    """(users, k) from each member's (users, any width) list."""
    used = np.flatnonzero(weights).tolist()
    if not used:
        return np.full((len(lists[0]), k), NO_ITEM, np.int32)
    return _Votes.count([lists[m] for m in used]).top(np.asarray(weights, float)[used], k)


def fill(first: Ints, rest: Ints, k: int) -> Ints:
    """(users, k) `first` as it is, then what else `rest` lists."""
    filled = np.full((len(first), k), NO_ITEM, np.int32)
    filled[:, : first.shape[1]] = first[:, :k]
    ordered = np.sort(filled, axis=1)
    short = (ordered[:, 0] == NO_ITEM) | (np.diff(ordered, axis=1) == 0).any(axis=1)
    listed = np.hstack([first[short], rest[short]])
    rows, columns = np.nonzero(listed != NO_ITEM)
    _, firsts = np.unique(rows << 32 | listed[rows, columns], return_index=True)
    rows, columns = rows[firsts], columns[firsts]
    order = -columns.astype(np.float32)
    filled[short] = top_pairs(rows, listed[rows, columns], order, len(listed), k)
    return filled


def search_weights(
    lists: Sequence[Ints], truth: sparse.csr_array, metric: Metric, start: int | None = None
) -> list[float]:
    """Weights that sum to 1 and raise MAP@k on `truth`, (users, items), as far as is credible.

    The search starts from member `start` alone, or from the best one, and takes only steps that
    gain more than twice their standard error. Users who bought the same item count as one draw,
    because which items happened to sell is the luck that won't hold in the next window.
    """
    votes, members = _Votes.count(lists), np.eye(len(lists))

    def precisions(weights: Floats) -> Floats:
        return metric.of_top(votes.top(weights, metric.k), truth)

    if start is None:
        start = int(np.argmax([metric.of_top(top, truth).sum() for top in lists]))
    draw = np.pad(truth.indices, (0, 1))[truth.indptr[:-1]]
    weights = members[start]
    best = precisions(weights)
    for step in STEPS:
        for member in members:
            trial = (1 - step) * weights + step * member
            gains = precisions(trial) - best
            if gains.sum() > 2 * np.linalg.norm(np.bincount(draw, gains)):
                weights, best = trial, best + gains
    return [round(float(weight), 4) for weight in weights]
