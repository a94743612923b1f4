"""A rough demand for every item, sold or not, for the models that can propose new ones."""

import numpy as np

from shortlist.competition.arrays import Floats, Ints
from shortlist.competition.history import History


def in_demand(history: History, limit: int | None = None) -> tuple[Ints, Floats]:
    """Up to `limit` available items by descending recent sales, and those sales plus one.

    An unsold item gets the mean recent sales of the items that were available and unsold one window
    ago. Without a calendar, it gets that of the items with at most one buyer.
    """
    sales, waiting = history.recent_sales.copy(), history.available & (history.buyers <= 1)
    if history.has_calendar:
        window = history.window
        waiting = history.available & ~(history.items.created >= window.start)
        waiting[history.events.between(-np.inf, window.start - window.days).item] = False
    sales[history.buyers == 0] = sales[waiting].sum() / max(waiting.sum(), 1)
    items = history.ranked(sales)[:limit]
    return items, sales[items] + 1
