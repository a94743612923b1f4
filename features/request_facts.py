"""Features of the request's context: the kind of event it asks for, its numbers and its time.

A number, such as a basket's hour or the days since the last one, is compared with its values in the
user's earlier events and in the item's. Categories reach the ranker through the `context`
generator. Column names start with `coming`, for the request to predict.
"""

from typing import ClassVar

import numpy as np

from shortlist.competition.arrays import changes
from shortlist.competition.clocks import weekday
from shortlist.competition.entities import Entities
from shortlist.competition.history import PROFILE_EVENTS, History
from shortlist.competition.noise import without
from shortlist.competition.requests import Requests
from shortlist.features.feature import Columns, Feature, Pairs, facts_at
from shortlist.features.matrix.groupwise import means


class RequestFacts(Feature):
    name = "occasion"
    meanings: ClassVar = {
        "coming_target": "the kind of event that the row asks for",
        "coming_weekday": "the day of the week of the request, from 0 for Monday",
        "coming_time_of_day": "the share of the day that has passed at the request",
        "coming_*_item_gap": "this number of the request, less its mean over the item's events",
        "coming_*_gap": "this number of the request, less its mean over the user's baskets",
        "coming_*_distance": "how far this number is from that of the user's baskets with it",
        "coming_*_since": "this number summed over the baskets since the item's last, and this one",
        "coming_*_overdue": "this number summed since the item's last basket, against the usual",
        "coming_*": "a number that is known of the request",
        "days_since_user_*": "days from this date of the user's to the request",
        "profile_*": "a number from the table of users",
    }

    def learn(self, history: History) -> None:
        events, roles = history.events, history.roles
        self.item_means = {
            name: means(events.item, events.numbers[name], len(history.items))
            for name in roles.request_numbers
            if name not in history.noise.events
        }

    def columns(self, pairs: Pairs) -> Columns:
        requests, noise = pairs.requests, self.history.noise
        users = self.history.users.without(noise.users)
        numbers = without(requests.numbers, noise.events)
        by_row: Columns = {f"coming_{name}": value for name, value in numbers.items()}
        if requests.target is not None:
            by_row["coming_target"] = requests.target
        if requests.time is not None:
            by_row["coming_weekday"] = weekday(requests.time)
            by_row["coming_time_of_day"] = requests.time % 1
        if self.history.roles.has_context:
            # Noise may yet interact with the columns of a shown list.
            profiles = self.history.users if self.history.test_impressions else users
            by_row |= {f"profile_{name}": c[pairs.users] for name, c in profiles.numbers.items()}
        by_row |= days_since_user_dates(users, requests)
        columns = {name: value[pairs.row] for name, value in by_row.items()}
        for name, values in numbers.items():
            facts = self._against_history(name, pairs)
            if name in self.item_means:
                facts["item_gap"] = values[pairs.row] - self.item_means[name][pairs.item]
            columns |= {f"coming_{name}_{fact}": column for fact, column in facts.items()}
        return dict(sorted(columns.items()))

    def _against_history(self, name: str, pairs: Pairs) -> Columns:
        history, coming, height = self.history, pairs.requests.numbers[name], len(pairs.users)
        rows, own, steps_ago = history.sequences.block(pairs.users, PROFILE_EVENTS)
        values, items = history.events.numbers[name][own], history.events.item[own]
        opens_basket = changes(rows) | changes(steps_ago)

        # `since` sums the number over the baskets after each event, and the request. If the number
        # is the gap between baskets, that is the time since the event.
        so_far = np.cumsum(np.nan_to_num(values) * opens_basket, dtype=np.float64)
        totals = np.cumsum(np.bincount(rows, np.nan_to_num(values) * opens_basket, height))
        since = totals[rows] - so_far + coming[rows]

        keys, pair = np.unique(
            rows.astype(np.int64) * len(history.items) + items, return_inverse=True
        )
        latest, oldest = np.full((2, len(keys)), np.nan)
        np.fmin.at(latest, pair, since)
        np.fmax.at(oldest, pair, since)
        usual = (oldest - latest) / (np.bincount(pair) - 1).clip(1)
        facts = {
            "distance": means(pair, np.abs(values - coming[rows]), len(keys)),
            "since": latest,
            "overdue": latest / np.where(usual > 0, usual, np.nan),
        }
        gap = coming - means(rows[opens_basket], values[opens_basket], height)
        return facts_at(keys, facts, pairs.keys(len(history.items))) | {"gap": gap[pairs.row]}


def days_since_user_dates(users: Entities, requests: Requests) -> Columns:
    """(requests,) in whole days, if they have a time."""
    if requests.time is None:
        return {}
    dates = (
        users.dates if np.isnan(users.created).all() else {"created": users.created} | users.dates
    )
    return {
        f"days_since_user_{name}": np.floor(requests.time) - np.floor(days[requests.users])
        for name, days in dates.items()
    }
