"""Numeric columns, such as price or age, each with the gap between the item's and the user's."""

from typing import ClassVar

from shortlist.competition.history import PROFILE_EVENTS, History
from shortlist.competition.noise import without
from shortlist.features.feature import Columns, Feature, Pairs
from shortlist.features.life_cycle import prices
from shortlist.features.matrix.groupwise import means


class Habits(Feature):
    name = "habits"
    reads_context = False
    meanings: ClassVar = {
        "item_*_gap": "this number of the item's, less its mean over what the user has bought",
        "event_*_gap": "this number's mean over the item's events, less that over the user's",
        "buyers_*_gap": "this number's mean over the item's buyers, less the user's own",
        "item_*": "a number from the item table",
        "event_*": "this number's mean over the item's events",
        "buyers_*": "this number's mean over the item's buyers",
    }

    def learn(self, history: History) -> None:
        events, items = history.events, len(history.items)
        self.item_numbers = dict(history.items.numbers)
        if history.roles.price:
            self.item_numbers[history.roles.price] = prices(history)
            self.item_numbers["free"] = (prices(history) == 0).astype(float)
        self.event_means = {
            name: means(events.item, column, items)
            for name, column in without(events.numbers, history.noise.events).items()
        }
        self.buyer_means = {
            name: means(events.item, column[events.user], items)
            for name, column in without(history.users.numbers, history.noise.users).items()
        }

    def columns(self, pairs: Pairs) -> Columns:
        history, height = self.history, len(pairs.users)
        rows, own, _ = history.sequences.block(pairs.users, PROFILE_EVENTS)
        events = history.events.take(own)
        sides = {
            f"item_{name}": (by_item, means(rows, by_item[events.item], height))
            for name, by_item in self.item_numbers.items()
        }
        sides |= {
            f"event_{name}": (by_item, means(rows, events.numbers[name], height))
            for name, by_item in self.event_means.items()
        }
        sides |= {
            f"buyers_{name}": (by_item, history.users.numbers[name][pairs.users])
            for name, by_item in self.buyer_means.items()
        }
        columns = {}
        for name, (by_item, by_row) in sides.items():
            columns[name] = by_item[pairs.item]
            columns[f"{name}_gap"] = by_item[pairs.item] - by_row[pairs.row]
        return columns
