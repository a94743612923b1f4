"""A track's two splits: what is known before each, whom it asks for, and the validation truth."""

from dataclasses import replace

import numpy as np
import pandas as pd
from scipy import sparse

from shortlist.competition.clocks import Steps
from shortlist.competition.competition import Competition
from shortlist.competition.errors import InputError
from shortlist.competition.history import History
from shortlist.competition.holdouts.holdout import Fold
from shortlist.competition.labels import hidden_items, rehearsed_candidates
from shortlist.competition.lists import IdLists
from shortlist.competition.reading.ids import among
from shortlist.competition.spec import Split
from shortlist.competition.task import ROLL_UP_DEPTH, Task
from shortlist.competition.track import Track

# Items are taken to repeat if this share of the validation pass's latest steps are repeats.
REPEAT_SHARE = 0.02
# Validation is on the test's own users only if this many of them have a hidden event.
FEWEST_OWN_USERS = 100


def history_before(competition: Competition, split: Split, track: Track | None = None) -> History:
    """If no fold can be cut, nothing is known before validation."""
    holdout = competition.holdout(track)
    if split == "test":
        return holdout.history
    if fold := holdout.fold(0):
        return fold.history
    return replace(holdout.history, events=holdout.history.events.take(slice(0)), openings=0)


def purchases_before(competition: Competition, split: Split, groups: str | None = None) -> IdLists:
    """Each buyer's distinct items or, with `groups`, the groups that those are in."""
    history = history_before(competition, split)
    buyers = np.flatnonzero(history.seen)
    bought = history.bought[buyers]
    if groups:
        target = competition.groups[groups]
        bought, ids = bought @ target.members(history.items), target.ids
    else:
        items = np.flatnonzero(np.bincount(bought.indices))
        bought, ids = bought[:, items], history.items.ids[items]
    return IdLists(history.users.ids[buyers], bought.indptr, bought.indices, ids)


def describe_split(competition: Competition, split: Split) -> str:
    """Such as "2011-10-14 to 2011-11-10", or "each user's last step"."""
    holdout = competition.holdout()
    if split == "test":
        return holdout.test_name
    return fold.name if (fold := holdout.fold(0)) else "nothing, as the log is too short"


def task_of(competition: Competition, track: Track) -> Task:
    spec = track.spec
    if spec.groups:
        return Task(ROLL_UP_DEPTH, _items_repeat(competition))
    return Task(
        spec.k,
        track_repeats(competition, track),
        spec.only_repeats,
        spec.targets,
        tuple(track.context),
        track.candidates,
        calibrated=track.metric.any_length,
    )


def track_repeats(competition: Competition, track: Track) -> bool:
    """May a list hold what its user already has? Unless the track says, the history does."""
    if track.spec.repeats is not None:
        return track.spec.repeats
    if track.spec.groups:
        history = _rehearsal(competition)
        rolled_up = history.rolled_up(competition.groups[track.spec.groups], repeats=True)
        return not history.ordered or _repeat_share(rolled_up) >= REPEAT_SHARE
    return track.spec.only_repeats or _items_repeat(competition)


def validation_truth(competition: Competition, track: Track, fold: int = 0) -> IdLists | None:
    """The true lists of the track's users in a fold, or None if the competition doesn't say."""
    if fold == 0 and competition.spec.splits:
        return track.validation
    if (cut := competition.holdout(track).fold(fold)) is None:
        return None
    truth = hidden_items(cut, task_of(competition, track))
    truth = truth.reindex(_validation_rows(competition, track, cut, truth.users))
    if len(truth.codes) == 0:
        return None
    if track.spec.groups:
        groups = competition.groups[track.spec.groups]
        members = groups.members(competition.items.reindex(truth.ids))
        truth = _lists(truth.users, truth.matrix(truth.users, truth.ids) @ members, groups.ids)
        # A user whose items are in no group has nothing to find.
        scored = (truth.lengths > 0) | (track.spec.skip_empty is False)
        truth = truth.reindex(truth.users[scored])
    return _with_none(truth, track.spec.none) if track.spec.none else truth


def allowed_items(competition: Competition, track: Track, split: Split) -> IdLists | None:
    """By row, the only items that a list may hold; None if the track gives no candidates."""
    if track.candidates is None or split == "test":
        return track.candidates
    fold, truth = competition.holdout(track).fold(0), validation_truth(competition, track)
    if fold is None or truth is None:
        raise InputError(f"{track.name} has no validation users in this data.")
    return rehearsed_candidates(fold, task_of(competition, track), truth.users.sort_values())


def _validation_rows(
    competition: Competition, track: Track, fold: Fold, rows: pd.Index
) -> pd.Index:
    """Those of the `rows` with hidden events that are like the test's, in the order of ids."""
    spec, test_users = track.spec, track.users_of(track.users, "test")
    if competition.holdout(track).keeps_users:
        own = rows[among(track.users_of(rows, "validation"), test_users)]
        rows = own if len(own) >= FEWEST_OWN_USERS else rows
    # A window or a random share may leave a test user with nothing to find.
    may_hide_nothing = not (competition.spec.splits or isinstance(fold.history.clock, Steps))
    if spec.skip_empty is False and may_hide_nothing:
        rows = rows.append(track.users).unique()
    if spec.audience:
        users = fold.history.user_rows(track.users_of(rows, "validation"))
        rows = rows[fold.history.audience(spec.audience)[users]]
    return rows.sort_values()


def _rehearsal(competition: Competition) -> History:
    """The history that rules are judged from: no validation label may decide one."""
    holdout = competition.holdout()
    return fold.history if (fold := holdout.fold(0)) else holdout.history


def _items_repeat(competition: Competition) -> bool:
    if "repeats" not in competition.facts:
        history = _rehearsal(competition)
        if competition.spec.splits and not history.ordered:
            # No step is the latest, so any event beyond the first of its pair is a repeat.
            share = (len(history.events) - history.bought.nnz) / max(len(history.events), 1)
        else:
            share = _repeat_share(history)
        competition.facts["repeats"] = share >= REPEAT_SHARE
    return competition.facts["repeats"]


def _repeat_share(history: History) -> float:
    """Of returning users' latest steps, the mean share that is of items they had before."""
    history = history.learnable
    latest = history.sequences.by_event() == 0
    now, before = (history.matrix(history.events.take(part)).sign() for part in (latest, ~latest))
    returning = np.diff(before.indptr) > 0
    if not returning.any():
        return 0.0
    return float(np.mean(now.multiply(before).sum(axis=1)[returning] / now.sum(axis=1)[returning]))


def _lists(users: pd.Index, matrix: sparse.csr_array, ids: pd.Index) -> IdLists:
    matrix = matrix.sorted_indices()
    return IdLists(users, matrix.indptr, matrix.indices, ids)


def _with_none(truth: IdLists, none: str) -> IdLists:
    """With the id `none` as the one entry of each empty list."""
    empty = sparse.csr_array((truth.lengths == 0)[:, None].astype(np.float32))
    matrix = sparse.hstack([truth.matrix(truth.users, truth.ids), empty], format="csr")
    return _lists(truth.users, matrix, truth.ids.insert(len(truth.ids), none))
