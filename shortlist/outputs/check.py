"""Check a prediction file: errors for what Kaggle would refuse, and warnings for wasted slots."""

import logging
import os
import re
from pathlib import Path

import pandas as pd

from shortlist.competition.competition import Competition
from shortlist.competition.errors import InputError
from shortlist.competition.layouts.layout import Layout
from shortlist.competition.layouts.sample import Sample
from shortlist.competition.layouts.spelling import padded
from shortlist.competition.reading.columns import Column
from shortlist.competition.reading.delimited import TextTable
from shortlist.competition.reading.files import DataFile
from shortlist.competition.reading.folder import open_table
from shortlist.competition.reading.forms.long_lists import ordering_column
from shortlist.competition.reading.frames import FrameTable
from shortlist.competition.reading.ids import AS_TEXT, among
from shortlist.competition.reading.list_files import has_columns
from shortlist.competition.reading.parquet import ParquetTable
from shortlist.competition.reading.tables import SourceTable
from shortlist.competition.reading.typed import is_list_type
from shortlist.competition.spec import Split
from shortlist.competition.track import Track
from shortlist.outputs.own_layout import check_own_layout
from shortlist.outputs.registry import output_of
from shortlist.submissions.entries import Entries, Findings, unknown_ids
from shortlist.submissions.laid_out import in_layout
from shortlist.submissions.parse import parse_lists
from shortlist.submissions.read import LIST_PUNCTUATION
from shortlist.submissions.slots import ListRules, known_ids
from shortlist.submissions.sources import FileOrTable

log = logging.getLogger("shortlist")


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
    """With `form` false, only the predictions are checked, and not the file's layout."""
    opened = source if isinstance(source, SourceTable) else DataFile.at(source)
    if split == "validation" and competition.folds(track).validation() is None:
        raise InputError(f"{track.name}: has no validation users in this data to check against.")
    sample = track.sample_of(split)
    known, layout, errors = known_ids(competition, track), sample.layout, []
    try:
        table = (
            opened
            if isinstance(opened, SourceTable)
            else open_table(opened, expected=sample.header)
        )
        is_own = form and has_columns(table, sample.header)
        is_long = not is_own and ordering_column(table) is not None
        if form and not is_long:
            errors += _form_errors(table, sample, split)
        elif form and split == "test":
            errors.append(
                f"{table.name}: has the columns {','.join(table.header)[:80]!r}, but Kaggle wants "
                f"{','.join(sample.header)[:80]!r}, with {layout}. `submit` turns it into that."
            )
        if is_own:
            errors += sample.changes(table)
            file = in_layout(layout, table := sample.in_layout(table), track)
            errors += layout.faults(table) or _separator_errors(file.entries, known, layout)
        else:
            file = parse_lists(table, competition, track, ids=known)
    except InputError as error:
        return Findings([*errors, str(error)])
    read = track.with_data_ids(file)
    wanted = _expected_row_ids(competition, track, split, read.users)
    if is_own:
        errors += _misspelled_items(file.entries, track.spelling.items)
        wanted = padded(wanted, track.spelling.rows) if sample.ids is None else sample.ids
    errors += _row_id_errors(file.users, wanted)
    rules = ListRules(competition, track, split)
    found = output_of(track).check(Entries(read, rules, known, layout if is_own else None, is_long))
    return Findings(errors + found.errors, found.warnings)


def check_upload(path: Path, competition: Competition, track: Track) -> Findings:
    """Check a file as Kaggle is to get it, which the competition file may have written."""
    if competition.origin.writer:
        return check_own_layout(path, competition.origin, track)
    return check_submission(path, competition, track)


def require_acceptable(
    path: Path, competition: Competition, track: Track, split: Split = "test"
) -> None:
    """For a file in the track's layout."""
    refuse_errors(check_submission(path, competition, track, split), path)


def refuse_errors(findings: Findings, path: Path) -> None:
    """Raise for what Kaggle would refuse, and warn of wasted slots."""
    # The folder may be a draft, which is gone by the time that the message is read.
    errors, warnings = (
        [line.removeprefix(f"{path.parent}{os.sep}") for line in lines]
        for lines in (findings.errors, findings.warnings)
    )
    if errors:
        raise InputError("\n  ".join(["Kaggle would refuse the file:", *errors]))
    for warning in warnings:
        log.warning("%s", warning)


def _expected_row_ids(
    competition: Competition, track: Track, split: Split, given: Column
) -> pd.Index:
    """Predictions for validation may be for all its folds, or for fold 0 alone."""
    if split == "test":
        return track.rows
    folds = competition.folds(track)
    return folds.require_validation(None if folds.fold_of(given.values).any() else 0).truth.users


def _misspelled_items(items: Column, width: int) -> list[str]:
    lost = (padded(items.values, width) != items.values)[items.codes]
    return items.tally(lost, f"lost the leading zeros that the sample has. {AS_TEXT}")


def _form_errors(table: SourceTable, sample: Sample, split: Split) -> list[str]:
    problems, header = [], sample.header
    wanted_format = TextTable if sample.parquet is None else ParquetTable
    if split == "test" and not isinstance(table, wanted_format | FrameTable):
        name = "CSV" if sample.parquet is None else "Parquet"
        problems.append(f"must be a {name} file, as the sample is. `submit` turns it into one.")
    if sample.parquet is not None and isinstance(table, ParquetTable):
        for name in (name for name in header if name in table.schema.names):
            own, kind = (
                schema.types[schema.names.index(name)] for schema in (table.schema, sample.parquet)
            )
            if is_list_type(own) != is_list_type(kind):
                problems.append(f"{name} is of type {own}, but {kind} in the sample.")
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


def _separator_errors(entries: Column, known: pd.Index, layout: Layout) -> list[str]:
    """Errors for lists with the wrong separator, which were read as one unknown id or as scraps."""
    marked = entries.values.str.contains(f"{LIST_PUNCTUATION}| ") & ~among(entries.values, known)
    if not marked.any():
        return []
    pieces = entries.values.str.replace(f"^(?:{LIST_PUNCTUATION})+", "", regex=True)
    first = pieces.str.replace(f"(?:{LIST_PUNCTUATION}| ).*", "", regex=True)
    odd = marked & (among(first, known) | (pieces != entries.values))
    return entries.tally(odd[entries.codes], f"isn't one id. The sample has {layout}.")


def _row_id_errors(users: Column, wanted: pd.Index) -> list[str]:
    repeated = pd.Index(users.codes).duplicated()
    errors = users.tally(repeated, "is repeated. Keep one row for each user.")
    misspelled, unknown = unknown_ids(users, wanted)
    errors += misspelled + users.tally(unknown, "isn't one of this track's users.")
    if len(missing := wanted[~among(wanted, users.values)]):
        errors.append(
            f"{users.file}: {len(missing):,} of {len(wanted):,} users are missing, "
            f"such as {missing[0]!r}."
        )
    return errors
