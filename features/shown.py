"""Click rates, the shape of each request's shown list, and its candidates' own columns.

Column names call a click rate a take rate. Counts of impressions are among the `aggregates`.
"""

from typing import ClassVar

import numpy as np

from shortlist.competition.arrays import Floats, Ints
from shortlist.competition.history import History
from shortlist.features.candidate_columns import MEANINGS, CandidateColumns
from shortlist.features.feature import Columns, Feature, Pairs
from shortlist.features.impression_rows import ImpressionRows
from shortlist.features.in_list import gaps
from shortlist.features.matrix.sparse import lookup, pair_dots

# A rate is smoothed with this many pseudo-impressions at the global rate.
PRIOR_IMPRESSIONS = 5


class Shown(Feature):
    name = "shown"
    generated = True
    meanings: ClassVar = {
        "item_take_rate": "the share of the item's showings in which it was taken",
        "take_rate_in_list": "the item's take rate, less its mean over the request's items",
        "user_take_rate": "the share of what the user was shown that they took",
        "times_ignored": "how often the user was shown the item, and didn't take it",
        "user_*_take_rate": "how often the user took the items shown that share this category",
        "list_length": "how many items the request is shown",
        "days_into_list": "days from the request's first item to this one",
        "days_since_sign_up": "days from the user's sign-up to this showing",
    } | MEANINGS

    @classmethod
    def applies(cls, history: History) -> bool:
        return history.negatives is not None

    def learn(self, history: History) -> None:
        assert history.negatives is not None
        positives, negatives = history.positives, history.negatives
        self.item_rates = item_take_rates(history)
        self.user_rates = _rates(positives.user, negatives.user, len(history.users))
        self.positives, self.negatives = history.matrix(positives), history.matrix(negatives)
        self.impressions = ImpressionRows.of(history)
        self.given = CandidateColumns(history) if self.impressions else None
        self.reads_whole_lists = self.impressions is not None

    def columns(self, pairs: Pairs) -> Columns:
        history, row, item = self.history, pairs.row, pairs.item
        positives, negatives = self.positives[pairs.users], self.negatives[pairs.users]
        columns: Columns = {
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
        if self.impressions is None or self.given is None:
            return columns
        shown = self.impressions.at(pairs, history)
        columns["take_rate_in_list"] = gaps(row, self.item_rates[item])
        columns["list_length"] = np.bincount(row)[row]
        if (asked := pairs.requests.time) is not None:
            columns["days_into_list"] = shown.time - asked[row]
            columns["days_since_sign_up"] = shown.time - history.users.created[pairs.user]
        return columns | self.given.columns(pairs, shown, history, self.unused)


def item_take_rates(history: History) -> Floats:
    """(items,) the smoothed share of each item's impressions that were positive."""
    assert history.negatives is not None
    return _rates(history.positives.item, history.negatives.item, len(history.items))


def _rates(positives: Ints, negatives: Ints, size: int) -> Floats:
    global_rate = (len(positives) + 1) / (len(positives) + len(negatives) + 2)
    yes, no = np.bincount(positives, minlength=size), np.bincount(negatives, minlength=size)
    return (yes + PRIOR_IMPRESSIONS * global_rate) / (yes + no + PRIOR_IMPRESSIONS)
