"""The competition file: which tables there are, and what their columns mean."""

import re
from collections.abc import Collection
from datetime import date
from typing import Annotated, Literal, Self
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from pydantic import Field, field_validator, model_validator

from competition.errors import suggest
from competition.options import Options

MAX_K = 1000
MAX_DAYS = 3660
PART_COUNT = "parts"  # the item number that counts its parts

Audience = Literal["seen", "unseen"]
AUDIENCES: tuple[Audience, ...] = "seen", "unseen"
Text = Annotated[str, Field(min_length=1)]


def _require(holds: object, problem: str) -> None:
    if not holds:
        raise ValueError(problem)


def _require_declared(key: str, name: str | None, where: str, declared: Collection[str]) -> None:
    if name is not None and name not in declared:
        raise ValueError(f"{key} = {name!r} isn't among {where}. {suggest(name, declared)}")


class Layout(Options):
    """How a file is written, where that can't be seen from the file."""

    separator: Text | None = None
    encoding: str | None = None
    columns: list[str] | None = None
    decimal: Literal[".", ","] | None = None

    @field_validator("separator")
    @classmethod
    def _one_character(cls, mark: str | None) -> str | None:
        usable = mark is None or (len(mark) == 1 and mark.isascii() and mark not in '"\r\n\0')
        _require(usable, 'must be one ASCII character. Write a tab as "\\t", in double quotes.')
        return mark

    @field_validator("encoding")
    @classmethod
    def _known_encoding(cls, name: str | None) -> str | None:
        try:
            "a".encode(name or "utf-8")
        except LookupError:
            raise ValueError(
                f'{name!r} is no encoding. Try "utf-8", "big5" or "latin-1".'
            ) from None
        return name


class FileSpec(Layout):
    file: Text


class EventsSpec(FileSpec):
    user: str
    item: str
    list_separator: Text | None = None
    time: str | None = None
    time_unit: Literal["s", "ms"] | None = None
    time_format: str | None = None
    rating: str | None = None
    numbers: list[str] = Field(default_factory=list)
    categories: list[str] = Field(default_factory=list)

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        _require(self.user != self.item, "user and item name the same column.")
        spelled = self.time_unit or self.time_format
        _require(self.time or not spelled, "time_unit and time_format need a time column.")
        _require(
            not (self.time_unit and self.time_format), "set time_unit or time_format, not both."
        )
        return self


class PrefixSpec(Options):
    """A category made of the first part of another's values: `art_sketch` gives `art`."""

    column: str
    separator: Text


class TableSpec(FileSpec):
    id: str
    id_time: Literal["objectid"] | None = None
    complete: bool = False
    categories: list[str] = Field(default_factory=list)
    list_separator: Text | None = None
    prefixes: dict[str, PrefixSpec] = Field(default_factory=dict)
    numbers: list[str] = Field(default_factory=list)
    text: list[str] = Field(default_factory=list)

    @property
    def all_categories(self) -> list[str]:
        return [*self.categories, *self.prefixes]

    @model_validator(mode="after")
    def _prefixes_are_declared(self) -> Self:
        for name, prefix in self.prefixes.items():
            _require_declared(
                f"prefixes.{name}.column", prefix.column, "categories", self.categories
            )
            _require(name not in self.categories, f"prefixes.{name} is a category already.")
        return self


class UsersSpec(TableSpec):
    interests: str | None = None

    @model_validator(mode="after")
    def _roles_are_declared(self) -> Self:
        _require_declared("interests", self.interests, "categories", self.all_categories)
        return self


class PartsSpec(FileSpec):
    """A table with several rows for an item, such as a course's chapters."""

    id: str
    objectid: str | None = None
    text: list[str] = Field(default_factory=list)
    numbers: list[str] = Field(default_factory=list)


class ItemsSpec(TableSpec):
    title: str | None = None
    price: str | None = None
    creator: str | None = None
    audience: str | None = None
    published: str | None = None
    time_format: str | None = None
    parts: PartsSpec | None = None

    @model_validator(mode="after")
    def _roles_are_declared(self) -> Self:
        _require_declared("price", self.price, "numbers", self.numbers)
        _require_declared("creator", self.creator, "categories", self.all_categories)
        _require_declared("audience", self.audience, "text", self.text)
        if self.parts:
            added = {*self.parts.text, *self.parts.numbers, PART_COUNT}
            shared = sorted(added & {*self.text, *self.numbers})
            _require(not shared, f"the items and their parts both have {shared}. Drop one.")
        return self


class GroupsSpec(FileSpec):
    """Groups of items that a track can ask for in place of the items themselves."""

    id: str
    name: str
    category: str


class WindowsSpec(Options):
    days: int = Field(ge=1, le=MAX_DAYS)


class SpanSpec(Options):
    """Calendar days, both ends included."""

    start: date
    end: date

    @model_validator(mode="after")
    def _in_order(self) -> Self:
        _require(self.start <= self.end, f"ends on {self.end}, before its start on {self.start}.")
        return self


class SplitsSpec(Options):
    train: SpanSpec
    validation: SpanSpec
    test: SpanSpec

    @model_validator(mode="after")
    def _in_order(self) -> Self:
        ordered = self.train.end < self.validation.start and self.validation.end < self.test.start
        _require(ordered, "train, validation and test must follow each other without overlap.")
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
        _require(not (self.windows and self.splits), "set [windows] or [splits], not both.")
        _require(self.events.time or not self.windows, "[windows] needs `time` in [events].")
        _require(
            self.windows or self.splits or not self.tracks, "tracks need [windows] or [splits]."
        )
        categories = self.items.all_categories if self.items else []
        for name, groups in self.groups.items():
            key = f"groups.{name}.category"
            _require_declared(key, groups.category, "the items' categories", categories)
        for name, track in self.tracks.items():
            # A track's name becomes a file's, and a word on the command line.
            _require(
                re.fullmatch(r"\w[\w.-]{0,99}", name) and name != "all",
                f"tracks: name {name!r} with letters, digits, - and _ alone, and not 'all'.",
            )
            _require_declared(f"tracks.{name}.groups", track.groups, "[groups]", self.groups)
            _require(
                self.splits or not track.validation, f"tracks.{name}.validation needs [splits]."
            )
        return self
