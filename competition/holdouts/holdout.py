"""The interface of every holdout: a train/validation split that imitates the test's.

`holdout.take` in the competition file chooses the subclass, through `registry`.
"""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property
from itertools import count, takewhile
from threading import RLock
from typing import ClassVar

import numpy as np
import pandas as pd

from shortlist.competition.arrays import Bools, Ints
from shortlist.competition.clocks import Clock, NoOrder, Steps, Window
from shortlist.competition.data import Data
from shortlist.competition.history import History
from shortlist.competition.holdouts.adjustments import (
    with_cold_start,
    with_its_own_window,
    without_leaky_tables,
)
from shortlist.competition.holdouts.cut import Cut
from shortlist.competition.holdouts.draws import N_FOLDS
from shortlist.competition.holdouts.profile import TestProfile, listed_new_users
from shortlist.competition.holdouts.side_cuts import for_a_fold
from shortlist.competition.indexing import index_logs
from shortlist.competition.shift.shift import Shift
from shortlist.competition.spec import Spec, Split
from shortlist.competition.table import Events
from shortlist.competition.track import Track

# The share of new users that a fold is given, if it lacks them, is rounded to this.
SHARE_STEP = 0.05
# A fifth of this many requests gives an interval of about ±0.02, so with more, one fold will do.
FEW_REQUESTS = 10_000
# With more events and negatives, or more cells in their columns and their users', fitting the
# recipe for every fold takes too long.
FEW_ROWS, FEW_CELLS = 300_000, 1_000_000
# The two audiences ask for the same folds from two threads.
_CUTTING = RLock()


class Holdout(ABC):
    """Cuts a chain of folds: fold n + 1 from the history of fold n, unless it `is_k_fold`.

    Fold 0 is the validation fold. The submission learns from folds 0, 1, 2…, and the validation
    pass from folds 1, 2, 3…, so the two are one recipe, one fold apart. No cut depends on a run's
    seed or on the order of rows with ids, so all runs are scored on the same labels.

    Small k-fold data `is_out_of_fold`: every fold is cut from all the data, and is validated on.

    A subclass writes `cut`, and may set `clock` and the attributes below. `Folds` turns its cuts
    into folds, and nothing after that knows which holdout made them.
    """

    # The keys of [holdout] that go with it, beside `take` and `learn_from_test`.
    keys: ClassVar[tuple[str, ...]] = ()
    # How many folds a ranker learns from, unless a setting says. Each refits every generator.
    max_folds: int = 2
    # Whether the test lists chosen users, so that validation should be on those same users.
    keeps_users: ClassVar[bool] = True
    # Whether known users are turned into new ones, where the test has those and a fold has none.
    simulates_cold_start: ClassVar[bool] = False
    # Whether, in a log without an order, all the events of a user and an item are hidden together.
    hides_whole_pairs: ClassVar[bool] = True
    # Whether each track's own file holds the truth of fold 0.
    has_validation_files: ClassVar[bool] = False
    # Whether the training rows are requests like the test's, which calls for other defaults.
    trains_on_requests: ClassVar[bool] = False

    def __init__(self, data: Data, test: TestProfile | None = None) -> None:
        self.data, self.test = data, test or TestProfile()
        self._chain: list[Cut | None] = []
        self._nested: set[int] = set()  # the folds that were cut from the history just after them
        self._inner: dict[tuple[int, int], Cut | None] = {}  # by k-fold part, and part cut from it

    @abstractmethod
    def cut(self, history: History, number: int) -> Cut | None:
        """Hide a part of `history` as the competition did, or None if too little is left."""

    @classmethod  # noqa: B027
    def check(cls, spec: Spec) -> None:
        """Raise InputError if the competition file doesn't suit this holdout."""

    @classmethod
    def profile(cls, data: Data, track: Track) -> TestProfile:
        """The traits of the track's test that folds imitate, such as its share of new users."""
        test = TestProfile.of(data, track)
        if not cls.simulates_cold_start:
            return test
        listed = listed_new_users(data, track, data.log)
        # Over a span of days, those who have merely signed up needn't be active at all.
        active = np.count_nonzero(~listed) if data.spec.windows else len(listed)
        share = round(active / len(track.rows) / SHARE_STEP) * SHARE_STEP
        return test.with_new_users(share, listed)

    @property
    def shift(self) -> Shift:
        """How the columns of the test's requests differ from those of training."""
        return self.test.shift

    @property
    def clock(self) -> Clock:
        """How the test relates in time to the log: a window of days, next steps, or no order."""
        spec, log = self.data.spec, self.data.log
        if spec.windows and log.dated:
            start = spec.windows.validation_start(log.time.max()) + spec.windows.days
            return Window(start, start + spec.windows.days)
        return NoOrder() if spec.take == "random" else Steps()

    @property
    def is_k_fold(self) -> bool:
        """Whether folds 0 to 4 are the five parts of one partition, so rankers see every row."""
        return False

    @cached_property
    def is_out_of_fold(self) -> bool:
        """Whether validation is on all five parts. If not, folds 1 to 4 never see fold 0."""
        if not (self.is_k_fold and self.hides_whole_requests):
            return False
        logs = self.data.training_logs
        rows = sum(map(len, logs))
        columns = sum(len(t.numbers) + len(t.categories) for t in (self.data.log, self.data.users))
        if rows > FEW_ROWS or rows * columns > FEW_CELLS:
            return False
        ids = [(log.user if log.request is None else log.request).categories for log in logs]
        return len(ids[0].append(ids[1:]).unique()) <= FEW_REQUESTS

    @property
    def hides_whole_requests(self) -> bool:
        """Whether each request is in one fold only, so that one file can hold every fold's."""
        return True

    def clusters(self, requests: pd.Index, users: pd.Index) -> Ints | None:
        """(requests,) a key that those share whose scores aren't independent, if any can be."""
        return None

    @property
    def has_empty_truths(self) -> bool:
        """Whether a cut may hide nothing of a user whom the test lists."""
        return not isinstance(self.clock, Steps)

    @property
    def has_inactive_users(self) -> bool:
        """Whether the sample may list users who do nothing in the test."""
        return self.has_empty_truths

    @property
    def test_name(self) -> str:
        """What the test asks for, in a few words."""
        return str(self.clock) if isinstance(self.clock, Window) else "the hidden events"

    @property
    def why_no_validation(self) -> str:
        return "the log is too short to hide a part of it as the competition did"

    @cached_property
    def history(self) -> History:
        """Everything that is known before the test."""
        return index_logs(self.data, [self.data.log], self.clock, self.test)

    def history_before(self, split: Split) -> History:
        """If no fold can be cut, nothing is known before validation."""
        if split == "test":
            return self.history
        if cut := self.nth_cut(0):
            return cut.history
        return replace(self.history, events=self.history.events.take(slice(0)), prefix_events=0)

    def parent(self, number: int) -> History:
        """The history that a fold is cut from."""
        if self.is_out_of_fold:
            return self.history
        later = self._chain[0 if self.is_k_fold else number - 1] if number else None
        return later.rest if later else self.history

    def nth_cut(self, number: int) -> Cut | None:
        """The cut of that fold, made once. None if the log doesn't reach back so far."""
        with _CUTTING:
            while len(self._chain) <= number:
                if self._chain and self._chain[-1] is None and not self.is_out_of_fold:
                    return None
                self._chain.append(self._next_cut(len(self._chain)))
            return self._chain[number]

    def cuts(self, first: int = 0) -> Iterator[Cut]:
        """From fold `first` back through the history, for as long as it lasts."""
        if self.is_out_of_fold:  # where a fold is empty by chance, and the next may not be
            return filter(None, map(self.nth_cut, range(first, N_FOLDS)))
        return filter(None, takewhile(bool, map(self.nth_cut, count(first))))

    def training_cuts(self, number: int) -> Iterator[Cut]:
        """The cuts to train on when predicting fold `number`. No cut holds one of its labels."""
        if not (self.is_out_of_fold or (self.is_k_fold and number)):
            yield from self.cuts(number + 1)
        elif later := self.nth_cut(number):
            # The other parts that its history holds, each cut again from that history.
            for part in range(0 if self.is_out_of_fold else 1, N_FOLDS):
                if part == number:
                    continue
                with _CUTTING:
                    if (number, part) not in self._inner:
                        self._inner[number, part] = self._cut_like_the_test(later.rest, part)
                if cut := self._inner[number, part]:
                    yield cut

    def histories_before(self, history: History) -> list[History]:
        """For one of its own histories, those of the older folds that hold nothing which it hides.

        The latest comes first. They end at the last fold that the validation pass may learn from.
        """
        own = [self.history, *(cut.history for cut in self._chain if cut)]
        found = (number for number, other in enumerate(own) if other.events is history.events)
        older = []
        for number in range(next(found, self.max_folds + 1), self.max_folds + 1):
            if not (cut := self.nth_cut(number)) or number not in self._nested:
                break
            older.append(cut.history.coded.with_repeats(history.repeats))
        return older

    def scored(self, history: History, events: Events) -> Bools:
        """(events,) those of a kind that can be a label."""
        return history.of_kinds(events, self.test.roles.labels)

    def _next_cut(self, number: int) -> Cut | None:
        parent, later = self.parent(number), self._chain[number - 1] if number else None
        if parent is (later.rest if later else self.history):
            self._nested.add(number)
        return self._cut_like_the_test(parent, number)

    def _cut_like_the_test(self, parent: History, number: int) -> Cut | None:
        if cut := self.cut(parent, number):
            if cut.history.clock == parent.clock:
                cut = with_its_own_window(cut)
            if self.simulates_cold_start:
                cut = with_cold_start(cut, self.test, number)
            cut = for_a_fold(cut)
            cut = replace(without_leaky_tables(cut, parent, self.test), number=number)
        parent.release()
        return cut
