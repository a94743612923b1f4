"""The competition file: which tables there are, and what their columns mean."""

from datetime import date
from typing import Literal

from pydantic import Field, PositiveInt

from competition.options import Options

MAX_K = 1000
PART_COUNT = "parts"  # the item number that counts its parts

Audience = Literal["seen", "unseen"]


class Layout(Options):
    """How a file is written, where that can't be seen from the file."""

    separator: str | None = None
    encoding: str | None = None
    columns: list[str] | None = None
    decimal: Literal[".", ","] | None = None


class FileSpec(Layout):
    file: str


class EventsSpec(FileSpec):
    user: str
    item: str
    list_separator: str | None = None
    time: str | None = None
    time_unit: Literal["s", "ms"] | None = None
    time_format: str | None = None
    rating: str | None = None
    numbers: list[str] = Field(default_factory=list)
    categories: list[str] = Field(default_factory=list)


class PrefixSpec(Options):
    """A category made of the first part of another's values: `art_sketch` gives `art`."""

    column: str
    separator: str


class TableSpec(FileSpec):
    id: str
    id_time: Literal["objectid"] | None = None
    complete: bool = False
    categories: list[str] = Field(default_factory=list)
    list_separator: str | None = None
    prefixes: dict[str, PrefixSpec] = Field(default_factory=dict)
    numbers: list[str] = Field(default_factory=list)
    text: list[str] = Field(default_factory=list)


class UsersSpec(TableSpec):
    interests: str | None = None


class PartsSpec(FileSpec):
    """A table with several rows for an item, such as a course's chapters."""

    id: str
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


class GroupsSpec(FileSpec):
    """Groups of items that a track can ask for in place of the items themselves."""

    id: str
    name: str
    category: str


class WindowsSpec(Options):
    days: PositiveInt


class SpanSpec(Options):
    """Calendar days, both ends included."""

    start: date
    end: date


class SplitsSpec(Options):
    train: SpanSpec
    validation: SpanSpec
    test: SpanSpec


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
