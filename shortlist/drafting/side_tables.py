"""The `[users]`, `[items]` and `[tables.NAME]` sections, from the ids that each table holds."""

import re
from dataclasses import replace

import numpy as np
import pandas as pd

from shortlist.drafting.clock import read_times
from shortlist.drafting.columns import column_keys, entity_keys
from shortlist.drafting.document import Answers, Choice, Guess, Keys, Section
from shortlist.drafting.fields import FEW, MOST, Field
from shortlist.drafting.hints import HELD_OUT, Hint
from shortlist.drafting.reading import Reading
from shortlist.drafting.survey import SurveyedTable

NAMES = {"user": (Hint.USER, Hint.ITEM), "item": (Hint.ITEM, Hint.USER)}  # its own, the other's
KeyColumns = dict[str, Field]  # by `user`, `item` and `friend`


def side_sections(
    tables: list[SurveyedTable], reading: Reading, answers: Answers
) -> dict[str, Section]:
    """A section for each table that can be placed, by its file."""
    sections = {"[users]": Section("[users]", reading.profiles)} if reading.profiles else {}
    keyed = {table: _key_columns(table, reading) for table in tables if len(table.fields) > 1}
    categories: dict[Field, str] = {}  # those of [users] and [items], with their side
    has_rows = "take" in reading.holdout and reading.holdout["take"].value == "rows"
    every = (
        [one for table in (*reading.tables, *tables) for one in table.fields] if has_rows else None
    )
    for side, logged in _logged(reading).items():
        wide = [t for t, ids in keyed.items() if [*ids] == [side] and _is_wide(t, ids[side])]
        known = [table for table in wide if not table.named(*HELD_OUT)]
        if known and f"[{side}s]" not in sections:
            main = max(known, key=lambda table: (len(table), len(table.fields)))
            ids = keyed[main][side]
            more = [t for t in wide if t.names == main.names and not t[ids.name].share_in(ids)]
            files = [table.file for table in (main, *more)]
            keys = {"file": Guess(files if more else main.file, "One row for each id.")}
            keys |= main.layout | {"id": _id_key(ids, logged, side)}
            tallies = [(ids, logged, *reading.ratings)]
            keys |= entity_keys(f"{side}s", main.varied(ids), tallies, answers, every)
            sections[main.file] = Section(f"[{side}s]", keys)
            categories |= {main[name]: side for name in sections[main.file].listed("categories")}
            keyed = {table: ids for table, ids in keyed.items() if table.file not in files}
    for table in sorted(keyed, key=lambda table: "user" not in keyed[table]):
        name = re.sub(r"[^a-z0-9_-]+", "_", re.sub(r"\.(dat|txt|jsonl?)$", "", table.stem))
        while any(section.heading == f"[tables.{name}]" for section in sections.values()):
            name += "_"
        path = f"tables.{name}"
        if keyed[table]:
            keys = _keyed_by_ids(path, table, keyed[table], reading, answers)
        else:
            keys = _keyed_by_category(path, table, categories, answers)
        if keys:
            sections[table.file] = Section(f"[{path}]", keys).with_named_columns()
    return sections


def _logged(reading: Reading) -> KeyColumns:
    return {side: ids for side, ids in zip(NAMES, (reading.user, reading.item), strict=True) if ids}


def _key_columns(table: SurveyedTable, reading: Reading) -> KeyColumns:
    """The columns whose values are mostly the log's users or items, or cover most of them."""
    found = []
    for side, logged in _logged(reading).items():
        for field in table.fields:
            (own, other), ids, is_first = NAMES[side], field.entries, field is table.fields[0]
            names = [field.name, *[table.stem] * is_first]
            leaning = sum(own.fits(name) - other.fits(name) for name in names)
            same_name = table.has_header and field.name.lower() == logged.name.lower()
            same_name &= field.name.lower() not in ("row", "col", "id")
            points = logged.overlap(ids) + leaning + 2 * same_name
            share = max(logged.share_in(ids), ids.share_in(logged))
            # Small integers overlap by chance, so the two sets must agree or the names must help.
            is_described = table.named(Hint.FEATURES) and not is_first and not same_name
            by_chance = ids.is_whole and (points < MOST or is_described)
            if (share >= MOST and not by_chance) or (same_name and share > 0):
                found.append((points + is_first / 2, side, field))
    keys: KeyColumns = {}
    for _, side, field in sorted(found, key=lambda one: -one[0]):
        role = "friend" if side == "user" and side in keys else side
        if role not in keys and field not in keys.values():
            keys[role] = field
    if "item" in keys:
        keys.pop("friend", None)
    first = min(keys.values(), key=table.fields.index, default=None)
    if first and first.is_key and len(table.fields) > len(keys) + 1:  # ids, then their attributes
        return {role: ids for role, ids in keys.items() if ids is first or not ids.is_amount}
    return keys


def _is_wide(table: SurveyedTable, ids: Field) -> bool:
    return not _is_long(table, ids) and all(map(ids.determines, table.others(ids)))


def _is_long(table: SurveyedTable, ids: Field) -> bool:
    """Whether it has a row for each id and feature, and perhaps a value."""
    feature, *values = others = table.others(ids)
    has_names = feature.may_be_ids and feature.filled == len(feature)
    if len(values) > 1 or not has_names or any(map(read_times, others)):
        return False
    # With one row for each id, only the bare names of a sparse matrix give it away.
    unnamed = not table.has_header or feature.name.lower() in ("col", "feature_id")
    is_matrix = unnamed and feature.is_whole and any(f.numbers is not None for f in values)
    return is_matrix or not (ids.is_key or feature.list_separator)


def _id_key(ids: Field, logged: Field, side: str) -> Guess:
    return Guess(ids.name, f"It has {logged.share_in(ids):.0%} of the log's {side}s.")


def _keyed_by_ids(
    path: str, table: SurveyedTable, ids: KeyColumns, reading: Reading, answers: Answers
) -> Keys:
    if any(one.list_separator for one in ids.values()):  # a key column can't hold lists
        return {}
    file = Guess(table.file, f"Its rows are keyed by {' and '.join(sorted(ids, reverse=True))}.")
    if risk := _label_risk(table, ids, reading):
        choices: list[Choice] = [(None, "it may, so delete the rest of its section too")]
        choices.append((table.file, "no, all of it was known before the events that are scored"))
        question = f"Could {table.file} give the labels away? {risk}"
        file = answers.ask(f"{path}.file", question, choices)
        file = replace(file, value=table.file) if file.choices else file  # so that it is tried
    keys, logged = {"file": file, **table.layout}, _logged(reading)
    for role, one in sorted(ids.items(), reverse=True):
        side = "item" if role == "item" else "user"
        keys[role] = _id_key(one, logged[side], side)
    (side, first), *more = ids.items()
    if not more and _is_long(table, first):
        feature, *values = table.others(first)
        if values and values[0].is_code:  # such as the id of a colour, beside that of colours
            feature, values = values[0], []
        keys["feature"] = Guess(feature.name, f"Distinct features: {feature.distinct:,}.")
        varied = [one.name for one in values if one.distinct > 1]
        return keys | {"value": Guess(next(iter(varied), None), "Its values differ.")}
    time = _time_column(table, ids) if reading.days is not None else None
    if time and (times := read_times(time)):
        keys |= {"time": Guess(time.name, "It holds times."), **times.keys}
    tallies = [] if more else [(first, logged[side], *reading.ratings)]
    return keys | column_keys(path, table.varied(*ids.values()), tallies, answers)


def _keyed_by_category(
    path: str, table: SurveyedTable, categories: dict[Field, str], answers: Answers
) -> Keys:
    """Integers match by chance, so a column of them must also have the category's name."""
    for ids, category in ((ids, category) for ids in table.fields for category in categories):
        same_name = table.has_header and ids.name == category.name
        is_match = (same_name or not ids.is_whole) and category.entries.share_in(ids) > MOST
        if is_match and (ids.is_key or ids is table.fields[0]) and not table.named(*HELD_OUT):
            side = categories[category]
            keys = {"file": Guess(table.file, f"Its rows are keyed by a category of the {side}s.")}
            keys |= table.layout | {side: Guess(ids.name, "It holds that category's values.")}
            keys[f"{side}_category"] = Guess(category.name)
            return keys | column_keys(path, table.varied(ids), [], answers)
    return {}


def _time_column(table: SurveyedTable, ids: KeyColumns) -> Field | None:
    """When each row happened. In a table with one row for an id, a date is only an attribute."""
    if len(ids) == 1 and _is_wide(table, *ids.values()):
        return None
    full = (one for one in table.varied(*ids.values()) if one.filled == len(one))
    return next(filter(read_times, full), None)


def _label_risk(table: SurveyedTable, ids: KeyColumns, reading: Reading) -> str:
    """Why the table may hold labels of the test or of a validation fold. Empty if it can't."""
    is_pairs, time = {"user", "item"} <= ids.keys(), _time_column(table, ids)
    if table.named(*HELD_OUT):
        return "It is named as a test or its answers."
    if is_pairs and reading.events["file"].choices:
        return "It may be the log itself. Answer events.file first, with --answer."
    if time and reading.days is not None and (times := read_times(time)):
        is_later = times.days.max() >= np.floor(reading.days.max()) + 1
        return "It has rows from after the log's end." * bool(is_later)
    if reading.log is None or reading.log.clock.name:
        return "It has no times at which a fold could cut it." * bool(is_pairs or time)
    if not is_pairs:
        return ""
    # Under a random split, another kind of action shares some pairs with the log, but not all.
    own, logged = _pairs(ids["user"], ids["item"]), _pairs(reading.log.user, reading.log.item)
    shared = len(own.intersection(logged))
    is_other = FEW < shared / len(own) < 1 - FEW and shared / len(logged) < MOST
    return f"The log has {shared:,} of its {len(own):,} pairs." * (not is_other)


def _pairs(user: Field, item: Field) -> pd.Index:
    return pd.MultiIndex.from_arrays([user.column.cells, item.column.cells]).unique()
