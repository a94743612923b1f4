"""The item features (terms) of the log-linear demand forecast in `ensembles/demand.py`."""

import numpy as np
import pandas as pd

from shortlist.competition.arrays import Bools, Floats, Ints
from shortlist.competition.history import History
from shortlist.features.feature import CATEGORY, Columns
from shortlist.features.life_cycle import LOOKBACK, launches, prices, sales_shares

# All of these are in window lengths.
SPANS = 1 / 8, 1 / 4, 1 / 2, 1, LOOKBACK
SINCE_LAUNCH = 0, 0.25, 0.5, 0.75, 1, 2, 6
SINCE_MILESTONE = -3, -2, -1, -0.6, -0.25, 0.25, 1, 2.5, 6
NEAR_MILESTONE = SINCE_MILESTONE[1:-2]
EARLY, MAX_LEAD_TIME = 0.75, 3

# Smoothing for the overall level and for one span's, in units of the average item's sales.
LEVEL_FLOOR, SPAN_FLOOR = 0.05, 0.1
# z-scores are clipped here, so that one outlier doesn't decide a weight.
MAX_Z_SCORE = 2
# An item's share of users' first purchases is smoothed with this many pseudo-sales. It is then
# scaled to the spread of the other terms, as they share one ridge penalty.
FIRST_PURCHASE_PRIOR, FIRST_PURCHASE_SCALE = 20, 3
# A categorical column from the user's own code gets one-hot terms for this many values.
OWN_CATEGORIES = 20


class DemandTerms:
    """`DemandSettings` explains the two flags."""

    def __init__(self, history: History, *, free_launches: bool, time_in_making: bool) -> None:
        self.history, self.time_in_making = history, time_in_making
        self.price, sold = prices(history), history.sold
        on_offer = history.available.sum()
        # (items,) sales in each span and in all of them, where 1 is the average item's.
        self.levels = {span: sales_shares(history, span) * on_offer for span in SPANS}
        self.level = np.mean(list(self.levels.values()), axis=0) + LEVEL_FLOOR

        # An unsold item gets the mean level of the sold free items, or of the sold paid ones.
        free = (self.price == 0) & free_launches
        peers = np.bincount(free, self.level * sold, 2) + 1, np.bincount(free, sold, 2) + 1
        paid_level, free_level = np.divide(*peers)
        # A free item that was created earlier and is still unsold is probably being held back.
        free_launch = free & ~(history.items.created < history.window.start)
        # (items,) the baseline forecast, which the model corrects.
        self.base = np.select([sold, free_launch], [self.level, free_level], paid_level)

    def terms(self, items: Ints) -> Floats:
        """(items, terms) with 0 where a term doesn't apply."""
        sold = self.history.sold[items]
        coming = self._unsold_terms(items) + (
            self._lead_time_terms(items) if self.time_in_making else []
        )
        terms = [term * sold for term in self._sold_terms(items)] + [
            term * ~sold for term in coming
        ]
        return np.array(terms, np.float32).T

    def _sold_terms(self, items: Ints) -> list[Floats]:
        """For sold items: the sales trend, and the time since the launch and other dates."""
        history, level = self.history, self.level[items]
        since_launch = self._windows_since(launches(history)[items])
        trends = [
            np.log((own[items] + SPAN_FLOOR) / (level + LEVEL_FLOOR))
            for own in self.levels.values()
        ]
        terms = [*trends, *(trend * (since_launch < EARLY) for trend in trends), np.log(level)]
        terms += [(self.price[items] == 0).astype(float), _first_purchase_lift(history)[items]]
        terms += _linear_spline(since_launch, SINCE_LAUNCH)
        for day in history.items.dates.values():
            terms += _linear_spline(self._windows_since(day[items]), NEAR_MILESTONE, beyond=0)
        return terms

    def _unsold_terms(self, items: Ints) -> list[Floats]:
        """For unsold items: the price, the creator's sales, and the time since each date."""
        table, paid = self.history.items, self.price != 0
        terms = [
            np.ones(len(items)),
            _z_scores(np.log1p(np.abs(self.price)), paid)[items],
            (_creator_sales(self.history, self.levels[LOOKBACK]) * paid)[items],
        ]
        for day in (table.created, *table.dates.values()):
            terms += _linear_spline(self._windows_since(day[items]), SINCE_MILESTONE)
        return terms

    def _lead_time_terms(self, items: Ints) -> list[Floats]:
        """The time from an item's creation to each of its dates: bigger productions take longer."""
        table, longest = self.history.items, MAX_LEAD_TIME * self.history.window.days
        peers = (self.price != 0) & (self._windows_since(table.created) < SINCE_MILESTONE[-1])
        lead_times = (
            np.log1p(np.clip(day - table.created, 0, longest)) for day in table.dates.values()
        )
        return [
            _z_scores(lead_time, peers & ~np.isnan(lead_time))[items] for lead_time in lead_times
        ]

    def _windows_since(self, times: Floats) -> Floats:
        return (self.history.window.start - times) / self.history.window.days


def own_terms(columns: Columns, latest: Columns, history: History) -> Floats:
    """(items, terms) from custom (items,) `columns`. The `latest` window's decide the terms.

    A column's scale is unknown, so it enters as a rank and, like sales, as a log ratio to the
    average item.
    """
    terms: list[Floats | Bools] = []
    on_offer = max(history.available.sum(), 1)
    for name, now in latest.items():
        values = columns.get(name, np.full(len(history.items), np.nan)).astype(float)
        known = ~np.isnan(values)
        if name.endswith(CATEGORY):
            codes, counts = np.unique(now[~np.isnan(now)], return_counts=True)
            terms += [
                values == c for c in codes[np.argsort(-counts, kind="stable")[:OWN_CATEGORIES]]
            ]
            continue
        average = np.abs(values[known]).sum() / on_offer
        logs = np.arcsinh(np.nan_to_num(values) / max(LEVEL_FLOOR * average, 1e-30))
        terms += [known, logs, _z_scores(pd.Series(values).rank().to_numpy(), known)]
    table = np.array(terms, np.float32).reshape(-1, len(history.items)).T
    return table - table[history.available].sum(axis=0) / on_offer


def _linear_spline(
    x: Floats, knots: tuple[float, ...], beyond: float | None = None
) -> list[Floats]:
    """The basis of a piecewise linear function of `x`, with these `knots`."""
    return [np.nan_to_num(np.interp(x, knots, peak, beyond, beyond)) for peak in np.eye(len(knots))]


def _z_scores(values: Floats, among: Bools) -> Floats:
    """Clipped z-scores of the items in `among`, and 0 for the others."""
    if not among.any():
        return np.zeros(len(values))
    scores = (values - values[among].mean()) / (values[among].std() + 1e-6)
    return np.where(among, np.clip(scores, -MAX_Z_SCORE, MAX_Z_SCORE), 0)


def _creator_sales(history: History, level: Floats) -> Floats:
    """(items,) the smoothed mean log sales of the creator's items, centred on all items'."""
    if history.roles.creator is None or not history.sold.any():
        return np.zeros(len(level))
    members, sold = history.items.categories[history.roles.creator].members, history.sold
    record = np.log(level + SPAN_FLOOR)
    record = (record - record[sold].mean()) * sold
    return members @ (members.T @ record) / (members @ (members.T @ sold) + 1)


def _first_purchase_lift(history: History) -> Floats:
    """(items,) the log lift of being bought on a user's first day."""
    recent = history.latest(2)
    first = np.full(len(history.users), np.inf)
    events = history.latest(LOOKBACK)
    np.minimum.at(first, events.user, events.time)
    is_first = recent.time < first[recent.user] + 1
    firsts, sales = history.sales(recent, is_first), history.sales(recent)
    typical = (firsts.sum() + 1) / (sales.sum() + 2)
    share = (firsts + FIRST_PURCHASE_PRIOR * typical) / (sales + FIRST_PURCHASE_PRIOR)
    return FIRST_PURCHASE_SCALE * np.log(share / typical)
