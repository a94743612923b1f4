"""Each item's recent sales, launch date and price at the start of a window."""

import numpy as np
from scipy import sparse

from shortlist.competition.arrays import Floats
from shortlist.competition.history import History

# Sales older than this many windows are ignored.
LOOKBACK = 8
# The launch is this quantile of an item's sale times, so that a stray early sale doesn't set it.
LAUNCH_QUANTILE = 0.02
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
    first = np.floor(events.time[0])
    days, usual = events.time[-1] - first, np.flatnonzero(history.not_bot[events.user])
    # A counting sort: a column lists the times of an item's sales, in order.
    starts, shape = np.arange(len(usual) + 1, dtype=np.int32), (len(usual), len(history.items))
    by_item = sparse.csr_array((events.time[usual], events.item[usual], starts), shape).tocsc()
    items = np.flatnonzero(np.diff(by_item.indptr))
    sales = np.diff(by_item.indptr)[items]
    nth = by_item.indptr[items] + (LAUNCH_QUANTILE * sales).astype(int)
    began = np.floor(by_item.data[nth])

    # A slow seller's first sale can be late by chance.
    sales_before = sales * (began - first - LAUNCH_QUANTILE * days)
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
