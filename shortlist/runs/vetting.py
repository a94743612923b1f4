"""Is a file that is given to `compare` or `blend` really for this track and split?"""

import logging
from pathlib import Path

import pandas as pd

from shortlist.competition.competition import Track
from shortlist.competition.errors import InputError
from shortlist.competition.lists import IdLists
from shortlist.competition.reading.ids import among

logger = logging.getLogger("shortlist")


def for_other_users(shared: int, listed: int, wanted: int) -> bool:
    """A file may be cut short, or list spare users. One that does both is of another split."""
    return shared < 0.9 * min(listed, wanted)


def require_validation(
    file: Path, lists: IdLists, users: pd.Index, track: Track | None = None
) -> None:
    """Refuse a submission given in place of predictions for the validation `users`.

    It is for other users, or was made by a model that had seen the validation labels.
    """
    shared = int(among(users, lists.users).sum())
    if shared == len(users) == len(lists):
        return
    advice = "Give the validation predictions, which a run keeps in its validation/ folder."
    if for_other_users(shared, len(lists), len(users)):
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


def require_known_ids(file: Path, lists: IdLists, ids: pd.Index) -> None:
    """Refuse a file whose ids are mostly unknown, and warn of a few."""
    unknown = ~among(lists.ids, ids)[lists.codes]
    if count := int(unknown.sum()):
        example = lists.ids[lists.codes[unknown.argmax()]]
        problem = f"{file}: {count:,} of {len(unknown):,} ids are unknown, such as {example!r}"
        if 2 * count > len(unknown):
            raise InputError(f"{problem}. Is it for another track, or were its ids rewritten?")
        logger.warning("%s, and earn nothing", problem)
