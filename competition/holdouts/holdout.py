"""The interface of every holdout, and the folds that it cuts."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import count
from threading import RLock
from typing import ClassVar, Self

import numpy as np
import pandas as pd

from shortlist.competition.arrays import Bools, Ints, occurring
from shortlist.competition.clocks import Clock, Steps
from shortlist.competition.data import Data
from shortlist.competition.entities import Entities
from shortlist.competition.events import Events
from shortlist.competition.fingerprint import fingerprint
from shortlist.competition.history import History
from shortlist.competition.indexing import index_logs

# The two audiences ask for the same folds from two threads.
_CUTTING = RLock()


@dataclass(frozen=True)
class Fold:
    """A rehearsal of the test. Models are handed `history`, and only labels come from `hidden`."""

    name: str
    history: History
    hidden: Events  # numbered by the ids below, as the history may not know them
    user_ids: pd.Index
    item_ids: pd.Index

    @classmethod
    def of(cls, name: str, known: History, hidden: Events) -> Self:
        """From two parts of one history. No trace is left of ids that only `hidden` holds."""
        events, kept_users = known.events, known.users.listed | known.seen
        kept_users[-1] = True  # the blank row
        kept_items = known.items.listed | occurring(events.item, len(known.items))
        users, user = _keep(known.users, kept_users, events.user)
        items, item = _keep(known.items, kept_items, events.item)
        categories = {name: _renumbered(codes) for name, codes in events.categories.items()}
        values = {
            name: known.event_values[name][np.flatnonzero(np.bincount(codes[codes >= 0]))]
            for name, codes in events.categories.items()
            if name in known.event_values
        }
        events = replace(events, user=user, item=item, categories=categories)
        history = replace(known, events=events, users=users, items=items, event_values=values)
        return cls(name, history, hidden, known.users.ids, known.items.ids)

    @classmethod
    def hiding(cls, name: str, history: History, hidden: Bools) -> Self:
        """From a history, and which of its events to hide."""
        events = history.events
        return cls.of(name, replace(history, events=events.take(~hidden)), events.take(hidden))

    @property
    def fingerprint(self) -> str:
        users, items = np.unique(self.hidden.user), np.unique(self.hidden.item)
        ids = self.user_ids[users], self.item_ids[items]
        return fingerprint(self.history.fingerprint, self.hidden, ids)

    def with_repeats(self, repeats: bool) -> Self:
        return replace(self, history=self.history.with_repeats(repeats))


class Holdout(ABC):
    """Cuts a chain of folds, each from the history of the one before.

    Fold 0 is the validation fold. The submission learns from folds 0, 1, 2…, and the validation
    pass from folds 1, 2, 3…, so the two are one recipe, one fold apart. No cut depends on a run's
    seed or on the order of a file's rows, so all runs are scored on the same labels.

    A subclass writes `cut`, and may set `clock` and `max_folds`.
    """

    # How many folds a ranker learns from, unless a setting says. Each is one more fit of all.
    max_folds: ClassVar[int] = 2
    # Whether the test lists chosen users, so that validation should be on those same users.
    keeps_users: ClassVar[bool] = True

    def __init__(self, data: Data, offered: pd.Index | None = None) -> None:
        self.data, self.offered = data, offered
        self._folds: list[Fold | None] = []

    @abstractmethod
    def cut(self, history: History, number: int) -> Fold | None:
        """Hide a part of `history` as the competition did, or None if too little is left."""

    @property
    def clock(self) -> Clock:
        return Steps()

    @property
    def test_name(self) -> str:
        """What the test asks for, in a few words."""
        return "the hidden events"

    @cached_property
    def history(self) -> History:
        """Everything that is known before the test."""
        return index_logs(self.data, [self.data.log], self.clock, self.offered)

    def fold(self, number: int) -> Fold | None:
        with _CUTTING:
            while len(self._folds) <= number:
                if self._folds and self._folds[-1] is None:
                    return None
                last = self._folds[-1] if self._folds else None
                later = last.history if last else self.history
                self._folds.append(self.cut(later, len(self._folds)))
                later.release()
            return self._folds[number]

    def folds(self, first: int = 0) -> Iterator[Fold]:
        """From fold `first` back through the history, for as long as it lasts."""
        for number in count(first):
            if (fold := self.fold(number)) is None:
                return
            yield fold


def _keep(table: Entities, kept: Bools, rows: Ints) -> tuple[Entities, Ints]:
    """The `kept` rows of a table, and what `rows` are called among them."""
    if kept.all():
        return table, rows
    return table.reindex(table.ids[kept]), (np.cumsum(kept, dtype=np.int32) - 1)[rows]


def _renumbered(codes: Ints) -> Ints:
    """Without gaps for the values that no event has. A missing value stays -1."""
    used = np.bincount(codes[codes >= 0]) > 0
    return codes if used.all() else np.append(np.cumsum(used) - 1, -1).astype(codes.dtype)[codes]
