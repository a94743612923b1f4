"""Would Kaggle accept a file, and does it waste slots?"""

import logging
import os
import re
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import pandas as pd

from shortlist.competition.arrays import Bools
from shortlist.competition.competition import Competition
from shortlist.competition.errors import InputError
from shortlist.competition.layouts.layout import Layout
from shortlist.competition.layouts.rank_rows import RankRows
from shortlist.competition.lists import IdLists
from shortlist.competition.reading.columns import Column
from shortlist.competition.reading.delimited import TextTable
from shortlist.competition.reading.files import DataFile
from shortlist.competition.reading.folder import open_table
from shortlist.competition.reading.forms.long_lists import ordering_column
from shortlist.competition.reading.ids import AS_TEXT, among, locate, lost_zeros, match_floats
from shortlist.competition.reading.list_files import ListFile
from shortlist.competition.reading.tables import SourceTable
from shortlist.competition.spec import Split
from shortlist.competition.track import Track
from shortlist.submissions.laid_out import in_layout, lacking_pairs
from shortlist.submissions.parse import parse_lists
from shortlist.submissions.read import LIST_PUNCTUATION
from shortlist.submissions.slots import ListRules, known_ids
from shortlist.submissions.sources import FileOrTable

log = logging.getLogger("shortlist")


@dataclass(frozen=True)
class Findings:
    errors: list[str] = field(default_factory=list)  # what Kaggle would refuse, or the rules forbid
    warnings: list[str] = field(default_factory=list)  # what it would accept, at a cost


def require_submittable(competition: Competition, track: Track) -> None:
    """Refuse a track whose ids can't be told apart in its layout."""
    ids, reserved = known_ids(competition, track), track.layout.reserved
    if reserved and len(clashing := ids[ids.str.contains(reserved)]):
        mark = re.findall(reserved, clashing[0])[0]
        raise InputError(
            f"{track.name}: the {'group' if track.spec.groups else 'item'} id {clashing[0]!r} "
            f"holds {'a space' if mark.isspace() else repr(mark)} ({len(clashing):,} in all), "
            f"but a submission has {track.layout}. Change such ids in every file, choose another "
            "id column or, if the rules allow it, set the track's `layout`."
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
    opened = source if isinstance(source, SourceTable) else DataFile.at(source)
    wanted, layout = _wanted_users(competition, track, split), track.layout_of(split)
    known, errors = known_ids(competition, track), []
    try:
        table = (
            opened
            if isinstance(opened, SourceTable)
            else open_table(opened, expected=layout.header)
        )
        is_own = form and layout.heads(table)
        is_long = not is_own and ordering_column(table) is not None
        if form and not is_long:
            errors += _form_errors(table, layout.header)
        elif form and split == "test":
            errors.append(
                f"{table.name}: has the columns {','.join(table.header)[:80]!r}, but Kaggle wants "
                f"{','.join(layout.header)[:80]!r}, with {layout}. `submit` turns it into that."
            )
        file = (
            in_layout(layout, table, track)
            if is_own
            else parse_lists(table, competition, track, ids=known)
        )
        if is_own:
            errors += layout.faults(table) or _unsplit(file.entries, known, layout)
            errors += track.spelling.faults(file)
    except InputError as error:
        return Findings([*errors, str(error)])
    file = track.spelling.read(file)
    errors += _user_errors(file.users, wanted)
    rules = ListRules(competition, track, split)
    if track.metric.of_pairs or (is_own and layout.of_pairs):
        return Findings(errors + _pair_errors(file, rules, known))
    slots = _slot_findings(file, rules, known)
    # A table of scores is meant to hold more items than a list has room for.
    too_long = [] if is_long else _too_long(file, track)
    lengths = _length_findings(file, track) if is_own and split == "test" else Findings()
    return Findings(
        errors + lengths.errors + slots.errors, slots.warnings + lengths.warnings + too_long
    )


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
    if (truth := competition.folds(track).truth()) is None:
        raise InputError(f"{track.name}: has no validation users in this data to check against.")
    return truth.users


def _form_errors(table: SourceTable, header: tuple[str, ...]) -> list[str]:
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


def _unsplit(entries: Column, known: pd.Index, layout: Layout) -> list[str]:
    """Unknown ids that are whole lists or pieces of one, as it is punctuated in another way."""
    marked = entries.values.str.contains(f"{LIST_PUNCTUATION}| ") & ~among(entries.values, known)
    if not marked.any():
        return []
    pieces = entries.values.str.replace(f"^(?:{LIST_PUNCTUATION})+", "", regex=True)
    first = pieces.str.replace(f"(?:{LIST_PUNCTUATION}| ).*", "", regex=True)
    odd = marked & (among(first, known) | (pieces != entries.values))
    return entries.tally(odd[entries.codes], f"isn't one id. The sample has {layout}.")


def _user_errors(users: Column, wanted: pd.Index) -> list[str]:
    repeated = pd.Index(users.codes).duplicated()
    errors = users.tally(repeated, "is repeated. Keep one row for each user.")
    misspelled, strange = _strangers(users, wanted)
    errors += misspelled + users.tally(strange, "isn't one of this track's users.")
    if len(missing := wanted[~among(wanted, users.values)]):
        errors.append(
            f"{users.file}: {len(missing):,} of {len(wanted):,} users are missing, "
            f"such as {missing[0]!r}."
        )
    return errors


def _as_lists(file: ListFile) -> IdLists:
    """A user who is repeated stays so."""
    entries = file.entries
    return IdLists.from_lengths(file.users.cells, file.lengths, entries.codes, entries.values)


def _pair_errors(file: ListFile, rules: ListRules, known: pd.Index) -> list[str]:
    entries, metric, asked = file.entries, rules.track.metric, rules.candidates
    if file.scores is None:
        return [f"{entries.file}: holds lists, but {metric} needs a number for each pair."]
    assert asked is not None
    lists, (errors, _) = _as_lists(file), _strangers(entries, known)
    errors += entries.tally(rules.not_offered(lists), "isn't one of the pairs that are asked.")
    if lists.users.is_unique and (missing := lists.find(asked) < 0).any():
        errors.append(f"{entries.file}: {lacking_pairs(asked, missing)}")
    if metric.yes_or_no and rules.split == "test":
        errors += entries.tally(~np.isin(file.scores, [0, 1]), f"needs a 1 or a 0 under {metric}.")
    elif metric.of_pairs:
        outside = (file.scores < 0) | (file.scores > 1)
        errors += entries.tally(outside, "has a probability that isn't from 0 to 1.")
    return errors


def _slot_findings(file: ListFile, rules: ListRules, known: pd.Index) -> Findings:
    users, entries, track, lists = file.users, file.entries, rules.track, _as_lists(file)
    nothing = f" To predict nothing, write {track.spec.none}." if track.spec.none else ""
    errors, unknown = _strangers(entries, known)
    not_offered = rules.not_offered(lists)
    repeated = lists.repeated
    if track.shown_twice is not None:
        repeated &= track.shown_twice.find(lists) < 0
    wasted = {
        "is an unknown id": unknown,
        "is repeated in its list": repeated,
        "isn't on sale": rules.not_on_sale(lists) & ~not_offered,
        "is already owned by the user": rules.already_owned(lists),
        "is new to the user on a track of repeats": rules.not_owned(lists),
    }
    warnings = []
    for problem, slots in wasted.items():
        warnings += entries.tally(slots, f"{problem}, and wastes a slot.")
    if not track.layout.of_pairs:
        warnings += users.tally(file.lengths == 0, f"has an empty list.{nothing}")
    short = (file.lengths > 0) & (file.lengths < (track.layout.k or 0))
    warnings += users.tally(short, "leaves a rank empty, which not every competition accepts.")
    errors += entries.tally(not_offered, "isn't among its user's candidates.")
    return Findings(errors, warnings)


def _too_long(file: ListFile, track: Track) -> list[str]:
    room = track.depth if track.lengths is None else max(track.depth, int(track.lengths.max()))
    problem = f"has too long a list: only the first {track.metric.k} ids count."
    return file.users.tally(file.lengths > room, problem)


def _length_findings(file: ListFile, track: Track) -> Findings:
    """Kaggle counts a file's rows, but not the ids in a cell. A fixed count is the layout's own."""
    if track.lengths is None or track.layout.k or len(file.users) == 0:
        return Findings()
    places = locate(file.users.cells, track.rows)
    wanted = np.where(places < 0, file.lengths, track.lengths[places])
    if not isinstance(track.layout, RankRows):
        problem = "leaves out some of its candidates, where the sample lists them all."
        return Findings(warnings=file.users.tally(file.lengths < wanted, problem))
    at = (odd := file.lengths != wanted).argmax()
    problem = f"has {file.lengths[at]} rows with an item, but {wanted[at]} in the sample."
    return Findings(file.users.tally(odd, problem))


def _strangers(column: Column, known: pd.Index) -> tuple[list[str], Bools]:
    """Of the values that `known` lacks: errors for the misspelled ones, and the (cells,) others."""
    strange = _unknown(column, known)
    if not strange.any():
        return [], strange
    floats = strange & ~_unknown(match_floats(column, known), known)
    zeros = lost_zeros(column.values, known)[column.codes]
    bare = column.with_values(column.values.str.replace(r"^0+(\d)", r"\1", regex=True))
    padded = strange & ~_unknown(bare, known)
    errors = [
        *column.tally(floats, f"was written as a decimal number. {AS_TEXT}"),
        *column.tally(zeros, f"lost its leading zeros. {AS_TEXT}"),
        *column.tally(padded, "has leading zeros that the competition's files don't."),
    ]
    return errors, strange & ~floats & ~zeros & ~padded


def _unknown(column: Column, known: pd.Index) -> Bools:
    return ~among(column.values, known)[column.codes]
