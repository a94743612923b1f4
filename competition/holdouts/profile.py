"""What can be seen of a track's test without its labels. Its folds are made to match."""

from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np
import pandas as pd

from shortlist.competition.arrays import Bools, Floats
from shortlist.competition.data import Data
from shortlist.competition.history import Roles
from shortlist.competition.reading.ids import among
from shortlist.competition.shift.shift import Shift
from shortlist.competition.table import TEST_IMPRESSIONS, Log
from shortlist.competition.track import Track


@dataclass(frozen=True)
class TestProfile:
    """Tracks with equal profiles share a holdout, and so their cuts."""

    roles: Roles = field(default_factory=Roles)  # of the events' columns and kinds
    candidates: pd.Index | None = None  # the items in its given lists
    allowed: pd.Index | None = None  # the only items that any request may list
    times: Floats | None = None  # (requests,) at which they are made
    users: pd.Index | None = None  # (requests,) given where a side table has to be cut by user
    shift: Shift = field(default_factory=Shift)
    new_users: float = 0.0  # the share of its requests whose users have no event
    lists_new_users: bool = True  # whether the table of users describes those

    @classmethod
    def of(cls, data: Data, track: Track) -> Self:
        """All but its new users, which each holdout counts in its own way."""
        roles, context, lists = Roles(labels=track.spec.kinds), track.context, track.candidates
        if context is not None:
            text = tuple(name for name in data.spec.events.text if name in context.categories)
            roles = replace(
                roles,
                has_context=True,
                request_numbers=tuple(context.numbers),
                request_categories=tuple(n for n in context.categories if n not in text),
                request_text=text,
                request_time=context.dated,
            )
        in_a_table = TEST_IMPRESSIONS in data.tables
        candidates = None if lists is None or in_a_table else lists.ids.sort_values()
        times = context.time if context is not None and context.dated else None
        dated = any(table.spec.time for table in data.side_tables.values())
        return cls(roles, candidates, track.allowed, times, track.users if dated else None)

    def with_shift(self, shift: Shift) -> Self:
        """Its requests have no column that the shift drops."""

        def kept(names: tuple[str, ...]) -> tuple[str, ...]:
            return tuple(name for name in names if name not in shift.dropped)

        roles = replace(
            self.roles,
            request_numbers=kept(self.roles.request_numbers),
            request_categories=kept(self.roles.request_categories),
            request_text=kept(self.roles.request_text),
        )
        return replace(self, roles=roles, shift=shift)

    def with_new_users(self, share: float, listed: Bools) -> Self:
        """`listed` is from `listed_new_users`."""
        return replace(self, new_users=share, lists_new_users=bool(2 * listed.sum() >= len(listed)))


def listed_new_users(data: Data, track: Track, *logs: Log) -> Bools:
    """For each request whose user is in none of the `logs`, whether the users' table lists them."""
    new = np.logical_and.reduce([~among(track.users, log.user.categories) for log in logs])
    return among(track.users[new], data.users.ids)
