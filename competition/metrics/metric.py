"""The interface of every metric."""

import sys
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import ClassVar, Self

import numpy as np
import pandas as pd
from scipy import sparse

from shortlist.competition.arrays import NO_ITEM, Floats, Ints, places
from shortlist.competition.errors import InputError
from shortlist.competition.row_ids import split_row_ids

MAX_K = 1000
# The built-in kinds of output: a ranked list of k ids, a set of any size, and a number for each
# given candidate. Each has its file in `shortlist.outputs`.
TOP_K, SETS, PAIRS = "top-k", "sets", "pairs"
# The highest grade that LightGBM has a gain for.
MAX_GRADE = 30
# What an item of each grade is worth to a metric. Each gives 0 for grade 0, and 1 for grade 1.
GAINS: dict[str, Callable[[Floats], Floats]] = {
    "binary": np.sign,
    "linear": np.asarray,
    "exponential": lambda grades: np.exp2(grades) - 1,
}


class NoScore(InputError):
    """The metric isn't defined on these labels, as an AUC isn't where all are of one class."""


@dataclass(frozen=True)
class Hits:
    """Where some users' lists, cut at k, name a true item. A repeated id earns nothing."""

    row: Ints  # (hits,) the user's row, ascending
    place: Ints  # (hits,) the rank from 1, ascending within a row
    item: Ints  # (hits,) a column of the truth
    true: Ints  # (users,) how many true items each has
    listed: Ints  # (users,) how many slots each list fills
    grade: Floats  # (hits,) above 0, and 1 where the truth has no grades
    true_grades: Floats  # (true items,) those of every true item, user by user
    # (hits,) where ties are averaged, the size of each hit's tie group, which starts at `place`
    tied: Ints | None = None

    @classmethod
    def find(
        cls, rows: Ints, slots: Ints, items: Ints, truth: sparse.csr_array, tied: Ints | None = None
    ) -> Self:
        """From the user, slot and item of each entry, sorted by user and slot."""
        users, width = truth.shape
        truth = truth.astype(float)
        truth.sum_duplicates()  # one sorted entry for each pair, which lets scipy bisect
        truth.eliminate_zeros()
        grades = truth[rows, items] if len(rows) else np.zeros(0)
        hits = np.flatnonzero(grades)
        _, firsts = np.unique(rows[hits].astype(np.int64) * width + items[hits], return_index=True)
        hits = hits[np.sort(firsts)]
        listed = np.bincount(rows, minlength=users)
        true, tied = np.diff(truth.indptr), None if tied is None else tied[hits]
        ranks = slots[hits] + 1
        return cls(rows[hits], ranks, items[hits], true, listed, grades[hits], truth.data, tied)

    @property
    def is_graded(self) -> bool:
        return bool((self.true_grades != 1).any())

    @property
    def true_rows(self) -> Ints:
        """(true items,) the user's row, for each of `true_grades`."""
        return np.repeat(np.arange(len(self.true)), self.true)

    @property
    def number(self) -> Ints:
        """(hits,) 1 for a user's first hit, 2 for their second, and so on."""
        return places(self.row) + 1

    def total(self, values: Floats | None = None) -> Floats:
        """(users,) the sum of (hits,) `values`, or else the number of hits."""
        return np.bincount(self.row, values, len(self.true)).astype(float)


class Metric(ABC):
    """Each user's score, and how the users are pooled into one.

    A subclass sets `name` and `title`, and writes `worth`. The score is the mean over users of
    `worth` × `shares`, so every metric can be resampled and compared user by user.
    """

    name: ClassVar[str]
    title: ClassVar[str]
    output: ClassVar[str] = TOP_K  # the kind of prediction that it scores
    lower_is_better: ClassVar[bool] = False
    # Whether it has a cut-off k, and is written as in MAP@k.
    at_k: ClassVar[bool] = True
    # Whether `worth` reads `Hits.tied`, to give the mean over every order of equal scores.
    averages_ties: ClassVar[bool] = False
    # Whether a list is scored only if it has both a positive and a negative, as under AUC.
    needs_both_classes: ClassVar[bool] = False
    # A key of GAINS, which the rankers are trained for. Under "binary", any grade above 0 is true.
    grade_gain: ClassVar[str] = "binary"

    def __init__(self, k: int, targets: Mapping[str, float] | None = None) -> None:
        """`targets` weighs the kinds of row, on a track that has several."""
        if k not in range(1, MAX_K + 1 if self.at_k else sys.maxsize):
            raise InputError(f"k is {k!r}, but must be from 1 to the limit of {MAX_K}.")
        self.k, self.targets = k, dict(targets or {})

    def __str__(self) -> str:
        return self.label(self.k)

    @classmethod
    def label(cls, k: int) -> str:
        return f"{cls.title}@{k}" if cls.at_k else cls.title

    @classmethod
    def gain(cls, change: float) -> float:
        """A score, or a change in one, with its sign set so that higher is better."""
        return -change if cls.lower_is_better else change

    @abstractmethod
    def worth(self, hits: Hits) -> Floats:
        """(users,) each user's score: from 0 to 1, and 0 for an empty truth."""

    def weight(self, true: Ints) -> Floats:
        """(users,) how much each counts, given their number of true items."""
        return np.ones(len(true))

    @property
    def counts_empty(self) -> bool:
        """Whether a user with no true item has any weight in the score."""
        return bool(self.weight(np.zeros(1, int))[0])

    def shares(self, rows: pd.Index, true: Ints, mix: Floats | None = None) -> Floats:
        """(users,) the weights, scaled to a mean of 1 with each target at its given share.

        `mix` holds the truth's own weights, if it has any.
        """
        weights = self.weight(true) * (1 if mix is None else mix)
        given = np.array([*self.targets.values()] or [1.0])
        target = split_row_ids(rows, self.targets)[1] if self.targets else np.zeros(len(rows), int)
        if (target < 0).any():
            endings = ", ".join(f"_{kind}" for kind in self.targets)
            raise InputError(f"the row {rows[target < 0][0]!r} ends in none of {endings}.")
        totals = np.bincount(target, weights, len(given))
        if not totals.any():
            return np.zeros(len(rows))
        # A target with nothing to find, as in a segment of the users, leaves its share to the rest.
        scale = np.divide(given, totals, out=np.zeros(len(given)), where=totals > 0)
        return len(rows) * weights * scale[target] / given[totals > 0].sum()

    def of_top(self, top: Ints, truth: sparse.csr_array) -> Floats:
        """(users,) the scores of (users, n) lists of `truth`'s columns, padded with NO_ITEM."""
        rows, slots = np.nonzero(top[:, : self.k] != NO_ITEM)
        return self.worth(Hits.find(rows, slots, top[rows, slots], truth))
