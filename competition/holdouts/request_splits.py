"""The ways to choose which labelled requests a fold hides."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar, Self

import numpy as np
import pandas as pd

from shortlist.competition.arrays import Bools, Floats, Ints, occurring, places
from shortlist.competition.clocks import Window
from shortlist.competition.data import Data
from shortlist.competition.errors import InputError
from shortlist.competition.history import History
from shortlist.competition.holdouts.draws import N_FOLDS, id_hashes, part_of, uniform
from shortlist.competition.shift.shift import FoldColumn, Shift
from shortlist.competition.stray_dates import stray_dates
from shortlist.competition.table import Events

# The test comes later if all but this share of it follows all but this share of the training rows.
OVERLAP = 0.05
# However long the test lasts, a fold covers at most this share of the log's days.
LONGEST_FOLD = 0.25
# A nearly empty tail of the log is refused only if it lasts this many days: one may be partial.
FEWEST_EMPTY_DAYS = 2
# If more than this share of the test's users are new, the folds hide only whole users.
ALL_NEW = 0.9


@dataclass(frozen=True)
class Part:
    name: str
    asked: Bools  # (rows,) those of the fold's requests
    window: Window | None = None  # of a split by time, the fold's days


class RequestSplit(ABC):
    # If not, each fold lies beyond the next, and they are cut one from another.
    is_k_fold: ClassVar[bool]

    @abstractmethod
    def part(self, history: History, rows: Events, number: int) -> Part | None:
        """`rows` are the history's events and its negatives. None if too little is left."""


@dataclass(frozen=True)
class AtRandom(RequestSplit):
    """Whole users in the share that the test's are new, and the others' requests one by one."""

    is_k_fold = True
    new_users: float
    list_length: int | None  # if impressions have no list id, how many a test user has on average

    def part(self, history: History, rows: Events, number: int) -> Part:
        users = history.users.ids
        whole = are_hidden_whole(users, self.new_users)[rows.user]
        fold = np.where(whole, part_of(users)[rows.user], self._fold_of_rows(history, rows))
        unit = "users" if self.new_users > ALL_NEW else "rows"
        asked = (request_of(rows) >= 0) & (fold == number)
        return Part(f"part {number + 1} of {N_FOLDS} of the {unit}", asked)

    def _fold_of_rows(self, history: History, rows: Events) -> Ints:
        """(rows,) the fold that hides each row, for users who aren't hidden whole."""
        if (length := self.list_length) is None:
            return part_of(history.request_ids)[request_of(rows)]
        # Split each user's impressions into lists of that length, and give each list to another
        # fold. A list numbered N_FOLDS or more is never hidden.
        users = id_hashes(history.users.ids)[rows.user]
        before = pd.Series(rows.item).groupby([rows.user, rows.item]).cumcount().to_numpy()
        draws = uniform(-3, users, id_hashes(history.items.ids)[rows.item], before)
        order, nth = np.lexsort((draws, np.nan_to_num(rows.time), rows.user)), np.empty_like(before)
        nth[order] = places(rows.user[order]) // length
        lists = np.maximum(-(-np.bincount(rows.user) // length), N_FOLDS)[rows.user]
        return (nth + (uniform(-4, users) * lists).astype(int)) % lists


@dataclass(frozen=True)
class ByGroup(RequestSplit):
    """Group k-fold: a share of a column's values each go whole to one fold."""

    is_k_fold = True
    shift: Shift
    by: FoldColumn
    others: AtRandom

    def part(self, history: History, rows: Events, number: int) -> Part:
        values = np.append(self.shift.values(history.request_ids), np.nan)
        fold = self._fold_of_group.reindex(values, fill_value=-1).to_numpy()[request_of(rows)]
        at_random = self.others.part(history, rows, number).asked
        name = f"part {number + 1} of {N_FOLDS} of the groups of {self.by.column.name}"
        return Part(name, np.where(fold >= 0, fold == number, at_random))

    @cached_property
    def _fold_of_group(self) -> pd.Series:
        """Groups are dealt out in turn, so that each fold has some however few there are."""
        column = self.by.column
        groups = np.unique(column.train[~np.isnan(column.train)])
        # A category's code depends on which other values there are, and its text doesn't.
        groups = groups[np.argsort(uniform(-6, id_hashes(column.labels(groups))))]
        whole = groups[: round(self.by.share * len(groups))]
        return pd.Series(np.arange(len(whole)) % N_FOLDS, whole)


@dataclass(frozen=True)
class AtFarEnd(RequestSplit):
    """A share of each fold has the highest, or lowest, values that are left of a column."""

    is_k_fold = False
    shift: Shift
    by: FoldColumn
    others: AtRandom

    def part(self, history: History, rows: Events, number: int) -> Part | None:
        by, request = self.by, request_of(rows)
        values = by.direction * np.append(self.shift.values(history.request_ids), np.nan)
        left = values[occurring(request, len(values)) & ~np.isnan(values)]
        if len(distinct := np.unique(left)) < 2 or number >= N_FOLDS:
            return None
        edge = max(np.quantile(left, 1 - by.share / N_FOLDS, method="higher"), distinct[1])
        drawn = uniform(-5, id_hashes(history.request_ids))[request] >= by.share
        at_random = drawn & self.others.part(history, rows, number).asked
        name = f"the far end of {by.column.name}" + f", step {number + 1}" * bool(number)
        return Part(name, (values[request] >= edge) | at_random)


@dataclass(frozen=True)
class ByTime(RequestSplit):
    """The latest days, as many as the test lasts."""

    is_k_fold = False
    test: Window
    log: Window  # the days of the training rows
    whole_requests: bool  # if not, as where all of a user's rows are one request, each row counts

    @classmethod
    def if_later(cls, data: Data, test: Floats | None, *, whole_requests: bool) -> Self | None:
        """None unless the `test`'s times follow those of the training rows."""
        train = data.log.time
        if test is None or not data.log.dated:
            return None
        early, late = np.quantile(test, [OVERLAP, 1])
        if early <= np.quantile(train, 1 - OVERLAP):
            return None
        fold_days = float(min(np.ptp(np.floor(test)) + 1, LONGEST_FOLD * np.ptp(train)))
        if strays := stray_dates(train, max(fold_days, 2 * FEWEST_EMPTY_DAYS)):
            raise InputError(f"{data.spec.events.source}: {strays}")
        first, last = np.floor([train.min(), train.max()])
        start = max(np.floor(test.min()), last)
        days = Window(float(start), float(max(np.floor(late), start) + 1))
        return cls(days, Window(first, last + 1), whole_requests)

    def part(self, history: History, rows: Events, number: int) -> Part | None:
        days = max(min(self.test.days, np.floor(LONGEST_FOLD * self.log.days)), 1)
        window = Window(self.log.end - days, self.log.end).earlier(number * days)
        if window.start - self.log.start < (days / 2 if number else 1):
            return None
        time = rows.time
        if self.whole_requests:  # The earliest row decides which side of the cut all are on.
            began = np.full(len(history.request_ids) + 1, np.inf)
            np.minimum.at(began, request_of(rows), time)
            time = began[request_of(rows)]
        return Part(str(window), time >= window.start, window)


def are_hidden_whole(users: pd.Index, new_share: float) -> Bools:
    """Which users have all their requests in one fold, to stand for the test's new users."""
    return uniform(-2, id_hashes(users)) < (1 if new_share > ALL_NEW else new_share)


def request_of(rows: Events) -> Ints:
    assert rows.request is not None
    return rows.request
