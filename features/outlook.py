"""What is known of each item's coming demand, as terms for a log-linear model."""

from dataclasses import dataclass

import numpy as np

from competition.arrays import Bools, Floats
from competition.history import History
from features.feature import Columns
from features.life_cycle import LOOKBACK, launches, prices, sales_shares

# All of these are in window lengths.
SPANS = 1 / 8, 1 / 4, 1 / 2, 1, LOOKBACK
SINCE_LAUNCH = 0, 0.25, 0.5, 0.75, 1, 2, 6
SINCE_MILESTONE = -3, -2, -1, -0.6, -0.25, 0.25, 1, 2.5, 6


@dataclass(frozen=True)
class Outlook:
    base: Floats  # (items,) a plain guess at each item's sales, where 1 is the average item's
    terms: Columns  # (items,) each; 0 where a term doesn't apply


def outlook(history: History) -> Outlook:
    items, sold, window = history.items, history.sold, history.window
    levels = {span: sales_shares(history, span) * history.available.sum() for span in SPANS}
    level = np.mean(list(levels.values()), axis=0) + 0.05
    price, launch = prices(history), launches(history)
    free = price == 0
    since_launch = (window.start - launch) / window.days
    milestones = {"created": items.created} | items.dates

    selling = {
        f"trend_{span}": np.log((own + 0.1) / (level + 0.05)) for span, own in levels.items()
    }
    selling |= {f"early_{name}": term * (since_launch < 0.75) for name, term in selling.items()}
    selling |= {"level": np.log(level), "free": free, "newcomers": _newcomers(history)}
    selling |= _curve("launch", since_launch, SINCE_LAUNCH)

    coming = {
        "constant": np.ones(len(items)),
        "price": _standard(np.log1p(np.abs(price)), ~free),
        "creator": _creator_record(history, levels[LOOKBACK], since_launch) * ~free,
    }
    for name, day in milestones.items():
        age = (window.start - day) / window.days
        coming |= _curve(name, age, SINCE_MILESTONE)
        if name != "created":
            selling |= _curve(name, age, SINCE_MILESTONE[1:-2], beyond=0)
            making = np.log1p(np.clip(day - items.created, 0, 3 * window.days))
            coming[f"making_{name}"] = _standard(
                making, ~np.isnan(making) & ~free & (items.created > window.start - 6 * window.days)
            )

    # Until it sells, an item is taken for an average one among the free, or among the paid.
    peers = np.bincount(free, level * sold, 2) + 1, np.bincount(free, sold, 2) + 1
    paid_level, free_level = np.divide(*peers)
    # A free item has no campaign to wait for, so one that isn't out yet is being held back.
    free_launch = free & ~(items.created < window.start)
    base = np.select([sold, free_launch], [level, free_level], paid_level)
    terms = {f"sold_{name}": term * sold for name, term in selling.items()}
    return Outlook(base, terms | {f"unsold_{name}": term * ~sold for name, term in coming.items()})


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
    return np.where(among, np.clip(scores, -2, 2), 0)


def _creator_record(history: History, level: Floats, since_launch: Floats) -> Floats:
    """(items,) how well the creator's items have sold, against the typical item."""
    if history.roles.creator is None or not history.sold.any():
        return np.zeros(len(level))
    members, sold = history.items.categories[history.roles.creator].members, history.sold
    record = np.log(level + 0.1)
    record = (record - record[sold].mean()) * sold
    return members @ (members.T @ record) / (members @ (members.T @ sold) + 1)


def _newcomers(history: History) -> Floats:
    """(items,) how much more than others an item is a user's first purchase."""
    recent, items = history.latest(2), len(history.items)
    first = np.full(len(history.users), np.inf)
    events = history.latest(LOOKBACK)
    np.minimum.at(first, events.user, events.time)
    is_first = recent.time < first[recent.user] + 1
    typical = (is_first.sum() + 1) / (len(recent) + 2)
    firsts, sales = np.bincount(recent.item, is_first, items), np.bincount(recent.item, None, items)
    return 3 * np.log((firsts + 20 * typical) / ((sales + 20) * typical))
