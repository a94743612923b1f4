"""The interface of every holdout."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from functools import cached_property
from itertools import count
from threading import RLock
from typing import ClassVar

from shortlist.competition.arrays import Bools
from shortlist.competition.clocks import Clock, NoOrder, Steps, Window
from shortlist.competition.data import Data
from shortlist.competition.events import Events
from shortlist.competition.history import History
from shortlist.competition.holdouts.fold import Fold
from shortlist.competition.holdouts.rehearsal import (
    with_its_own_window,
    with_newcomers,
    without_giveaways,
)
from shortlist.competition.indexing import TestShape, index_logs

# The two audiences ask for the same folds from two threads.
CUTTING = RLock()


class Holdout(ABC):
    """Cuts a chain of folds, each from the history of the one before.

    Fold 0 is the validation fold. The submission learns from folds 0, 1, 2…, and the validation
    pass from folds 1, 2, 3…, so the two are one recipe, one fold apart. No cut depends on a run's
    seed or on the order of rows with ids, so all runs are scored on the same labels.

    A subclass writes `cut`, and may set `clock` and `max_folds`.
    """

    # How many folds a ranker learns from, unless a setting says. Each is one more fit of all.
    max_folds: int = 2
    # Whether the test lists chosen users, so that validation should be on those same users.
    keeps_users: ClassVar[bool] = True
    # Whether known users are turned into new ones, where the test has those and a fold has none.
    makes_newcomers: ClassVar[bool] = False

    def __init__(self, data: Data, test: TestShape | None = None) -> None:
        self.data, self.test = data, test or TestShape()
        self._folds: list[Fold | None] = []
        self._nested: set[int] = set()  # the folds that were cut from the history just after them

    @abstractmethod
    def cut(self, history: History, number: int) -> Fold | None:
        """Hide a part of `history` as the competition did, or None if too little is left."""

    @property
    def clock(self) -> Clock:
        """As the competition file has it."""
        spec, time = self.data.spec, self.data.log.time
        if spec.windows and time is not None:
            start = spec.windows.validation_start(time.max()) + spec.windows.days
            return Window(start, start + spec.windows.days)
        return NoOrder() if spec.take in ("random", "one") else Steps()

    @property
    def test_name(self) -> str:
        """What the test asks for, in a few words."""
        return str(self.clock) if isinstance(self.clock, Window) else "the hidden events"

    @cached_property
    def history(self) -> History:
        """Everything that is known before the test."""
        return index_logs(self.data, [self.data.log], self.clock, self.test)

    def source(self, number: int) -> History:
        """The history that a fold is cut from."""
        later = self._folds[number - 1] if number else None
        return later.history if later else self.history

    def fold(self, number: int) -> Fold | None:
        with CUTTING:
            while len(self._folds) <= number:
                if self._folds and self._folds[-1] is None:
                    return None
                self._folds.append(self._rehearsal(len(self._folds)))
            return self._folds[number]

    def folds(self, first: int = 0) -> Iterator[Fold]:
        """From fold `first` back through the history, for as long as it lasts."""
        for number in count(first):
            if (fold := self.fold(number)) is None:
                return
            yield fold

    def folds_behind(self, number: int) -> Iterator[Fold]:
        """Those to learn from when fold `number` is predicted. None holds any of its labels."""
        return self.folds(number + 1)

    def histories_before(self, history: History) -> list[History]:
        """For one of its own histories, those of the older folds that hold nothing which it hides.

        The latest comes first. They end at the last fold that the validation pass may learn from.
        """
        own = [self.history, *(fold.history for fold in self._folds if fold)]
        found = (number for number, other in enumerate(own) if other.events is history.events)
        older = []
        for number in range(next(found, self.max_folds + 1), self.max_folds + 1):
            if not (fold := self.fold(number)) or number not in self._nested:
                break
            older.append(fold.history.with_repeats(history.repeats))
        return older

    def scored(self, history: History, events: Events) -> Bools:
        """(events,) those of a kind that can be a label."""
        return history.of_kinds(events, self.test.kinds)

    def _rehearsal(self, number: int) -> Fold | None:
        source = self.source(number)
        if source is Holdout.source(self, number):
            self._nested.add(number)
        return self._cut_like_the_test(source, number)

    def _cut_like_the_test(self, source: History, number: int) -> Fold | None:
        if fold := self.cut(source, number):
            if fold.history.clock == source.clock:
                fold = with_its_own_window(fold)
            if self.makes_newcomers:
                fold = with_newcomers(fold, self.test, number)
            fold = without_giveaways(fold, source, self.test)
        source.release()
        return fold
