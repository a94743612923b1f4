"""Events as row numbers, and the same events in each user's own sequence."""

from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from shortlist.competition.arrays import Bools, Floats, Ints


@dataclass(frozen=True)
class Events:
    """One entry for each event, sorted by time and then by order."""

    user: Ints
    item: Ints
    time: Floats  # days since 1970; NaN in a log without times
    numbers: dict[str, Floats] = field(default_factory=dict)
    categories: dict[str, Ints] = field(default_factory=dict)  # value numbers; -1 if missing
    order: Floats | None = None
    kind: Ints | None = None  # positions in the history's `kinds`
    rating: Floats | None = None
    request: Ints | None = None  # of labelled rows, the one that it answers; -1 for any other

    def __len__(self) -> int:
        return len(self.user)

    @property
    def dated(self) -> bool:
        return len(self) > 0 and not np.isnan(self.time[0])

    def take(self, rows: slice | Ints | Bools) -> "Events":
        return Events(
            self.user[rows],
            self.item[rows],
            self.time[rows],
            {name: column[rows] for name, column in self.numbers.items()},
            {name: column[rows] for name, column in self.categories.items()},
            None if self.order is None else self.order[rows],
            None if self.kind is None else self.kind[rows],
            None if self.rating is None else self.rating[rows],
            None if self.request is None else self.request[rows],
        )

    def between(self, start: float, end: float) -> "Events":
        return self.take(slice(*np.searchsorted(self.time, [start, end])))


@dataclass(frozen=True)
class Sequences:
    """Each user's events together, the oldest first. Events of one moment are one step."""

    event: Ints  # (events,) positions in the Events, user after user
    starts: Ints  # (users + 1,) where each user's begin
    steps_ago: Ints  # (events,) in the order of `event`; a user's latest step is 0

    @classmethod
    def of(cls, user: Ints, moments: list[Floats], users: int) -> Self:
        """A new step begins wherever one of the (events,) `moments` changes."""
        event = np.argsort(user, kind="stable").astype(np.int32)
        lengths = np.bincount(user, minlength=users)
        starts = np.concatenate([[0], np.cumsum(lengths)])
        begins_step = np.zeros(len(event), bool)
        for moment in moments:
            begins_step |= changes(moment[event])
        step = np.cumsum(begins_step, dtype=np.int32)
        latest = step[starts[1:][lengths > 0] - 1]
        return cls(event, starts, np.repeat(latest, lengths[lengths > 0]) - step)

    @property
    def lengths(self) -> Ints:
        """(users,) how many events each has."""
        return np.diff(self.starts)

    @property
    def steps(self) -> Ints:
        """(users,) how many steps each has."""
        first = np.append(self.steps_ago, 0)[self.starts[:-1]]
        return np.where(self.lengths > 0, first + 1, 0)

    def by_event(self) -> Ints:
        """(events,) `steps_ago` in the order of the Events."""
        steps_ago = np.empty_like(self.steps_ago)
        steps_ago[self.event] = self.steps_ago
        return steps_ago

    def latest_step(self, user: Ints, chosen: Bools) -> Ints:
        """(users,) how many steps ago each had one of the (events,) `chosen`, or else `steps`."""
        if chosen.all():
            return np.zeros(len(self.lengths), np.int32)
        latest = self.steps.astype(np.int32)
        np.minimum.at(latest, user[chosen], self.by_event()[chosen])
        return latest

    def block(self, users: Ints, limit: int | None = None) -> tuple[Ints, Ints, Ints]:
        """The row in `users`, position in the Events and steps ago of each one's latest events."""
        ends = self.starts[users + 1]
        lengths = np.minimum(ends - self.starts[users], limit or len(self.event))
        rows = np.repeat(np.arange(len(users), dtype=np.int32), lengths)
        entries = np.arange(len(rows)) + (ends - np.cumsum(lengths))[rows]
        return rows, self.event[entries], self.steps_ago[entries]


def changes(values: NDArray[Any]) -> Bools:
    """Which entries differ from the one before. The first does."""
    differs = np.ones(len(values), bool)
    differs[1:] = values[1:] != values[:-1]
    return differs
