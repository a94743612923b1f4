"""Would Kaggle accept a file, and does it waste slots?"""

import logging
import os
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import pandas as pd

from shortlist.competition.arrays import Bools
from shortlist.competition.competition import Competition
from shortlist.competition.errors import InputError
from shortlist.competition.lists import IdLists
from shortlist.competition.reading.columns import Column
from shortlist.competition.reading.delimited import TextTable
from shortlist.competition.reading.files import DataFile
from shortlist.competition.reading.folder import open_table
from shortlist.competition.reading.forms.long_lists import ordering_column, wide_form
from shortlist.competition.reading.ids import AS_TEXT, among, lost_zeros, match_floats
from shortlist.competition.reading.list_files import ListFile, list_columns
from shortlist.competition.reading.tables import Table
from shortlist.competition.spec import Split
from shortlist.competition.track import Track
from shortlist.competition.validation import validation_truth
from shortlist.submissions.read import ITEM_NAMES, USER_NAMES, FileOrTable
from shortlist.submissions.slots import ListRules, known_ids, repeated_slots

log = logging.getLogger("shortlist")

ONE_COLUMN = "Keep one or, if it holds scores, name it `score`."


@dataclass(frozen=True)
class Findings:
    errors: list[str] = field(default_factory=list)  # what Kaggle would refuse, or the rules forbid
    warnings: list[str] = field(default_factory=list)  # what it would accept, at a cost


def require_submittable(competition: Competition, track: Track) -> None:
    """Refuse a track whose ids can't be told apart in a list that is split by spaces."""
    ids = known_ids(competition, track)
    if len(spaced := ids[ids.str.contains("[\\s\u00a0\u3000]")]):
        raise InputError(
            f"{track.name}: the {'group' if track.spec.groups else 'item'} id {spaced[0]!r} holds "
            f"a space ({len(spaced):,} in all), but spaces separate the ids in a submission. "
            "Replace the spaces in every file, or choose another id column."
        )


def check_submission(
    source: FileOrTable,
    competition: Competition,
    track: Track,
    split: Split = "test",
    *,
    form: bool = True,
) -> Findings:
    """Without `form`, the predictions are judged, and not how they are laid out."""
    opened = source if isinstance(source, Table) else DataFile.at(source)
    wanted = _wanted_users(competition, track, split)
    errors = []
    try:
        table = opened if isinstance(opened, Table) else open_table(opened, expected=track.header)
        file = _read_long_form(table, track)
        is_long = file is not None
        if file is None:
            errors += _form_errors(table, track.header) if form else []
            names = list_columns(table, track.header[:1], track.header[1:], ONE_COLUMN)
            file = ListFile.read(table, *names)
        elif split == "test" and form:
            errors.append(
                f"{table.name}: has a row for each user and item, but Kaggle wants a list for "
                "each user. `submit` turns it into that."
            )
    except InputError as error:
        return Findings([*errors, str(error)])
    errors += _user_errors(file.users, wanted)
    slots = _slot_findings(file, ListRules(competition, track, split))
    # A table of scores is meant to hold more items than a list has room for.
    too_long = [] if is_long else _too_long(file, track.spec.k)
    return Findings(errors + slots.errors, slots.warnings + too_long)


def require_acceptable(
    path: Path, competition: Competition, track: Track, split: Split = "test"
) -> None:
    """Refuse what Kaggle would, and warn of wasted slots."""
    findings = check_submission(path, competition, track, split)
    # The folder may be a draft, which is gone by the time that the message is read.
    errors, warnings = (
        [line.removeprefix(f"{path.parent}{os.sep}") for line in lines]
        for lines in (findings.errors, findings.warnings)
    )
    if errors:
        raise InputError("\n  ".join(["Kaggle would refuse the file:", *errors]))
    for warning in warnings:
        log.warning("%s", warning)


def _wanted_users(competition: Competition, track: Track, split: Split) -> pd.Index:
    if split == "test":
        return track.rows
    if (truth := validation_truth(competition, track)) is None:
        raise InputError(f"{track.name}: has no validation users in this data to check against.")
    return truth.users


def _read_long_form(table: Table, track: Track) -> ListFile | None:
    """The lists in a table of user, item and score or rank; None if it is no such table."""
    if (ordering := ordering_column(table)) is None:
        return None
    user, item = track.header
    names = list_columns(table, [user, *USER_NAMES], [*ITEM_NAMES, item], ONE_COLUMN, ordering)
    rows = ListFile.read(table, *names)
    return None if (rows.lengths > 1).any() else wide_form(rows, table, ordering)


def _form_errors(table: Table, header: tuple[str, str]) -> list[str]:
    problems = []
    if tuple(table.header) != header:
        found, wanted = ",".join(table.header)[:80], ",".join(header)
        problems.append(f"the header is {found!r}, but must be exactly {wanted!r}.")
    if isinstance(table, TextTable):
        if table.separator != ",":
            problems.append(f"cells are split by {table.separator!r}, but must be by commas.")
        if table.file.is_utf_16:
            problems.append("the encoding is UTF-16, but must be UTF-8.")
        if table.titles:
            problems.append(f"the header is in row {table.titles + 1}, but must come first.")
    return [f"{table.name}: {problem}" for problem in problems]


def _user_errors(users: Column, wanted: pd.Index) -> list[str]:
    repeated = pd.Index(users.codes).duplicated()
    errors = _tally(users, repeated, "is repeated. Keep one row for each user.")
    errors += _strangers(users, wanted, "isn't one of this track's users.")
    if len(missing := wanted[~among(wanted, users.values)]):
        errors.append(
            f"{users.file}: {len(missing):,} of {len(wanted):,} users are missing, "
            f"such as {missing[0]!r}."
        )
    return errors


def _slot_findings(file: ListFile, rules: ListRules) -> Findings:
    users, entries, track = file.users, file.entries, rules.track
    lists = IdLists.from_lengths(users.cells, file.lengths, entries.codes, entries.values)
    known = known_ids(rules.competition, track)
    nothing = f" To predict nothing, write {track.spec.none}." if track.spec.none else ""
    wasted = {
        "is repeated in its list": repeated_slots(lists),
        "is already owned by the user": rules.already_owned(lists),
        "is new to the user on a track of repeats": rules.not_owned(lists),
    }
    warnings = _strangers(entries, known, "is an unknown id, and wastes a slot.")
    for problem, slots in wasted.items():
        warnings += _tally(entries, slots, f"{problem}, and wastes a slot.")
    warnings += _tally(users, file.lengths == 0, f"has an empty list.{nothing}")
    errors = _tally(entries, rules.not_offered(lists), "isn't among its user's candidates.")
    return Findings(errors, warnings)


def _too_long(file: ListFile, k: int) -> list[str]:
    problem = f"has too long a list: only the first {k} ids count."
    return _tally(file.users, file.lengths > k, problem)


def _strangers(column: Column, known: pd.Index, problem: str) -> list[str]:
    """The values that `known` lacks, by their likely cause."""
    strange = ~among(column.values, known)
    if not strange.any():
        return []
    floats = strange[column.codes] & ~_unknown(match_floats(column, known), known)
    zeros = lost_zeros(column.values, known)[column.codes]
    return [
        *_tally(column, floats, f"was written as a decimal number. {AS_TEXT}"),
        *_tally(column, zeros, f"lost its leading zeros. {AS_TEXT}"),
        *_tally(column, strange[column.codes] & ~floats & ~zeros, problem),
    ]


def _unknown(column: Column, known: pd.Index) -> Bools:
    return ~among(column.values, known)[column.codes]


def _tally(column: Column, cells: Bools, problem: str) -> list[str]:
    """One line for all the marked cells, or none."""
    if not (count := np.count_nonzero(cells)):
        return []
    others = f" ({count - 1:,} more like it)" if count > 1 else ""
    return [column.describe(int(cells.argmax()), problem) + others]
