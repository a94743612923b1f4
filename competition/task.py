"""What a track asks for at the level of items.

Tracks with equal tasks share their candidates and rankers. A track of groups has the task of
finding the items behind them.
"""

from dataclasses import dataclass, field

import numpy as np

from shortlist.competition.competition import Competition
from shortlist.competition.history import History
from shortlist.competition.lists import IdLists
from shortlist.competition.spec import TargetSpec
from shortlist.competition.track import Track

# How far down a list of items is rolled up to groups.
ROLL_UP_DEPTH = 50
# Items are taken to repeat if this share of the validation pass's latest steps are repeats.
REPEAT_SHARE = 0.02


@dataclass(frozen=True)
class Task:
    depth: int  # how many items a list needs
    repeats: bool
    only_repeats: bool = False
    targets: dict[str, TargetSpec] = field(default_factory=dict)
    kinds: tuple[str, ...] = ()  # of the events that are labels; all if there is none
    candidates: IdLists | None = None  # the test's given lists
    calibrated: bool = False  # whether probabilities matter, and not only their order
    of_pairs: bool = False  # whether every candidate is scored by its probability, and no list is
    labelled: bool = False  # whether the training rows are requests like the test's


def task_of(competition: Competition, track: Track) -> Task:
    spec = track.spec
    if spec.groups:
        return Task(ROLL_UP_DEPTH, _items_repeat(competition, track), kinds=spec.kinds)
    return Task(
        # Given candidates are all ranked anyway, so the rankers can learn for the first k.
        track.depth if track.requests.candidates is None else track.metric.k,
        track_repeats(competition, track),
        spec.only_repeats,
        spec.targets,
        spec.kinds,
        track.requests.candidates,
        calibrated=track.metric.any_length or track.metric.of_pairs,
        of_pairs=track.metric.of_pairs,
        labelled=competition.spec.labelled_rows,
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


def owned_items_are_true(competition: Competition, track: Track) -> bool:
    """Whether a pair's probability is that of its user having the item, and not of getting it.

    That is so where nothing has an order, and the test asks about the items that its users have.
    """
    history, test = competition.holdout(track).history, track.requests
    if not track.metric.of_pairs or history.ordered or track_repeats(competition, track):
        return False
    assert test.candidates is not None
    asked = test.candidates.matrix(test.ids, history.items.ids)[:, : len(history.items)]
    owned = history.bought[history.user_rows(test.users)]
    return bool(2 * owned.multiply(asked).sum() > owned.nnz)


def _rehearsal(competition: Competition, track: Track) -> History:
    """The history that rules are judged from: no validation label may decide one."""
    holdout = competition.holdout(track)
    return fold.history if (fold := holdout.fold(0)) else holdout.history


def _items_repeat(competition: Competition, track: Track) -> bool:
    if (fact := f"repeats of {track.name}") not in competition.facts:
        history = _rehearsal(competition, track)
        if (competition.spec.splits or competition.spec.labelled_rows) and not history.ordered:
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
