"""What is known of each item's coming demand, as terms for a log-linear model."""

from dataclasses import dataclass

import numpy as np

from shortlist.competition.arrays import Bools, Floats
from shortlist.competition.history import History
from shortlist.features.feature import Columns
from shortlist.features.life_cycle import LOOKBACK, launches, prices, sales_shares

# All of these are in window lengths.
SPANS = 1 / 8, 1 / 4, 1 / 2, 1, LOOKBACK
SINCE_LAUNCH = 0, 0.25, 0.5, 0.75, 1, 2, 6
SINCE_MILESTONE = -3, -2, -1, -0.6, -0.25, 0.25, 1, 2.5, 6
EARLY, LONGEST_MAKING = 0.75, 3

# In sales of the average item: added to a level, and to a span's, so that none is zero.
LEVEL_FLOOR, SPAN_FLOOR = 0.05, 0.1
# Standard scores are cut here, so that one odd item doesn't decide a weight.
MAX_STANDARD_SCORE = 2
# An item's share of first purchases starts from this many typical sales, and is scaled to the
# spread of the other terms, as one penalty serves them all.
NEWCOMER_PRIOR, NEWCOMER_SCALE = 20, 3


@dataclass(frozen=True)
class Outlook:
    base: Floats  # (items,) a plain guess at each item's sales, where 1 is the average item's
    terms: Columns  # (items,) each; 0 where a term doesn't apply


def outlook(history: History, *, free_launches: bool, time_in_making: bool) -> Outlook:
    """The two switches are explained with the forecast's settings."""
    sold, on_offer = history.sold, history.available.sum()
    levels = {span: sales_shares(history, span) * on_offer for span in SPANS}
    level = np.mean(list(levels.values()), axis=0) + LEVEL_FLOOR
    terms = {f"sold_{name}": term * sold for name, term in _selling(history, level, levels).items()}
    coming = _coming(history, levels) | (_making(history) if time_in_making else {})
    terms |= {f"unsold_{name}": term * ~sold for name, term in coming.items()}

    # Until it sells, an item is taken for an average one among the free, or among the paid.
    free = (prices(history) == 0) & free_launches
    peers = np.bincount(free, level * sold, 2) + 1, np.bincount(free, sold, 2) + 1
    paid_level, free_level = np.divide(*peers)
    # A free item has no campaign to wait for, so one that isn't out yet is being held back.
    free_launch = free & ~(history.items.created < history.window.start)
    return Outlook(np.select([sold, free_launch], [level, free_level], paid_level), terms)


def _selling(history: History, level: Floats, levels: dict[float, Floats]) -> Columns:
    """For an item that has sold: its trend, and how far its campaign has run."""
    since_launch = _windows_since(launches(history), history)
    terms = {
        f"trend_{span}": np.log((own + SPAN_FLOOR) / (level + LEVEL_FLOOR))
        for span, own in levels.items()
    }
    terms |= {f"early_{name}": term * (since_launch < EARLY) for name, term in terms.items()}
    terms["level"] = np.log(level)
    terms["free"] = (prices(history) == 0).astype(float)
    terms["newcomers"] = _newcomers(history)
    terms |= _curve("launch", since_launch, SINCE_LAUNCH)
    for name, day in history.items.dates.items():
        terms |= _curve(name, _windows_since(day, history), SINCE_MILESTONE[1:-2], beyond=0)
    return terms


def _coming(history: History, levels: dict[float, Floats]) -> Columns:
    """For an item that hasn't: when it is likely to launch, and how big it looks."""
    items, price = history.items, prices(history)
    paid, age = price != 0, _windows_since(items.created, history)
    terms = {
        "constant": np.ones(len(items)),
        "price": _standard(np.log1p(np.abs(price)), paid),
        "creator": _creator_record(history, levels[LOOKBACK]) * paid,
        **_curve("created", age, SINCE_MILESTONE),
    }
    for name, day in items.dates.items():
        terms |= _curve(name, _windows_since(day, history), SINCE_MILESTONE)
    return terms


def _making(history: History) -> Columns:
    """How long an item was in the making hints at the size of the production."""
    items, terms = history.items, {}
    peers = (prices(history) != 0) & (_windows_since(items.created, history) < SINCE_MILESTONE[-1])
    for name, day in items.dates.items():
        making = np.log1p(np.clip(day - items.created, 0, LONGEST_MAKING * history.window.days))
        terms[f"making_{name}"] = _standard(making, peers & ~np.isnan(making))
    return terms


def _windows_since(times: Floats, history: History) -> Floats:
    return (history.window.start - times) / history.window.days


def _curve(name: str, x: Floats, knots: tuple[float, ...], beyond: float | None = None) -> Columns:
    """Terms whose weighted sum is any function of `x` that is straight between the knots."""
    return {
        f"{name}_{knot}": np.nan_to_num(np.interp(x, knots, peak, beyond, beyond))
        for knot, peak in zip(knots, np.eye(len(knots)), strict=True)
    }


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
