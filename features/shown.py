"""Where the log says what was shown: how often an item is taken, and how this showing stands out.

When and to whom an item was shown is counted over the requests to predict too, as the organisers
give that without labels. What was taken is counted over the history alone.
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

# A rate starts from this many showings at the usual rate.
PRIOR_SHOWINGS = 5
# Room for any day, in a key that sorts by item and then by day.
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
        "shown_*_take_rate": "how often an item is taken when it is shown with this value",
        "shown_*": "a number that is given with the candidate",
    }

    @classmethod
    def applies(cls, history: History) -> bool:
        return history.negatives is not None

    def learn(self, history: History) -> None:
        assert history.negatives is not None
        taken, ignored = _taken(history.events), history.negatives
        every = concat([taken, ignored, *filter(None, [history.test_impressions])])
        self.usual = _usual_rate(taken, ignored)
        users, items = history.shape
        self.item_rates = item_take_rates(history)
        self.user_rates = _rates(taken.user, ignored.user, users, self.usual)
        self.value_rates = {
            name: _rates(
                codes + 1, ignored.categories[name].astype(int) + 1, len(values) + 1, self.usual
            )
            for name, values in history.event_values.items()
            for codes in [taken.categories[name].astype(int)]
        }
        self.taken, self.ignored = history.matrix(taken), history.matrix(ignored)
        showings = np.bincount(every.item, minlength=items)
        self.showings = showings / showings[showings > 0].mean()
        audiences = row_shares(history.matrix(every).T.tocsr())
        self.audiences = {n: audiences @ c.members for n, c in history.users.categories.items()}
        self.facts = None if history.test_impressions is None else self._of_pending(history, every)

    def columns(self, pairs: Pairs) -> Columns:
        history, row, item = self.history, pairs.row, pairs.item
        taken, ignored = self.taken[pairs.users], self.ignored[pairs.users]
        columns: Columns = {
            "item_showings": self.showings[item],
            "item_take_rate": self.item_rates[item],
            "user_take_rate": self.user_rates[pairs.user],
            "times_ignored": lookup(ignored, row, item),
        }
        for name, category in history.items.categories.items():
            yes, no = (
                pair_dots(m @ category.members, category.members, row, item)
                for m in (taken, ignored)
            )
            start = PRIOR_SHOWINGS * columns["user_take_rate"]
            columns[f"user_{name}_take_rate"] = (yes + start) / (yes + no + PRIOR_SHOWINGS)
        for name, audience in self.audiences.items():
            own = history.users.categories[name].members[pairs.users]
            columns[f"shown_to_same_{name}"] = _dots(own, audience, row, item)
        if self.facts and (request := pairs.requests.id) is not None:
            columns |= facts_at(
                *self.facts, request[row].astype(np.int64) * len(history.items) + item
            )
        return columns

    def _of_pending(self, history: History, every: Events) -> tuple[Ints, Columns]:
        """The ascending keys of the pairs of request and item, and what is known of each."""
        pending = history.test_impressions
        assert pending is not None
        assert pending.request is not None
        keys = pending.request.astype(np.int64) * len(history.items) + pending.item
        keys, first = np.unique(keys, return_index=True)
        keys, pending = keys[keys >= 0], pending.take(first[keys >= 0])
        assert pending.request is not None
        request, size = pending.request, len(history.request_ids)
        facts: Columns = {f"shown_{name}": column for name, column in pending.numbers.items()}
        facts |= {
            f"shown_{name}_take_rate": rates[pending.categories[name].astype(int) + 1]
            for name, rates in self.value_rates.items()
        }
        if pending.dated:
            facts |= _timing(pending, every)
        # A column that the test lacks is blank in every fold.
        facts = {name: column for name, column in facts.items() if not np.isnan(column).all()}
        compared = facts | {
            "showings": np.log(self.showings[pending.item]),
            "take_rate": self.item_rates[pending.item],
        }
        for name, column in compared.items():
            facts[f"{name}_in_list"] = column - means(request, column, size)[request]
        if pending.dated:
            began = np.full(size, np.inf)
            np.minimum.at(began, request, pending.time)
            facts["days_into_list"] = pending.time - began[request]
            facts["days_since_sign_up"] = pending.time - history.users.created[pending.user]
        return keys, facts | {"list_length": np.bincount(request)[request]}


def item_take_rates(history: History) -> Floats:
    """(items,) the share of each one's showings in which it was taken."""
    assert history.negatives is not None
    taken, ignored = _taken(history.learnable.events), history.negatives
    usual = _usual_rate(taken, ignored)
    return _rates(taken.item, ignored.item, len(history.items), usual)


def _taken(events: Events) -> Events:
    """Without the items that were already held, and so not shown."""
    return events if events.request is None else events.take(events.request >= 0)


def _usual_rate(taken: Events, ignored: Events) -> float:
    return (len(taken) + 1) / (len(taken) + len(ignored) + 2)


def _rates(taken: Ints, ignored: Ints, size: int, usual: float) -> Floats:
    yes, no = np.bincount(taken, minlength=size), np.bincount(ignored, minlength=size)
    return (yes + PRIOR_SHOWINGS * usual) / (yes + no + PRIOR_SHOWINGS)


def _dots(users: sparse.csr_array, items: sparse.csr_array, row: Ints, item: Ints) -> Floats:
    """(pairs,) NaN for a user with no value."""
    return np.where(np.diff(users.indptr)[row] > 0, pair_dots(items, users, item, row), np.nan)


def _timing(pending: Events, every: Events) -> Columns:
    """Where each showing falls among all of its item's."""
    keys, now = np.sort(every.item * DAYS + every.time), pending.item * DAYS + pending.time
    first, end = (np.searchsorted(keys, (pending.item + side) * DAYS) for side in (-0.5, 0.5))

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
