"""The demand forecast: what share of a window's buyers will buy each item.

forecast(item) = its recent sales × exp(weights · its terms: trend, life cycle, price, creator)

The weights are a ridge-penalised Tweedie regression on earlier windows. With only a few hundred
items, trees would memorise them. A linear model can't, so it also generalises to items that have
never sold. The user's own item features are terms too. In a log without dates, demand is plain
popularity.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from pydantic import Field, NonNegativeInt, PositiveInt
from scipy import sparse
from scipy.special import logit

from shortlist.competition.arrays import Floats, Ints
from shortlist.competition.history import History
from shortlist.competition.options import Options
from shortlist.competition.outliers import outliers
from shortlist.competition.spec import AUDIENCES, Audience
from shortlist.features.demand_terms import DemandTerms, own_terms
from shortlist.features.feature import Columns

# Training windows start a sixth of their length apart, or a week if that is more.
STRIDE, MIN_STRIDE_DAYS = 1 / 6, 7
# A window gives at most this many items: half by recent sales, and half at random.
MAX_ITEMS = 2000
# Variance ∝ mean^POWER. Above Poisson's 1, a single surprise hit doesn't decide the weights.
POWER = 1.5
# The fit ends after a step that moves no weight by SHORTEST_STEP.
NEWTON_STEPS, LONGEST_STEP, SHORTEST_STEP = 15, 0.5, 1e-3
# An item's observed rate is smoothed towards its forecast, with a prior of this many sales.
PRIOR_SALES = 10
# Rates are kept within these, so that their log-odds are finite.
RATES = 1e-9, 0.9


class DemandSettings(Options):
    windows: NonNegativeInt = 16
    """Overlapping past windows that the forecast learns from. 0 uses recent sales alone."""
    enough_windows: PositiveInt = 14
    """With fewer windows, the learned correction of sold items shrinks in proportion.

    A window's items share its promotions and season, so they are not independent samples. On real
    logs cut to a few windows, a quarter to a half of the correction did best.
    """
    l2: float = Field(default=120.0, ge=0.001)
    """The ridge penalty."""
    free_launches: bool = False
    """Expect a free item created in the window to sell like other free items."""
    time_in_making: bool = False
    """Use the time from an unsold item's creation to its other dates."""


@dataclass(frozen=True)
class Sales:
    """What one audience bought in a window."""

    buyers: Ints  # (items,)
    eligible: Ints  # (items,) the window's buyers who could have been given the item

    @classmethod
    def of(cls, history: History, users: Ints, labels: sparse.csr_array) -> Self:
        """From the (users, items) purchases in the window after `history`."""
        usual = ~outliers(np.diff(labels.indptr))
        users, labels, items = users[usual], labels[usual], len(history.items)
        eligible = len(users) * history.available
        if not history.repeats:
            eligible -= np.bincount(history.bought[users].indices, minlength=items)
        return cls(np.bincount(labels.indices, minlength=items), eligible)

    def scaled(self, demand: Floats) -> Floats:
        """(items,) purchase rates in proportion to `demand` that add up to these sales."""
        return demand * self.buyers.sum() / max(demand @ self.eligible, 1e-9)

    def rates(self, forecast: Floats) -> Floats:
        """(items,) the observed purchase rates, shrunk towards `forecast` where sales are few."""
        forecast = self.scaled(forecast)
        return forecast * (self.buyers + PRIOR_SALES) / (forecast * self.eligible + PRIOR_SALES)


def forecast_demand(
    history: History,
    settings: DemandSettings,
    seed: int,
    own_columns: Callable[[History], Columns] = lambda _: {},
) -> dict[Audience, Floats]:
    """(items,) purchase rates for each audience; 0 for an item that isn't available.

    `own_columns` gives the user's features of the items, as they were in any history.
    """
    own = own_columns(history)
    history = history.learnable
    if not history.has_calendar:
        popularity = (history.buyers + 1) * history.available
        return dict.fromkeys(AUDIENCES, popularity / max(popularity.sum(), 1))

    def terms_of(history: History) -> DemandTerms:
        return DemandTerms(
            history, free_launches=settings.free_launches, time_in_making=settings.time_in_making
        )

    rng, now = np.random.default_rng(seed), terms_of(history)
    examples: dict[Audience, list[Floats]] = {audience: [] for audience in AUDIENCES}
    latest: dict[Audience, Sales] = {}
    for past, bought in _past_windows(history, settings.windows):
        then = terms_of(past)
        items = _sampled_items(then.base, past, rng)
        terms = np.hstack([then.terms(items), own_terms(own_columns(past), own, past)[items]])
        for audience in AUDIENCES:
            users = np.flatnonzero((np.diff(bought.indptr) > 0) & past.audience(audience))
            if (sales := Sales.of(past, users, bought[users])).buyers.any():
                latest.setdefault(audience, sales)
                expected = sales.scaled(then.base) * sales.eligible
                examples[audience].append(
                    np.column_stack([sales.buyers[items], expected[items], terms])
                )

    built_in, forecasts = now.terms(np.arange(len(history.items))), {}
    terms = np.hstack([built_in, own_terms(own, own, history)])
    for audience, rows in examples.items():
        demand = now.base * history.available
        basket = 1.0
        if rows:
            table, sales = np.vstack(rows), latest[audience]
            weights, error = _regress(table, settings.l2)
            shrinkage = max(1 - len(rows) / settings.enough_windows, 0)
            if own and shrinkage:
                # Shrink less if the user's features improve the fit:
                # shrinkage × (deviance with them / deviance without them).
                shrinkage *= min(
                    error / _regress(table[:, : 2 + built_in.shape[1]], settings.l2)[1], 1
                )
            # Only sold items shrink towards their recent sales, as the others have none.
            demand *= np.exp((1 - shrinkage * history.sold) * (terms @ weights))
            basket = sales.buyers.sum() / max(sales.eligible.max(), 1)
        forecasts[audience] = basket * demand / max(demand.sum(), 1e-9)
    return forecasts


def log_odds(rates: Floats) -> Floats:
    return logit(np.clip(rates, *RATES))


def _past_windows(history: History, count: int) -> Iterator[tuple[History, sparse.csr_array]]:
    """Overlapping windows, the latest first: the history before each, and its new purchases.

    A window is used only if it has at least half a window of history before it.
    """
    if len(history.events) == 0:
        return
    window, (first, last) = history.window, np.floor(history.events.time[[0, -1]])
    # A gap of a window or more, as when the validation files are absent, is stepped over.
    latest = window.days * (1 + (window.start - last - 1) // window.days)
    lags = latest + np.round(np.arange(count) * max(STRIDE * window.days, MIN_STRIDE_DAYS))
    events = history.events
    if not history.not_bot.all():
        events = events.take(history.not_bot[events.user])
    for lag in lags[window.start - lags - first >= window.days / 2].tolist():
        then = window.earlier(lag)
        sides = {name: table.before(then.start) for name, table in history.side_tables.items()}
        past = replace(history, events=events, side_tables=sides).rewind(then)
        # The bots are gone already, and finding them again would cost a sort.
        vars(past)["not_bot"] = history.not_bot
        bought = past.matrix(events.between(then.start, then.end)).sign()
        yield past, bought if past.repeats else bought - bought.multiply(past.bought)


def _sampled_items(base: Floats, history: History, rng: np.random.Generator) -> Ints:
    items, half = np.flatnonzero(history.available), MAX_ITEMS // 2
    if len(items) <= MAX_ITEMS:
        return items
    items = rng.permutation(items)
    promising = base[items] > np.partition(base[items], -half - 1)[-half - 1]
    return np.concatenate([items[promising], items[~promising][:half]])


def _regress(table: Floats, l2: float) -> tuple[Floats, float]:
    """Weights for which sales ≈ expected × exp(terms · weights), by Fisher scoring, and the error.

    The table's columns are those three. The error is in proportion to the Tweedie deviance.
    """
    sales, expected, terms = table[:, 0], table[:, 1], table[:, 2:]
    weights = np.zeros(terms.shape[1])
    for _ in range(NEWTON_STEPS):
        mean = expected * np.exp(terms @ weights) + 1e-9
        slope = terms.T @ ((sales - mean) * mean ** (1 - POWER)) - l2 * weights
        scaled = terms * (mean ** (1 - POWER / 2))[:, None]
        curvature = scaled.T @ scaled + l2 * np.eye(len(weights))
        step = np.clip(np.linalg.solve(curvature, slope), -LONGEST_STEP, LONGEST_STEP)
        weights += step
        if np.abs(step).max() < SHORTEST_STEP:
            break
    mean = expected * np.exp(terms @ weights) + 1e-9
    rise, fall = 2 - POWER, POWER - 1
    deviance = mean**rise / rise + sales * mean**-fall / fall - sales**rise / (rise * fall)
    return weights, max(float(deviance.sum()), 1e-9)
