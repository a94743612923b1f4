"""The interface of every ranker, and the settings that the built-in ones share."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, ClassVar, Self

import numpy as np
from pydantic import Field, NonNegativeFloat, PositiveInt
from scipy.optimize import brentq  # Not on first use: two threads that import it can deadlock.
from scipy.special import expit

from shortlist.competition.arrays import Floats
from shortlist.competition.options import Names, Options
from shortlist.ensembles.examples import Examples
from shortlist.ensembles.rankers.categories import TargetEncoder

MAX_LEAVES = 256
# The bound of the search for the intercept, in log-odds.
WIDEST_SHIFT = 60
# The default trees and leaves are these multiples of √positives, within these bounds.
TREES_PER_ROOT, TREES = 1.0, (40, 400)
LEAVES_PER_ROOT, LEAVES = 0.14, (6, 48)
# The default `min_data_in_leaf`.
MIN_LEAF = 100
# A feature's contribution is measured by swapping in its values from this many training rows.
BACKGROUND_ROWS = 16


class RankerSettings(Options):
    windows: PositiveInt | None = None
    """The most folds to train on, latest first. Unset, the holdout decides."""
    positives: PositiveInt = 40_000
    """Stop adding training rows at about this many positives."""
    negatives: PositiveInt = 12
    """Negatives kept for each positive. On over 100,000 rows, `binary` trains on a quarter of them,
    or at least 3, most of which are hard.
    """
    hardness: float = Field(default=0.5, ge=0, le=2)
    """How strongly to prefer hard negatives, which the sources rank high. 0 samples uniformly."""
    keep_misses: bool = False
    """Also train on users with no positive candidate. Always on under F1, log loss and AUC."""
    drop_columns: Names = Field(default_factory=list)
    """Feature columns to hide from the rankers and `table`."""
    trees: PositiveInt | None = None
    """`num_iterations`. Unset, `base_trees` × `patience`, doubled for CatBoost."""
    leaves: int | None = Field(default=None, ge=2, le=MAX_LEAVES)
    """`num_leaves`, up to 256. Unset, it grows with the positives, doubled for CatBoost.

    CatBoost's trees are symmetric, so it rounds up to a power of two.
    """
    learning_rate: float | None = Field(default=None, gt=0, le=1)
    """Unset, `base_learning_rate` / `patience`."""
    min_leaf: PositiveInt | None = None
    """`min_data_in_leaf`. Unset, 100, or less with few rows."""
    feature_fraction: float = Field(default=0.4, gt=0, le=1)
    """The share of the columns that a tree sees."""
    l2: NonNegativeFloat = 50.0
    """`lambda_l2`. `lambdarank` takes a fifth of it."""
    patience: float = Field(default=1.0, ge=0.1, le=20)
    """More trees at a lower rate, and this many `listnet` networks. Slower, and usually a little
    better.
    """
    base_trees: PositiveInt | None = None
    """Trees at a `patience` of 1. Unset, they grow with the positives."""
    base_learning_rate: float = Field(default=0.08, gt=0, le=1)
    """The rate at a `patience` of 1."""


@dataclass(frozen=True)
class Size:
    """Tree hyperparameters: as set, or else derived from the positives and `patience`."""

    trees: int
    leaves: int
    learning_rate: float
    min_leaf: int

    @classmethod
    def of(cls, settings: RankerSettings, examples: Examples) -> Self:
        root = np.sqrt(examples.positives)
        base_trees = settings.base_trees or np.clip(TREES_PER_ROOT * root, *TREES)
        leaves = settings.leaves or int(np.clip(LEAVES_PER_ROOT * root, *LEAVES))
        return cls(
            settings.trees or max(round(base_trees * settings.patience), 1),
            leaves,
            settings.learning_rate or min(settings.base_learning_rate / settings.patience, 1),
            # A handful of rows must still allow a split.
            settings.min_leaf or max(min(MIN_LEAF, len(examples) // leaves), 1),
        )


class Ranker(ABC):
    """Learns from training rows, then scores rows with the same columns.

    A subclass sets `name`, writes `learn` and `predict`, and may nest a `Parameters` class. One
    seed gives one result.
    """

    name: ClassVar[str]
    # For a user's ranker: the class of the settings under its name, and their values.
    Parameters: ClassVar[type[Options]] = Options
    parameters: ClassVar[Any]
    # Whether it uses each row's offset, like LightGBM's `init_score`. Offsets correct for negative
    # sampling, so if any ranker doesn't, negatives are sampled uniformly.
    takes_offsets: ClassVar[bool] = False
    # Whether its scores are calibrated log-odds.
    gives_odds: ClassVar[bool] = False
    # Whether its scores are comparable only within one request.
    only_orders_lists: ClassVar[bool] = False
    # Whether it may train on OpenMP's threads. Only one such ranker trains at a time.
    uses_openmp: ClassVar[bool] = True

    names: list[str]

    def __init__(
        self,
        settings: RankerSettings | None = None,
        *,
        k: int,
        seed: int = 0,
        cold: bool = False,
        threads: int = 1,
    ) -> None:
        """`k` is the length of the lists, and `cold` says that the users have no history."""
        self.settings, self.k, self.seed, self.cold = settings or RankerSettings(), k, seed, cold
        self.threads = threads  # for training. The result must not depend on it

    @classmethod  # noqa: B027
    def require(cls) -> None:
        """Refuse, before any work, if a library that it needs is missing."""

    @classmethod
    def given(cls, parameters: Options) -> type["Ranker"]:
        fields = {"parameters": parameters, "__doc__": cls.__doc__, "__module__": cls.__module__}
        return type(cls.__name__, (cls,), fields)

    @abstractmethod
    def learn(self, examples: Examples) -> None:
        """Fit on rows that hold both positives and negatives."""

    @abstractmethod
    def predict(self, matrix: Floats) -> Floats:
        """(rows,) scores without the offset, from (rows, features) with NaN for unknown."""

    def contributions(self, matrix: Floats) -> Floats | None:
        """(rows, features) each feature's effect on the score, against background rows' values."""
        scores, effects = self.predict(matrix), np.empty(matrix.shape)
        swapped = np.tile(matrix, (len(self._background), 1))
        for column, values in enumerate(self._background.T):
            swapped[:, column] = values.repeat(len(matrix))
            effects[:, column] = (scores - self.predict(swapped).reshape(-1, len(matrix))).mean(
                axis=0
            )
            swapped[:, column] = np.tile(matrix[:, column], len(values))
        return effects

    def gains(self) -> Floats | None:
        """(features,) feature importances, or None if the ranker has none."""
        return None

    def fit(self, examples: Examples) -> Self:
        self.names = examples.names
        self._categories = TargetEncoder.of(examples, partial(self._base_rates, examples))
        examples = replace(examples, matrix=self._categories.apply(examples.matrix))
        rows = np.random.default_rng(self.seed).integers(len(examples), size=BACKGROUND_ROWS)
        self._background = examples.matrix[rows]
        self.learn(examples)
        return self

    def scores(self, matrix: Floats, prior: Floats) -> Floats:
        if len(matrix) == 0:
            return np.zeros(0)
        scores = self.predict(self._categories.apply(matrix))
        return scores + prior if self.takes_offsets else scores

    def reasons(self, matrix: Floats) -> Floats | None:
        """The `contributions` for a matrix whose categories are not yet encoded."""
        return self.contributions(self._categories.apply(matrix))

    def _base_rates(self, examples: Examples) -> Floats:
        if self.takes_offsets:
            return expit(examples.offsets + intercept(examples))
        return np.full(len(examples), examples.gains.mean())


def intercept(examples: Examples) -> float:
    """The shift of the offsets at which the expected sum of the gains is the actual one."""

    def excess(shift: float) -> float:
        return expit(examples.offsets + shift).sum() - examples.gains.sum()

    return float(brentq(excess, -WIDEST_SHIFT, WIDEST_SHIFT, xtol=1e-3))
