"""The competition gave a train file and validation files, each for a span of days.

Inner folds are windows inside train, which needs dates. A log without any has them estimated if
its user ids hold sign-up times. Otherwise it has no order, and inner folds hide a random share.
"""

from dataclasses import replace
from functools import cached_property

import numpy as np

from shortlist.competition.arrays import Ints, changes, places
from shortlist.competition.clocks import Clock, NoOrder, Window
from shortlist.competition.dating import estimate_dates
from shortlist.competition.history import History
from shortlist.competition.holdouts.cut import Cut
from shortlist.competition.holdouts.holdout import Holdout
from shortlist.competition.holdouts.random_share import cut_share
from shortlist.competition.holdouts.time_windows import cut_window
from shortlist.competition.indexing import index_logs
from shortlist.competition.spec import Spec, SplitsSpec
from shortlist.competition.table import VALIDATION, Events, concat, in_order
from shortlist.competition.table_specs import require


class GivenSplits(Holdout):
    max_folds = 6
    keeps_users = False
    hides_whole_pairs = False
    has_validation_files = True
    has_empty_truths = False
    has_inactive_users = True
    why_no_validation = "the data has no validation file for it, or one with no users"

    @classmethod
    def check(cls, spec: Spec) -> None:
        require(
            spec.events.time or not spec.events.order,
            "[splits] can't cut by events.order. Give `time` too, or use [holdout].",
        )
        for name, track in spec.tracks.items():
            for option in ("targets", "kind", "only_repeats"):
                require(
                    not getattr(track, option),
                    f"tracks.{name}.{option} can't go with [splits], whose validation files hold "
                    "plain lists.",
                )

    @property
    def splits(self) -> SplitsSpec:
        assert self.data.spec.splits
        return self.data.spec.splits

    @cached_property
    def clock(self) -> Clock:
        dated = self.data.log.dated or self._sign_ups_can_date()
        return Window(*self.splits.test.days) if dated else NoOrder()

    @property
    def test_name(self) -> str:
        return str(Window(*self.splits.test.days))

    @cached_property
    def history(self) -> History:
        logs = [self.data.log, self.data.tables.get(VALIDATION)]
        history = index_logs(self.data, [*filter(None, logs)], self.clock, self.test)
        if not history.has_calendar:
            return history
        train, validation = self._parts(history)
        span = Window(*self.splits.validation.days)
        if not self.data.log.dated:
            parts = _estimated(train, Window(*self.splits.train.days)), _estimated(validation, span)
        else:
            parts = train.events, _as_one_step(validation.events, span)
        return replace(history, events=concat(parts))

    def cut(self, history: History, number: int) -> Cut | None:
        window = Window(*self.splits.validation.days)
        if number == 0:
            train, validation = self._parts(history)
            train = replace(train, clock=window) if train.has_calendar else train
            return Cut.of(str(window), train, validation.events)
        if not history.has_calendar:
            # A validation file may repeat a pair of train, so each event has a draw of its own.
            share = window.days / (window.days + Window(*self.splits.train.days).days)
            return cut_share(history, share, number, _times_before(history.events))
        # Inner windows end where train does, even if there is a gap before validation.
        end = min(history.window.start, self.splits.train.days[1])
        return cut_window(history, Window(end - window.days, end), inner=True)

    def _parts(self, history: History) -> tuple[History, History]:
        size = len(self.data.log)
        train, validation = history.events.take(slice(size)), history.events.take(slice(size, None))
        return replace(history, events=train), replace(history, events=validation)

    def _sign_ups_can_date(self) -> bool:
        spec, users = self.data.spec.users, self.data.users
        if spec is None or spec.id_time is None:
            return False
        buyers = users.reindex(self.data.log.user.categories)
        return bool((buyers.created >= self.splits.train.days[0]).any())


def _as_one_step(events: Events, span: Window) -> Events:
    """A validation file has no dates, so its purchases have no order. All get the middle day."""
    return in_order(replace(events, time=np.full(len(events), span.start + span.days // 2)))


def _estimated(split: History, span: Window) -> Events:
    """A split is dated from its own events alone, so that no later one affects it."""
    if len(split.events) == 0:
        return split.events
    own = Cut.of("", split, split.events).history
    user, item = own.events.user, own.events.item
    order, time = np.lexsort((item, user)), np.empty(len(user))
    time[order] = estimate_dates(
        user[order], item[order], own.users.created, own.items.created, span
    )
    return in_order(replace(split.events, time=time))


def _times_before(events: Events) -> Ints:
    """(events,) how many of its pair come before each. In an undated log they are together."""
    return places(np.cumsum(changes(events.user) | changes(events.item)))
