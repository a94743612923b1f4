"""A fold: a history, and the events that were hidden from it."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pandas as pd

from shortlist.competition.arrays import Bools, Ints, occurring
from shortlist.competition.events import Events
from shortlist.competition.fingerprint import fingerprint
from shortlist.competition.history import ContextColumns, History


@dataclass(frozen=True)
class Fold:
    """A rehearsal of the test. Models are handed `history`, and only labels come from `hidden`.

    Both number users, items and values alike. Those that the history doesn't know come after its
    own, in `user_ids`, `item_ids` and `values`.
    """

    name: str
    history: History
    hidden: Events
    user_ids: pd.Index
    item_ids: pd.Index
    values: dict[str, pd.Index]  # by category of the events
    passed: Events | None = None  # what was shown beside the hidden events, and not taken
    made_newcomers: int = 0  # how many users lost their history, to stand in for new ones

    @classmethod
    def of(cls, name: str, known: History, hidden: Events, passed: Bools | None = None) -> Self:
        """From two parts of one history.

        `passed` marks the ignored items that are hidden too. By default they are all that weren't
        shown before the hidden events.
        """
        shown = None
        if (ignored := known.ignored) is not None:
            passed = _not_before(ignored, hidden, known) if passed is None else passed
            known, shown = replace(known, ignored=ignored.take(~passed)), ignored.take(passed)
        ids = known.users.ids, known.items.ids, known.event_values
        return cls(name, known, hidden, *ids, shown).without_strangers()

    @classmethod
    def hiding(cls, name: str, history: History, hidden: Bools) -> Self:
        """From a history, and which of its events to hide."""
        events = history.events
        return cls.of(name, replace(history, events=events.take(~hidden)), events.take(hidden))

    @property
    def fingerprint(self) -> str:
        ids = self.user_ids[np.unique(self.hidden.user)], self.item_ids[np.unique(self.hidden.item)]
        text = [self.values[name] for name in (self.history.roles.context or ContextColumns()).text]
        hidden = self.hidden, self.passed, ids, text
        return fingerprint(self.history.fingerprint, hidden, self.history.request_ids)

    def with_repeats(self, repeats: bool) -> Self:
        return replace(self, history=self.history.with_repeats(repeats))

    def user_rows(self, users: Ints) -> Ints:
        """In the history, where all those that it doesn't know share the last row."""
        return np.minimum(users, len(self.history.users) - 1).astype(np.int32)

    def without_strangers(self) -> Self:
        """With no trace in the history of the ids that only hidden events hold."""
        history = self.history
        known = [e for e in (history.events, history.ignored, history.pending) if e is not None]

        def numbering(listed: Bools, used: list[Ints], size: int) -> _Numbering:
            kept = np.pad(listed, (0, size + 1 - len(listed)))  # with a place for -1
            for numbers in used:
                kept |= occurring(numbers, size + 1)
            return _Numbering.of(kept[:-1])

        listed_users = np.append(history.users.listed[:-1], True)  # with the blank row
        users = numbering(listed_users, [e.user for e in known], len(self.user_ids))
        items = numbering(history.items.listed, [e.item for e in known], len(self.item_ids))
        values = {
            name: numbering(np.zeros(0, bool), [e.categories[name] for e in known], len(ids))
            for name, ids in self.values.items()
        }

        def renumbered(events: Events) -> Events:
            categories = events.categories | {
                name: value.new(events.categories[name]) for name, value in values.items()
            }
            user, item = users.new(events.user), items.new(events.item)
            return replace(events, user=user, item=item, categories=categories)

        def if_any(events: Events | None) -> Events | None:
            return None if events is None else renumbered(events)

        user_ids, item_ids = self.user_ids[users.old], self.item_ids[items.old]
        value_ids = {name: ids[values[name].old] for name, ids in self.values.items()}
        history = replace(
            history,
            events=renumbered(history.events),
            users=history.users.only(user_ids[: users.kept]),
            items=history.items.only(item_ids[: items.kept]),
            event_values={name: ids[: values[name].kept] for name, ids in value_ids.items()},
            ignored=if_any(history.ignored),
            pending=if_any(history.pending),
            allowed=None if history.allowed is None else history.allowed[items.old[: items.kept]],
        )
        hidden, passed = renumbered(self.hidden), if_any(self.passed)
        ids = user_ids, item_ids, value_ids
        return type(self)(self.name, history, hidden, *ids, passed, self.made_newcomers)


@dataclass(frozen=True)
class _Numbering:
    """New numbers that put the kept rows first."""

    old: Ints  # (rows,) by new number
    kept: int

    @classmethod
    def of(cls, kept: Bools) -> Self:
        return cls(np.argsort(~kept, kind="stable"), int(kept.sum()))

    def new(self, numbers: Ints) -> Ints:
        """-1 stays as it is."""
        if (np.diff(self.old) > 0).all():
            return numbers
        return np.append(np.argsort(self.old), -1).astype(numbers.dtype)[numbers]


def _not_before(ignored: Events, hidden: Events, known: History) -> Bools:
    """(ignored,) those from the start of the window, or of their user's hidden events."""
    if known.has_calendar:
        return ignored.time >= min(known.window.start, hidden.time.min(initial=np.inf))
    if not known.ordered:
        return np.zeros(len(ignored), bool)
    by_order = hidden.order is not None and not hidden.dated
    moment, hidden_moment = (
        (ignored.order, hidden.order) if by_order else (ignored.time, hidden.time)
    )
    assert moment is not None
    assert hidden_moment is not None
    first = np.full(len(known.users), np.inf)
    np.minimum.at(first, hidden.user, hidden_moment)
    return moment >= first[ignored.user]
