"""A track's two splits: what is known before each, and what it asks for."""

from dataclasses import replace

import numpy as np

from shortlist.competition.competition import Competition
from shortlist.competition.history import History
from shortlist.competition.lists import IdLists
from shortlist.competition.spec import Split
from shortlist.competition.task import ROLL_UP_DEPTH, Task
from shortlist.competition.track import Track

# Items are taken to repeat if this share of the validation pass's latest steps are repeats.
REPEAT_SHARE = 0.02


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
        return Task(ROLL_UP_DEPTH, _items_repeat(competition, track), kinds=spec.kinds)
    return Task(
        track.metric.k,
        track_repeats(competition, track),
        spec.only_repeats,
        spec.targets,
        spec.kinds,
        track.requests.candidates,
        calibrated=track.metric.any_length or track.metric.of_pairs,
        of_pairs=track.metric.of_pairs,
    )


def track_repeats(competition: Competition, track: Track) -> bool:
    """May a list hold what its user already has? Unless the track says, the history does."""
    if track.spec.repeats is not None:
        return track.spec.repeats
    if track.spec.groups:
        history = _rehearsal(competition, track)
        rolled_up = history.rolled_up(competition.groups[track.spec.groups], repeats=True)
        return not history.ordered or _repeat_share(rolled_up, track.spec.kinds) >= REPEAT_SHARE
    # What was shown must be ranked, whether or not its user has it.
    shown = competition.pending is not None
    return track.spec.only_repeats or shown or _items_repeat(competition, track)


def _rehearsal(competition: Competition, track: Track) -> History:
    """The history that rules are judged from: no validation label may decide one."""
    holdout = competition.holdout(track)
    return fold.history if (fold := holdout.fold(0)) else holdout.history


def _items_repeat(competition: Competition, track: Track) -> bool:
    if (fact := f"repeats of {track.name}") not in competition.facts:
        history = _rehearsal(competition, track)
        if (competition.spec.splits or competition.spec.take == "rows") and not history.ordered:
            # No step is the latest, so any event beyond the first of its pair is a repeat.
            share = (len(history.events) - history.bought.nnz) / max(len(history.events), 1)
        else:
            share = _repeat_share(history, track.spec.kinds)
        competition.facts[fact] = share >= REPEAT_SHARE
    return competition.facts[fact]


def _repeat_share(history: History, kinds: tuple[str, ...]) -> float:
    """Of returning users' latest steps, the mean share that is of items they had before.

    Where only some `kinds` count, it is the latest step of those: what is bought was often viewed.
    """
    history = history.learnable
    scored, steps_ago = history.of_kinds(history.events, kinds), history.sequences.by_event()
    last = history.sequences.latest_step(history.events.user, scored)[history.events.user]
    parts = scored & (steps_ago == last), steps_ago > last
    now, before = (history.matrix(history.events.take(part)).sign() for part in parts)
    returning = np.diff(before.indptr) > 0
    if not returning.any():
        return 0.0
    return float(np.mean(now.multiply(before).sum(axis=1)[returning] / now.sum(axis=1)[returning]))
