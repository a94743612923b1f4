"""From a fold's hidden events to labels, and to the requests that they answer."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd
from scipy import sparse

from shortlist.competition.arrays import Floats, Ints
from shortlist.competition.events import Events
from shortlist.competition.holdouts.holdout import Fold
from shortlist.competition.lists import IdLists
from shortlist.competition.reading.ids import locate
from shortlist.competition.row_ids import join_row_ids, split_row_ids
from shortlist.competition.task import Requests, Task

# Of the items drawn to fill a list of candidates, some are repeated or owned, so more are drawn.
SPARE_DRAWS = 1.5


def hidden_items(fold: Fold, task: Task) -> IdLists:
    """A list for each user with a hidden event or, with targets, one for each of their kinds."""
    hidden = fold.hidden
    users, row = np.unique(hidden.user, return_inverse=True)
    ids = fold.user_ids[users]
    if task.targets:
        parts = [
            _matrix(row[events], hidden.item[events], len(users), fold)
            for kind, target in task.targets.items()
            for events in [_of_kind(hidden, fold.history.kinds, kind, target.only_next)]
        ]
        first, *others = (join_row_ids(ids, kind) for kind in task.targets)
        rows, items = first.append(others), sparse.vstack(parts, format="csr")
    else:
        rows, items = ids, _matrix(row, hidden.item, len(users), fold)
    if task.only_repeats:
        items = items.multiply(_owned(fold, _users(rows, task))).tocsr()
    return IdLists(rows, items.indptr, items.indices, fold.item_ids)


def fold_requests(fold: Fold, task: Task, rows: pd.Index) -> Requests:
    """What the test would say of these rows, had it asked for them."""
    candidates = None if task.candidates is None else rehearsed_candidates(fold, task, rows)
    return Requests.of(fold.history, task, rows, candidates, _context(fold, task, rows))


def rehearsed_candidates(fold: Fold, task: Task, rows: pd.Index) -> IdLists:
    """Lists like the test's given ones: a row's true items, among others from those lists.

    The others come from all the given lists alike. A user's own list won't do, as it holds their
    answer in the test, which would count here as a miss.
    """
    given = task.candidates
    assert given is not None
    true = hidden_items(fold, task).matrix(rows, fold.item_ids)
    length = int(np.median(given.lengths))
    offered = np.sort(locate(given.ids, fold.item_ids)[given.codes])
    drawn = np.random.default_rng(0).choice(offered, (len(rows), int(SPARE_DRAWS * length) + 1))
    row, item = np.repeat(np.arange(len(rows)), drawn.shape[1]), drawn.ravel()

    taken = true if task.repeats else true + _owned(fold, _users(rows, task))
    usable = np.zeros(len(item), bool)
    usable[np.unique(row * len(fold.item_ids) + item, return_index=True)[1]] = True
    usable &= np.asarray(taken[row, item]).ravel() == 0
    room = length - np.diff(true.indptr)
    usable &= (usable.reshape(drawn.shape).cumsum(axis=1) <= room[:, None]).ravel()
    lists = true + _matrix(row[usable], item[usable], len(rows), fold)
    return IdLists(rows, lists.indptr, lists.indices, fold.item_ids)


@dataclass(frozen=True)
class Labelled:
    """A fold's requests, with the hidden items that a list could have scored."""

    rows: pd.Index  # (rows,) their ids
    users: Ints  # (rows,) in the fold's history
    labels: sparse.csr_array  # (rows, items of the history) ones

    @classmethod
    def of(cls, fold: Fold, task: Task) -> Self:
        """Rows with nothing to find are left out, unless that is itself an answer."""
        history, truth = fold.history, hidden_items(fold, task)
        users = history.user_rows(_users(truth.users, task))
        labels = truth.matrix(truth.users, history.items.ids)
        owned = None if task.repeats else history.bought[users]
        known = labels[:, : len(history.items)]
        known = known if owned is None else known - known.multiply(owned)
        everyone = cls(truth.users, users, known)
        return everyone if task.only_repeats else everyone.take(np.diff(known.indptr).nonzero()[0])

    def take(self, rows: Ints) -> Self:
        return type(self)(self.rows[rows], self.users[rows], self.labels[rows])


def _users(rows: pd.Index, task: Task) -> pd.Index:
    return split_row_ids(rows, task.targets)[0] if task.targets else rows


def _of_kind(hidden: Events, kinds: tuple[str, ...], kind: str, only_next: bool) -> Ints:
    """The positions of the events of one kind, or of each user's first."""
    events = np.flatnonzero(hidden.kind == (kinds.index(kind) if kind in kinds else -2))
    return events[np.unique(hidden.user[events], return_index=True)[1]] if only_next else events


def _matrix(rows: Ints, items: Ints, height: int, fold: Fold) -> sparse.csr_array:
    ones = np.ones(len(rows), np.float32)
    return sparse.csr_array((ones, (rows, items)), shape=(height, len(fold.item_ids))).sign()


def _owned(fold: Fold, users: pd.Index) -> sparse.csr_array:
    """(users, the fold's item ids) what each has in the history."""
    history = fold.history
    owned = history.bought[history.user_rows(users)].tocoo()
    return _matrix(owned.row, locate(history.items.ids, fold.item_ids)[owned.col], len(users), fold)


def _context(fold: Fold, task: Task, rows: pd.Index) -> dict[str, Floats]:
    """What is known of each row's coming basket, which all its events share."""
    if not task.context:
        return {}
    event = np.zeros(len(fold.user_ids), np.int64)
    event[fold.hidden.user] = np.arange(len(fold.hidden))
    return {
        name: fold.hidden.numbers[name][event[locate(rows, fold.user_ids)]] for name in task.context
    }
