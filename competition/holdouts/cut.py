"""A cut: one split of a history into the events that models see and those that are hidden.

A Cut holds events. `labels.labelled_fold` turns it into a Fold, which holds requests and labels.
"""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pandas as pd

from shortlist.competition.arrays import Bools, Ints, occurring
from shortlist.competition.history import History
from shortlist.competition.reading.ids import locate
from shortlist.competition.table import NEGATIVES, Events


@dataclass(frozen=True, eq=False)
class Cut:
    """Models are handed `history`. A fold's requests and labels are made from `hidden`.

    Both number users, items and category values alike. Those that the history doesn't know come
    after its own, in `user_ids`, `item_ids` and `values`.
    """

    name: str
    history: History
    hidden: Events
    user_ids: pd.Index
    item_ids: pd.Index
    values: dict[str, pd.Index]  # by category of the events
    negatives: Events | None = None  # what was shown beside the hidden events, and not taken
    number: int = 0  # of its fold; the holdout sets it
    uncut: History | None = None  # if `history` was made to forget more than the hidden events
    notes: tuple[str, ...] = ()  # what was done to make it like the test
    resized: bool = False  # whether its shown lists were given the test's lengths
    cold_started: int = 0  # how many users lost their history, to stand in for new ones

    @classmethod
    def of(cls, name: str, known: History, hidden: Events, negatives: Bools | None = None) -> Self:
        """From two parts of one history.

        `negatives` marks those of the history's negatives that are hidden too. By default they are
        all that weren't shown before the hidden events.
        """
        shown = None
        if (every := known.negatives) is not None:
            negatives = _not_before(every, hidden, known) if negatives is None else negatives
            known = known.with_table(NEGATIVES, every.take(~negatives))
            shown = every.take(negatives)
        ids = known.users.ids, known.items.ids, known.event_values
        return cls(name, known, hidden, *ids, shown).without_hidden_ids()

    @property
    def rest(self) -> History:
        """All but the hidden events, which the earlier folds are cut from."""
        return self.uncut or self.history

    def without_hidden_ids(self) -> Self:
        """Renumber, so that the history loses the ids that occur only in hidden events."""
        history = self.history
        known = [history.events, *history.tables.values()]

        def numbering(listed: Bools, used: list[Ints], size: int) -> _Numbering:
            kept = np.pad(listed, (0, size + 1 - len(listed)))  # with a place for -1
            for numbers in used:
                kept |= occurring(numbers, size + 1)
            return _Numbering.of(kept[:-1])

        listed_users = np.append(history.users.listed[:-1], True)  # with the blank row
        users = numbering(listed_users, [e.user for e in known], len(self.user_ids))
        announced = [
            locate(table.rows.item.categories, self.item_ids)
            for table in history.side_tables.values()
            if table.announces_items
        ]
        used = [*(e.item for e in known), *announced]
        items = numbering(history.items.listed, used, len(self.item_ids))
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

        user_ids, item_ids = self.user_ids[users.old], self.item_ids[items.old]
        value_ids = {name: ids[values[name].old] for name, ids in self.values.items()}
        history = replace(
            history,
            events=renumbered(history.events),
            tables={name: renumbered(table) for name, table in history.tables.items()},
            users=history.users.only(users.old[: users.kept]),
            items=history.items.only(items.old[: items.kept]),
            event_values={name: ids[: values[name].kept] for name, ids in value_ids.items()},
            allowed=None if history.allowed is None else history.allowed[items.old[: items.kept]],
        )
        return replace(
            self,
            history=history,
            hidden=renumbered(self.hidden),
            user_ids=user_ids,
            item_ids=item_ids,
            values=value_ids,
            negatives=None if self.negatives is None else renumbered(self.negatives),
        )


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


def _not_before(table: Events, hidden: Events, known: History) -> Bools:
    """(table,) the rows from the start of the window, or of their user's hidden events."""
    if known.has_calendar:
        return table.time >= min(known.window.start, hidden.time.min(initial=np.inf))
    if not known.ordered:
        return np.zeros(len(table), bool)
    by_order = hidden.order is not None and not hidden.dated
    moment, hidden_moment = (table.order, hidden.order) if by_order else (table.time, hidden.time)
    assert moment is not None
    assert hidden_moment is not None
    first = np.full(len(known.users), np.inf)
    np.minimum.at(first, hidden.user, hidden_moment)
    return moment >= first[table.user]
