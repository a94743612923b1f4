"""A competition as read from its files: ids are still text, and nothing is cut yet."""

from collections.abc import Sequence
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
class Origin:
    """Where a competition was loaded from, so that a later command can load it again."""

    data: str | None = None  # an absolute path; None for DataFrames
    competition_file: str | None = None  # an absolute path or a preset, if one was named


@dataclass(frozen=True)
class Competition:
    spec: Spec
    log: Log  # the whole log or, with given splits, the train split
    validation_log: Log | None  # with given splits, the purchases in the validation files
    users: Entities  # the declared table alone; empty without one
    items: Entities
    groups: dict[str, Groups]
    tracks: dict[str, Track]
    origin: Origin = field(default_factory=Origin)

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
            {
                name: (t.users, t.validation, t.spec.k, t.spec.skip_empty, t.spec.audience)
                for name, t in self.tracks.items()
            },
            (self.spec.windows, self.spec.splits),
        )

    def track(self, name: str) -> Track:
        if name not in self.tracks:
            raise InputError(
                f"{self.spec.name} has no track {name!r}. {suggest(name, self.tracks)}"
            )
        return self.tracks[name]

    def titles(self, ids: Sequence[str], groups: str | None = None) -> list[str]:
        """Of items, or of `groups`. An id stands for itself where it has no title."""
        if groups:
            known, titles = self.groups[groups].ids, self.groups[groups].names
        else:
            known, titles = self.items.ids, self.items.titles
        rows = known.get_indexer(pd.Index(ids, dtype="str"))
        return [(row >= 0 and titles[row]) or id_ for id_, row in zip(ids, rows, strict=True)]
