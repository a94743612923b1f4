"""The competition gave the opening events of new sessions, and hid what came next.

A fold takes some whole sessions out of the history, the latest if there are times, and gives them
back as openings. If the rest of a session is hidden, it is cut at a random step. If only the next
step is, the openings get the same mix of lengths as the test's.
"""

import logging
from dataclasses import replace
from functools import cached_property

import numpy as np

from shortlist.competition.arrays import Floats, Ints
from shortlist.competition.data import Log
from shortlist.competition.events import changes
from shortlist.competition.history import History
from shortlist.competition.holdouts.draws import id_hashes, uniform
from shortlist.competition.holdouts.holdout import Fold, Holdout
from shortlist.competition.indexing import index_logs, joined
from shortlist.competition.spec import HoldoutSpec

# A fold takes this share of the sessions that can be cut, and asks about at most so many of them.
FOLD_SHARE, MAX_SESSIONS = 0.15, 50_000
# Models learn from at most about this many events of the training sessions, the latest ones.
MAX_EVENTS = 40_000_000

logger = logging.getLogger("shortlist")


class Sessions(Holdout):
    max_folds = 4
    keeps_users = False

    @property
    def spec(self) -> HoldoutSpec:
        assert self.data.spec.holdout
        return self.data.spec.holdout

    @property
    def test_name(self) -> str:
        return f"the {'rest' if self.spec.hide == 'rest' else 'next step'} of each test session"

    @cached_property
    def history(self) -> History:
        log, openings = self.data.log, self.data.openings
        assert openings is not None
        history = index_logs(self.data, [_latest(log), openings], self.clock, self.offered)
        private = not self.spec.learn_from_test
        return replace(history, openings=len(openings), private_openings=private)

    def cut(self, history: History, number: int) -> Fold | None:
        events = history.events.take(slice(len(history.events) - history.openings))
        whole = replace(history, events=events, openings=0)
        steps = whole.sequences.steps
        eligible = np.flatnonzero(steps > 1)
        if (count := int(np.ceil(FOLD_SHARE * len(eligible)))) == len(eligible):
            return None
        known = np.ones(len(events), bool)
        if events.dated:
            starts = events.time[whole.sequences.event[whole.sequences.starts[eligible]]]
            latest = np.argsort(starts, kind="stable")[-count:]
            # Nothing is known from after the first of them began, unless all share one date.
            if starts[latest[0]] > events.time[0]:
                known = events.time < starts[latest[0]]
            eligible = np.sort(eligible[latest])
        sessions, lengths = self._openings(whole, eligible, min(count, MAX_SESSIONS), number)

        rows, own, steps_ago = whole.sequences.block(sessions)
        beyond = steps[sessions][rows] - steps_ago - lengths[rows]  # 1 for the next step
        known[own] = False
        opening = np.sort(own[beyond < 1])
        hidden = np.sort(own[beyond >= 1 if self.spec.hide == "rest" else beyond == 1])
        kept = joined([events.take(known), events.take(opening)])
        name = f"{len(sessions):,} sessions" + f", draw {number + 1}" * bool(number)
        return Fold.of(
            name, replace(whole, events=kept, openings=len(opening)), events.take(hidden)
        )

    def _openings(
        self, history: History, eligible: Ints, count: int, number: int
    ) -> tuple[Ints, Ints]:
        """`count` of the sessions, and the number of steps in the opening of each.

        Every possible cut gets a random waiting time, shorter for the lengths that are wanted
        more. A session takes its earliest cut, and the sessions that are cut first are chosen.
        """
        cuts = history.sequences.steps[eligible] - 1
        row = np.repeat(np.arange(len(eligible)), cuts)
        length = np.arange(1, len(row) + 1) - (np.cumsum(cuts) - cuts)[row]
        rate = 1 / cuts[row] if self.spec.hide == "rest" else self._wanted(length)
        wait = -np.log(uniform(number, id_hashes(history.users.ids[eligible])[row], length)) / rate
        order = np.lexsort((wait, row))
        earliest = order[changes(row[order])]
        chosen = np.sort(earliest[np.argsort(wait[earliest], kind="stable")[:count]])
        return eligible[row[chosen]], length[chosen]

    def _wanted(self, length: Ints) -> Floats:
        """(cuts,) how common each one's length is in the test, against among these cuts."""
        test = self.history
        openings = replace(test, events=test.events.take(slice(-test.openings, None)), openings=0)
        in_test = np.bincount(openings.sequences.steps, minlength=length.max() + 1)
        # A length that the test lacks stays possible, for sessions that have no other.
        return (in_test[length] + 1e-6) / np.bincount(length)[length]


def _latest(log: Log) -> Log:
    """The log, cut to its latest events if it has times and too many. No test user is in it."""
    if log.time is None or len(log) <= MAX_EVENTS:
        return log
    logger.info("learning from the latest %s of %s events", f"{MAX_EVENTS:,}", f"{len(log):,}")
    return log.take(log.time >= np.partition(log.time, -MAX_EVENTS)[-MAX_EVENTS])
