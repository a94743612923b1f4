"""From the events that a holdout hid to a fold's requests and labels."""

from dataclasses import replace

import numpy as np
from scipy import sparse

from shortlist.competition.arrays import Floats, Ints
from shortlist.competition.fold import Fold
from shortlist.competition.history import History
from shortlist.competition.holdouts.cut import Cut
from shortlist.competition.requests import Requests
from shortlist.competition.row_ids import join_row_ids
from shortlist.competition.table import Events, concat
from shortlist.competition.task import Task
from shortlist.competition.text import text_index

# Lists that were really shown are easier than the test's if they are under this share as long.
LONG_ENOUGH = 0.8


def labelled_fold(cut: Cut, task: Task) -> Fold:
    """A request for each user or labelled row with hidden events, and for each target.

    They are in the order of their ids.
    """
    history, hidden = cut.history.coded.with_repeats(task.repeats), cut.hidden
    hidden = hidden.take(history.of_kinds(hidden, task.kinds)) if task.kinds else hidden
    negatives = cut.negatives if _impressions_are_candidates(cut, task) else None
    events = hidden if negatives is None else concat([hidden, negatives])
    keys, ids = events.user, cut.user_ids
    if events.request is not None:
        keys, ids = events.request, history.request_ids
    keys, first, row = np.unique(keys, return_index=True, return_inverse=True)

    def matrix(chosen: Ints | slice) -> sparse.csr_array:
        pairs, shape = (row[chosen], events.item[chosen]), (len(keys), len(cut.item_ids))
        return sparse.csr_array((np.ones(len(pairs[0]), np.float32), pairs), shape).sign()

    def labels(chosen: Ints) -> sparse.csr_array:
        """Each pair has the highest grade of its `chosen` hidden events."""
        grades = _grades(hidden, history, task)[chosen]
        highest = matrix(chosen)
        for grade in np.unique(grades[grades > 1]):
            highest = highest.maximum(grade * matrix(chosen[grades == grade]))
        return highest

    fold = Fold(
        cut.name,
        cut.number,
        task,
        history,
        ids=ids[keys],
        user_ids=cut.user_ids[events.user[first]],
        requests=_requests(cut, events, first, row),
        labels=labels(np.arange(len(hidden))),
        item_ids=cut.item_ids,
        candidates=None if negatives is None else matrix(slice(None)),
    )
    if task.targets:
        by_target = [
            labels(_of_target(hidden, history, kind, target.only_next))
            for kind, target in task.targets.items()
        ]
        fold = _for_each_target(fold, sparse.vstack(by_target, format="csr"))
    if fold.has_inactive_users:
        users = history.users.ids[:-1][(history.seen | history.users.listed)[:-1]]
        ids, target = users, None
        if task.targets:
            ids = text_index().append([join_row_ids(users, kind) for kind in task.targets])
            target, row = np.divmod(np.arange(len(ids)), len(users))
            users = users[row]
        fold = fold.with_empty_requests(ids, users, target)
    return _without_forbidden_labels(fold.take(fold.ids.argsort()))


def _grades(events: Events, history: History, task: Task) -> Floats:
    """(events,) float32."""
    if task.graded_events and events.rating is not None:
        return events.rating
    grades = np.ones(len(events), np.float32)
    for kind, grade in task.grades.items():
        grades[history.of_kinds(events, (kind,))] = grade
    return grades


def _impressions_are_candidates(cut: Cut, task: Task) -> bool:
    """Whether what was shown beside the hidden events can stand for the test's candidates."""
    if task.candidates is None or cut.negatives is None:
        return False
    if cut.history.test_impressions is not None:
        return True
    users = np.unique(cut.hidden.user)
    shown = len(cut.hidden) + np.count_nonzero(np.isin(cut.negatives.user, users))
    return bool(shown >= LONG_ENOUGH * task.candidates.lengths.mean() * len(users))


def _requests(cut: Cut, events: Events, first: Ints, row: Ints) -> Requests:
    """Each has the context of its `first` event and the time of its earliest."""
    firsts, began = events.take(first), np.full(len(first), np.inf)
    if cut.history.roles.request_time:
        np.fmin.at(began, row, events.time)
    requests = Requests.of(replace(firsts, time=began), cut.history, cut.values)
    return replace(requests, id=None if cut.history.test_impressions is None else firsts.request)


def _of_target(hidden: Events, history: History, kind: str, only_next: bool) -> Ints:
    """The positions of the events of one kind, or of each user's first."""
    events = np.flatnonzero(history.of_kinds(hidden, (kind,)))
    return events[np.unique(hidden.user[events], return_index=True)[1]] if only_next else events


def _for_each_target(fold: Fold, labels: sparse.csr_array) -> Fold:
    """Each request once for each target, with the (targets × requests, items) `labels`."""
    target, row = np.divmod(np.arange(labels.shape[0]), max(len(fold), 1))
    each = fold.take(row)
    ids = text_index().append([join_row_ids(fold.ids, kind) for kind in fold.task.targets])
    return replace(each, ids=ids, requests=replace(each.requests, target=target), labels=labels)


def _without_forbidden_labels(fold: Fold) -> Fold:
    """Without the items that the rules keep out of the test's labels."""
    history, labels = fold.history, fold.labels
    if fold.task.only_repeats:
        owned = history.bought[fold.requests.users]
        owned.resize(labels.shape)
        labels = labels.multiply(owned).tocsr()
    if history.on_offer is not None:
        # An item that the history doesn't know may be on sale, but is on no list of allowed items.
        unknown = np.full(len(fold.item_ids) - len(history.items), history.allowed is None)
        labels = labels.multiply(np.append(history.on_offer, unknown)).tocsr()
        labels.eliminate_zeros()
    return replace(fold, labels=labels)
