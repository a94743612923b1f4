"""The competition gave the first events of new sessions, and hid what came next.

A fold takes some whole sessions out of the history, and gives them back as prefixes. With times,
they are the latest, over as many days as the test's. If the rest of a session is hidden, it is cut
at a random step. If only the next steps are, the prefixes get the same mix of lengths as the
test's.
"""

import logging
from dataclasses import replace
from functools import cached_property

import numpy as np

from shortlist.competition.arrays import Bools, Floats, Ints, changes, occurring, slots_of
from shortlist.competition.history import History
from shortlist.competition.holdouts.cut import Cut
from shortlist.competition.holdouts.draws import id_hashes, uniform
from shortlist.competition.holdouts.holdout import Holdout
from shortlist.competition.indexing import index_logs
from shortlist.competition.reading.ids import among
from shortlist.competition.spec import HoldoutSpec, Spec
from shortlist.competition.table import TEST_EVENTS, Log, concat, subset
from shortlist.competition.table_specs import require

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
    keys = "test", "hide", "masked"
    max_folds = 4
    keeps_users = False

    @classmethod
    def check(cls, spec: Spec) -> None:
        assert spec.holdout
        spec.require_test_file("the test sessions' first events")
        require(
            spec.holdout.masked is None or spec.holdout.hide == "next",
            "holdout: a `masked` row is a session's next step, so remove `hide`.",
        )
        for name, table in spec.tables.items():
            require(
                table.time or not (table.user and table.item),
                f"tables.{name}: needs `time`, or a fold would see what its sessions did after "
                "the cut. Or add these rows to the events, as another `kind`.",
            )
        spec.require_order()
        spec.require_seen_users()

    @property
    def spec(self) -> HoldoutSpec:
        assert self.data.spec.holdout
        return self.data.spec.holdout

    @property
    def prefixes(self) -> Log:
        return self.data.tables[TEST_EVENTS]

    @property
    def test_name(self) -> str:
        hidden = {"rest": "rest", "next": "next step"}.get(str(hide := self.spec.hide))
        return f"the {hidden or f'next {hide} steps'} of each test session"

    @cached_property
    def history(self) -> History:
        log = self.data.log
        if log.dated and len(log) > MAX_EVENTS:
            counts = f"{MAX_EVENTS:,}", f"{len(log):,}"
            logger.info("learning from the latest %s of %s events", *counts)
            log = subset(log, _latest_before(log.time, np.inf))
        return index_logs(self.data, [log], self.clock, self.test, self.prefixes)

    def parent(self, number: int) -> History:
        """A long log is read from its latest events, so each fold takes its own slice of it."""
        log, days = self.data.log, self._test_days
        if not log.dated or len(log) <= MAX_EVENTS or not days:
            return super().parent(number)
        end = np.nextafter(log.time.max(), np.inf)
        if number and (later := self._chain[number - 1]):
            end = later.history.events.time[-later.history.prefix_events :].min()
        start = log.time[log.time < end].max(initial=-np.inf) - days
        began = np.full(len(log.user.categories), np.inf)
        np.minimum.at(began, log.user.codes, log.time)
        within = np.flatnonzero((began >= start) & (began < end))
        draws = uniform(number, id_hashes(log.user.categories[within]))
        drawn = occurring(within[np.argsort(draws)[: SPARE_SESSIONS * MAX_SESSIONS]], len(began))
        kept = _latest_before(log.time, start) | (drawn[log.user.codes] & (log.time < end))
        history = index_logs(self.data, [subset(log, kept)], self.clock, self.test)
        return replace(history, side_tables=self.history.side_tables)

    def cut(self, history: History, number: int) -> Cut | None:
        whole = history.without_prefixes()
        events = whole.events
        eligible = np.unique(self._cut_points(whole, np.flatnonzero(whole.seen))[0])
        if (count := int(np.ceil(FOLD_SHARE * len(eligible)))) == len(eligible):
            return None
        known = np.ones(len(events), bool)
        if events.dated:
            starts = events.time[whole.sequences.event[whole.sequences.starts[eligible]]]
            like_the_test = np.count_nonzero(starts >= events.time[-1] - self._test_days)
            if self._test_days and like_the_test < len(eligible):
                count = max(int(like_the_test), min(count, MAX_SESSIONS))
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
        # Where a request may use the others' prefixes, a fold needs as many of them as the test.
        is_shared = self._test_days and history.learn_from_test is not False
        count = count if is_shared else min(count, MAX_SESSIONS)
        sessions, lengths = self._choose_prefixes(whole, eligible, count, number)
        if len(sessions) == 0:
            return None
        return self._cut_at(whole, known, sessions, lengths, number)

    def _cut_at(
        self, whole: History, known: Bools, sessions: Ints, lengths: Ints, number: int
    ) -> Cut:
        rows, own, steps_ago = whole.sequences.block(sessions)
        beyond = whole.sequences.steps[sessions][rows] - steps_ago - lengths[rows]  # 1 for the next
        known[own] = False
        prefix = np.sort(own[beyond < 1])
        reach = np.inf if self.spec.hide == "rest" else self._hidden_steps
        draws = uniform(-1 - number, id_hashes(whole.users.ids[sessions]))
        asked = occurring(np.argsort(draws)[:MAX_SESSIONS], len(sessions))
        name = f"{asked.sum():,} sessions" + f", draw {number + 1}" * bool(number)
        hidden = whole.events.take(np.sort(own[asked[rows] & (beyond >= 1) & (beyond <= reach)]))
        kept = concat([whole.events.take(known), whole.events.take(prefix)])
        return Cut.of(name, replace(whole, events=kept, prefix_events=len(prefix)), hidden)

    def _cut_points(self, history: History, sessions: Ints) -> tuple[Ints, Ints]:
        """Every place to cut one of the `sessions`: its session, and the steps before it."""
        steps = history.sequences.steps
        counts = (steps[sessions] - self._hidden_steps).clip(0)
        session, firsts = np.repeat(sessions, counts), np.cumsum(counts) - counts
        length = slots_of(counts) + 1
        usable = np.ones(len(session), bool)
        if self.spec.masked is not None:
            usable = length == steps[session] - 1
        if self.test.roles.labels and self.spec.hide != "rest":
            rows, own, steps_ago = history.sequences.block(sessions)
            before = steps[sessions][rows] - steps_ago - 1
            labels = self.scored(history, history.events)[own]
            labels &= (before > 0) & (before <= counts[rows])
            usable &= occurring((firsts[rows] + before - 1)[labels], len(session))
        return session[usable], length[usable]

    def _choose_prefixes(
        self, history: History, eligible: Ints, count: int, number: int
    ) -> tuple[Ints, Ints]:
        """`count` of the sessions, and the number of steps in the prefix of each.

        Every possible cut gets a random waiting time, shorter for the lengths that are wanted
        more. A session takes its earliest cut, and the sessions that are cut first are chosen.
        """
        session, length = self._cut_points(history, eligible)
        row = np.searchsorted(eligible, session)
        rate = 1 / np.bincount(row)[row] if self.spec.hide == "rest" else self._wanted(length)
        wait = -np.log(uniform(number, id_hashes(history.users.ids[eligible])[row], length)) / rate
        order = np.lexsort((wait, row))
        earliest = order[changes(row[order])]
        chosen = np.sort(earliest[np.argsort(wait[earliest], kind="stable")[:count]])
        return session[chosen], length[chosen]

    def _wanted(self, length: Ints) -> Floats:
        """(cuts,) the frequency of each prefix length in the test, over that among these cuts."""
        test = self.history
        prefixes = replace(
            test, events=test.events.take(slice(-test.prefix_events, None)), prefix_events=0
        )
        in_test = np.bincount(prefixes.sequences.steps, minlength=length.max(initial=0) + 1)
        # A length that the test lacks stays possible, for sessions that have no other.
        return (in_test[length] + 1e-6) / np.bincount(length)[length]

    @property
    def _hidden_steps(self) -> int:
        """The fewest that a cut leaves to predict."""
        return self.spec.hide if isinstance(self.spec.hide, int) else 1

    @cached_property
    def _test_days(self) -> float:
        """How long the test lasts, if it is known to come after the log. Otherwise 0."""
        train, test = self.data.log.time, self.prefixes.time
        if not (self.data.log.dated and self.prefixes.dated) or np.median(test) <= train.max():
            return 0.0
        return float(min(test.max() - test.min(), LONGEST_FOLD * (train.max() - train.min())))

    @cached_property
    def _test_has_only_known_items(self) -> bool:
        """As in OTTO. A fold then loses its unknown items too, from prefixes and labels alike."""
        return bool(among(self.prefixes.item.categories, self.data.log.item.categories).all())


def _latest_before(time: Floats, end: float) -> Bools:
    """(events,) about MAX_EVENTS of them."""
    before = time < end
    if (first := np.count_nonzero(before) - MAX_EVENTS) <= 0:
        return before
    return before & (time >= np.partition(time, first)[first])
