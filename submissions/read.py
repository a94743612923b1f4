"""Read predictions and truths: a column of users, and one of ids split by spaces."""

import logging
from collections.abc import Sequence
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from shortlist.competition.errors import InputError, suggest
from shortlist.competition.lists import IdLists
from shortlist.competition.reading.columns import Column
from shortlist.competition.reading.files import DataFile
from shortlist.competition.reading.ids import AS_TEXT, among, lost_zeros, mend_floats
from shortlist.competition.reading.list_files import ListFile, list_columns, require_header
from shortlist.competition.reading.tables import Table, open_table

log = logging.getLogger("shortlist")

USER_NAMES = ["user id", "customer id"]  # in any case and spacing
JOINS = "[,;'\\[\\]\u00a0\u3000]"  # what people and programs put round ids in place of a space


def read_lists(path: Path, column: str | None = None, encoding: str | None = None) -> IdLists:
    """`column` names the ids' column, where there are several beside the users'."""
    (table,) = _open([path], column, encoding)
    return _read(table, column).lists()


def read_pair(
    prediction: Path, truth: Path, column: str | None = None, encoding: str | None = None
) -> tuple[IdLists, IdLists]:
    """Both files, each helping to find the other's columns and to mend its ids."""
    ours, theirs = _open([prediction, truth], column, encoding)
    predicted = _read(ours, column, theirs.header)
    true = _read(theirs, column, ours.header if len(theirs.header) > 2 else [])
    require_header(ours.name, (predicted.users.name, predicted.entries.name), [true.users])
    require_header(theirs.name, (true.users.name, true.entries.name), [predicted.users])
    return (
        _mended(predicted, true.users.values, true.entries.values, theirs.name),
        _mended(true, predicted.users.values, predicted.entries.values, ours.name),
    )


def read_against(
    path: Path, users: pd.Index, ids: pd.Index, encoding: str | None = None
) -> IdLists:
    """A file for a track whose own `users` and `ids` show how to mend what was rewritten."""
    (table,) = _open([path], None, encoding)
    return _mended(_read(table, None), users, ids, "the competition's files")


def looks_like_placeholders(truth: IdLists) -> bool:
    """A sample submission gives every user the same list."""
    lengths = truth.lengths
    if len(truth) < 2 or lengths[0] == 0 or (lengths != lengths[0]).any():
        return False
    return bool((truth.codes.reshape(len(truth), -1) == truth.codes[: lengths[0]]).all())


def warn_if_unrelated(file: Path, lists: IdLists, truth_file: Path, truth: IdLists) -> None:
    if not among(lists.ids, truth.ids).any():
        log.warning("no id in %s is in %s: are they of the same track?", file, truth_file)


def _open(paths: list[Path], column: str | None, encoding: str | None) -> list[Table]:
    expected = [*USER_NAMES, column or "prediction"]
    tables = [
        open_table(DataFile.at(Path(path)).encoded(encoding), expected=expected) for path in paths
    ]
    if column and all(table.position(column) is None for table in tables):
        last = tables[-1]
        raise InputError(f"{last.name}: has no column {column!r}. {suggest(column, last.header)}")
    return tables


def _read(table: Table, column: str | None, other_header: Sequence[str] = ()) -> ListFile:
    shared = other_header[1:] if len(other_header) == 2 else []
    likely = [column] if column else [*shared, "prediction"]
    user, ids = list_columns(table, USER_NAMES, likely, "Choose one with --col.")
    file = ListFile.read(table, user, ids)
    require_header(table.name, (user, ids), [file.entries])
    return file


def _mended(file: ListFile, users: pd.Index, ids: pd.Index, source: str) -> IdLists:
    return file.mended(partial(_mend, users, source), partial(_mend, ids, source)).lists()


def _mend(known: pd.Index, source: str, column: Column) -> Column:
    column = mend_floats(column, known)
    if column.values.str.contains(JOINS).any():
        first = column.values.str.replace(rf"^(?:{JOINS})+|(?:{JOINS}).*$", "", regex=True)
        joined = among(first, known) & ~among(column.values, known)
        column.refuse(joined, "isn't one id. Split ids by plain spaces.")
    lost = lost_zeros(column.values, known)
    problem = f"lost the leading zeros that it has in {source}. {AS_TEXT}"
    # A single `7` against `007` may well be another id. Several are no coincidence.
    if np.count_nonzero(lost) > 1:
        column.refuse(lost, problem)
    elif lost.any():
        log.warning("%s", column.describe(int(lost[column.codes].argmax()), f"may have {problem}"))
    return column
