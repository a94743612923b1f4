"""The user's sign-up date against the item's launch and other dates.

People who sign up during a campaign tend to buy its item.
"""

from typing import ClassVar

import numpy as np

from shortlist.competition.history import History
from shortlist.features.feature import Columns, Feature, Pairs
from shortlist.features.life_cycle import launches

# `draws_sign_ups` is smoothed with this many pseudo-sales.
PRIOR_SALES = 20
# In days: stands for a launch before the log began.
LONG_AGO = 10_000


class Timing(Feature):
    name = "timing"
    reads_context = False
    meanings: ClassVar = {
        "sign_up_day": "days from the window's start to the user's sign-up",
        "item_age": "days from the item's creation to the window's start",
        "item_age_at_sign_up": "the item's age when the user signs up, if that is in the window",
        "days_from_*_to_sign_up": "days from the item's launch, or a date of it, to the sign-up",
        "draws_sign_ups": "how much more than others the item is bought on the day of a sign-up",
    }

    @classmethod
    def applies(cls, history: History) -> bool:
        known = history.users.created, history.items.created, *history.items.dates.values()
        return history.has_calendar and not all(np.isnan(days).all() for days in known)

    def learn(self, history: History) -> None:
        users, events = history.users, history.events
        self.launch = launches(history)
        on_sign_up = events.time - users.created[events.user] < 1
        sales, at_once = history.sales(events), history.sales(events, on_sign_up)
        typical = max(at_once.sum() / max(sales.sum(), 1), 1e-6)
        self.draws_sign_ups = (at_once / typical + PRIOR_SALES) / (sales + PRIOR_SALES)

    def columns(self, pairs: Pairs) -> Columns:
        items, start = self.history.items, self.history.window.start
        signed_up = self.history.users.created[pairs.user]
        # When the user will buy is known only for those who sign up in the window.
        visit = np.where(signed_up >= start, signed_up, np.nan)
        return {
            "sign_up_day": signed_up - start,
            "item_age": start - items.created[pairs.item],
            "item_age_at_sign_up": visit - items.created[pairs.item],
            "days_from_launch_to_sign_up": np.minimum(
                signed_up - self.launch[pairs.item], LONG_AGO
            ),
            "draws_sign_ups": self.draws_sign_ups[pairs.item],
        } | {
            f"days_from_{name}_to_sign_up": visit - day[pairs.item]
            for name, day in items.dates.items()
        }
