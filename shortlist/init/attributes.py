"""The `[users]` and `[items]` sections: which tables describe whom."""

from dataclasses import dataclass
from typing import Literal, TypeAlias

from shortlist.init.columns import guess_columns
from shortlist.init.document import Guess, Section
from shortlist.init.fields import MOST, Field
from shortlist.init.hints import Hint
from shortlist.init.survey import SurveyedTable

EntityKind: TypeAlias = Literal["users", "items"]
HINTS: dict[EntityKind, Hint] = {"users": Hint.USER, "items": Hint.ITEM}
OTHER_SIDE: dict[EntityKind, EntityKind] = {"users": "items", "items": "users"}

# A table describes a side if it has this share of the side's ids, or the side has this of its.
SHARED_IDS = 0.5
# A column beside the users holds items if it has this overlap with the log's.
LIKE_ITEMS = 0.25
MAX_ID_COLUMN = 3  # the ids are in one of a table's first columns


@dataclass(frozen=True)
class Match:
    """A table's column that holds the ids of the users or of the items."""

    table: SurveyedTable
    ids: Field
    side: EntityKind
    points: float
    reason: str

    @property
    def is_long(self) -> bool:
        """Is it in long form, with a row for each id and feature, and perhaps a value?"""
        others = self.table.others(self.ids)
        if len(others) not in (1, 2) or not others[0].may_be_ids:
            return False
        if not self.ids.is_key:
            return len(others) == 1 or others[1].numbers is not None
        # With one row for each id, only the bare names of a sparse matrix give it away.
        unnamed = not self.table.has_header or others[0].name.lower() in ("col", "feature_id")
        return len(others) == 2 and unnamed and others[0].is_whole and others[1].numbers is not None


def guess_attributes(
    tables: list[SurveyedTable], ids: dict[EntityKind, Field]
) -> dict[str, Section]:
    """A section for each table that is of use, by its file. `ids` are the log's two columns."""
    matches = [match for table in tables if (match := _best_match(table, ids))]
    sections: dict[str, Section] = {}
    for side in ids:
        own = [match for match in matches if match.side == side]
        sections |= _richest([match for match in own if not match.is_long])
        sections |= {match.table.file: _long_section(match) for match in own if match.is_long}
    return sections


def _best_match(table: SurveyedTable, ids: dict[EntityKind, Field]) -> Match | None:
    options = [
        match
        for field in table.fields[:MAX_ID_COLUMN]
        for side in ids
        if field.may_be_ids and (match := _match(table, field, side, ids[side]))
    ]
    best = max(filter(_is_usable, options), key=lambda match: match.points, default=None)
    return None if best is None or _pairs_users_with_items(best, ids) else best


def _pairs_users_with_items(match: Match, ids: dict[EntityKind, Field]) -> bool:
    """Such a table is another log or holds answers, and as features it would leak them."""
    table, other = match.table, ids[OTHER_SIDE[match.side]]
    if any(_same_name(table, field, other) for field in table.others(match.ids)):
        return True
    if match.side == "items" or Hint.FEATURES.fits(table.stem):
        return False
    if Hint.ANSWERS.fits(table.stem) and not Hint.TARGETS.fits(table.stem):
        return True
    is_named = Hint.ANSWERS.fits(table.stem) or Hint.VALIDATION.fits(table.stem)
    entries = [field.entries for field in table.others(match.ids)]
    return len(entries) <= 2 and any(
        field.share_in(other) > MOST and (is_named or field.overlap(other) > LIKE_ITEMS)
        for field in entries
    )


def _match(table: SurveyedTable, field: Field, side: EntityKind, logged: Field) -> Match | None:
    covered = logged.share_in(field)
    if max(covered, field.share_in(logged)) < SHARED_IDS:
        return None
    other = HINTS[OTHER_SIDE[side]]
    leaning = sum(HINTS[side].fits(name) - other.fits(name) for name in (table.stem, field.name))
    is_first = field is table.fields[0]
    points = logged.overlap(field) + leaning + 2 * _same_name(table, field, logged)
    # Small whole numbers overlap by chance, so their sets must agree or their names must help.
    if field.is_whole and (points < SHARED_IDS or not (is_first or HINTS[side].fits(field.name))):
        return None
    reason = f"It has {covered:.0%} of the log's {side}."
    return Match(table, field, side, points + is_first / 2, reason)


def _same_name(table: SurveyedTable, field: Field, logged: Field) -> bool:
    generic = not table.has_header or field.name.lower() in ("row", "col", "id")
    return not generic and field.name.lower() == logged.name.lower()


def _is_usable(match: Match) -> bool:
    if match.ids.is_key or match.is_long:
        return True
    return all(match.ids.determines(one) for one in match.table.fields)  # its rows just repeat


def _long_section(match: Match) -> Section:
    feature, *values = match.table.others(match.ids)
    if values and values[0].is_code:  # such as the id of a colour, beside that of colours
        feature, values = values[0], []
    keys = {
        "file": Guess(match.table.file, "It has a row for each id and feature."),
        **match.table.layout,
        "id": Guess(match.ids.name, match.reason),
        "feature": Guess(feature.name, f"Distinct features: {feature.distinct:,}."),
    }
    if values and values[0].distinct > 1:
        keys["value"] = Guess(values[0].name, "It holds numbers that differ.")
    return Section(f"[[{match.side}.features]]", keys).with_named_columns()


def _richest(matches: list[Match]) -> dict[str, Section]:
    """A side has one table with a row for each id: here, the one with the most to say."""

    def richness(match: Match) -> tuple[int, float]:
        values = (guess.value for guess in columns[match].values())
        return sum(len(names) for names in values if isinstance(names, list)), match.points

    columns = {
        match: guess_columns(match.table.others(match.ids), of_items=match.side == "items")
        for match in matches
    }
    if (best := max(filter(columns.get, matches), key=richness, default=None)) is None:
        return {}
    keys = {
        "file": Guess(best.table.file, "It has one row for each id."),
        **best.table.layout,
        "id": Guess(best.ids.name, best.reason),
    }
    return {best.table.file: Section(f"[{best.side}]", keys | columns[best])}
