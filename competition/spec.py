"""The competition file: its tables, where time is cut, and the tracks to predict."""

import math
import re
from datetime import date
from typing import Literal, Self
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from pydantic import Field, field_validator, model_validator

from competition.options import Options
from competition.table_specs import (
    EventsSpec,
    GroupsSpec,
    ItemsSpec,
    Layout,
    UsersSpec,
    require,
    require_declared,
)

MAX_K = 1000
MAX_DAYS = 3660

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


class TrackSpec(Layout):
    users: str
    header: tuple[str, str] | None = None
    k: int = Field(ge=1, le=MAX_K)
    repeats: bool = False
    skip_empty: bool = False
    kaggle: str | None = None
    validation: str | None = None
    audience: Audience | None = None
    groups: str | None = None


class Spec(Options):
    name: str = "competition"
    timezone: str = "UTC"
    events: EventsSpec
    users: UsersSpec | None = None
    items: ItemsSpec | None = None
    groups: dict[str, GroupsSpec] = Field(default_factory=dict)
    windows: WindowsSpec | None = None
    splits: SplitsSpec | None = None
    tracks: dict[str, TrackSpec] = Field(default_factory=dict)

    @property
    def required_files(self) -> list[str]:
        tables = [self.events, self.users, self.items, *self.groups.values()]
        samples = [track.users for track in self.tracks.values()]
        return [table.file for table in tables if table] + samples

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
        require(not (self.windows and self.splits), "set [windows] or [splits], not both.")
        require(self.events.time or not self.windows, "[windows] needs `time` in [events].")
        require(
            self.windows or self.splits or not self.tracks, "tracks need [windows] or [splits]."
        )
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
        return self
