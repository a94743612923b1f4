"""The ranker: LightGBM learns who buys what, and leaves how much is bought to the forecast.

logit p(user, item) = logit demand(item) + lift(user, item)

In training, demand is what the window really sold, so the trees gain nothing by recognising an
item and learn only the lift. In prediction, the forecast takes its place.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from lightgbm import Booster
from pydantic import Field, NonNegativeFloat, PositiveInt
from scipy import sparse
from scipy.special import expit, logit

from shortlist.competition.arrays import Floats, Ints
from shortlist.competition.options import Options
from shortlist.competition.spec import Audience
from shortlist.ensembles.demand import Sales
from shortlist.ensembles.forest import MAX_LEAVES, Forest
from shortlist.ensembles.pool import Pool
from shortlist.ensembles.trees import grow
from shortlist.features.feature import Columns, Pairs, as_matrix
from shortlist.features.matrices import lookup


class RankerSettings(Options):
    windows: PositiveInt = 6  # at most this many to learn from, the latest first,
    positives: PositiveInt = 27_000  # until they give this many purchases, a third at most each
    negatives: PositiveInt = 7  # kept for each positive
    trees: PositiveInt = 80
    leaves: int = Field(default=16, ge=2, le=MAX_LEAVES)
    learning_rate: float = Field(default=0.15, gt=0, le=1)
    min_leaf: PositiveInt = 100
    feature_fraction: float = Field(default=0.6, gt=0, le=1)
    l2: NonNegativeFloat = 50.0


@dataclass(frozen=True)
class Examples:
    """Training rows for one block of users."""

    names: list[str]  # (features,)
    matrix: Floats  # (rows, features)
    labels: Floats  # (rows,)
    offsets: Floats  # (rows,)

    @property
    def positives(self) -> int:
        return int(self.labels.sum())


@dataclass(frozen=True)
class Sampler:
    """Turns blocks of a past window's buyers into training rows."""

    pool: Pool
    labels: sparse.csr_array  # (users, items)
    sales: Sales
    negatives: int
    seed: int

    def __call__(self, users: Ints) -> Examples:
        candidates = self.pool.gather(users)
        pairs = candidates.pairs
        labels = lookup(self.labels[users], pairs.row, pairs.item)
        # The top of the list decides the score, so that is where negatives are kept most often.
        hardness = (4.0 + candidates.places) ** -0.5
        rate = np.minimum(1, self.negatives * (labels.sum() + 1) * hardness / hardness.sum())
        draws = np.random.default_rng([self.seed, users[0]]).random(len(pairs))
        kept = (labels > 0) | (draws < rate)
        pairs = Pairs(users, pairs.row[kept], pairs.item[kept])
        columns = self.pool.describe(candidates, pairs)
        # Dropping negatives raises the odds by 1 / rate, which the trees must not learn.
        offsets = _log_odds(self.sales.rates(self.pool.demand))[pairs.item] - np.log(rate[kept])
        return Examples(list(columns), as_matrix(columns, len(pairs)), labels[kept], offsets)


@dataclass(frozen=True)
class Ranker:
    """Without trees, as when there was no window to learn from, it ranks by demand alone."""

    trees: Booster | None = None
    names: Sequence[str] = ()

    @classmethod
    def fit(
        cls, examples: Sequence[Examples], audience: Audience, settings: RankerSettings, seed: int
    ) -> Self:
        examples = [block for block in examples if len(block.labels)]
        if not any(block.positives for block in examples):
            return cls()
        parameters = {
            "objective": "binary",
            "num_iterations": settings.trees,
            "num_leaves": settings.leaves,
            "learning_rate": settings.learning_rate,
            "min_data_in_leaf": settings.min_leaf,
            "feature_fraction": settings.feature_fraction,
            "lambda_l2": settings.l2,
            # Little is known of unseen users, and trees that choose their cuts learn the items.
            "extra_trees": audience == "unseen",
        }
        labels = np.concatenate([block.labels for block in examples])
        offsets = np.concatenate([block.offsets for block in examples])
        trees = grow([block.matrix for block in examples], labels, offsets, parameters, seed)
        return cls(trees, examples[0].names)

    def probabilities(self, columns: Columns, demand: Floats) -> Floats:
        """(pairs,) from each pair's features and its item's demand."""
        lift = self._forest.predict(self._matrix(columns, len(demand)).T) if self._forest else 0
        return expit(_log_odds(demand) + lift)

    def contributions(self, columns: Columns, pairs: int) -> Columns:
        """(pairs,) how far each feature moved the log-odds."""
        if self.trees is None:
            return {}
        shares = self.trees.predict(self._matrix(columns, pairs), pred_contrib=True)
        return dict(zip(self.names, np.asarray(shares).T[:-1], strict=True))

    def gains(self) -> dict[str, float]:
        """How much of the training loss each feature removed."""
        gains = self.trees.feature_importance("gain").tolist() if self.trees else []
        return dict(zip(self.names, gains, strict=True))

    @cached_property
    def _forest(self) -> Forest | None:
        return Forest.of(self.trees) if self.trees else None

    def _matrix(self, columns: Columns, pairs: int) -> Floats:
        return as_matrix({name: columns[name] for name in self.names}, pairs)


def _log_odds(rates: Floats) -> Floats:
    return logit(np.clip(rates, 1e-9, 0.9))
