"""The competition gave requests with their labels to train on, and others without.

A fold hides the labels of some training requests, and the rest are its history. If the test comes
later, those are the latest, over as many days. Otherwise they are a random part: of whole users, in
the share that the test's are new, and else of the requests.
"""

from collections.abc import Container, Iterator
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from shortlist.competition.arrays import Bools, Ints, occurring
from shortlist.competition.clocks import Clock, NoOrder, Steps, Window
from shortlist.competition.events import Events
from shortlist.competition.history import History
from shortlist.competition.holdouts.draws import id_hashes, uniform
from shortlist.competition.holdouts.fold import Fold
from shortlist.competition.holdouts.holdout import Holdout
from shortlist.competition.holdouts.parts import PARTS, InParts, part_of
from shortlist.competition.holdouts.rehearsal import with_newcomers
from shortlist.competition.indexing import in_order, index_logs, joined

# The test comes later if all but this share of it follows all but this share of the training rows.
OVERLAP = 0.05
# However long the test lasts, a fold covers at most this share of the log's days.
LONGEST_FOLD = 0.25
# A test with more than this share of new users is rehearsed with new users alone.
ALL_NEW = 0.9
# A fold asks about at most this many of its requests.
MAX_REQUESTS = 30_000


class LabelledRows(InParts):
    @cached_property
    def clock(self) -> Clock:
        """Items that are held come just before their row, so each user has a now of their own."""
        if self.data.spec.events.held:
            return Steps()
        return self._later or NoOrder()

    @property
    def test_name(self) -> str:
        return "the test's rows"

    @cached_property
    def history(self) -> History:
        logs = [self.data.log, *filter(None, [self.data.openings])]
        history = index_logs(self.data, logs, self.clock, self.test)
        return replace(history, events=in_order(history.events)) if logs[1:] else history

    def source(self, number: int) -> History:
        return Holdout.source(self, number) if self._later else super().source(number)

    def folds_behind(self, number: int) -> Iterator[Fold]:
        return Holdout.folds_behind(self, number) if self._later else super().folds_behind(number)

    def cut(self, history: History, number: int) -> Fold | None:
        events = history.events
        ignored = events.take(slice(0)) if history.ignored is None else history.ignored
        if self._later:
            return self._cut_latest(history, ignored, number)
        if number >= PARTS:
            return None
        rows, share = joined([events, ignored]), self.test.newcomers
        as_new = uniform(-2, id_hashes(history.users.ids)) < (1 if share > ALL_NEW else share)
        part = np.where(
            as_new[rows.user], part_of(history.users.ids)[rows.user], self._parts(history, rows)
        )
        asked = (_request(rows) >= 0) & (part == number)
        hidden, passed = asked[: len(events)] & self._labels(history, events), asked[len(events) :]
        name = f"part {number + 1} of {PARTS} of the {'users' if share > ALL_NEW else 'rows'}"
        known = replace(history, events=events.take(~hidden))
        return self._fold(name, known, events.take(hidden), passed, number)

    def _parts(self, history: History, rows: Events) -> Ints:
        """(rows,) the fold of each, if its user is to keep a history."""
        part = part_of(history.request_ids)[_request(rows)]
        if not self._lists_are_users:
            return part
        # All that a user was shown is cut into lists as long as the test's, for one fold each.
        assert self.data.pending is not None
        length = round(len(self.data.pending) / len(self.data.pending.user.categories))
        users = id_hashes(history.users.ids)[rows.user]
        before = pd.Series(rows.item).groupby([rows.user, rows.item]).cumcount().to_numpy()
        draws = uniform(-3, users, id_hashes(history.items.ids)[rows.item], before)
        order, nth = np.lexsort((draws, np.nan_to_num(rows.time), rows.user)), np.empty_like(before)
        user = rows.user[order]
        nth[order] = (np.arange(len(rows)) - np.searchsorted(user, user)) // length
        lists = np.maximum(-(-np.bincount(rows.user) // length), PARTS)[rows.user]
        return (nth + (uniform(-4, users) * lists).astype(int)) % lists

    @property
    def _lists_are_users(self) -> bool:
        """Whether nothing but its user says which list a shown item was in."""
        spec = self.data.spec
        assert spec.holdout
        return bool(spec.events.taken) and spec.holdout.id in (None, spec.events.user)

    def _cut_latest(self, history: History, ignored: Events, number: int) -> Fold | None:
        assert self._later
        assert self.data.log.time is not None
        first, last = np.floor([self.data.log.time.min(), self.data.log.time.max()])
        days = max(min(self._later.days, np.floor(LONGEST_FOLD * (last + 1 - first))), 1)
        window = Window(last + 1 - days, last + 1).earlier(number * days)
        if window.start - first < (days / 2 if number else 1):
            return None
        # A request is on the side of the cut where it began.
        events, began = history.events, np.full(len(history.request_ids) + 1, np.inf)
        for rows in (events, ignored):
            np.minimum.at(began, _request(rows), rows.time)

        def is_late(rows: Events) -> Bools:
            return (rows.time if self._lists_are_users else began[_request(rows)]) >= window.start

        hidden = self._labels(history, events) & is_late(events)
        is_held = _request(events) == -1
        kept = np.where(is_held, events.time < window.end, ~is_late(events))
        clock = window if history.has_calendar else history.clock
        known = replace(history, events=events.take(kept), clock=clock, pending=None)
        fold = self._fold(str(window), known, events.take(hidden), is_late(ignored), number)
        # Items that are held give even a new user a history.
        return with_newcomers(fold, self.test, number) if fold and history.has_calendar else fold

    def _fold(
        self, name: str, known: History, hidden: Events, passed: Bools, number: int
    ) -> Fold | None:
        """What the hidden requests were shown is known, as it is for the test's."""
        if len(hidden) == 0 or len(known.events) == 0:
            return None
        shown = hidden if known.ignored is None else joined([hidden, known.ignored.take(passed)])
        requests = np.unique(_request(shown))
        draws = uniform(number + 1, id_hashes(known.request_ids[requests]))
        asked = occurring(requests[np.argsort(draws)[:MAX_REQUESTS]], len(known.request_ids))
        if known.ignored is not None:
            shown = _asking(self._as_in_the_test(shown), asked[_request(shown)])
            others = [] if known.pending is None else [_asking(known.pending, False)]
            known = replace(known, pending=in_order(joined([shown, *others])))
        fold = Fold.of(name, known, hidden, passed)
        passed_by = fold.passed and fold.passed.take(asked[_request(fold.passed)])
        hidden = fold.hidden.take(asked[_request(fold.hidden)])
        return replace(fold, hidden=hidden, passed=passed_by)

    def _as_in_the_test(self, shown: Events) -> Events:
        """Without the columns that the test's rows lack, which may tell what was taken."""
        test = self.data.pending
        assert test is not None

        def only(known: Container[str], columns: dict[str, Any], blank: float) -> dict[str, Any]:
            return {n: c if n in known else np.full_like(c, blank) for n, c in columns.items()}

        return replace(
            shown,
            numbers=only(test.numbers, shown.numbers, np.nan),
            categories=only(test.categories, shown.categories, -1),
            kind=None if shown.kind is None else np.full_like(shown.kind, -1),
            rating=None if shown.rating is None else np.full_like(shown.rating, np.nan),
        )

    def _labels(self, history: History, events: Events) -> Bools:
        return (_request(events) >= 0) & self.scored(history, events)

    @cached_property
    def _later(self) -> Window | None:
        """The test's days, if they come after the training rows'."""
        train, test = self.data.log.time, self.test.times
        if train is None or test is None:
            return None
        early, late = np.quantile(test, [OVERLAP, 1])
        if early <= np.quantile(train, 1 - OVERLAP):
            return None
        start = max(np.floor(test.min()), np.floor(train.max()))
        return Window(float(start), float(max(np.floor(late), start) + 1))


def _asking(pending: Events, asked: Bools | bool) -> Events:
    """The others still count as showings, but belong to no request of the fold."""
    return replace(pending, request=np.where(asked, _request(pending), np.int8(-1)))


def _request(events: Events) -> Ints:
    assert events.request is not None
    return events.request
