"""Read a prediction file from anywhere, making sure that it is for this track and split."""

import logging
from pathlib import Path

import pandas as pd

from shortlist.competition.competition import Competition, Track
from shortlist.competition.errors import InputError
from shortlist.competition.lists import IdLists
from shortlist.competition.reading.ids import among
from shortlist.competition.splits import validation_truth
from shortlist.submissions.read import read_against
from shortlist.submissions.slots import known_ids

logger = logging.getLogger("shortlist")

# A file is for the right users if it lists this share of them, or they are this share of its own.
LEAST_OVERLAP = 0.9


def required_truth(competition: Competition, track: Track, fold: int = 0) -> IdLists:
    if (truth := validation_truth(competition, track, fold)) is None:
        raise InputError(f"{track.name} has no validation labels in this data to score against.")
    return truth


def read_validation(
    file: Path, competition: Competition, track: Track, users: pd.Index, encoding: str | None = None
) -> IdLists:
    """Predictions for the `users` of a fold."""
    ids = known_ids(competition, track)
    lists = read_against(file, users, ids, encoding)
    refuse_submission(file, lists, users, track)
    _require_known_ids(file, lists, ids)
    return lists


def read_submission(file: Path, competition: Competition, track: Track) -> IdLists:
    """Predictions for the test users."""
    ids, users = known_ids(competition, track), track.users
    lists = read_against(file, users, ids)
    wanted = among(lists.users, users)
    if _is_for_other_users(int(wanted.sum()), len(lists), len(users)):
        raise InputError(
            f"{file}: lacks {len(users) - wanted.sum():,} of the {len(users):,} users, and has "
            f"others, such as {lists.users[~wanted][0]!r}. "
            "Is it for another track, or for validation?"
        )
    _require_known_ids(file, lists, ids)
    return lists


def refuse_submission(
    file: Path, lists: IdLists, users: pd.Index, track: Track | None = None
) -> None:
    """Refuse a submission given in place of predictions for the validation `users`.

    It is for other users, or was made by a model that had seen the validation labels.
    """
    if (run := file.absolute().parent / "run.json").is_file():
        raise InputError(
            f"{file} is a submission, and only Kaggle has its labels. "
            f"Its run keeps the validation predictions in {run.with_name('validation')}."
        )
    shared = int(among(users, lists.users).sum())
    if shared == len(users) == len(lists):
        return
    advice = "Give the validation predictions, which a run keeps in its validation/ folder."
    if _is_for_other_users(shared, len(lists), len(users)):
        raise InputError(
            f"{file}: has only {shared:,} of the {len(users):,} validation users, "
            f"so it looks like a submission, or another track's file. {advice}"
        )
    test_users = track and len(lists) == len(track.users) and among(track.users, lists.users).all()
    if test_users and file.absolute().parent.name != "validation":
        raise InputError(
            f"{file}: lists exactly the test users, so it looks like a submission. {advice} "
            "If that is what this file holds, move it into a folder of that name."
        )


def _is_for_other_users(shared: int, listed: int, wanted: int) -> bool:
    """A file may be cut short, or list spare users. One that does both is of another split."""
    return shared < LEAST_OVERLAP * min(listed, wanted)


def _require_known_ids(file: Path, lists: IdLists, ids: pd.Index) -> None:
    """Refuse a file whose ids are mostly unknown, and warn of a few."""
    unknown = ~among(lists.ids, ids)[lists.codes]
    if count := int(unknown.sum()):
        example = lists.ids[lists.codes[unknown.argmax()]]
        problem = f"{file}: {count:,} of {len(unknown):,} ids are unknown, such as {example!r}"
        if 2 * count > len(unknown):
            raise InputError(f"{problem}. Is it for another track, or were its ids rewritten?")
        logger.warning("%s, and earn nothing", problem)
