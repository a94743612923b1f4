"""A user's sign-up against an item's launch: who signs up during a campaign is likely to buy it."""

import numpy as np

from shortlist.competition.history import History
from shortlist.features.feature import Columns, Feature, Pairs
from shortlist.features.life_cycle import launches


class Timing(Feature):
    name = "timing"

    @classmethod
    def applies(cls, history: History) -> bool:
        return not np.isnan(history.users.created).all()

    def learn(self, history: History) -> None:
        users, events, items = history.users, history.events, len(history.items)
        self.launch = launches(history)
        on_sign_up = events.time - users.created[events.user] < 1
        sales = np.bincount(events.item, minlength=items)
        typical = on_sign_up.sum() / max(len(events), 1)
        self.draws_sign_ups = (np.bincount(events.item, on_sign_up, items) + 20 * typical) / (
            (sales + 20) * max(typical, 1e-6)
        )

    def columns(self, pairs: Pairs) -> Columns:
        items, start = self.history.items, self.history.window.start
        signed_up = self.history.users.created[pairs.user]
        # When the user will buy is known only for those who sign up in the window.
        visit = np.where(signed_up >= start, signed_up, np.nan)
        return {
            "sign_up_day": signed_up - start,
            "item_age": start - items.created[pairs.item],
            "item_age_at_sign_up": visit - items.created[pairs.item],
            "days_from_launch_to_sign_up": np.minimum(signed_up - self.launch[pairs.item], 1e4),
            "draws_sign_ups": self.draws_sign_ups[pairs.item],
        } | {
            f"days_from_{name}_to_sign_up": visit - day[pairs.item]
            for name, day in items.dates.items()
        }
