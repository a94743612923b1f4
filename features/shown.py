"""Impression features: click rates, and each candidate against the rest of its shown list.

Impressions are counted over the test requests too, as the organisers give them without labels.
Positives (the items taken) are counted over the history alone. Column names call an impression a
showing, and a click rate a take rate.
"""

from typing import ClassVar

import numpy as np
from scipy import sparse

from shortlist.competition.arrays import Floats, Ints
from shortlist.competition.history import History
from shortlist.competition.table import Events, concat
from shortlist.features.feature import Columns, Feature, Pairs, facts_at
from shortlist.features.matrix.groupwise import means
from shortlist.features.matrix.sparse import lookup, pair_dots, row_shares

# A rate is smoothed with this many pseudo-impressions at the global rate.
PRIOR_IMPRESSIONS = 5
# Larger than any day, so that item × DAYS + day sorts by item and then by day.
DAYS = 2.0**18


class Shown(Feature):
    name = "shown"
    meanings: ClassVar = {
        "item_showings": "how often the item is shown, against the average item",
        "item_take_rate": "the share of the item's showings in which it was taken",
        "user_take_rate": "the share of what the user was shown that they took",
        "times_ignored": "how often the user was shown the item, and didn't take it",
        "user_*_take_rate": "how often the user took the items shown that share this category",
        "shown_to_same_*": "the share of the item's showings to users who share this value",
        "list_length": "how many items the request is shown",
        "days_*_showing": "days between this showing and the item's first or last",
        "showings_*": "the share of the item's showings that come in this span",
        "days_into_list": "days from the request's first item to this one",
        "days_since_sign_up": "days from the user's sign-up to this showing",
        "*_in_list": "this column, less its mean over the request's items",
    }

    @classmethod
    def applies(cls, history: History) -> bool:
        return history.negatives is not None

    def learn(self, history: History) -> None:
        assert history.negatives is not None
        positives, negatives = _positives(history.events), history.negatives
        every = concat([positives, negatives, *filter(None, [history.test_impressions])])
        self.global_rate = _global_rate(positives, negatives)
        users, items = history.shape
        self.item_rates = item_take_rates(history)
        self.user_rates = _rates(positives.user, negatives.user, users, self.global_rate)
        self.positives, self.negatives = history.matrix(positives), history.matrix(negatives)
        impressions = np.bincount(every.item, minlength=items)
        self.impressions = impressions / impressions[impressions > 0].mean()
        viewers = row_shares(history.matrix(every).T.tocsr())
        self.viewer_shares = {n: viewers @ c.members for n, c in history.users.categories.items()}
        self.facts = (
            None if history.test_impressions is None else self._impression_columns(history, every)
        )

    def columns(self, pairs: Pairs) -> Columns:
        history, row, item = self.history, pairs.row, pairs.item
        positives, negatives = self.positives[pairs.users], self.negatives[pairs.users]
        columns: Columns = {
            "item_showings": self.impressions[item],
            "item_take_rate": self.item_rates[item],
            "user_take_rate": self.user_rates[pairs.user],
            "times_ignored": lookup(negatives, row, item),
        }
        for name, category in history.items.categories.items():
            yes, no = (
                pair_dots(m @ category.members, category.members, row, item)
                for m in (positives, negatives)
            )
            start = PRIOR_IMPRESSIONS * columns["user_take_rate"]
            columns[f"user_{name}_take_rate"] = (yes + start) / (yes + no + PRIOR_IMPRESSIONS)
        for name, shares in self.viewer_shares.items():
            own = history.users.categories[name].members[pairs.users]
            columns[f"shown_to_same_{name}"] = _dots(own, shares, row, item)
        if self.facts and (request := pairs.requests.id) is not None:
            columns |= facts_at(
                *self.facts, request[row].astype(np.int64) * len(history.items) + item
            )
        return columns

    def _impression_columns(self, history: History, every: Events) -> tuple[Ints, Columns]:
        """The ascending (request, item) keys of the impressions to rank, and their features.

        In a fold, the "test" impressions are those of its hidden requests.
        """
        test = history.test_impressions
        assert test is not None
        assert test.request is not None
        keys = test.request.astype(np.int64) * len(history.items) + test.item
        keys, first = np.unique(keys, return_index=True)
        keys, test = keys[keys >= 0], test.take(first[keys >= 0])
        assert test.request is not None
        request, size = test.request, len(history.request_ids)
        facts = _timing(test, every) if test.dated else {}
        compared = facts | {
            "showings": np.log(self.impressions[test.item]),
            "take_rate": self.item_rates[test.item],
        }
        for name, column in compared.items():
            facts[f"{name}_in_list"] = column - means(request, column, size)[request]
        if test.dated:
            began = np.full(size, np.inf)
            np.minimum.at(began, request, test.time)
            facts["days_into_list"] = test.time - began[request]
            facts["days_since_sign_up"] = test.time - history.users.created[test.user]
        return keys, facts | {"list_length": np.bincount(request)[request]}


def item_take_rates(history: History) -> Floats:
    """(items,) the smoothed share of each item's impressions that were positive."""
    assert history.negatives is not None
    positives, negatives = _positives(history.learnable.events), history.negatives
    global_rate = _global_rate(positives, negatives)
    return _rates(positives.item, negatives.item, len(history.items), global_rate)


def _positives(events: Events) -> Events:
    """The positive impressions. An event with no request was already held, and not shown."""
    return events if events.request is None else events.take(events.request >= 0)


def _global_rate(positives: Events, negatives: Events) -> float:
    return (len(positives) + 1) / (len(positives) + len(negatives) + 2)


def _rates(positives: Ints, negatives: Ints, size: int, global_rate: float) -> Floats:
    yes, no = np.bincount(positives, minlength=size), np.bincount(negatives, minlength=size)
    return (yes + PRIOR_IMPRESSIONS * global_rate) / (yes + no + PRIOR_IMPRESSIONS)


def _dots(users: sparse.csr_array, items: sparse.csr_array, row: Ints, item: Ints) -> Floats:
    """(pairs,) NaN for a user with no value."""
    return np.where(np.diff(users.indptr)[row] > 0, pair_dots(items, users, item, row), np.nan)


def _timing(test: Events, every: Events) -> Columns:
    """Where each impression falls in time among all those of its item."""
    keys, now = np.sort(every.item * DAYS + every.time), test.item * DAYS + test.time
    first, end = (np.searchsorted(keys, (test.item + side) * DAYS) for side in (-0.5, 0.5))

    def share(start: float, stop: float) -> Floats:
        within = np.searchsorted(keys, now + stop, "right") - np.searchsorted(keys, now + start)
        return within / (end - first)

    return {
        "days_since_first_showing": now - keys[first],
        "days_until_last_showing": keys[end - 1] - now,
        "showings_before": share(-DAYS / 2, 0),
        "showings_day_before": share(-1, 0),
        "showings_day_after": share(0, 1),
    }
