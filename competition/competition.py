"""A competition as read from its files: ids are still text, and nothing is cut yet."""

from dataclasses import dataclass, field
from functools import cached_property

import pandas as pd

from competition.arrays import Floats
from competition.entities import Entities, Groups
from competition.errors import InputError, suggest
from competition.fingerprint import fingerprint
from competition.lists import IdLists
from competition.spec import Spec, TrackSpec


@dataclass(frozen=True)
class Log:
    """Events in file order, one entry each. Every Categorical has sorted text categories."""

    user: pd.Categorical
    item: pd.Categorical
    time: Floats | None = None  # days since 1970 on the competition's own calendar
    rating: Floats | None = None
    numbers: dict[str, Floats] = field(default_factory=dict)
    categories: dict[str, pd.Categorical] = field(default_factory=dict)

    def __len__(self) -> int:
        return len(self.user)


@dataclass(frozen=True)
class Track:
    name: str
    spec: TrackSpec
    header: tuple[str, str]
    users: pd.Index  # whom the submission must list, in the sample's order
    validation: IdLists | None = None  # the truth in the track's own validation file


@dataclass(frozen=True)
class Competition:
    spec: Spec
    log: Log  # the whole log or, with given splits, the train split
    validation_log: Log | None  # with given splits, the purchases in the validation files
    users: Entities  # the declared table alone; empty without one
    items: Entities
    groups: dict[str, Groups]
    tracks: dict[str, Track]

    @cached_property
    def fingerprint(self) -> str:
        """Names the data in stored runs, so it must stay the same from release to release."""
        logs = filter(None, [self.log, self.validation_log])
        return fingerprint(
            [
                (log.user, log.item, log.time, log.rating, log.numbers, log.categories)
                for log in logs
            ],
            [
                (table.ids, table.titles, table.categories, table.numbers, table.text, table.dates)
                for table in (self.users, self.items)
            ],
            {name: (track.users, track.validation) for name, track in self.tracks.items()},
            (self.spec.windows, self.spec.splits),
        )

    def track(self, name: str) -> Track:
        if name not in self.tracks:
            raise InputError(
                f"{self.spec.name} has no track {name!r}. {suggest(name, self.tracks)}"
            )
        return self.tracks[name]
