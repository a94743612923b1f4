"""Read predictions together with a file of labels, which stands in for a competition's ids."""

import logging
from pathlib import Path

import pandas as pd

from shortlist.competition.competition import Competition
from shortlist.competition.errors import InputError, suggest
from shortlist.competition.lists import IdLists
from shortlist.competition.reading.forms.long_lists import graded
from shortlist.competition.reading.ids import among
from shortlist.competition.reading.list_files import ListFile, named_columns, require_header
from shortlist.competition.reading.tables import SourceTable, plain_name
from shortlist.competition.text import text_index
from shortlist.competition.track import Track
from shortlist.submissions.laid_out import on_asked_pairs, with_matching_candidates
from shortlist.submissions.parse import CHOOSE_COLUMN, READ_AS_MISSING, parse_columns, parse_lists
from shortlist.submissions.read import is_for_other_users, with_known_spelling
from shortlist.submissions.slots import known_ids
from shortlist.submissions.sources import (
    FileOrTable,
    NamedTable,
    Source,
    file_or_table,
    open_source,
)

log = logging.getLogger("shortlist")


def read_with_truth(
    prediction: Source,
    truth: Source,
    competition: Competition | None = None,
    track: Track | None = None,
    *,
    column: str | None = None,
    encoding: str | None = None,
    of_pairs: bool = False,
) -> tuple[IdLists, IdLists]:
    """The predicted and the true lists. Each side helps to find the other's columns and ids.

    `column` names the column of ids in a table that has several. With `of_pairs`, they are for a
    metric of pairs.
    """
    ours = open_source(file_or_table(prediction, "the prediction"), column, encoding)
    theirs = open_source(file_or_table(truth, "the truth", is_truth=True), column, encoding)
    if column and ours.position(column) is None and theirs.position(column) is None:
        raise InputError(
            f"{theirs.name}: has no column {column!r}. {suggest(column, theirs.header)}"
        )
    known = known_ids(competition, track) if competition and track else text_index()

    def parse(table: SourceTable, other: SourceTable, ids: pd.Index) -> ListFile:
        hints = named_columns(other)[1:] if len(named_columns(other)) == 2 else []
        return parse_lists(
            table,
            competition,
            track,
            ids=known.append(ids),
            column=column,
            hints=hints if len(named_columns(table)) > 2 else [],
            of_pairs=of_pairs,
            advice=CHOOSE_COLUMN,
        )

    predicted = parse(ours, theirs, text_index())
    true = parse(theirs, ours, predicted.entries.values)
    lost = text_index(READ_AS_MISSING)
    if isinstance(ours, NamedTable) and len(lost := lost[among(lost, true.entries.values)]):
        predicted = parse(ours, theirs, lost)
    if _has_swapped_columns(predicted, true):
        # Users' ids hold no spaces, so the side where they seem to has its columns swapped.
        if predicted.users.values.str.contains(" ").any() or (true.lengths > 1).any():
            predicted = parse_columns(ours, [predicted.entries.name], predicted.users.name)
        else:
            true = parse_columns(theirs, [true.entries.name], true.users.name)
    for file, other in (predicted, true), (true, predicted):
        require_header(
            file.users, file.entries.name, other.entries.values.append(other.users.values)
        )
    predicted, true = with_matching_candidates(predicted, true)
    true = with_known_spelling(true, predicted.users.values, predicted.entries.values, ours.name)
    predicted = with_known_spelling(predicted, true.users.values, true.entries.values, theirs.name)
    lists = predicted.lists()
    if of_pairs and true.scores is not None:  # so it labels every pair that is asked
        lists = on_asked_pairs(ours.name, lists, true.lists())
    return lists, graded(true, theirs)


def looks_like_placeholders(truth: IdLists) -> bool:
    """A sample submission gives every user the same list."""
    lengths = truth.lengths
    if len(truth) < 2 or lengths[0] == 0 or (lengths != lengths[0]).any():
        return False
    return bool((truth.codes.reshape(len(truth), -1) == truth.codes[: lengths[0]]).all())


def warn_if_unrelated(
    file: FileOrTable | str, lists: IdLists, truth_file: Path | str, truth: IdLists
) -> None:
    if not among(lists.users, truth.users).any():
        log.warning("no user in %s is in %s: are they of the same split?", file, truth_file)
    elif not among(lists.ids, truth.ids).any():
        log.warning("no id in %s is in %s: are they of the same track?", file, truth_file)


def require_users_of(truth: Path, file: FileOrTable, lists: IdLists, users: pd.Index) -> None:
    """Refuse predictions for other `users` than those of a file of labels, whatever its split."""
    if is_for_other_users(lists, users):
        shared = among(users, lists.users).sum()
        raise InputError(
            f"{file}: has only {shared:,} of the {len(users):,} users in {truth}, so it is of "
            "another split or track. A run keeps its submission as TRACK.csv, and its validation "
            "predictions in its validation/ folder."
        )


def _has_swapped_columns(predicted: ListFile, true: ListFile) -> bool:
    """Whether one side's users were taken from the column that holds the other's lists."""
    if (
        plain_name(predicted.users.name)
        == plain_name(true.entries.name)
        != plain_name(true.users.name)
    ):
        return True
    if among(predicted.users.values, true.users.values).any():
        return False
    pairs = (predicted.entries, true.users), (true.entries, predicted.users)
    return any(len(ids) and among(ids.values, users.values).all() for ids, users in pairs)
