"""A fold: the tables that models may see, the requests to answer, and their labels.

The test is a fold without labels. Whatever the holdout and the files were, this is all that the
recipe is given.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd
from scipy import sparse

from shortlist.competition.arrays import Bools, Ints
from shortlist.competition.fingerprint import fingerprint
from shortlist.competition.history import History
from shortlist.competition.holdouts.cut import Cut
from shortlist.competition.lists import IdLists
from shortlist.competition.reading.ids import among
from shortlist.competition.requests import Requests
from shortlist.competition.sampled_lists import lists_like
from shortlist.competition.spec import Audience
from shortlist.competition.task import Task


@dataclass(frozen=True)
class Fold:
    name: str
    number: int | None  # 0 is the validation fold, higher ones are earlier, and None is the test
    task: Task
    history: History
    ids: pd.Index  # (requests,)
    user_ids: pd.Index  # (requests,)
    requests: Requests
    labels: sparse.csr_array  # (requests, item_ids) each true item's grade; 1 without grades
    item_ids: pd.Index  # the history's items, then any that only the labels hold
    candidates: sparse.csr_array | None = None  # (requests, items) each one's given list

    @staticmethod
    def hiding(name: str, history: History, hidden: Bools) -> Cut:
        """For `Holdout.cut`: hide these (events,). Requests and labels are made from them later."""
        events = history.events
        return Cut.of(name, replace(history, events=events.take(~hidden)), events.take(hidden))

    def __len__(self) -> int:
        return len(self.ids)

    @cached_property
    def fingerprint(self) -> str:
        requests = self.ids, self.user_ids, self.requests, self.candidates
        return fingerprint(self.history.fingerprint, self.task, requests, self.labels)

    def take(self, rows: Ints) -> Self:
        """The fold with only the requests at these positions."""
        return replace(
            self,
            ids=self.ids[rows],
            user_ids=self.user_ids[rows],
            requests=self.requests.take(rows),
            labels=self.labels[rows],
            candidates=None if self.candidates is None else self.candidates[rows],
        )

    def rows_of(self, audience: Audience) -> Ints:
        """The requests whose users have a history, or those whose users have none."""
        return np.flatnonzero(self.history.audience(audience)[self.requests.users])

    def has_candidates(self, least: int | None) -> Bools:
        """(requests,) whether each has so many. Lists that are yet to be drawn are taken to."""
        if least is None or self.candidates is None:
            return np.ones(len(self), bool)
        return np.diff(self.candidates.indptr) >= least

    def without_labels(self) -> Self:
        """The fold as models get it for prediction. Only the scorer sees the labels."""
        item_ids = self.history.items.ids
        return replace(self, labels=no_labels(len(self), item_ids), item_ids=item_ids)

    def of_users(self, ids: pd.Index, user_ids: pd.Index) -> Self:
        """The same history, with other requests, which have neither context nor labels."""
        requests = Requests(self.history.user_rows(user_ids))
        labels = no_labels(len(ids), self.item_ids)
        return replace(
            self, ids=ids, user_ids=user_ids, requests=requests, labels=labels, candidates=None
        )

    @property
    def has_inactive_users(self) -> bool:
        """Whether users who did nothing are requests too. Impressions name their own users."""
        return self.task.counts_inactive_users and self.candidates is None

    def with_empty_requests(self, ids: pd.Index, user_ids: pd.Index, target: Ints | None) -> Self:
        """With those of these requests that it lacks, in order of id. Only a target is known."""
        absent, own = ~among(ids, self.ids), self.requests.target
        others = self.of_users(ids[absent], user_ids[absent])
        targets = None if own is None or target is None else np.append(own, target[absent])
        both = replace(
            others,
            ids=self.ids.append(others.ids),
            user_ids=self.user_ids.append(others.user_ids),
            requests=Requests(
                np.append(self.requests.users, others.requests.users), target=targets
            ),
            labels=sparse.vstack([self.labels, others.labels], format="csr"),
        )
        return both.take(both.ids.argsort())

    def for_training(self) -> Self:
        """With only the true items that a list could hold, and grades only if the metric has any.

        Requests without any are left out, unless an empty truth is itself scored.
        """
        history, task = self.history, self.task
        labels = self.labels[:, : len(history.items)]
        if task.grade_gain == "binary":
            labels = labels.sign()
        if not task.repeats:
            labels = labels - labels.multiply(history.bought[self.requests.users])
        fold = replace(self, labels=labels, item_ids=history.items.ids)
        shown = task.scores_empty_truths and self.candidates is not None
        if task.only_repeats or shown or self.has_inactive_users:
            return fold
        return fold.take(np.diff(labels.indptr).nonzero()[0])

    def with_candidates(self) -> Self:
        """With each request limited to the items that the test would let it list.

        Where the test gives candidates and the fold has none, lists like the test's are drawn.
        That is costly, so choose the requests first.
        """
        history, task = self.history, self.task
        requests = self.requests.with_user_ids(self.user_ids, history)
        if task.only_repeats:
            return replace(self, requests=requests.limited_to_owned(history))
        if task.candidates is None:
            return replace(self, requests=requests)
        given, labels = self.candidates, self.labels
        if given is None:
            true = labels[:, : len(history.items)].sign()
            true = true if task.lists_hold_answers else no_labels(len(self), history.items.ids)
            given = lists_like(task.candidates, history, self.user_ids, requests.users, true)
            if not task.lists_hold_answers:
                labels = labels[:, : len(history.items)].multiply(given).tocsr()
                labels.resize(self.labels.shape)
        given = given[:, : len(history.items)]
        requests = requests.limited_to(given, history)
        if task.owned_are_true and self.number is not None:  # the test's lists hold these already
            given = given + history.bought[requests.users]
        return replace(self, requests=requests, labels=labels, candidates=given)

    def label_lists(self) -> IdLists:
        """`labels`, by their ids."""
        return IdLists.from_labels(self.ids, self.labels, self.item_ids)

    def candidate_lists(self) -> IdLists | None:
        """`candidates`, by their ids."""
        if self.candidates is None:
            return None
        return IdLists.from_matrix(self.ids, self.candidates, self.item_ids)


def no_labels(requests: int, item_ids: pd.Index) -> sparse.csr_array:
    return sparse.csr_array((requests, len(item_ids)), dtype=np.float32)
