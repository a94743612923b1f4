"""The competition file: its tables, where time is cut, and the tracks to predict."""

import math
import re
from collections.abc import Mapping
from datetime import date
from typing import Annotated, Any, Literal, Self
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from pydantic import Field, PositiveInt, field_validator, model_validator

from shortlist.competition.errors import suggest
from shortlist.competition.layouts.registry import LAYOUTS
from shortlist.competition.metrics.metric import MAX_GRADE, MAX_K
from shortlist.competition.metrics.registry import METRICS
from shortlist.competition.options import Options, dotted
from shortlist.competition.side_spec import SideTableSpec, with_side_tables
from shortlist.competition.table_specs import (
    ROW,
    EventsSpec,
    FileFormat,
    GroupsSpec,
    ItemsSpec,
    Text,
    UsersSpec,
    require,
    require_declared,
)

MAX_DAYS = 3660
OPEN = "???"  # the value of a key that `init` left as an open question

Split = Literal["validation", "test"]
Audience = Literal["seen", "unseen"]
AUDIENCES: tuple[Audience, ...] = "seen", "unseen"


class WindowsSpec(Options):
    days: int = Field(ge=1, le=MAX_DAYS)

    def validation_start(self, last_event: float) -> float:
        """The cut that no model of the validation pass sees past, in days since 1970."""
        return math.floor(last_event) + 1.0 - self.days


class SpanSpec(Options):
    """Calendar days, both ends included."""

    start: date
    end: date

    @property
    def days(self) -> tuple[float, float]:
        """Its start and the day after its end, in days since 1970."""
        epoch = date(1970, 1, 1)
        return float((self.start - epoch).days), float((self.end - epoch).days + 1)

    @model_validator(mode="after")
    def _in_order(self) -> Self:
        require(self.start <= self.end, f"ends on {self.end}, before its start on {self.start}.")
        return self


class SplitsSpec(Options):
    train: SpanSpec
    validation: SpanSpec
    test: SpanSpec

    @model_validator(mode="after")
    def _in_order(self) -> Self:
        ordered = self.train.end < self.validation.start and self.validation.end < self.test.start
        require(ordered, "train, validation and test must follow each other without overlap.")
        return self


class HoldoutSpec(Options):
    """What the competition hid, where that isn't a span of time."""

    take: str  # a name in holdouts/registry.py, whose holdout checks the other keys
    share: float | None = Field(default=None, gt=0, lt=1)
    test: str | None = None  # the file of the test's rows, or of its users' known events
    id: str | None = None  # the column of labelled rows that the sample's ids name
    hide: Literal["next", "rest"] | PositiveInt = "next"  # a number is that many steps
    # The item of a test session's row that is to be predicted.
    masked: str | None = Field(default=None, coerce_numbers_to_str=True)
    learn_from_test: bool | None = None  # unset, a request may use the test's earlier rows
    # In place of what a comparison of training and test would choose:
    cut_by: str | None = None  # a number or time, at whose far end the folds are cut
    group_by: str | None = None  # a column whose values each go to one fold
    keep: list[str] = Field(default_factory=list)  # columns and side tables that are never left out


class TargetSpec(Options):
    """A kind of event that is predicted and scored on its own, in the rows `USER_KIND`."""

    weight: float = Field(default=1.0, gt=0)
    only_next: bool = False  # the truth is the first hidden event of this kind, not all of them


class TrackSpec(FileFormat):
    users: str
    layout: str | None = None  # None follows the sample
    header: tuple[Text, ...] | None = Field(default=None, min_length=2)
    k: int | None = Field(default=None, ge=1, le=MAX_K)  # if the metric or the sample doesn't say
    metric: str = "map"
    repeats: bool | None = None  # None follows the history
    skip_empty: bool | None = None
    candidates: str | None = None  # a file of the only items that each user may be given
    kind: str | list[str] | None = None  # the only kinds of event that are labels
    # By kind of event. An item has the highest grade of its events, and other kinds have 0.
    grades: dict[str, Annotated[int, Field(ge=0, le=MAX_GRADE)]] = Field(default_factory=dict)
    min_candidates: PositiveInt | None = None  # shorter lists aren't scored
    targets: dict[str, TargetSpec] = Field(default_factory=dict)  # by kind of event
    rows: Literal["users", "baskets"] = "users"  # what the sample's ids name
    only_repeats: bool = False  # only items that the user already has can be true
    none: str | None = None  # the id that stands for an empty truth, and counts as an item
    # The share of the test's pairs that are true, where it is known to differ from training's.
    positive_share: float | None = Field(default=None, gt=0, lt=1)
    kaggle: str | None = None
    validation: str | None = None
    audience: Audience | None = None
    groups: str | None = None

    @property
    def kinds(self) -> tuple[str, ...]:
        """The kinds of event that are labels; all if there is none."""
        if self.grades:
            return tuple(kind for kind, grade in self.grades.items() if grade)
        return (self.kind,) if isinstance(self.kind, str) else tuple(self.kind or ())

    @field_validator("layout")
    @classmethod
    def _known_layout(cls, name: str) -> str:
        require(name.lower() in LAYOUTS, f"there is no layout {name!r}. {suggest(name, LAYOUTS)}")
        return name.lower()

    @field_validator("header")
    @classmethod
    def _distinct_names(cls, names: tuple[str, ...]) -> tuple[str, ...]:
        require(len(set(names)) == len(names), "names a column twice.")
        return names

    @field_validator("metric")
    @classmethod
    def _known_metric(cls, name: str) -> str:
        require(name.lower() in METRICS, f"there is no metric {name!r}. {suggest(name, METRICS)}")
        return name.lower()

    @model_validator(mode="after")
    def _keys_fit(self) -> Self:
        for key in ("candidates", "targets", "only_repeats", "none", "grades"):
            clash = self.groups and getattr(self, key)
            require(not clash, f"`{key}` is about items, so it can't go with `groups`.")
        require(
            not (self.only_repeats and self.repeats is False),
            "only_repeats = true and repeats = false leave nothing to list. Remove one.",
        )
        require(not (self.kind and self.targets), "set `kind` or `targets`, not both.")
        if self.grades:
            require(not (self.kind or self.targets), "`grades` replaces `kind` and `targets`.")
            require(self.kinds, "`grades` needs a kind of event with a grade above 0.")
        require(not (self.only_repeats and self.candidates), "set `only_repeats` or `candidates`.")
        require(
            not (self.targets and self.rows == "baskets"),
            'a row can\'t name both a target and a basket: remove `targets` or rows = "baskets".',
        )
        return self


class Spec(Options):
    name: str = "competition"
    timezone: str = "UTC"
    events: EventsSpec
    users: UsersSpec | None = None
    items: ItemsSpec | None = None
    tables: dict[str, SideTableSpec] = Field(default_factory=dict)
    groups: dict[str, GroupsSpec] = Field(default_factory=dict)
    windows: WindowsSpec | None = None
    splits: SplitsSpec | None = None
    holdout: HoldoutSpec | None = None
    tracks: dict[str, TrackSpec] = Field(default_factory=dict)
    settings: dict[str, Any] = Field(default_factory=dict)  # come before the user's own

    @property
    def take(self) -> str | None:
        return self.holdout.take if self.holdout else None

    @property
    def labelled_rows(self) -> bool:
        """Whether the organisers' training rows are requests like the test's."""
        return self.take == "rows"

    @property
    def required_files(self) -> list[str]:
        tables = [table for table in (self.events, self.users, self.items) if table]
        return [
            *(file for table in tables for file in table.files),
            *(join.file for table in tables for join in table.joins),
            *(table.file for table in self.tables.values() if not table.optional),
            *(groups.file for groups in self.groups.values()),
            *([self.holdout.test] if self.holdout and self.holdout.test else []),
            *(track.users for track in self.tracks.values()),
        ]

    @model_validator(mode="before")
    @classmethod
    def _migrate(cls, values: Any) -> Any:
        return with_side_tables(values) if isinstance(values, Mapping) else values

    @model_validator(mode="before")
    @classmethod
    def _refuse_open_questions(cls, values: Any) -> Any:
        keys = dotted(values) if isinstance(values, Mapping) else {}
        unanswered = [key for key, value in keys.items() if value == OPEN]
        options = " ".join(f"--answer {key}=CHOICE" for key in unanswered)
        require(
            not unanswered,
            f'{" and ".join(unanswered)}: an open question. Replace "{OPEN}" by one of the choices '
            f"in the comment above it, or run `shortlist init` again with {options}.",
        )
        return values

    @field_validator("timezone")
    @classmethod
    def _known_timezone(cls, name: str) -> str:
        try:
            ZoneInfo(name)
        except (ZoneInfoNotFoundError, ValueError, OSError):
            raise ValueError(f'{name!r} is no time zone. Try one like "Asia/Taipei".') from None
        return name

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        self._require_one_holdout()
        categories = self.items.all_categories if self.items else []
        for name, groups in self.groups.items():
            key = f"groups.{name}.category"
            require_declared(key, groups.category, "the items' categories", categories)
        for name, table in self.tables.items():
            require(
                table.file not in self.events.files or table.time or table.feature,
                f"tables.{name}.file holds the events, so it would show a fold its own labels. "
                "Declare these columns under [events], [users] or [items].",
            )
            require(
                not table.time or self.events.time or not self.events.order,
                f"tables.{name}.time: the events have an `order` but no `time`, so a fold can't "
                "tell which of its rows came later. Give the events their `time`.",
            )
        for name, track in self.tracks.items():
            # A track's name becomes a file's, and a word on the command line.
            require(
                re.fullmatch(r"\w[\w.-]{0,99}", name) and name != "all",
                f"tracks: name {name!r} with letters, digits, - and _ alone, and not 'all'.",
            )
            require_declared(f"tracks.{name}.groups", track.groups, "[groups]", self.groups)
            require(
                self.splits or not track.validation, f"tracks.{name}.validation needs [splits]."
            )
            self._require_track_fits(f"tracks.{name}", track)
        return self

    def _require_one_holdout(self) -> None:
        cuts = [f"[{key}]" for key in ("windows", "splits", "holdout") if getattr(self, key)]
        require(len(cuts) < 2, f"set {' or '.join(cuts[:2])}, not both.")
        require(cuts or not self.tracks, "tracks need [windows], [splits] or [holdout].")
        if not self.labelled_rows:
            require(self.events.user != ROW, "events.user: name the column of users.")
            require(not self.events.held, 'events.held needs holdout.take = "rows".')
        require(
            self.windows or self.splits or self.labelled_rows or not self.has_periods_of_sale,
            "items.on_sale_from and on_sale_until need a test that is a span of days: "
            '[windows], [splits] or holdout.take = "rows".',
        )

    @property
    def has_periods_of_sale(self) -> bool:
        return bool(self.items and (self.items.on_sale_from or self.items.on_sale_until))

    def _require_track_fits(self, key: str, track: TrackSpec) -> None:
        for option in ("targets", "kind", "grades"):
            needs_kinds = getattr(track, option)
            require(
                self.events.kind or not needs_kinds, f"{key}.{option} needs `kind` in [events]."
            )
        require(not (track.grades and self.events.grade), f"set {key}.grades or events.grade.")
        require(
            not (track.validation and (track.grades or self.events.grade)),
            f"{key}.validation is read without grades. Add its rows to the events, and use "
            "[windows] or [holdout] in place of [splits].",
        )
        require(
            self.take == "last" or track.rows == "users",
            f'{key}.rows = "baskets" needs holdout.take = "last".',
        )

    # What several holdouts need.

    def require_order(self) -> None:
        ordered = self.events.order or self.events.time
        require(ordered, f'holdout.take = "{self.take}" needs `order` or `time` in [events].')

    def require_test_file(self, content: str) -> None:
        given = self.holdout and self.holdout.test
        require(given, f'holdout: take = "{self.take}" needs `test`, the file of {content}.')

    def require_seen_users(self) -> None:
        for name, track in self.tracks.items():
            require(
                track.audience != "unseen",
                f'tracks.{name}.audience = "unseen" can\'t go with holdout.take = "{self.take}", '
                "which leaves every user a history.",
            )
