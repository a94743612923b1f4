"""What is known of each item's coming demand, as terms for a log-linear model."""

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
EARLY, LONGEST_MAKING = 0.75, 3

# In sales of the average item: added to a level, and to a span's, so that none is zero.
LEVEL_FLOOR, SPAN_FLOOR = 0.05, 0.1
# Standard scores are cut here, so that one odd item doesn't decide a weight.
MAX_STANDARD_SCORE = 2
# An item's share of first purchases starts from this many typical sales, and is scaled to the
# spread of the other terms, as one penalty serves them all.
NEWCOMER_PRIOR, NEWCOMER_SCALE = 20, 3
# So many of the commonest categories in a column of the user's get a term.
OWN_CATEGORIES = 20


class DemandTerms:
    """The two switches are explained with the forecast's settings."""

    def __init__(self, history: History, *, free_launches: bool, time_in_making: bool) -> None:
        self.history, self.time_in_making = history, time_in_making
        self.price, sold = prices(history), history.sold
        on_offer = history.available.sum()
        # (items,) sales in each span and in all of them, where 1 is the average item's.
        self.levels = {span: sales_shares(history, span) * on_offer for span in SPANS}
        self.level = np.mean(list(self.levels.values()), axis=0) + LEVEL_FLOOR

        # Until it sells, an item is taken for an average one among the free, or among the paid.
        free = (self.price == 0) & free_launches
        peers = np.bincount(free, self.level * sold, 2) + 1, np.bincount(free, sold, 2) + 1
        paid_level, free_level = np.divide(*peers)
        # A free item has no campaign to wait for, so one that isn't out yet is being held back.
        free_launch = free & ~(history.items.created < history.window.start)
        # (items,) a plain guess at each item's sales.
        self.base = np.select([sold, free_launch], [self.level, free_level], paid_level)

    def terms(self, items: Ints) -> Floats:
        """(items, terms) with 0 where a term doesn't apply."""
        sold = self.history.sold[items]
        coming = self._coming(items) + (self._making(items) if self.time_in_making else [])
        terms = [term * sold for term in self._selling(items)] + [term * ~sold for term in coming]
        return np.array(terms, np.float32).T

    def _selling(self, items: Ints) -> list[Floats]:
        """For an item that has sold: its trend, and how far its campaign has run."""
        history, level = self.history, self.level[items]
        since_launch = self._windows_since(launches(history)[items])
        trends = [
            np.log((own[items] + SPAN_FLOOR) / (level + LEVEL_FLOOR))
            for own in self.levels.values()
        ]
        terms = [*trends, *(trend * (since_launch < EARLY) for trend in trends), np.log(level)]
        terms += [(self.price[items] == 0).astype(float), _newcomers(history)[items]]
        terms += _curve(since_launch, SINCE_LAUNCH)
        for day in history.items.dates.values():
            terms += _curve(self._windows_since(day[items]), NEAR_MILESTONE, beyond=0)
        return terms

    def _coming(self, items: Ints) -> list[Floats]:
        """For an item that hasn't: when it is likely to launch, and how big it looks."""
        table, paid = self.history.items, self.price != 0
        terms = [
            np.ones(len(items)),
            _standard(np.log1p(np.abs(self.price)), paid)[items],
            (_creator_record(self.history, self.levels[LOOKBACK]) * paid)[items],
        ]
        for day in (table.created, *table.dates.values()):
            terms += _curve(self._windows_since(day[items]), SINCE_MILESTONE)
        return terms

    def _making(self, items: Ints) -> list[Floats]:
        """How long an item was in the making hints at the size of the production."""
        table, longest = self.history.items, LONGEST_MAKING * self.history.window.days
        peers = (self.price != 0) & (self._windows_since(table.created) < SINCE_MILESTONE[-1])
        makings = (
            np.log1p(np.clip(day - table.created, 0, longest)) for day in table.dates.values()
        )
        return [_standard(making, peers & ~np.isnan(making))[items] for making in makings]

    def _windows_since(self, times: Floats) -> Floats:
        return (self.history.window.start - times) / self.history.window.days


def own_terms(columns: Columns, latest: Columns, history: History) -> Floats:
    """(items, terms) from the user's (items,) `columns`. The `latest` ones say which terms.

    Nothing is known of a column's scale, so it counts by its rank, and by its logarithm against the
    average item's, as sales do.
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
        terms += [known, logs, _standard(pd.Series(values).rank().to_numpy(), known)]
    table = np.array(terms, np.float32).reshape(-1, len(history.items)).T
    return table - table[history.available].sum(axis=0) / on_offer


def _curve(x: Floats, knots: tuple[float, ...], beyond: float | None = None) -> list[Floats]:
    """Terms whose weighted sum is any function of `x` that is straight between the knots."""
    return [np.nan_to_num(np.interp(x, knots, peak, beyond, beyond)) for peak in np.eye(len(knots))]


def _standard(values: Floats, among: Bools) -> Floats:
    """Standard scores among some items, and 0 for the others."""
    if not among.any():
        return np.zeros(len(values))
    scores = (values - values[among].mean()) / (values[among].std() + 1e-6)
    return np.where(among, np.clip(scores, -MAX_STANDARD_SCORE, MAX_STANDARD_SCORE), 0)


def _creator_record(history: History, level: Floats) -> Floats:
    """(items,) how well the creator's items have sold, against the typical item."""
    if history.roles.creator is None or not history.sold.any():
        return np.zeros(len(level))
    members, sold = history.items.categories[history.roles.creator].members, history.sold
    record = np.log(level + SPAN_FLOOR)
    record = (record - record[sold].mean()) * sold
    return members @ (members.T @ record) / (members @ (members.T @ sold) + 1)


def _newcomers(history: History) -> Floats:
    """(items,) how much more than others an item is a user's first purchase."""
    recent = history.latest(2)
    first = np.full(len(history.users), np.inf)
    events = history.latest(LOOKBACK)
    np.minimum.at(first, events.user, events.time)
    is_first = recent.time < first[recent.user] + 1
    firsts, sales = history.sales(recent, is_first), history.sales(recent)
    typical = (firsts.sum() + 1) / (sales.sum() + 2)
    share = (firsts + NEWCOMER_PRIOR * typical) / (sales + NEWCOMER_PRIOR)
    return NEWCOMER_SCALE * np.log(share / typical)
