"""The `[users]` and `[items]` sections: which tables describe whom, and with what columns."""

from collections import Counter
from dataclasses import dataclass
from typing import Literal, TypeAlias

from shortlist.drafting.document import Guess, Section
from shortlist.drafting.fields import MOST, Field
from shortlist.drafting.hints import Hint
from shortlist.drafting.survey import Table
from shortlist.drafting.times import read_times

Side: TypeAlias = Literal["users", "items"]
HINTS: dict[Side, Hint] = {"users": Hint.USER, "items": Hint.ITEM}

# A table describes a side if it has this share of the side's ids, or the side has this of its.
SHARED_IDS = 0.5
# A column is a category if a value has this many rows on average. Otherwise it is text.
ROWS_PER_LABEL = 2
LONGEST_LABEL = 60  # characters, on average
MAX_ID_COLUMN = 3  # the ids are in one of a table's first columns
ADDRESS = r"(https?|ftp)://.*|\S+\.(jpe?g|png)"


@dataclass(frozen=True)
class Match:
    """A table's column that holds the ids of the users or of the items."""

    table: Table
    ids: Field
    side: Side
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


def guess_attributes(tables: list[Table], ids: dict[Side, Field]) -> dict[str, Section]:
    """A section for each table that is of use, by its file. `ids` are the log's two columns."""
    matches = [match for table in tables if (match := _best_match(table, ids))]
    sections = {}
    for side in ids:
        own = [match for match in matches if match.side == side]
        wide = [match for match in own if not match.is_long]
        described = [(match, _wide_section(match)) for match in wide]
        described.sort(key=lambda pair: (-_columns_used(pair[1]), -pair[0].points))
        if described and _columns_used(described[0][1]):
            sections[described[0][0].table.file] = described[0][1]
        sections |= {match.table.file: _long_section(match) for match in own if match.is_long}
    return sections


def _best_match(table: Table, ids: dict[Side, Field]) -> Match | None:
    options = [
        match
        for field in table.fields[:MAX_ID_COLUMN]
        for side in ids
        if field.may_be_ids and (match := _match(table, field, side, ids[side]))
    ]
    # A table with both the users and the items is another log, such as one of tags.
    named = {match.side for match in options if _same_name(table, match.ids, ids[match.side])}
    return (
        None
        if len(named) > 1
        else max(filter(_is_usable, options), key=lambda m: m.points, default=None)
    )


def _match(table: Table, field: Field, side: Side, logged: Field) -> Match | None:
    covered = logged.share_in(field)
    if max(covered, field.share_in(logged)) < SHARED_IDS:
        return None
    other = HINTS["users" if side == "items" else "items"]
    leaning = sum(HINTS[side].fits(name) - other.fits(name) for name in (table.stem, field.name))
    is_first = field is table.fields[0]
    points = logged.overlap(field) + leaning + 2 * _same_name(table, field, logged)
    # Small whole numbers overlap by chance, so their sets must agree or their names must help.
    if field.is_whole and (points < SHARED_IDS or not (is_first or HINTS[side].fits(field.name))):
        return None
    reason = f"It has {covered:.0%} of the log's {side}."
    return Match(table, field, side, points + is_first / 2, reason)


def _same_name(table: Table, field: Field, logged: Field) -> bool:
    generic = not table.has_header or field.name.lower() in ("row", "col", "id")
    return not generic and field.name.lower() == logged.name.lower()


def _is_usable(match: Match) -> bool:
    if match.ids.is_key or match.is_long:
        return True
    return all(match.ids.determines(one) for one in match.table.fields)  # its rows just repeat


def _long_section(match: Match) -> Section:
    feature, *values = match.table.others(match.ids)
    keys = {
        "file": Guess(match.table.file, "It has a row for each id and feature."),
        **match.table.layout,
        "id": Guess(match.ids.name, match.reason),
        "feature": Guess(feature.name, f"It has {feature.distinct:,} distinct values."),
    }
    if values and values[0].distinct > 1:
        keys["value"] = Guess(values[0].name, "It holds numbers that differ.")
    return Section(f"[[{match.side}.features]]", keys).with_named_columns()


def _wide_section(match: Match) -> Section:
    keys = {
        "file": Guess(match.table.file, "It has one row for each id."),
        **match.table.layout,
        "id": Guess(match.ids.name, match.reason),
    }
    fields = [one for one in match.table.others(match.ids) if one.distinct > 1]
    dates = [times for one in fields if (times := read_times(one)) and not Hint.ID.fits(one.name)]
    for times in dates:
        fields.remove(times.field)
        if (
            Hint.CREATED.fits(times.field.name)
            and "created" not in keys
            and "time_unit" not in times.keys
        ):
            keys |= {
                "created": Guess(times.field.name, "Its name and dates suggest so."),
                **times.keys,
            }

    roles = {one: _role(one) for one in fields}
    title = _title(fields, roles) if match.side == "items" else None
    if title:
        keys["title"] = Guess(title.name, "It is text that differs from item to item.")
        roles[title] = "text"
    marks = Counter(one.list_separator for one in fields if roles[one] == "lists")
    if mark := next((mark for mark, _ in marks.most_common()), None):
        keys["list_separator"] = Guess(mark, "It parts the values in a cell of categories.")
        roles = {one: _role_with_lists(one, role, mark) for one, role in roles.items()}
    reasons = {
        "categories": "Their values recur.",
        "numbers": "They hold numbers. Remove any that were counted after the log's start.",
        "text": "They hold words that differ from row to row.",
    }
    for role, reason in reasons.items():
        names = [one.name for one in fields if roles[one] == role]
        if names:
            keys[role] = Guess(names, reason)
    prices = [one for one in fields if roles[one] == "numbers" and Hint.PRICE.fits(one.name)]
    if prices and match.side == "items":
        keys["price"] = Guess(prices[0].name, "Its name says so.")
    return Section(f"[{match.side}]", keys)


def _columns_used(section: Section) -> int:
    lists = (
        section.keys[key].value for key in ("categories", "numbers", "text") if key in section.keys
    )
    return sum(len(names) for names in lists if isinstance(names, list)) + (
        "created" in section.keys
    )


def _role(field: Field) -> str | None:
    """None for a column of no use, such as an id in some other catalogue."""
    if field.share_matching(ADDRESS) > MOST:
        return None
    if field.list_separator:
        return "lists"
    recurs = field.filled >= ROWS_PER_LABEL * field.distinct
    if field.numbers is not None:
        if not (field.is_whole and (Hint.ID.fits(field.name) or Hint.LABELLED.fits(field.name))):
            return "numbers"
        return "categories" if recurs else None
    if recurs and field.values.str.len().to_numpy().mean() <= LONGEST_LABEL:
        return "categories"
    is_code = field.share_matching(r"[!-~]*\d[!-~]*") > MOST
    return None if is_code else "text"


def _role_with_lists(field: Field, role: str | None, mark: str) -> str | None:
    """A table has one separator, which must not cut the values of its other categories."""
    if role == "lists":
        return "categories" if field.list_separator == mark else "text"
    is_cut = role == "categories" and field.values.str.contains(mark, regex=False).mean() > MOST
    return "text" if is_cut else role


def _title(fields: list[Field], roles: dict[Field, str | None]) -> Field | None:
    def likelihood(one: Field) -> tuple[bool, bool, bool]:
        name = one.name.lower()
        return "title" in name or "name" in name, Hint.TITLE.fits(one.name), roles[one] == "text"

    worded = [one for one in fields if one.numbers is None and one.distinct > one.filled / 4]
    options = [one for one in worded if roles[one] == "text" or Hint.TITLE.fits(one.name)]
    return max(options, key=likelihood, default=None)
