"""Read predictions and truths: from files, tables or mappings, with a row for each user or id."""

import logging
from collections.abc import Mapping, Sequence
from os import PathLike
from pathlib import Path
from typing import Any, TypeAlias

import pandas as pd

from shortlist.competition.errors import InputError, suggest
from shortlist.competition.lists import IdLists
from shortlist.competition.reading.columns import LIST_MARK, Column
from shortlist.competition.reading.files import DataFile
from shortlist.competition.reading.folder import open_table
from shortlist.competition.reading.forms.long_lists import (
    RANKS,
    beside_ids,
    numbers_at,
    ordering_column,
    relevant,
    wide_form,
)
from shortlist.competition.reading.frames import FrameTable, is_frame
from shortlist.competition.reading.ids import KnownIds, among
from shortlist.competition.reading.list_cells import PRINTED, THOUSANDS, in_any_style
from shortlist.competition.reading.list_files import (
    ListFile,
    list_columns,
    named_columns,
    require_header,
)
from shortlist.competition.reading.tables import SourceTable, plain_name
from shortlist.competition.text import text_index
from shortlist.competition.track import Track
from shortlist.submissions.laid_out import (
    ITEM_NAMES,
    LIST_NAMES,
    USER_NAMES,
    in_layout_of,
    in_own_layout,
    on_asked_pairs,
    with_like_candidates,
)
from shortlist.submissions.mappings import as_frame
from shortlist.submissions.targets import by_target
from shortlist.submissions.ties import with_ties_broken

log = logging.getLogger("shortlist")

# A path, a mapping or Series from each user to their ids, or a table of pandas, Polars or Arrow.
Source: TypeAlias = Any

# `pd.read_csv` takes a cell that holds just one of these for a missing value.
READ_AS_MISSING = ["None", "NA", "N/A", "n/a", "null", "NULL", "nan", "NaN"]
# What people and programs put round ids in place of a space.
LIST_PUNCTUATION = "[,;|'\"()\\[\\]{}\u00a0\u3000]"
CHOOSE_COLUMN = "Choose one with --col or, for a column of scores, name it `score`."
KEEP_COLUMN = "Name a column of lists `prediction`, one of ids `item`, and one of scores `score`."


class NamedTable(FrameTable):
    """Predictions in memory. A message calls them by their name, as it calls a file by its path."""

    def __str__(self) -> str:
        return self.name


class PartOfFile(NamedTable):
    """Some columns of the file whose path is its name."""


FileOrTable: TypeAlias = Path | NamedTable


def open_predictions(path: Path, encoding: str | None = None) -> SourceTable:
    return _open(path, str(path), None, encoding)


def read_lists(source: Source, column: str | None = None, encoding: str | None = None) -> IdLists:
    """`column` names the ids' column, where there are several beside the users'.

    A table with a row for each user and id is ordered by its scores, which the result keeps, or
    else by its ranks, or else as it stands.
    """
    table = _open(source, "the prediction", column, encoding)
    _require_column(column, [table])
    return (in_own_layout(table, column) or _read(table, column, advice=CHOOSE_COLUMN)).lists()


def read_pair(
    prediction: Source,
    truth: Source,
    column: str | None = None,
    encoding: str | None = None,
    *,
    of_pairs: bool = False,
    track: Track | None = None,
) -> tuple[IdLists, IdLists]:
    """Both, each helping to find the other's columns and to match its ids.

    With `of_pairs`, they are for a metric of pairs. Either may be in the layout of the `track`.
    """
    ours = _open(prediction, "the prediction", column, encoding)
    theirs = _open(truth, "the truth", column, encoding, is_truth=True)
    if track:
        ours, theirs = (by_target(one, track.spec.targets, USER_NAMES) for one in (ours, theirs))
    _require_column(column, [ours, theirs])

    def read(table: SourceTable, other: SourceTable, known: pd.Index | None = None) -> ListFile:
        shared = named_columns(other)[1:] if len(named_columns(other)) == 2 else []
        hints = shared if len(named_columns(table)) > 2 else []
        file = (
            (in_layout_of(track, table) if track and not column else None)
            or in_own_layout(table, column, of_pairs)
            or _read(table, column, hints, CHOOSE_COLUMN, known=known)
        )
        return track.spelling.read(file) if track else file

    predicted = read(ours, theirs)
    true = read(theirs, ours, predicted.entries.values)
    none = text_index([track.spec.none] if track and track.spec.none else [])
    ids = none.append([predicted.entries.values, true.entries.values])
    if (restored := _with_lost_id(ours, ids)) is not ours:
        predicted = read(ours := restored, theirs)
    if (restored := _with_lost_id(theirs, ids)) is not theirs:
        true = read(theirs := restored, ours, predicted.entries.values)
    if _has_swapped_columns(predicted, true):
        # Users' ids hold no spaces, so the side where they seem to has its columns swapped.
        if predicted.users.values.str.contains(" ").any() or (true.lengths > 1).any():
            predicted = _read(ours, predicted.users.name, users=[predicted.entries.name])
        else:
            true = _read(theirs, true.users.name, users=[true.entries.name])
    for file, other in (predicted, true), (true, predicted):
        require_header(
            file.users, file.entries.name, other.entries.values.append(other.users.values)
        )
    predicted, true = with_like_candidates(predicted, true)
    true = _matched(true, predicted.users.values, predicted.entries.values, ours.name)
    predicted = _matched(predicted, true.users.values, true.entries.values, theirs.name)
    lists = predicted.lists()
    if of_pairs and true.scores is not None:  # so it labels every pair that is asked
        lists = on_asked_pairs(ours.name, lists, true.lists())
    return lists, relevant(true).lists()


def read_against(
    source: Source, track: Track, users: pd.Index, ids: pd.Index, encoding: str | None = None
) -> IdLists:
    """For a track whose own `users` and `ids` show how to read ids that were rewritten."""
    file = track.spelling.read(
        read_any(_open(source, "the prediction", None, encoding), track, ids)
    )
    return _matched(file, users, ids, "the competition's files").lists()


def read_any(table: SourceTable, track: Track, ids: pd.Index) -> ListFile:
    """In the track's layout or in any other, with its `ids` spelled as the table has them."""
    table = by_target(_with_lost_id(table, ids), track.spec.targets, USER_NAMES)
    return (
        in_layout_of(track, table)
        or in_own_layout(table)
        or _read(table, hints=[track.layout.item_column], users=_row_names(track), known=ids)
    )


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


def _open(
    source: Source, name: str, column: str | None, encoding: str | None, is_truth: bool = False
) -> SourceTable:
    """`name` is what messages call a source that is no file."""
    if isinstance(source, SourceTable):
        return source
    if isinstance(source, str | PathLike):
        file = DataFile.at(Path(source)).with_encoding(encoding)
        return open_table(file, expected=[*USER_NAMES, column or "prediction"])
    if isinstance(source, Mapping | pd.Series):
        return as_frame(source, name, is_truth)
    if is_frame(source):
        return FrameTable(name, source)
    raise InputError(
        f"a {type(source).__name__} can't be scored. Give a file, a mapping, a Series or a table."
    )


def _with_lost_id(table: SourceTable, ids: pd.Index) -> SourceTable:
    """A frame's missing cells, as the one of the `ids` that pandas would have read as missing."""
    if not isinstance(table, FrameTable):
        return table
    others = beside_ids(table, ordering_column(table))
    lost = ids[among(ids, text_index(READ_AS_MISSING))].unique()
    if len(lost) != 1 or len(named_columns(table)) != 2 + len(others):
        return table
    _, column = list_columns(table, USER_NAMES, [*ITEM_NAMES, *LIST_NAMES], KEEP_COLUMN, others)
    return table.filled(column, lost[0])


def _require_column(column: str | None, tables: list[SourceTable]) -> None:
    if column and all(table.position(column) is None for table in tables):
        last = tables[-1]
        raise InputError(f"{last.name}: has no column {column!r}. {suggest(column, last.header)}")


def _row_names(track: Track) -> list[str]:
    return [track.layout.row_column, "row", *USER_NAMES]


def _single_ids(table: SourceTable, user: str, ids: str, known: pd.Index | None) -> pd.Index | None:
    """Beside a score or a rank, a user who has several rows has one id in each, spaces and all."""
    head = table.head([user, ids])
    if len(head[user].values) == len(head) or not head[ids].values.str.contains("[ ,]").any():
        return known
    cells = table.read([ids])[ids]
    return cells.values[~cells.matches(f"{PRINTED}|{THOUSANDS}|{LIST_MARK}.*")]


def _read(
    table: SourceTable,
    column: str | None = None,
    hints: Sequence[str] = (),
    advice: str = KEEP_COLUMN,
    users: Sequence[str] = USER_NAMES,
    known: pd.Index | None = None,
) -> ListFile:
    """The ids are in `column`, or else in one that `hints` or their usual names point to."""
    if (ordering := ordering_column(table)) == plain_name(column or ""):
        ordering = None
    likely = [*filter(None, [column]), *hints, *(ITEM_NAMES if ordering else []), *LIST_NAMES]
    user, ids = list_columns(table, users, likely, advice, beside_ids(table, ordering))
    file = ListFile.read(
        table, user, ids, in_any_style(_single_ids(table, user, ids, known) if ordering else known)
    )
    require_header(file.users, ids, file.entries.values)
    file = wide_form(file, table, ordering)
    has_ties = file.tied is not None and file.tied.any()
    if has_ties and ordering not in RANKS and "rank" in beside_ids(table, ordering):
        return with_ties_broken(file, numbers_at(table, "rank", file.entries.rows))
    return with_ties_broken(file)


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


def _matched(file: ListFile, users: pd.Index, ids: pd.Index, source: str) -> ListFile:
    file = file.matched(KnownIds([(source, users)]), KnownIds([(source, ids)]))
    _require_single_ids(file.users, users)
    _require_single_ids(file.entries, ids)
    return file


def _require_single_ids(column: Column, known: pd.Index) -> None:
    if column.values.str.contains(LIST_PUNCTUATION).any():
        all_but_first = rf"^(?:{LIST_PUNCTUATION})+|(?:{LIST_PUNCTUATION}).*$"
        first = column.values.str.replace(all_but_first, "", regex=True)
        several = among(first, known) & ~among(column.values, known)
        column.refuse(several, "isn't one id. Split ids by plain spaces, or by commas.")
