"""The holdout `take = "rows"`: train has requests with labels, and test has requests without.

A request is one row or, with `events.taken`, one shown list. A fold hides the labels of some
training requests, and the other requests are its history. There are two splits:

- By time, if the test comes after the training rows: the latest days, as many as the test lasts.
- Otherwise k-fold. Whole users are hidden, in the share that the test's users are new, and the
  other users' requests are assigned to folds one by one.

An event whose `request` is -1 is an item that the user already held (`events.held`), not a label.
"""

from collections.abc import Container, Iterator
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from shortlist.competition.arrays import Bools, Ints, occurring
from shortlist.competition.clocks import Clock, NoOrder, Steps, Window
from shortlist.competition.data import Data
from shortlist.competition.errors import InputError
from shortlist.competition.history import History
from shortlist.competition.holdouts.adjustments import with_cold_start
from shortlist.competition.holdouts.cut import Cut
from shortlist.competition.holdouts.draws import id_hashes, uniform
from shortlist.competition.holdouts.holdout import Holdout
from shortlist.competition.holdouts.k_fold import N_FOLDS, KFold, part_of
from shortlist.competition.holdouts.profile import TestProfile, listed_new_users
from shortlist.competition.indexing import index_logs
from shortlist.competition.spec import Spec
from shortlist.competition.stray_dates import stray_dates
from shortlist.competition.table import (
    NEGATIVES,
    TEST_EVENTS,
    TEST_IMPRESSIONS,
    Events,
    concat,
    in_order,
)
from shortlist.competition.table_specs import require
from shortlist.competition.track import Track

# The test comes later if all but this share of it follows all but this share of the training rows.
OVERLAP = 0.05
# However long the test lasts, a fold covers at most this share of the log's days.
LONGEST_FOLD = 0.25
# A nearly empty tail of the log is refused only if it lasts this many days: one may be partial.
FEWEST_EMPTY_DAYS = 2
# If more than this share of the test's users are new, the folds hide only whole users.
ALL_NEW = 0.9
# At most this many of a fold's hidden requests are sampled, to be scored or trained on.
MAX_REQUESTS = 30_000


class LabelledRows(KFold):
    keys = "test", "id"
    hides_whole_pairs = False

    @classmethod
    def check(cls, spec: Spec) -> None:
        spec.require_test_file("the rows without their labels")
        for name, track in spec.tracks.items():
            require(
                not (track.targets or track.only_repeats),
                f"tracks.{name}: labelled rows hold their own answers, so remove `targets` and "
                "`only_repeats`.",
            )

    @classmethod
    def profile(cls, data: Data, track: Track) -> TestProfile:
        listed = listed_new_users(
            data, track, data.log, *filter(None, [data.tables.get(NEGATIVES)])
        )
        return TestProfile.of(data, track).with_new_users(len(listed) / len(track.rows), listed)

    @cached_property
    def clock(self) -> Clock:
        """With `events.held`, a row follows its user's held items, so time is in steps per user."""
        if self.data.spec.events.held:
            return Steps()
        return self._future_window or NoOrder()

    @property
    def test_name(self) -> str:
        return "the test's rows"

    @cached_property
    def history(self) -> History:
        logs = [self.data.log, *filter(None, [self.data.tables.get(TEST_EVENTS)])]
        history = index_logs(self.data, logs, self.clock, self.test)
        return replace(history, events=in_order(history.events)) if logs[1:] else history

    def source(self, number: int) -> History:
        return Holdout.source(self, number) if self._future_window else super().source(number)

    def cuts_behind(self, number: int) -> Iterator[Cut]:
        return (
            Holdout.cuts_behind(self, number)
            if self._future_window
            else super().cuts_behind(number)
        )

    def cut(self, history: History, number: int) -> Cut | None:
        events = history.events
        negatives = events.take(slice(0)) if history.negatives is None else history.negatives
        if self._future_window:
            return self._cut_latest(history, negatives, number)
        if number >= N_FOLDS:
            return None
        rows, share = concat([events, negatives]), self.test.new_users
        as_new = uniform(-2, id_hashes(history.users.ids)) < (1 if share > ALL_NEW else share)
        part = np.where(
            as_new[rows.user],
            part_of(history.users.ids)[rows.user],
            self._fold_of_rows(history, rows),
        )
        asked = (_request(rows) >= 0) & (part == number)
        hidden, hidden_negatives = (
            asked[: len(events)] & self._is_label(history, events),
            asked[len(events) :],
        )
        name = f"part {number + 1} of {N_FOLDS} of the {'users' if share > ALL_NEW else 'rows'}"
        known = replace(history, events=events.take(~hidden))
        return self._cut_hiding(name, known, events.take(hidden), hidden_negatives, number)

    def _fold_of_rows(self, history: History, rows: Events) -> Ints:
        """(rows,) the fold that hides each row, for users who aren't hidden whole."""
        part = part_of(history.request_ids)[_request(rows)]
        if not self._lists_are_users:
            return part
        # With no list id, split each user's impressions into lists of the test's mean length, and
        # give each list to another fold. A list numbered N_FOLDS or more is never hidden.
        test = self.data.tables[TEST_IMPRESSIONS]
        length = round(len(test) / len(test.user.categories))
        users = id_hashes(history.users.ids)[rows.user]
        before = pd.Series(rows.item).groupby([rows.user, rows.item]).cumcount().to_numpy()
        draws = uniform(-3, users, id_hashes(history.items.ids)[rows.item], before)
        order, nth = np.lexsort((draws, np.nan_to_num(rows.time), rows.user)), np.empty_like(before)
        user = rows.user[order]
        nth[order] = (np.arange(len(rows)) - np.searchsorted(user, user)) // length
        lists = np.maximum(-(-np.bincount(rows.user) // length), N_FOLDS)[rows.user]
        return (nth + (uniform(-4, users) * lists).astype(int)) % lists

    @property
    def _lists_are_users(self) -> bool:
        """Whether impressions have no list id, so that all of a user's form one request."""
        spec = self.data.spec
        assert spec.holdout
        return bool(spec.events.taken) and spec.holdout.id in (None, spec.events.user)

    def _cut_latest(self, history: History, negatives: Events, number: int) -> Cut | None:
        assert self._future_window
        first, last = np.floor([self.data.log.time.min(), self.data.log.time.max()])
        days = max(min(self._future_window.days, np.floor(LONGEST_FOLD * (last + 1 - first))), 1)
        window = Window(last + 1 - days, last + 1).earlier(number * days)
        if window.start - first < (days / 2 if number else 1):
            return None
        # A request's earliest row decides which side of the cut all its rows are on.
        events, began = history.events, np.full(len(history.request_ids) + 1, np.inf)
        for rows in (events, negatives):
            np.minimum.at(began, _request(rows), rows.time)

        def is_late(rows: Events) -> Bools:
            return (rows.time if self._lists_are_users else began[_request(rows)]) >= window.start

        hidden = self._is_label(history, events) & is_late(events)
        is_held = _request(events) == -1
        kept = np.where(is_held, events.time < window.end, ~is_late(events))
        clock = window if history.has_calendar else history.clock
        known = replace(history, events=events.take(kept), clock=clock)
        known = known.with_table(TEST_IMPRESSIONS, None)
        cut = self._cut_hiding(str(window), known, events.take(hidden), is_late(negatives), number)
        # Items that are held give even a new user a history.
        return with_cold_start(cut, self.test, number) if cut and history.has_calendar else cut

    def _cut_hiding(
        self, name: str, known: History, hidden: Events, hidden_negatives: Bools, number: int
    ) -> Cut | None:
        """The cut that hides these positives and negatives, or None if either side has no event.

        Their impressions stay in the history without labels, as TEST_IMPRESSIONS, because the test
        also says what its requests were shown.
        """
        if len(hidden) == 0 or len(known.events) == 0:
            return None
        shown = (
            hidden
            if known.negatives is None
            else concat([hidden, known.negatives.take(hidden_negatives)])
        )
        requests = np.unique(_request(shown))
        draws = uniform(number + 1, id_hashes(known.request_ids[requests]))
        asked = occurring(requests[np.argsort(draws)[:MAX_REQUESTS]], len(known.request_ids))
        if known.negatives is not None:
            shown = _keep_request_ids(self._with_test_columns_only(shown), asked[_request(shown)])
            others = (
                []
                if known.test_impressions is None
                else [_keep_request_ids(known.test_impressions, False)]
            )
            known = known.with_table(TEST_IMPRESSIONS, in_order(concat([shown, *others])))
        cut = Cut.of(name, known, hidden, hidden_negatives)
        negatives = cut.negatives and cut.negatives.take(asked[_request(cut.negatives)])
        hidden = cut.hidden.take(asked[_request(cut.hidden)])
        return replace(cut, hidden=hidden, negatives=negatives)

    def _with_test_columns_only(self, shown: Events) -> Events:
        """Blank the columns that the test's rows lack, as they may leak the label."""
        test = self.data.tables[TEST_IMPRESSIONS]

        def only(known: Container[str], columns: dict[str, Any], blank: float) -> dict[str, Any]:
            return {n: c if n in known else np.full_like(c, blank) for n, c in columns.items()}

        return replace(
            shown,
            numbers=only(test.numbers, shown.numbers, np.nan),
            categories=only(test.categories, shown.categories, -1),
            kind=None if shown.kind is None else np.full_like(shown.kind, -1),
            rating=None if shown.rating is None else np.full_like(shown.rating, np.nan),
        )

    def _is_label(self, history: History, events: Events) -> Bools:
        """(events,) whether each can be a label: it is in a request, and its kind is scored."""
        return (_request(events) >= 0) & self.scored(history, events)

    @cached_property
    def _future_window(self) -> Window | None:
        """For a split by time, the test's days. None unless they follow the training rows'."""
        train, test = self.data.log.time, self.test.times
        if test is None or not self.data.log.dated:
            return None
        early, late = np.quantile(test, [OVERLAP, 1])
        if early <= np.quantile(train, 1 - OVERLAP):
            return None
        fold_days = float(min(np.ptp(np.floor(test)) + 1, LONGEST_FOLD * np.ptp(train)))
        if strays := stray_dates(train, max(fold_days, 2 * FEWEST_EMPTY_DAYS)):
            raise InputError(f"{self.data.spec.events.source}: {strays}")
        start = max(np.floor(test.min()), np.floor(train.max()))
        return Window(float(start), float(max(np.floor(late), start) + 1))


def _keep_request_ids(impressions: Events, asked: Bools | bool) -> Events:
    """Set `request` to -1 where not `asked`: such rows are still counted, but not ranked."""
    return replace(impressions, request=np.where(asked, _request(impressions), np.int8(-1)))


def _request(events: Events) -> Ints:
    assert events.request is not None
    return events.request
