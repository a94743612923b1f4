"""The competition gave the opening events of new sessions, and hid what came next.

A fold takes some whole sessions out of the history, and gives them back as openings. With times,
they are the latest, over as many days as the test's. If the rest of a session is hidden, it is cut
at a random step. If only the next steps are, the openings get the same mix of lengths as the
test's.
"""

import logging
from dataclasses import replace
from functools import cached_property

import numpy as np

from shortlist.competition.arrays import Bools, Floats, Ints, occurring
from shortlist.competition.data import Log
from shortlist.competition.events import changes
from shortlist.competition.history import History
from shortlist.competition.holdouts.draws import id_hashes, uniform
from shortlist.competition.holdouts.fold import Fold
from shortlist.competition.holdouts.holdout import Holdout
from shortlist.competition.indexing import index_logs, joined
from shortlist.competition.reading.ids import among
from shortlist.competition.spec import HoldoutSpec

# A fold takes at least this share of the sessions that can be cut, and asks about at most so many.
FOLD_SHARE, MAX_SESSIONS = 0.15, 50_000
# However long the test lasts, a fold covers at most this share of the log's days.
LONGEST_FOLD = 1 / 3
# Models learn from at most about this many events of the training sessions, the latest ones.
MAX_EVENTS = 40_000_000
# Of a longer log's sessions, a fold draws this many for each that it asks about: some can't be cut.
SPARE_SESSIONS = 2

logger = logging.getLogger("shortlist")


class Sessions(Holdout):
    max_folds = 4
    keeps_users = False

    @property
    def spec(self) -> HoldoutSpec:
        assert self.data.spec.holdout
        return self.data.spec.holdout

    @property
    def openings(self) -> Log:
        assert self.data.openings is not None
        return self.data.openings

    @property
    def test_name(self) -> str:
        hidden = {"rest": "rest", "next": "next step"}.get(str(hide := self.spec.hide))
        return f"the {hidden or f'next {hide} steps'} of each test session"

    @cached_property
    def history(self) -> History:
        log = self.data.log
        if log.time is not None and len(log) > MAX_EVENTS:
            counts = f"{MAX_EVENTS:,}", f"{len(log):,}"
            logger.info("learning from the latest %s of %s events", *counts)
            log = log.take(_latest_before(log.time, np.inf))
        history = index_logs(self.data, [log, self.openings], self.clock, self.test)
        private = not self.spec.learn_from_test
        return replace(history, openings=len(self.openings), private_openings=private)

    def source(self, number: int) -> History:
        """A long log's latest events may not reach back through a fold, so each has its own."""
        log, days = self.data.log, self._test_days
        if log.time is None or len(log) <= MAX_EVENTS or not days:
            return super().source(number)
        end = np.nextafter(log.time.max(), np.inf)
        if number and (later := self._folds[number - 1]):
            end = later.history.events.time[-later.history.openings :].min()
        start = log.time[log.time < end].max(initial=-np.inf) - days
        began = np.full(len(log.user.categories), np.inf)
        np.minimum.at(began, log.user.codes, log.time)
        within = np.flatnonzero((began >= start) & (began < end))
        draws = uniform(number, id_hashes(log.user.categories[within]))
        drawn = occurring(within[np.argsort(draws)[: SPARE_SESSIONS * MAX_SESSIONS]], len(began))
        kept = _latest_before(log.time, start) | (drawn[log.user.codes] & (log.time < end))
        history = index_logs(self.data, [log.take(kept)], self.clock, self.test)
        return replace(history, private_openings=not self.spec.learn_from_test)

    def cut(self, history: History, number: int) -> Fold | None:
        events = history.events.take(slice(len(history.events) - history.openings))
        whole = replace(history, events=events, openings=0)
        eligible = np.unique(self._cuts(whole, np.flatnonzero(whole.seen))[0])
        if (count := int(np.ceil(FOLD_SHARE * len(eligible)))) == len(eligible):
            return None
        known = np.ones(len(events), bool)
        if events.dated:
            starts = events.time[whole.sequences.event[whole.sequences.starts[eligible]]]
            like_the_test = np.count_nonzero(starts >= events.time[-1] - self._test_days)
            if self._test_days and min(count, MAX_SESSIONS) <= like_the_test < len(eligible):
                count = int(like_the_test)
            latest = np.argsort(starts, kind="stable")[-count:]
            # Nothing is known from after the first of them began, unless all share one date.
            if starts[latest[0]] > events.time[0]:
                known = events.time < starts[latest[0]]
            eligible = np.sort(eligible[latest])
        if self._test_days and self._test_has_only_known_items:
            theirs = occurring(eligible, len(whole.users))[events.user]
            kept = ~theirs | occurring(events.item[known & ~theirs], len(whole.items))[events.item]
            if not kept.all():
                whole, known = replace(whole, events=events.take(kept)), known[kept]
        sessions, lengths = self._openings(whole, eligible, min(count, MAX_SESSIONS), number)
        if len(sessions) == 0:
            return None
        name = f"{len(sessions):,} sessions" + f", draw {number + 1}" * bool(number)
        return self._fold(name, whole, known, sessions, lengths)

    def _fold(self, name: str, whole: History, known: Bools, sessions: Ints, lengths: Ints) -> Fold:
        rows, own, steps_ago = whole.sequences.block(sessions)
        beyond = whole.sequences.steps[sessions][rows] - steps_ago - lengths[rows]  # 1 for the next
        known[own] = False
        opening = np.sort(own[beyond < 1])
        reach = np.inf if self.spec.hide == "rest" else self._hidden_steps
        hidden = whole.events.take(np.sort(own[(beyond >= 1) & (beyond <= reach)]))
        kept = joined([whole.events.take(known), whole.events.take(opening)])
        return Fold.of(name, replace(whole, events=kept, openings=len(opening)), hidden)

    def _cuts(self, history: History, sessions: Ints) -> tuple[Ints, Ints]:
        """Every place to cut one of the `sessions`: its session, and the steps before it."""
        steps = history.sequences.steps
        counts = (steps[sessions] - self._hidden_steps).clip(0)
        session, firsts = np.repeat(sessions, counts), np.cumsum(counts) - counts
        length = np.arange(1, len(session) + 1) - np.repeat(firsts, counts)
        usable = np.ones(len(session), bool)
        if self.spec.masked is not None:
            usable = length == steps[session] - 1
        if self.test.kinds and self.spec.hide != "rest":
            rows, own, steps_ago = history.sequences.block(sessions)
            before = steps[sessions][rows] - steps_ago - 1
            labels = self.scored(history, history.events)[own]
            labels &= (before > 0) & (before <= counts[rows])
            usable &= occurring((firsts[rows] + before - 1)[labels], len(session))
        return session[usable], length[usable]

    def _openings(
        self, history: History, eligible: Ints, count: int, number: int
    ) -> tuple[Ints, Ints]:
        """`count` of the sessions, and the number of steps in the opening of each.

        Every possible cut gets a random waiting time, shorter for the lengths that are wanted
        more. A session takes its earliest cut, and the sessions that are cut first are chosen.
        """
        session, length = self._cuts(history, eligible)
        row = np.searchsorted(eligible, session)
        rate = 1 / np.bincount(row)[row] if self.spec.hide == "rest" else self._wanted(length)
        wait = -np.log(uniform(number, id_hashes(history.users.ids[eligible])[row], length)) / rate
        order = np.lexsort((wait, row))
        earliest = order[changes(row[order])]
        chosen = np.sort(earliest[np.argsort(wait[earliest], kind="stable")[:count]])
        return session[chosen], length[chosen]

    def _wanted(self, length: Ints) -> Floats:
        """(cuts,) how common each one's length is in the test, against among these cuts."""
        test = self.history
        openings = replace(test, events=test.events.take(slice(-test.openings, None)), openings=0)
        in_test = np.bincount(openings.sequences.steps, minlength=length.max(initial=0) + 1)
        # A length that the test lacks stays possible, for sessions that have no other.
        return (in_test[length] + 1e-6) / np.bincount(length)[length]

    @property
    def _hidden_steps(self) -> int:
        """The fewest that a cut leaves to predict."""
        return self.spec.hide if isinstance(self.spec.hide, int) else 1

    @cached_property
    def _test_days(self) -> float:
        """How long the test lasts, if it is known to come after the log. Otherwise 0."""
        train, test = self.data.log.time, self.openings.time
        if train is None or test is None or np.median(test) <= train.max():
            return 0.0
        return float(min(test.max() - test.min(), LONGEST_FOLD * (train.max() - train.min())))

    @cached_property
    def _test_has_only_known_items(self) -> bool:
        """As in OTTO, whose organisers took out all others, from the labels too."""
        return bool(among(self.openings.item.categories, self.data.log.item.categories).all())


def _latest_before(time: Floats, end: float) -> Bools:
    """(events,) about MAX_EVENTS of them."""
    before = time < end
    if (first := np.count_nonzero(before) - MAX_EVENTS) <= 0:
        return before
    return before & (time >= np.partition(time, first)[first])
