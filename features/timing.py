"""A user's sign-up against an item's launch: who signs up during a campaign is likely to buy it."""

import numpy as np

from competition.arrays import Floats
from competition.history import History
from features.feature import Columns, Feature, Pairs
from features.life_cycle import launches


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
        self.rush = _rush(users.created)

    def columns(self, pairs: Pairs) -> Columns:
        items, start = self.history.items, self.history.window.start
        signed_up = self.history.users.created[pairs.user]
        # When the user will buy is known only for those who sign up in the window.
        visit = np.where(signed_up >= start, signed_up, np.nan)
        return {
            "sign_up_day": signed_up - start,
            "sign_up_rush": self.rush[pairs.user],
            "item_age": start - items.created[pairs.item],
            "item_age_at_sign_up": visit - items.created[pairs.item],
            "days_from_launch_to_sign_up": np.minimum(signed_up - self.launch[pairs.item], 1e4),
            "draws_sign_ups": self.draws_sign_ups[pairs.item],
        } | {
            f"days_from_{name}_to_sign_up": visit - day[pairs.item]
            for name, day in items.dates.items()
        }


def _rush(created: Floats) -> Floats:
    """(users,) sign-ups on the user's day, against the daily mean of the four weeks before."""
    known = ~np.isnan(created)
    day = (created[known] - np.floor(created[known].min())).astype(np.int64)
    counts = np.bincount(day)
    usual = np.convolve(counts, np.ones(28) / 28)[: len(counts)]
    rush = np.full(len(created), np.nan)
    rush[known] = ((counts + 5) / (usual + 5))[day]
    return rush
