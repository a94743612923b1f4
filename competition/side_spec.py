"""`[tables.NAME]` in the competition file: a side table, and what its rows are keyed by."""

from collections.abc import Mapping
from pathlib import PurePosixPath
from typing import Any, Literal, Self

from pydantic import Field, model_validator

from shortlist.competition.reading.files import stem
from shortlist.competition.table_specs import (
    FileSpec,
    JoinSpec,
    Text,
    TimeUnit,
    refuse_unit_with_format,
    require,
)

Side = Literal["user", "item"]
SIDES: tuple[Side, ...] = "user", "item"


class SideTableSpec(FileSpec):
    # Its key columns. Each holds ids or, with the key below it, values of that category.
    user: str | None = None
    user_category: str | None = None
    item: str | None = None
    item_category: str | None = None
    friend: str | None = None  # the ids of other users, to whom `user` is linked
    joins: list[JoinSpec] = Field(default_factory=list)
    time: str | None = None
    time_unit: TimeUnit | None = None
    time_format: str | None = None
    numbers: list[str] = Field(default_factory=list)
    categories: list[str] = Field(default_factory=list)
    text: list[str] = Field(default_factory=list)
    list_separator: Text | None = None
    objectid: str | None = None  # the rows' own MongoDB ids, which hold their creation times
    # In long form, each row names a feature, and may give its value.
    feature: str | None = None
    value: str | None = None
    optional: bool = False  # whether the data may lack the file

    @property
    def sides(self) -> list[Side]:
        """What it is keyed by."""
        return [side for side in SIDES if self.key(side)]

    def key(self, side: Side) -> str | None:
        return self.user if side == "user" else self.item

    def category(self, side: Side) -> str | None:
        return self.user_category if side == "user" else self.item_category

    @property
    def is_profile(self) -> bool:
        """Whether it only describes users, or only items, and the same in every fold."""
        return len(self.sides) == 1 and not (self.time or self.friend)

    @model_validator(mode="after")
    def _keys_fit(self) -> Self:
        require(self.sides, "needs `user`, `item` or both: the columns that its rows are keyed by.")
        keys = [*filter(None, [self.user, self.item, self.friend])]
        require(len({*keys}) == len(keys), "`user`, `item` and `friend` must be different columns.")
        for side in SIDES:
            require(
                self.key(side) or not self.category(side),
                f"`{side}_category` needs `{side}`, the column that holds its values.",
            )
        require(
            not self.friend or (self.sides == ["user"] and not self.user_category),
            "`friend` goes with a `user` column of ids, and no `item`.",
        )
        spelled = self.time_unit or self.time_format
        require(self.time or not spelled, "time_unit and time_format need a time column.")
        refuse_unit_with_format(self.time_unit, self.time_format)
        require(self.feature or not self.value, "`value` needs `feature`.")
        others = self.numbers, self.categories, self.text, self.user_category, self.item_category
        require(
            not self.feature or (self.is_profile and not any(others)),
            "`feature` goes with `user` or `item` and a `value`, and with no other column. "
            "Otherwise list the column under `categories`.",
        )
        return self


def with_side_tables(keys: Mapping[str, Any]) -> dict[str, Any]:
    """A stored file's `items.parts`, `users.features` and `items.features`, as side tables."""
    keys, tables = dict(keys), {}
    for side in SIDES:
        if not isinstance(section := keys.get(f"{side}s"), Mapping):
            continue
        section, old = dict(section), []
        if isinstance(section.get("features"), list):
            old += section.pop("features")
        if side == "item" and isinstance(section.get("parts"), Mapping):
            old.append({"name": "parts", "optional": True, **section.pop("parts")})
        for table in old:
            require(isinstance(table, Mapping), f"{side}s.features: give a table for each file.")
            table = {side if key == "id" else key: value for key, value in table.items()}
            name = table.pop("name", None) or _stem(table.get("file"))
            tables[f"{side}_{name}" if name in tables else name] = table
        if old:
            keys[f"{side}s"] = section or None
    if tables and isinstance(given := keys.get("tables", {}), Mapping):
        clash = sorted(tables.keys() & given.keys())
        require(not clash, f"tables.{''.join(clash[:1])}: another table has that name.")
        keys["tables"] = tables | dict(given)
    return keys


def _stem(file: object) -> str:
    return stem(PurePosixPath(str(file)).name)
