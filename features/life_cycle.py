"""Each item's recent sales, launch date and price at the start of a window."""

import numpy as np

from shortlist.competition.arrays import Floats, occurring
from shortlist.competition.history import History

# Sales older than this many windows are ignored.
LOOKBACK = 8
# The launch is this quantile of an item's sale times, so that a stray early sale doesn't set it.
LAUNCH_QUANTILE = 0.02
# Sale times are binned into LAUNCH_STEPS bins, or fewer if bins × items would pass LAUNCH_CELLS.
LAUNCH_STEPS, LAUNCH_CELLS = 256, 2_000_000
# An item counts as launched, and not just slow, if at its rate it would have sold this many before.
LAUNCH_EVIDENCE = 5


def sales_shares(history: History, windows: float) -> Floats:
    """(items,) each item's share of the purchases in the last `windows` window lengths."""
    sales = history.sales(history.latest(windows))
    return sales / max(sales.sum(), 1)


def launches(history: History) -> Floats:
    """(items,) when each began to sell; -inf if that was long ago, and NaN if it hasn't."""
    events, launched = history.latest(LOOKBACK), np.where(history.sold, -np.inf, np.nan)
    if len(events) == 0:
        return launched
    # Only items with recent sales get a column in the (time bins, items) table.
    recent = occurring(events.item, len(history.items))
    items, column = np.flatnonzero(recent), (np.cumsum(recent) - 1)[events.item]
    first = np.floor(events.time[0])
    days = events.time[-1] - first
    step = np.ceil((days + 1) / np.clip(LAUNCH_CELLS // len(items), LOOKBACK, LAUNCH_STEPS))
    span = ((events.time - first) // step).astype(np.int64)
    cells = span * len(items) + column
    sales = np.bincount(cells, history.not_bot[events.user], (span[-1] + 1) * len(items))
    so_far = sales.reshape(-1, len(items)).cumsum(axis=0)
    began = first + step * (so_far > LAUNCH_QUANTILE * so_far[-1]).argmax(axis=0)

    # A slow seller's first sale can be late by chance.
    sales_before = so_far[-1] * (began - first - LAUNCH_QUANTILE * days)
    established = sales_before < LAUNCH_EVIDENCE * days
    established &= ~(history.items.created[items] > first - history.window.days)
    launched[items] = np.where(established, -np.inf, began)
    return launched


def prices(history: History) -> Floats:
    """(items,) prices, with the median for a missing one. All are 1 without a price column."""
    if history.roles.price is None:
        return np.ones(len(history.items))
    price = history.items.numbers[history.roles.price]
    known = ~np.isnan(price)
    return np.where(known, price, np.median(price[known]) if known.any() else 1)
