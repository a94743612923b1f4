"""The one reader of predictions: every verb gets the same lists from the same source."""

import logging
from pathlib import Path

import pandas as pd

from shortlist.competition.competition import Competition
from shortlist.competition.errors import InputError
from shortlist.competition.lists import IdLists
from shortlist.competition.reading.columns import Column
from shortlist.competition.reading.ids import KnownIds, among
from shortlist.competition.reading.list_files import ListFile
from shortlist.competition.spec import Split
from shortlist.competition.text import text_index
from shortlist.competition.track import Track
from shortlist.submissions.parse import parse_lists
from shortlist.submissions.slots import known_ids
from shortlist.submissions.sources import FileOrTable, Source, file_or_table, open_source

log = logging.getLogger("shortlist")

# A file is for the right users if it lists this share of them, or they are this share of its own.
LEAST_OVERLAP = 0.9
# What people and programs put round ids in place of a space.
LIST_PUNCTUATION = "[,;|'\"()\\[\\]{}\u00a0\u3000]"


def read_predictions(
    source: Source,
    competition: Competition | None = None,
    track: Track | None = None,
    split: Split | None = None,
    *,
    fold: int | None = None,
    encoding: str | None = None,
) -> IdLists:
    """Each user's list, best first, from a file, a DataFrame or a mapping.

    A table with a row for each user and id is ordered by its scores, which the result keeps, or
    else by its ranks, or else as it stands. No rule of the track is applied to the lists.

    With a `competition` and its `track`, the track's layout and column names are understood, and
    ids are spelled as its files spell them. With a `split` too, predictions for another split or
    track are refused. `fold` names one fold, in place of all that a run is scored on.
    """
    source = file_or_table(source, "the prediction")
    table = open_source(source, encoding=encoding)
    if competition is None or track is None:
        return parse_lists(table).lists()
    ids, users = known_ids(competition, track), track.rows if split else text_index()
    if split == "validation":
        users = competition.folds(track).require_validation(fold).truth.users
    file = parse_lists(table, competition, track, ids=ids)
    lists = with_known_spelling(file, users, ids, "the competition's files").lists()
    if split == "test":
        _require_test_users(source, lists, users)
    elif split == "validation":
        _require_validation_users(source, lists, users, track)
    if split:
        _require_known_ids(source, lists, ids)
    return lists


def with_known_spelling(file: ListFile, users: pd.Index, ids: pd.Index, source: str) -> ListFile:
    """With `51.0` as `51`, and so on. `source` names where the `users` and `ids` are from."""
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


def is_for_other_users(lists: IdLists, users: pd.Index) -> bool:
    """A file may be cut short, or list spare users. One that does both is of another split."""
    return bool(among(users, lists.users).sum() < LEAST_OVERLAP * min(len(lists), len(users)))


def _require_test_users(file: FileOrTable, lists: IdLists, users: pd.Index) -> None:
    if is_for_other_users(lists, users):
        wanted = among(lists.users, users)
        raise InputError(
            f"{file}: lacks {len(users) - wanted.sum():,} of the {len(users):,} users, and has "
            f"others, such as {lists.users[~wanted][0]!r}. "
            "Is it for another track, or for validation?"
        )


def _require_validation_users(
    file: FileOrTable, lists: IdLists, users: pd.Index, track: Track
) -> None:
    """Refuse a submission given in place of predictions for the validation `users`.

    It is for other users, or was made by a model that had seen the validation labels.
    """
    folder = file.absolute().parent if isinstance(file, Path) else None
    if folder and (run := folder / "run.json").is_file():
        raise InputError(
            f"{file} is a submission, and only Kaggle has its labels. "
            f"Its run keeps the validation predictions in {run.with_name('validation')}."
        )
    shared = int(among(users, lists.users).sum())
    if shared == len(users) == len(lists):
        return
    advice = "Give the validation predictions, which a run keeps in its validation/ folder."
    if is_for_other_users(lists, users):
        raise InputError(
            f"{file}: has only {shared:,} of the {len(users):,} validation users, "
            f"so it looks like a submission, or another track's file. {advice}"
        )
    test_users = len(lists) == len(track.rows) and among(track.rows, lists.users).all()
    if test_users and folder and folder.name != "validation":
        raise InputError(
            f"{file}: lists exactly the test users, so it looks like a submission. {advice} "
            "If that is what this file holds, move it into a folder of that name."
        )


def _require_known_ids(file: FileOrTable, lists: IdLists, ids: pd.Index) -> None:
    """Refuse a file whose ids are mostly unknown, and warn of a few."""
    unknown = ~among(lists.ids, ids)[lists.codes]
    if count := int(unknown.sum()):
        example = lists.ids[lists.codes[unknown.argmax()]]
        problem = f"{file}: {count:,} of {len(unknown):,} ids are unknown, such as {example!r}"
        if 2 * count > len(unknown):
            raise InputError(f"{problem}. Is it for another track, or were its ids rewritten?")
        log.warning("%s, and earn nothing", problem)
