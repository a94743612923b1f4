"""A history's events, in each user's own sequence."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from shortlist.competition.arrays import Bools, Floats, Ints, changes


@dataclass(frozen=True)
class Sequences:
    """Each user's events, oldest first. A step is the events of one moment, such as a basket."""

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
