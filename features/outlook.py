"""What is known of each item's coming demand."""

from dataclasses import dataclass

import numpy as np

from competition.arrays import Floats
from competition.history import History
from features.feature import Columns
from features.life_cycle import launches, prices, sales_shares


@dataclass(frozen=True)
class Outlook:
    base: Floats  # (items,) a plain guess at each item's share of sales, above zero
    columns: Columns  # (items,) each


def outlook(history: History) -> Outlook:
    items, start = history.items, history.window.start
    even = 1 / max(history.available.sum(), 1)
    shares = {
        span: sales_shares(history, span) + 0.05 * even for span in (1 / 8, 1 / 4, 1 / 2, 1, 4)
    }
    base = np.where(history.sold, np.mean(list(shares.values()), axis=0), even)
    columns = {
        f"trend_{span}": np.log(share / base) * history.sold for span, share in shares.items()
    }
    columns["level"] = np.log(base / even)
    columns["sold"] = history.sold
    age = start - items.created
    columns["age"] = np.minimum(age, 365)
    launch = launches(history)
    # An item that was selling when the log began was launched at some unknown earlier time.
    first = history.events.time[0] if len(history.events) else start
    columns["launch"] = np.where(
        (launch < first + 0.1 * (start - first)) & ~(items.created > first - 60),
        365,
        start - launch,
    )
    columns["published"] = start - items.published
    if history.roles.price:
        columns["price"] = prices(history)
    if history.roles.creator:
        members = items.categories[history.roles.creator].members
        total = sales_shares(history, 100)
        others = members @ (members.T @ history.sold) - history.sold
        columns["creator_items"] = others
        columns["creator_sales"] = (
            (members @ (members.T @ total) - total) / np.where(others > 0, others, np.nan) / even
        )
    return Outlook(base, columns)
