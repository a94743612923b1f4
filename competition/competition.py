"""A competition as read from its files: ids are still text, and nothing is cut yet."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Any

import pandas as pd

from shortlist.competition.arrays import Bools, Floats
from shortlist.competition.captions import list_categories
from shortlist.competition.entities import Entities, Groups
from shortlist.competition.errors import InputError, suggest
from shortlist.competition.fingerprint import fingerprint
from shortlist.competition.lists import IdLists
from shortlist.competition.metrics.metric import Metric
from shortlist.competition.metrics.registry import METRICS
from shortlist.competition.row_ids import split_row_ids
from shortlist.competition.spec import Spec, Split, TrackSpec
from shortlist.competition.text import text_index

if TYPE_CHECKING:
    from shortlist.competition.holdouts.holdout import Holdout


@dataclass(frozen=True)
class Log:
    """Events in file order, one entry each. Every Categorical has sorted text categories."""

    user: pd.Categorical
    item: pd.Categorical
    time: Floats | None = None  # days since 1970 on the competition's own calendar
    rating: Floats | None = None
    numbers: dict[str, Floats] = field(default_factory=dict)
    categories: dict[str, pd.Categorical] = field(default_factory=dict)
    order: Floats | None = None  # orders a user's events; equal numbers are one basket
    kind: pd.Categorical | None = None  # such as click or order

    def __len__(self) -> int:
        return len(self.user)

    def take(self, events: Bools) -> "Log":
        def some(column: Any) -> Any:
            return None if column is None else column[events]

        return Log(
            self.user[events].remove_unused_categories(),
            self.item[events].remove_unused_categories(),
            some(self.time),
            some(self.rating),
            {name: column[events] for name, column in self.numbers.items()},
            {name: column[events] for name, column in self.categories.items()},
            some(self.order),
            some(self.kind),
        )


@dataclass(frozen=True)
class Track:
    name: str
    spec: TrackSpec
    header: tuple[str, str]
    users: pd.Index  # the rows that the submission must have, in the sample's order
    validation: IdLists | None = None  # the truth in the track's own validation file
    candidates: IdLists | None = None  # by row, the only items that it may list
    # Where the rows are coming baskets: whose each is, and its known values of `Log.numbers`.
    owners: pd.Index | None = None
    context: dict[str, Floats] = field(default_factory=dict)
    own_metric: type[Metric] | None = None  # from Python, in place of the one that `spec` names

    @property
    def metric(self) -> Metric:
        weights = {kind: target.weight for kind, target in self.spec.targets.items()}
        return (self.own_metric or METRICS[self.spec.metric])(self.spec.k, weights)

    def users_of(self, rows: pd.Index, split: Split) -> pd.Index:
        """The user behind each row's id. Validation rows name users in place of baskets."""
        if self.spec.targets:
            return split_row_ids(rows, self.spec.targets)[0]
        if self.owners is not None and split == "test":
            return self.owners[self.users.get_indexer(rows)]
        return rows


@dataclass(frozen=True)
class Origin:
    """Where a competition was loaded from, so that a later command can load it again."""

    data: str | None = None  # an absolute path; None for DataFrames
    competition_file: str | None = None  # an absolute path or a preset, if one was named
    encoding: str | None = None  # as `--encoding` gave it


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
    openings: Log | None = None  # with a session holdout, the test sessions' first events
    own_holdout: "type[Holdout] | None" = None  # from Python, in place of the one in `spec`

    @cached_property
    def holdouts(self) -> "dict[str | None, Holdout]":
        """Those made so far, with their folds. `holdout_of` fills it."""
        return {}

    @cached_property
    def facts(self) -> dict[str, bool]:
        """What has been judged from the history so far."""
        return {}

    @cached_property
    def fingerprint(self) -> str:
        """Names the data in stored runs, so it must stay the same from release to release."""
        logs = list(filter(None, [self.log, self.validation_log, self.openings]))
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
                name: (t.users, t.validation, t.spec.k, bool(t.spec.skip_empty), t.spec.audience)
                for name, t in self.tracks.items()
            },
            (self.spec.windows, self.spec.splits),
            *self._optional_parts(logs),
        )

    def _optional_parts(self, logs: list[Log]) -> list[object]:
        """What is in the fingerprint only where it is used, so that other data keeps its name."""
        parts: dict[object, object] = {"holdout": self.spec.holdout}
        if self.spec.users and self.spec.users.created:
            parts["users", "created"] = self.users.created
        if self.spec.items and self.spec.items.created:
            parts["items", "created"] = self.items.created
        for number, log in enumerate(logs):
            parts |= {(number, "order"): log.order, (number, "kind"): log.kind}
        for name, track in self.tracks.items():
            keys = {"targets", "only_repeats", "none"}
            rules = track.spec.model_dump(include=keys, exclude_defaults=True)
            parts |= {
                (name, "metric"): None if track.metric.name == "map" else track.metric.name,
                (name, "rules"): rules or None,
                (name, "candidates"): track.candidates,
                (name, "baskets"): None if track.owners is None else (track.owners, track.context),
            }
        return [(key, part) for key, part in parts.items() if part is not None]

    def track(self, name: str) -> Track:
        if name not in self.tracks:
            raise InputError(
                f"{self.spec.name} has no track {name!r}. {suggest(name, self.tracks)}"
            )
        return self.tracks[name]

    def titles(self, ids: Sequence[str], groups: str | None = None) -> list[str]:
        """Of items, or of `groups`. Without a title, an item is its id and its categories."""
        if groups:
            known, titles = self.groups[groups].ids, self.groups[groups].names
        else:
            known, titles = self.items.ids, self.items.titles

        def title(id_: str, row: int) -> str:
            if row >= 0 and titles[row]:
                return titles[row]
            categories = "" if row < 0 or groups else list_categories(self.items, row)
            return f"{id_} ({categories})" if categories else id_

        return list(map(title, ids, known.get_indexer(text_index(ids))))
