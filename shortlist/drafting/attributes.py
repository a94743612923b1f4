"""The `[users]` and `[items]` sections: which tables describe users, and which items."""

from dataclasses import dataclass
from itertools import permutations

from shortlist.drafting.clock import read_times
from shortlist.drafting.columns import entity_keys
from shortlist.drafting.document import Answers, Guess, Keys, Section
from shortlist.drafting.fields import MOST, Field
from shortlist.drafting.hints import Hint
from shortlist.drafting.reading import Reading
from shortlist.drafting.related import is_answers
from shortlist.drafting.survey import SurveyedTable

HINTS = {"users": (Hint.USER, Hint.ITEM), "items": (Hint.ITEM, Hint.USER)}  # its own, the other's
LIKE_ITEMS = 0.25  # a column beside the users holds items if it has this overlap with the log's
MAX_ID_COLUMN = 3  # the ids are in one of a table's first columns


@dataclass(frozen=True)
class Match:
    """A table's column that holds the ids of the users or of the items."""

    table: SurveyedTable
    ids: Field
    side: str
    logged: Field  # those ids in the log
    points: float

    @property
    def is_long(self) -> bool:
        """Is it in long form, with a row for each id and feature, and perhaps a value?"""
        feature, *values = self.table.others(self.ids)
        if len(values) > 1 or not feature.may_be_ids or any(map(read_times, values)):
            return False
        # With one row for each id, only the bare names of a sparse matrix give it away.
        unnamed = not self.table.has_header or feature.name.lower() in ("col", "feature_id")
        is_matrix = unnamed and feature.is_whole and any(f.numbers is not None for f in values)
        return is_matrix or not self.ids.is_key

    def keys(self, file: Guess) -> Keys:
        reason = f"It has {self.logged.share_in(self.ids):.0%} of the log's {self.side}."
        return {"file": file, **self.table.layout, "id": Guess(self.ids.name, reason)}


def guess_attributes(
    tables: list[SurveyedTable], reading: Reading, answers: Answers
) -> dict[str, Section]:
    """A section for each table that is of use, by its file."""
    sections = {"[users]": Section("[users]", reading.profiles)} if reading.profiles else {}
    usable = ([m for m in matches(t, reading) if _describes(m, reading)] for t in tables)
    found = [max(some, key=lambda match: match.points) for some in usable if some]
    for match in sorted(found, key=lambda m: (m.side != "users", m.is_long, -len(m.table.fields))):
        if match.is_long:
            sections[match.table.file] = _long_section(match)
        elif all(section.heading != f"[{match.side}]" for section in sections.values()):
            sections[match.table.file] = _wide_section(match, tables, reading, answers)
    return sections


def matches(table: SurveyedTable, reading: Reading) -> list[Match]:
    """The columns whose values are mostly the log's users or items, or cover most of them."""
    sides = {"users": reading.user, "items": reading.item} if len(table.fields) > 1 else {}
    found = []
    for field, side, ids in ((f, s, ids) for f in table.fields for s, ids in sides.items() if ids):
        (own, other), is_first = HINTS[side], field is table.fields[0]
        leaning = sum(own.fits(name) - other.fits(name) for name in (table.stem, field.name))
        points = ids.overlap(field) + leaning + 2 * (same_name := _same_name(table, field, ids))
        share = max(ids.share_in(field), field.share_in(ids))
        # Small whole numbers overlap by chance, so their sets must agree or their names must help.
        by_chance = field.is_whole and (points < MOST or not (is_first or field.named(own)))
        if (share >= MOST and not by_chance) or (same_name and share > 0):
            found.append(Match(table, field, side, ids, points + is_first / 2))
    return found


def _describes(match: Match, reading: Reading) -> bool:
    """Is it a side table? One that pairs users with items is a log or labels, and may leak."""
    table, others = match.table, match.table.others(match.ids)
    has_one_row = match.ids.is_key or all(map(match.ids.determines, others))
    if match.ids not in table.fields[:MAX_ID_COLUMN] or not (has_one_row or match.is_long):
        return False
    partner = reading.item if match.side == "users" else reading.user
    if partner and any(_same_name(table, field, partner) for field in others):
        return False
    if match.side == "items" or table.named(Hint.FEATURES):
        return True
    least = 0 if table.named(Hint.ANSWERS, Hint.TEST, Hint.PART) else LIKE_ITEMS
    items = [f.entries for f in others if f.entries.share_in(reading.item) > MOST]
    has_items = len(others) <= 2 and any(one.overlap(reading.item) > least for one in items)
    return not (has_items or is_answers(table))


def _same_name(table: SurveyedTable, field: Field, logged: Field) -> bool:
    generic = not table.has_header or field.name.lower() in ("row", "col", "id")
    return not generic and field.name.lower() == logged.name.lower()


def _long_section(match: Match) -> Section:
    feature, *values = match.table.others(match.ids)
    if values and values[0].is_code:  # such as the id of a colour, beside that of colours
        feature, values = values[0], []
    keys = match.keys(Guess(match.table.file, "It has a row for each id and feature."))
    keys["feature"] = Guess(feature.name, f"Distinct features: {feature.distinct:,}.")
    if values and values[0].distinct > 1:
        keys["value"] = Guess(values[0].name, "Its values differ.")
    return Section(f"[[{match.side}.features]]", keys).with_named_columns()


def _wide_section(
    match: Match, tables: list[SurveyedTable], reading: Reading, answers: Answers
) -> Section:
    """With the files that have the same columns for other ids."""
    table, ids, fields = match.table, match.ids, match.table.varied(match.ids)
    alike = [one for one in tables if one.names == table.names and one.has_header]
    more = [one.file for one in alike if not one[ids.name].share_in(ids)]
    keys = match.keys(Guess([table.file, *more] if more else table.file, "One row for each id."))
    log, rating = reading.tables[0], reading.events.get("rating")
    rated = [log[name] for name in log.names if rating and name == rating.value]
    keys |= entity_keys(match.side, fields, [(ids, match.logged, *rated)], answers)
    if match.side == "items" and "days" in reading.holdouts[0]:
        # Two dates, one never after the other, may be when an item can be had.
        days = {f.name: times.days for f in fields if (times := read_times(f)) and not times.keys}
        spans = [(a, b) for a, b in permutations(days, 2) if (days[a] <= days[b]).all()]
        for end, names in zip(("from", "until"), zip(*spans, strict=True), strict=False):
            choices = [(None, "no"), *((name, "") for name in dict.fromkeys(names))]
            question = f"Is an item on sale only {end} one of its dates?"
            keys[f"on_sale_{end}"] = answers.ask(f"items.on_sale_{end}", question, choices)
    return Section(f"[{match.side}]", keys)
