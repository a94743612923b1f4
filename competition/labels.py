"""From a fold's hidden events to its requests, and their labels."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pandas as pd
from scipy import sparse

from shortlist.competition.arrays import Bools, Ints
from shortlist.competition.candidates import lists_like
from shortlist.competition.events import Events
from shortlist.competition.history import History
from shortlist.competition.holdouts.fold import Fold
from shortlist.competition.indexing import joined
from shortlist.competition.requests import Context, Requests
from shortlist.competition.row_ids import join_row_ids
from shortlist.competition.task import Task
from shortlist.competition.text import text_index

# Lists that were really shown are easier than the test's if they are under this share as long.
LONG_ENOUGH = 0.8


@dataclass(frozen=True)
class Labelled:
    """Requests of a fold, with their true items."""

    rows: pd.Index  # (rows,) their ids
    user_ids: pd.Index  # (rows,)
    requests: Requests
    labels: sparse.csr_array  # (rows, the fold's items) ones
    candidates: sparse.csr_array | None = None  # (rows, the fold's items) the lists to choose from

    @classmethod
    def of(cls, fold: Fold, task: Task) -> Self:
        """A request for each user or labelled row with hidden events, and for each target.

        They are in the order of their ids. What each may list is left to `with_candidates`.
        """
        history, hidden = fold.history, fold.hidden
        hidden = hidden.take(history.of_kinds(hidden, task.kinds)) if task.kinds else hidden
        passed = fold.passed if _shows_such_lists(fold, task) else None
        events = hidden if passed is None else joined([hidden, passed])
        keys, ids = events.user, fold.user_ids
        if events.request is not None:
            keys, ids = events.request, history.request_ids
        keys, first, row = np.unique(keys, return_index=True, return_inverse=True)

        def matrix(chosen: Bools | Ints | slice) -> sparse.csr_array:
            pairs, shape = (row[chosen], events.item[chosen]), (len(keys), len(fold.item_ids))
            return sparse.csr_array((np.ones(len(pairs[0]), np.float32), pairs), shape).sign()

        users = events.user[first]
        whole = cls(
            ids[keys],
            fold.user_ids[users],
            Requests(fold.user_rows(users), _context(fold, events, first, row)),
            matrix(slice(len(hidden))),
            None if passed is None else matrix(slice(None)),
        )
        if task.targets:
            by_target = [
                matrix(_of_target(hidden, history, kind, target.only_next))
                for kind, target in task.targets.items()
            ]
            whole = whole._for_each_target(task, sparse.vstack(by_target, format="csr"))
        whole = whole.take(whole.rows.argsort())
        possible = _possible(fold, task, whole.requests.users, whole.labels)
        return replace(whole, labels=possible)

    def __len__(self) -> int:
        return len(self.rows)

    def take(self, rows: Ints) -> Self:
        shown = None if self.candidates is None else self.candidates[rows]
        ids = self.rows[rows], self.user_ids[rows]
        return type(self)(*ids, self.requests.take(rows), self.labels[rows], shown)

    def within_reach(self, fold: Fold, task: Task) -> Self:
        """With just the true items that a list could hold, as the history numbers them.

        Rows with nothing to find are left out, unless that is itself an answer.
        """
        labels = self.labels[:, : len(fold.history.items)]
        if not task.repeats:
            labels = labels - labels.multiply(fold.history.bought[self.requests.users])
        reachable = replace(self, labels=labels)
        if task.only_repeats or (task.of_pairs and self.candidates is not None):
            return reachable
        return reachable.take(np.diff(labels.indptr).nonzero()[0])

    def with_candidates(self, fold: Fold, task: Task) -> Self:
        """With what the test would let these rows list, had it asked for them."""
        history, shown = fold.history, self.candidates
        requests = self.requests.of_users(self.user_ids, history)
        if task.only_repeats:
            return replace(self, requests=requests.limited_to_owned(history))
        if task.candidates is None:
            return replace(self, requests=requests)
        if shown is None:
            true = self.labels[:, : len(history.items)]
            shown = lists_like(task.candidates, history, self.user_ids, requests.users, true)
        shown = shown[:, : len(history.items)]
        return replace(self, requests=requests.limited_to(shown, history), candidates=shown)

    def _for_each_target(self, task: Task, labels: sparse.csr_array) -> Self:
        """From (targets × rows, items) labels."""
        target, row = np.divmod(np.arange(labels.shape[0]), max(len(self), 1))
        each = self.take(row)
        rows = text_index().append([join_row_ids(self.rows, kind) for kind in task.targets])
        requests = replace(each.requests, context=replace(each.requests.context, target=target))
        return replace(each, rows=rows, requests=requests, labels=labels)


def _shows_such_lists(fold: Fold, task: Task) -> bool:
    """Whether what was shown beside the hidden events can stand for the test's candidates."""
    if task.candidates is None or fold.passed is None:
        return False
    if fold.history.pending is not None:
        return True
    users = np.unique(fold.hidden.user)
    shown = len(fold.hidden) + np.count_nonzero(np.isin(fold.passed.user, users))
    return bool(shown >= LONG_ENOUGH * task.candidates.lengths.mean() * len(users))


def _of_target(hidden: Events, history: History, kind: str, only_next: bool) -> Ints:
    """The positions of the events of one kind, or of each user's first."""
    events = np.flatnonzero(history.of_kinds(hidden, (kind,)))
    return events[np.unique(hidden.user[events], return_index=True)[1]] if only_next else events


def _possible(fold: Fold, task: Task, users: Ints, labels: sparse.csr_array) -> sparse.csr_array:
    """Without the items that the rules keep out of the test's labels."""
    history, strangers = fold.history, len(fold.item_ids) - len(fold.history.items)
    if task.only_repeats:
        owned = history.bought[users]
        owned.resize(labels.shape)
        labels = labels.multiply(owned).tocsr()
    if history.on_offer is not None:
        # An item of which nothing is known may be on sale, but is on no list.
        offered = np.append(history.on_offer, np.full(strangers, history.allowed is None))
        labels = labels.multiply(offered).tocsr()
        labels.eliminate_zeros()
    return labels


def _context(fold: Fold, events: Events, first: Ints, row: Ints) -> Context:
    """Of each request, from the `first` of its events. All of them share what is known of it."""
    history = fold.history
    if (columns := history.roles.context) is None:
        return Context()

    firsts = events.take(first)
    context, began = Context.of(firsts, columns, fold.values), np.full(len(first), np.inf)
    np.fmin.at(began, row, events.time)
    known = {
        name: np.where(codes < len(history.event_values[name]), codes, -1)
        for name, codes in context.categories.items()
    }
    request = None if history.pending is None else firsts.request
    return replace(context, categories=known, time=began if columns.time else None, request=request)
