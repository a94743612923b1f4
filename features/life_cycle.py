"""Where each item stands in its life at the start of a window."""

import numpy as np

from competition.arrays import Floats
from competition.history import History

# Estimated dates put a few purchases too early, so a launch is not dated by the very first.
LAUNCH_QUANTILE = 0.05


def sales_shares(history: History, windows: float) -> Floats:
    """(items,) each item's share of the purchases in the last `windows` window lengths."""
    recent = history.latest(windows)
    return np.bincount(recent.item, minlength=len(history.items)) / max(len(recent), 1)


def launches(history: History) -> Floats:
    """(items,) when each item began to sell in earnest; NaN if it hasn't."""
    events, items = history.events, len(history.items)
    if len(events) == 0:
        return np.full(items, np.nan)
    first = np.floor(events.time[0])
    # Spans of whole days, few enough that the table stays small for a log of years.
    step = np.ceil((events.time[-1] - first + 1) / 256)
    span = ((events.time - first) // step).astype(np.int64)
    sales = np.bincount(span * items + events.item, minlength=(span[-1] + 1) * items)
    so_far = sales.reshape(-1, items).cumsum(axis=0)
    launched = (so_far > LAUNCH_QUANTILE * so_far[-1]).argmax(axis=0)
    return np.where(history.sold, first + launched * step, np.nan)


def prices(history: History) -> Floats:
    """(items,) a missing price is the median one, so that being missing says nothing."""
    assert history.roles.price
    price = history.items.numbers[history.roles.price]
    known = ~np.isnan(price)
    return np.where(known, price, np.median(price[known]) if known.any() else 0)
