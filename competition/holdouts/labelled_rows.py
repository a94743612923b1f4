"""The holdout `take = "rows"`: train has requests with labels, and test has requests without.

A request is one row or, with `events.taken`, one shown list. A fold hides the labels of some
training requests, which a `RequestSplit` chooses, and the other requests are its history.

An event whose `request` is -1 is an item that the user already held (`events.held`), not a label.
"""

from collections.abc import Container
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from shortlist.competition.arrays import Bools, Ints, occurring
from shortlist.competition.clocks import Clock, NoOrder, Steps
from shortlist.competition.data import Data
from shortlist.competition.history import History
from shortlist.competition.holdouts.adjustments import with_cold_start
from shortlist.competition.holdouts.cut import Cut
from shortlist.competition.holdouts.draws import N_FOLDS, id_hashes, part_of, uniform
from shortlist.competition.holdouts.holdout import Holdout
from shortlist.competition.holdouts.impressions import (
    with_cold_items,
    with_cold_values,
    with_longer_lists,
    with_shorter_lists,
)
from shortlist.competition.holdouts.profile import TestProfile, listed_new_users
from shortlist.competition.holdouts.request_splits import (
    ALL_NEW,
    AtFarEnd,
    AtRandom,
    ByGroup,
    ByTime,
    RequestSplit,
    are_hidden_whole,
    request_of,
)
from shortlist.competition.indexing import index_logs
from shortlist.competition.shift.asked_items import new_asked_items
from shortlist.competition.shift.columns import Inputs
from shortlist.competition.shift.shift import FEWEST_REQUESTS, Shift
from shortlist.competition.spec import Spec
from shortlist.competition.table import (
    TEST_EVENTS,
    TEST_IMPRESSIONS,
    Events,
    concat,
    in_order,
)
from shortlist.competition.table_specs import require
from shortlist.competition.track import Track

# At most this many of a fold's hidden requests are sampled, to be scored or trained on.
MAX_REQUESTS = 30_000


class LabelledRows(Holdout):
    keys = "test", "id", "cut_by", "group_by", "keep"
    hides_whole_pairs = False
    max_folds = N_FOLDS
    keeps_users = False
    trains_on_requests = True
    has_empty_truths = False

    def __init__(self, data: Data, test: TestProfile | None = None) -> None:
        super().__init__(test.shift.without_dropped(data) if test else data, test)

    @classmethod
    def check(cls, spec: Spec) -> None:
        spec.require_test_file("the rows without their labels")
        assert spec.holdout
        both = spec.holdout.cut_by and spec.holdout.group_by
        require(not both, "holdout: set `cut_by` or `group_by`, not both.")
        for name, track in spec.tracks.items():
            require(
                not (track.targets or track.only_repeats),
                f"tracks.{name}: labelled rows hold their own answers, so remove `targets` and "
                "`only_repeats`.",
            )

    @classmethod
    def profile(cls, data: Data, track: Track) -> TestProfile:
        listed = listed_new_users(data, track, *data.training_logs)
        test = TestProfile.of(data, track).with_new_users(len(listed) / len(track.rows), listed)
        inputs, fold, items = Inputs.of(data, track), None, None
        if _by_time(data, test) is None:
            whole = are_hidden_whole(inputs.users, test.new_users)
            fold = np.where(whole, part_of(inputs.users), part_of(inputs.ids))
            items = new_asked_items(data, track, inputs, fold)
        assert data.spec.holdout
        return test.with_shift(Shift.of(inputs, data.spec.holdout, fold, items))

    @cached_property
    def split(self) -> RequestSplit:
        if by_time := _by_time(self.data, self.test):
            return by_time
        length = None
        if _lists_are_users(self.data.spec):
            shown = self.data.tables[TEST_IMPRESSIONS]
            length = round(len(shown) / len(shown.user.categories))
        at_random = AtRandom(self.test.new_users, length)
        if (by := self.shift.by) is None:
            return at_random
        return (AtFarEnd if by.direction else ByGroup)(self.shift, by, at_random)

    @property
    def is_k_fold(self) -> bool:
        return self.split.is_k_fold

    @property
    def hides_whole_requests(self) -> bool:
        return self.test.new_users > ALL_NEW or not _lists_are_users(self.data.spec)

    def clusters(self, requests: pd.Index, users: pd.Index) -> Ints:
        """By group where the folds keep groups out, and otherwise by user."""
        keys = id_hashes(users)
        if isinstance(self.split, ByGroup):
            groups = self.shift.values(requests)
            return np.where(np.isnan(groups), keys, pd.util.hash_array(groups))
        return keys

    @cached_property
    def clock(self) -> Clock:
        """With `events.held`, a row follows its user's held items, so time is in steps per user."""
        if self.data.spec.events.held:
            return Steps()
        return self.split.test if isinstance(self.split, ByTime) else NoOrder()

    @property
    def test_name(self) -> str:
        return "the test's rows"

    @cached_property
    def history(self) -> History:
        held = self.data.tables.get(TEST_EVENTS)
        history = index_logs(self.data, [self.data.log], self.clock, self.test, held)
        if held and not self._held_items_are_private:
            return replace(history, events=in_order(history.events), prefix_events=0)
        return history

    @property
    def _held_items_are_private(self) -> bool:
        """Whether no model may learn from what the test's users hold, as with session prefixes."""
        assert self.data.spec.holdout
        allowed = self.data.spec.holdout.learn_from_test
        return self.test.roles.request_time if allowed is None else not allowed

    def cut(self, history: History, number: int) -> Cut | None:
        history = history.without_prefixes() if history.prefix_events else history
        events = history.events
        rows = concat([events, *filter(None, [history.negatives])])
        if self.is_k_fold and number >= N_FOLDS:
            return None
        if (part := self.split.part(history, rows, number)) is None:
            return None
        asked, negatives = np.split(part.asked, [len(events)])
        is_held = request_of(events) < 0
        hidden = asked & ~is_held & self.scored(history, events)
        if part.window is None:
            known = replace(history, events=events.take(~hidden))
            return self._cut_hiding(part.name, known, events.take(hidden), negatives, number)

        kept = np.where(is_held, events.time < part.window.end, ~asked)
        clock = part.window if history.has_calendar else history.clock
        known = replace(history, events=events.take(kept), clock=clock)
        known = known.with_table(TEST_IMPRESSIONS, None)
        cut = self._cut_hiding(part.name, known, events.take(hidden), negatives, number)
        # Items that are held give even a new user a history.
        return with_cold_start(cut, self.test, number) if cut and history.has_calendar else cut

    def _cut_like_the_test(self, parent: History, number: int) -> Cut | None:
        cut, tables = super()._cut_like_the_test(parent, number), self.data.tables
        if cut is None or not (test := tables.get(TEST_IMPRESSIONS)):
            return cut
        assert test.request is not None
        if len(lengths := np.bincount(test.request.codes)) < FEWEST_REQUESTS:
            return cut
        cut = with_longer_lists(cut, lengths, self._with_test_columns_only)
        cut = with_shorter_lists(cut, lengths)
        cut = with_cold_items(cut, self.shift.new_items, self._with_test_columns_only)
        for name, share in self.shift.new_values.items():
            cut = with_cold_values(cut, name, share)
        return cut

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
        requests = np.unique(request_of(shown))
        draws = uniform(number + 1, id_hashes(known.request_ids[requests]))
        asked = occurring(requests[np.argsort(draws)[:MAX_REQUESTS]], len(known.request_ids))
        if known.negatives is not None:
            shown = _keep_request_ids(self._with_test_columns_only(shown), asked[request_of(shown)])
            others = (
                []
                if known.test_impressions is None
                else [_keep_request_ids(known.test_impressions, False)]
            )
            known = known.with_table(TEST_IMPRESSIONS, in_order(concat([shown, *others])))
        if self._held_items_are_private:
            known = _with_held_items_as_prefixes(known, shown.user)
        cut = Cut.of(name, known, hidden, hidden_negatives)
        negatives = cut.negatives and cut.negatives.take(asked[request_of(cut.negatives)])
        hidden = cut.hidden.take(asked[request_of(cut.hidden)])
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


def _by_time(data: Data, test: TestProfile) -> ByTime | None:
    """Unless the user has chosen another column."""
    keys = data.spec.holdout
    if keys and (keys.group_by or keys.cut_by not in (None, data.spec.events.time)):
        return None
    return ByTime.if_later(data, test.times, whole_requests=not _lists_are_users(data.spec))


def _lists_are_users(spec: Spec) -> bool:
    """Whether impressions have no list id, so that all of a user's form one request."""
    assert spec.holdout
    return bool(spec.events.label) and spec.holdout.id in (None, spec.events.user)


def _with_held_items_as_prefixes(history: History, users: Ints) -> History:
    events = history.events
    theirs = (request_of(events) < 0) & occurring(users, len(history.users))[events.user]
    order = np.argsort(theirs, kind="stable")
    return replace(history, events=events.take(order), prefix_events=int(theirs.sum()))


def _keep_request_ids(impressions: Events, asked: Bools | bool) -> Events:
    """Set `request` to -1 where not `asked`: such rows are still counted, but not ranked."""
    return replace(impressions, request=np.where(asked, request_of(impressions), np.int8(-1)))
