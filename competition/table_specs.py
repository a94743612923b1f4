"""The competition file's tables: how each is written, and what its columns mean."""

from collections.abc import Collection, Mapping
from typing import Annotated, Any, Literal, Self

from pydantic import Field, field_validator, model_validator

from shortlist.competition.errors import suggest
from shortlist.competition.options import Options

ON_SALE_FROM, ON_SALE_UNTIL = "on_sale_from", "on_sale_until"  # among the items' dates
POSITION = "position"  # the column that `nested` adds: an event's place in its list
# Columns that every table of events has: a row's number, and its file's name without the ending.
ROW, FILE = "#row", "#file"
# Of one table's numbers, categories and text. Each gives several features for every candidate.
MAX_DECLARED = 1000

Text = Annotated[str, Field(min_length=1)]
Files = Text | Annotated[list[Text], Field(min_length=1)]
TimeUnit = Literal["s", "ms", "us", "ns", "days", "weeks"]


def require(holds: object, problem: str) -> None:
    if not holds:
        raise ValueError(problem)


def require_declared(key: str, name: str | None, where: str, declared: Collection[str]) -> None:
    if name is not None and name not in declared:
        raise ValueError(f"{key} = {name!r} isn't among {where}. {suggest(name, declared)}")


def refuse_unit_with_format(time_unit: str | None, time_format: str | None) -> None:
    require(not (time_unit and time_format), "set time_unit or time_format, not both.")


def encoding_problem(name: str) -> str | None:
    try:
        "a".encode(name)
    except (LookupError, ValueError):
        return f'{name!r} is no encoding. Try "cp1252", "big5", "gb18030" or "shift_jis".'
    return None


class FileFormat(Options):
    """How a file is written, where that can't be seen from the file."""

    separator: Text | None = None
    encoding: str | None = None
    columns: list[str] | None = None
    decimal: Literal[".", ","] | None = None

    @field_validator("separator")
    @classmethod
    def _one_character(cls, mark: str | None) -> str | None:
        usable = mark is None or (len(mark) == 1 and mark.isascii() and mark not in '"\r\n\0')
        require(
            usable or mark == "::",
            'must be one ASCII character, or "::". Write a tab as "\\t", in double quotes.',
        )
        return mark

    @field_validator("encoding")
    @classmethod
    def _known_encoding(cls, name: str | None) -> str | None:
        if name is not None and (problem := encoding_problem(name)):
            raise ValueError(problem)
        return name


class FileSpec(FileFormat):
    file: Text


class JoinSpec(FileSpec):
    """A table to look up the columns in that the main one lacks, such as an order's user."""

    on: str
    id: str | None = None  # what this file calls `on`, if something else

    @property
    def key(self) -> str:
        """This file's column to match."""
        return self.id or self.on


class EventsSpec(FileFormat):
    file: Files
    user: str = ROW  # of labelled rows, each may be a user of its own
    item: str
    item_columns: list[str] = Field(default_factory=list)  # a 0/1 column for each item
    held: str | None = None  # of labelled rows, a list of the items that the user already has
    taken: str | None = None  # the rows are items that were shown, and this says which were taken
    grade: str | None = None  # as `taken`, in whole numbers: 0 is a negative, higher is better
    nested: str | None = None  # in JSON Lines, the field that holds each line's list of events
    joins: list[JoinSpec] = Field(default_factory=list)
    list_separator: Text | None = None
    time: str | None = None
    time_unit: TimeUnit | None = None
    time_format: str | None = None
    order: str | None = None
    backwards: bool = False  # a larger time or order is earlier
    kind: str | None = None
    kinds: dict[str, Text] = Field(default_factory=dict)  # names for the values of `kind`
    rating: str | None = None
    quantity: str | None = None  # rows of 0 or less are returns, and are left out
    skip_anonymous: bool = False  # rows without a user are left out, instead of refused
    numbers: list[str] = Field(default_factory=list)
    categories: list[str] = Field(default_factory=list)
    text: list[str] = Field(default_factory=list)

    @model_validator(mode="before")
    @classmethod
    def _name_the_items(cls, keys: Any) -> Any:
        wide = isinstance(keys, Mapping) and keys.get("item_columns")
        return {"item": "item", **keys} if wide else keys

    @property
    def files(self) -> list[str]:
        return [self.file] if isinstance(self.file, str) else self.file

    @property
    def label(self) -> str | None:
        """The column that tells positive rows from negative ones."""
        return self.taken or self.grade

    @property
    def rated_by(self) -> str | None:
        """The column that a log holds as its `rating`. Past grades serve as ratings."""
        return self.rating or self.grade

    @property
    def source(self) -> str:
        """The files, as a message names them."""
        return " and ".join(self.files)

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        require(len(set(self.files)) == len(self.files), "`file` names the same file twice.")
        require(self.user != self.item, "user and item name the same column.")
        require(self.held != self.item, "held and item name the same column.")
        ticked = self.item_columns
        require(len(set(ticked)) == len(ticked), "`item_columns` names the same column twice.")
        named = [self.item, self.held, self.taken, self.time, self.rating, self.quantity]
        named += [*self.numbers, *self.categories, *self.text]
        if self.grade:
            require(not self.taken, "set `grade` or `taken`, not both. Grade 0 is not taken.")
            require(not self.rating, "set `grade` or `rating`. List the other among `numbers`.")
            require(
                self.grade not in [*named, self.user, self.order, self.kind],
                f"{self.grade} is the `grade`, which is the label, so it can have no other role.",
            )
            named.append(self.grade)
        require(ROW not in [*named, self.kind], f'"{ROW}" can only be the `order`.')
        require(FILE not in [*named, self.user, self.order], f'"{FILE}" can only be the `kind`.')
        require(
            self.kind or not self.kinds, "`kinds` names the values of `kind`, so it needs that."
        )
        require(
            self.time or self.order or not self.backwards, "`backwards` needs `time` or `order`."
        )
        require(
            not (self.item_columns and self.label),
            f"set `item_columns` or `{'grade' if self.grade else 'taken'}`, not both.",
        )
        spelled = self.time_unit or self.time_format
        require(
            self.time or self.numbers or not spelled,
            "time_unit and time_format need a time column.",
        )
        refuse_unit_with_format(self.time_unit, self.time_format)
        return self


class PrefixSpec(Options):
    """A category made of the first part of another's values: `art_sketch` gives `art`."""

    column: str
    separator: Text


class TableSpec(FileFormat):
    file: Files | None = None  # with `complete`, side tables may list the ids instead
    id: str | None = None
    joins: list[JoinSpec] = Field(default_factory=list)
    id_time: Literal["objectid"] | None = None
    created: str | None = None
    time_unit: TimeUnit | None = None
    time_format: str | None = None
    complete: bool = False
    categories: list[str] = Field(default_factory=list)
    list_separator: Text | None = None
    prefixes: dict[str, PrefixSpec] = Field(default_factory=dict)
    numbers: list[str] = Field(default_factory=list)
    text: list[str] = Field(default_factory=list)

    @property
    def has_dates(self) -> bool:
        return self.created is not None

    @property
    def all_categories(self) -> list[str]:
        return [*self.categories, *self.prefixes]

    @property
    def files(self) -> list[str]:
        return [self.file] if isinstance(self.file, str) else self.file or []

    @model_validator(mode="after")
    def _keys_fit(self) -> Self:
        require(self.file or self.complete, "needs `file` and `id`.")
        require(self.id or not self.file, "needs `id`, the file's column of ids.")
        given = self.model_dump(exclude_defaults=True).keys() - {"complete"}
        require(self.file or not given, f"`{min(given, default='')}` needs `file`.")
        require(not (self.created and self.id_time), "set `created` or `id_time`, not both.")
        refuse_unit_with_format(self.time_unit, self.time_format)
        require(
            self.has_dates or self.numbers or not (self.time_unit or self.time_format),
            "time_unit and time_format need a column of dates, such as `created`.",
        )
        for name, prefix in self.prefixes.items():
            require_declared(
                f"prefixes.{name}.column", prefix.column, "categories", self.categories
            )
            require(name not in self.categories, f"prefixes.{name} is a category already.")
        return self


class UsersSpec(TableSpec):
    interests: str | None = None

    @model_validator(mode="after")
    def _roles_are_declared(self) -> Self:
        require_declared("interests", self.interests, "categories", self.all_categories)
        return self


class ItemsSpec(TableSpec):
    title: str | None = None
    price: str | None = None
    creator: str | None = None
    audience: str | None = None
    published: str | None = None
    on_sale_from: str | None = None
    on_sale_until: str | None = None

    @property
    def has_dates(self) -> bool:
        return super().has_dates or bool(self.dates)

    @property
    def dates(self) -> dict[str, str]:
        """The columns of dates beside `created`, by their keys."""
        columns = {key: getattr(self, key) for key in ("published", ON_SALE_FROM, ON_SALE_UNTIL)}
        return {key: column for key, column in columns.items() if column}

    @model_validator(mode="after")
    def _roles_are_declared(self) -> Self:
        require_declared("price", self.price, "numbers", self.numbers)
        require_declared("creator", self.creator, "categories", self.all_categories)
        require_declared("audience", self.audience, "text", self.text)
        return self


class GroupsSpec(FileSpec):
    """Groups of items that a track can ask for in place of the items themselves."""

    id: str
    name: str
    category: str
