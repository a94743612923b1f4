"""The competition file: its tables, where time is cut, and the tracks to predict."""

import math
import re
from collections.abc import Mapping
from datetime import date
from typing import Any, Literal, Self
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from pydantic import Field, PositiveInt, field_validator, model_validator

from shortlist.competition.errors import suggest
from shortlist.competition.layouts.registry import LAYOUTS
from shortlist.competition.metrics.metric import MAX_K
from shortlist.competition.metrics.registry import METRICS
from shortlist.competition.options import Options, dotted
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
# The holdouts that come with a test file, and what that holds.
TEST_FILES = {
    "session": "the test sessions' opening events",
    "one": "the items that the test's users still show",
    "rows": "the rows without their labels",
}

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

    take: Literal["last", "random", "session", "one", "rows"]
    share: float | None = Field(default=None, gt=0, lt=1)
    test: str | None = None  # the file of the test's rows, or of its users' known events
    id: str | None = None  # the column of labelled rows that the sample's ids name
    hide: Literal["next", "rest"] | PositiveInt = "next"  # a number is that many steps
    # The item of a test session's row that is to be predicted.
    masked: str | None = Field(default=None, coerce_numbers_to_str=True)
    learn_from_test: bool = False

    @model_validator(mode="after")
    def _keys_fit(self) -> Self:
        owners = {"share": ["random"], "test": list(TEST_FILES), "id": ["rows"]}
        owners |= {key: ["session"] for key in ("hide", "masked", "learn_from_test")}
        for key, takes in owners.items():
            fits = key not in self.model_fields_set or self.take in takes
            named = " or ".join(f'"{take}"' for take in takes)
            require(fits, f'`{key}` goes with take = {named}, not with take = "{self.take}".')
        require(self.share or self.take != "random", 'take = "random" needs `share`, such as 0.2.')
        if self.take in TEST_FILES:
            require(
                self.test,
                f'take = "{self.take}" needs `test`, the file of {TEST_FILES[self.take]}.',
            )
        require(
            self.masked is None or self.hide == "next",
            "a `masked` row is a session's next step, so remove `hide`.",
        )
        return self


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
    targets: dict[str, TargetSpec] = Field(default_factory=dict)  # by kind of event
    rows: Literal["users", "baskets"] = "users"  # what the sample's ids name
    only_repeats: bool = False  # only items that the user already has can be true
    none: str | None = None  # the id that stands for an empty truth, and counts as an item
    kaggle: str | None = None
    validation: str | None = None
    audience: Audience | None = None
    groups: str | None = None

    @property
    def kinds(self) -> tuple[str, ...]:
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
        for key in ("candidates", "targets", "only_repeats", "none"):
            clash = self.groups and getattr(self, key)
            require(not clash, f"`{key}` is about items, so it can't go with `groups`.")
        require(
            not (self.only_repeats and self.repeats is False),
            "only_repeats = true and repeats = false leave nothing to list. Remove one.",
        )
        require(not (self.kind and self.targets), "set `kind` or `targets`, not both.")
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
            *(groups.file for groups in self.groups.values()),
            *([self.holdout.test] if self.holdout and self.holdout.test else []),
            *(track.users for track in self.tracks.values()),
        ]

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
        require(self.events.time or not self.windows, "[windows] needs `time` in [events].")
        require(
            self.events.time or not (self.splits and self.events.order),
            "[splits] can't cut by events.order. Give `time` too, or use [holdout].",
        )
        require(
            self.events.order or self.events.time or self.take not in ("last", "session"),
            f'holdout.take = "{self.take}" needs `order` or `time` in [events].',
        )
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
        take = self.take
        for option in ("targets", "kind"):
            needs_kinds = getattr(track, option)
            require(
                self.events.kind or not needs_kinds, f"{key}.{option} needs `kind` in [events]."
            )
        require(
            take != "rows" or not (track.targets or track.only_repeats),
            f"{key}: labelled rows hold their own answers, so remove `targets` and `only_repeats`.",
        )
        for option in ("targets", "kind", "only_repeats"):
            require(
                not (self.splits and getattr(track, option)),
                f"{key}.{option} can't go with [splits], whose validation files hold plain lists.",
            )
        require(
            take == "last" or track.rows == "users",
            f'{key}.rows = "baskets" needs holdout.take = "last".',
        )
        require(
            take != "random" or track.groups or not (track.repeats or track.only_repeats),
            f'{key} asks for repeats, but holdout.take = "random" hides only pairs that the '
            "history lacks. Remove `repeats` and `only_repeats`.",
        )
        require(
            take not in ("last", "session", "one") or track.audience != "unseen",
            f'{key}.audience = "unseen" can\'t go with holdout.take = "{take}", '
            "which leaves every user a history.",
        )
