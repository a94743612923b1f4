"""How well the item sells: in all, by kind of event, and over several spans of time or steps."""

from typing import ClassVar

import numpy as np

from shortlist.competition.arrays import Bools, Floats
from shortlist.competition.history import PROFILE_EVENTS, History
from shortlist.features.feature import Columns, Feature, Pairs
from shortlist.features.life_cycle import sales_shares
from shortlist.features.matrix.groupwise import means

WINDOW_SPANS = 0.25, 1, 4
# Without a calendar, spans are in steps from a sequence's end.
STEP_SPANS = 1, 3
# An item's shares are smoothed with this many pseudo-events.
PRIOR_EVENTS = 3


class ItemSales(Feature):
    name = "sales"
    reads_context = False
    meanings: ClassVar = {
        "buyers": "how many users have the item, against the average item",
        "buyer_activity": "the mean log number of events of the item's buyers",
        "sales_*_windows": "the item's sales in this span, against the average item's",
        "share_*_steps": "the share of the item's events that are this near their user's end",
        "lateness": "how far into their user's sequence the item's events come, from 0 to 1",
        "lateness_gap": "how much later in sequences the item comes than the user's last one",
        "share_of_*": "the share of the item's events that are of this kind",
        "days_since_*_sale": "days from the item's first or last sale to the window",
    }

    def learn(self, history: History) -> None:
        events, items = history.events, len(history.items)
        activity = np.log(history.sequences.lengths.clip(1), dtype=np.float32)
        self.by_item = {
            # Relative, so that a fold and the fuller history after it are on one scale.
            "buyers": history.buyers / max(history.buyers.sum() / history.catalogue_size, 1e-9),
            "buyer_activity": means(events.item, activity[events.user], items),
        }
        for number, kind in enumerate(history.kinds):
            self.by_item[f"share_of_{kind}"] = _shares(history, np.asarray(events.kind == number))
        if history.has_calendar:
            self.by_item |= _on_calendar(history)
        elif history.ordered:
            self.by_item |= _in_steps(history)

    def columns(self, pairs: Pairs) -> Columns:
        columns = {name: column[pairs.item] for name, column in self.by_item.items()}
        if "lateness" in self.by_item:
            columns["lateness_gap"] = columns["lateness"] - self._last_lateness(pairs)[pairs.row]
        return columns

    def _last_lateness(self, pairs: Pairs) -> Floats:
        rows, own, steps_ago = self.history.sequences.block(pairs.users, PROFILE_EVENTS)
        last_items = self.history.events.item[own[steps_ago == 0]]
        return means(rows[steps_ago == 0], self.by_item["lateness"][last_items], len(pairs.users))


def _on_calendar(history: History) -> Columns:
    events, start = history.events, history.window.start
    first, last = np.full((2, len(history.items)), np.nan)
    np.fmin.at(first, events.item, events.time)
    np.fmax.at(last, events.item, events.time)
    return {
        f"sales_{span}_windows": sales_shares(history, span) * history.sold.sum()
        for span in WINDOW_SPANS
    } | {"days_since_first_sale": start - first, "days_since_last_sale": start - last}


def _in_steps(history: History) -> Columns:
    events, steps_ago = history.events, history.sequences.by_event()
    columns = {f"share_{span}_steps": _shares(history, steps_ago < span) for span in STEP_SPANS}
    steps = history.sequences.steps.astype(np.float32)[events.user]
    progress = 1 - (steps_ago.astype(np.float32) + 0.5) / steps
    totals, counts = history.sales(events, progress), history.sales(events)
    return columns | {"lateness": (totals + PRIOR_EVENTS / 2) / (counts + PRIOR_EVENTS)}


def _shares(history: History, marked: Bools) -> Floats:
    """(items,) the smoothed share of each item's events that are marked, over the global share."""
    sales, counts = history.sales(history.events), history.sales(history.events, marked)
    typical = max(counts.sum() / max(sales.sum(), 1), 1e-9)
    return (counts / typical + PRIOR_EVENTS) / (sales + PRIOR_EVENTS)
