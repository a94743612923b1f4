"""The demand forecast: what share of a window's buyers will buy each item.

forecast(item) = recent share of sales × exp(trees(life cycle, trend, price, creator's record))

A few small trees learn the correction from earlier windows. They are kept too weak to tell one
item from another, and so can speak for an item that has never sold.
"""

from dataclasses import dataclass

import numpy as np
from pydantic import NonNegativeInt, PositiveFloat, PositiveInt

from competition.arrays import Floats, Ints
from competition.history import History
from competition.options import Options
from competition.spec import Audience
from competition.windows import Fold, last_folds
from ensembles.trees import as_matrix, corrections, grow
from features.outlook import Outlook, outlook


class DemandSettings(Options):
    windows: NonNegativeInt = 16  # overlapping ones to learn from
    per_window: PositiveInt = 6  # how many of them start within one window's length
    trees: PositiveInt = 120
    leaves: int = 6
    learning_rate: PositiveFloat = 0.04
    extra: dict = {}


@dataclass(frozen=True)
class Sales:
    """What one audience bought in a window."""

    buyers: Ints  # (items,)
    eligible: Ints  # (items,) the window's buyers who could have been given the item

    @classmethod
    def of(cls, fold: Fold, audience: Audience) -> "Sales":
        users, items = fold.buyers(audience), len(fold.history.items)
        eligible = np.full(items, len(users))
        if not fold.history.repeats:
            eligible -= np.bincount(fold.history.bought[users].indices, minlength=items)
        return cls(np.bincount(fold.labels[users].indices, minlength=items), eligible)

    def rates(self, forecast: Floats) -> Floats:
        """(items,) true purchase rates, drawn towards `forecast` where sales are few."""
        forecast = forecast * self.buyers.sum() / max(forecast @ self.eligible, 1e-9)
        return forecast * (self.buyers + 1) / (forecast * self.eligible + 1)


def forecast_demand(
    history: History, settings: DemandSettings, seed: int, store=None
) -> dict[Audience, Floats]:
    """(items,) purchase rates for each audience; 0 for an item that isn't available."""
    audiences: tuple[Audience, ...] = "seen", "unseen"
    now = outlook(history)
    matrices, labels, offsets = [], [], []
    for fold in last_folds(history, settings.windows, settings.per_window):
        then = outlook(fold.history)
        for number, audience in enumerate(audiences):
            sales = Sales.of(fold, audience)
            rows = np.flatnonzero(fold.history.available & (sales.eligible > 0))
            matrices.append(_matrix(then, number)[rows])
            labels.append(sales.buyers[rows])
            scale = sales.buyers.sum() / max((then.base * sales.eligible)[rows].sum(), 1e-9)
            offsets.append(np.log(then.base[rows] * sales.eligible[rows] * scale))
    rates = {audience: now.base.copy() for audience in audiences}
    if sum(map(np.sum, labels)):
        parameters = {
            "objective": "poisson",
            "num_iterations": settings.trees,
            "num_leaves": settings.leaves,
            "learning_rate": settings.learning_rate,
            "min_data_in_leaf": 60,
            "feature_fraction": 0.6,
            "max_bin": 63,
            "extra_trees": True,
            "poisson_max_delta_step": 0.3,
            "max_delta_step": 3,
        } | settings.extra
        trees = grow(
            [np.concatenate(matrices)],
            np.concatenate(labels),
            np.concatenate(offsets),
            parameters,
            seed,
        )
        for number, audience in enumerate(audiences):
            rates[audience] *= np.exp(corrections(trees, _matrix(now, number)))
    return {a: r * history.available / (r * history.available).sum() * 2 for a, r in rates.items()}


def _matrix(outlook: Outlook, audience: int) -> Floats:
    rows = len(outlook.base)
    return as_matrix(outlook.columns | {"audience": np.full(rows, audience)}, rows)
