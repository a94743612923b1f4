"""The demand forecast: what share of a window's buyers will buy each item.

forecast(item) = its recent sales × exp(weights · its outlook: trend, life cycle, price, creator)

The weights are a ridge-penalised Tweedie regression on earlier windows. A few hundred items are
too few for trees, which learn to recognise them; this model can't, and so it can also speak for
an item that has never sold.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
from pydantic import Field, NonNegativeInt

from shortlist.competition.arrays import Floats, Ints
from shortlist.competition.history import History
from shortlist.competition.options import Options
from shortlist.competition.spec import AUDIENCES, Audience
from shortlist.competition.windows import Fold, last_folds
from shortlist.features.feature import as_matrix
from shortlist.features.outlook import outlook

# Windows to learn from start a sixth of their length apart, or a week if that is more.
STRIDE, MIN_STRIDE_DAYS = 1 / 6, 7
# Each lends at most this many items: the most promising half, and a random half.
MAX_ITEMS = 2000
# Variance ∝ mean^POWER. Above Poisson's 1, a single surprise hit doesn't decide the weights.
POWER = 1.5
NEWTON_STEPS = 15


class DemandSettings(Options):
    windows: NonNegativeInt = 16  # overlapping ones to learn from; with 0, recent sales alone
    l2: float = Field(default=120.0, ge=0.001)


@dataclass(frozen=True)
class Sales:
    """What one audience bought in a window."""

    buyers: Ints  # (items,)
    eligible: Ints  # (items,) the window's buyers who could have been given the item

    @classmethod
    def of(cls, fold: Fold, audience: Audience) -> Self:
        users, items = fold.buyers(audience), len(fold.history.items)
        eligible = len(users) * fold.history.available
        if not fold.history.repeats:
            eligible -= np.bincount(fold.history.bought[users].indices, minlength=items)
        return cls(np.bincount(fold.labels[users].indices, minlength=items), eligible)

    def scaled(self, demand: Floats) -> Floats:
        """(items,) purchase rates in proportion to `demand` that add up to these sales."""
        return demand * self.buyers.sum() / max(demand @ self.eligible, 1e-9)

    def rates(self, forecast: Floats) -> Floats:
        """(items,) the true purchase rates, drawn towards `forecast` where sales are few."""
        forecast = self.scaled(forecast)
        return forecast * (self.buyers + 10) / (forecast * self.eligible + 10)


def forecast_demand(
    history: History, settings: DemandSettings, seed: int
) -> dict[Audience, Floats]:
    """(items,) purchase rates for each audience; 0 for an item that isn't available."""
    rng, now = np.random.default_rng(seed), outlook(history)
    stride = max(STRIDE * history.window.days, MIN_STRIDE_DAYS)
    lessons: dict[Audience, list[Floats]] = {audience: [] for audience in AUDIENCES}
    latest: dict[Audience, Sales] = {}
    for fold in last_folds(history, settings.windows, stride):
        then = outlook(fold.history)
        items = _some_items(then.base, fold.history, rng)
        terms = as_matrix({name: term[items] for name, term in then.terms.items()}, len(items))
        for audience in AUDIENCES:
            if (sales := Sales.of(fold, audience)).buyers.any():
                latest.setdefault(audience, sales)
                expected = sales.scaled(then.base) * sales.eligible
                lessons[audience].append(
                    np.column_stack([sales.buyers[items], expected[items], terms])
                )

    terms, forecasts = as_matrix(now.terms, len(history.items)), {}
    for audience, rows in lessons.items():
        demand = now.base * history.available
        basket = 1.0
        if rows:
            table, sales = np.vstack(rows), latest[audience]
            demand *= np.exp(terms @ _regress(table[:, 2:], table[:, 0], table[:, 1], settings.l2))
            basket = sales.buyers.sum() / max(sales.eligible.max(), 1)
        forecasts[audience] = basket * demand / max(demand.sum(), 1e-9)
    return forecasts


def _some_items(base: Floats, history: History, rng: np.random.Generator) -> Ints:
    items, half = history.ranked(base), MAX_ITEMS // 2
    return np.concatenate([items[:half], rng.permutation(items[half:])[:half]])


def _regress(terms: Floats, sales: Floats, expected: Floats, l2: float) -> Floats:
    """Weights for which sales ≈ expected × exp(terms · weights), by Fisher scoring."""
    weights = np.zeros(terms.shape[1])
    for _ in range(NEWTON_STEPS):
        mean = expected * np.exp(terms @ weights) + 1e-9
        slope = terms.T @ ((sales - mean) * mean ** (1 - POWER)) - l2 * weights
        curvature = (terms.T * mean ** (2 - POWER)) @ terms + l2 * np.eye(len(weights))
        weights += np.clip(np.linalg.solve(curvature, slope), -0.5, 0.5)
    return weights
