"""The rules of what a track asks for, at the level of items.

Tracks with equal tasks share their candidates and rankers. A track of groups has the task of
finding the items behind them.
"""

from dataclasses import dataclass, field

import numpy as np

from shortlist.competition.arrays import occurring
from shortlist.competition.errors import InputError
from shortlist.competition.history import History
from shortlist.competition.holdouts.holdout import Holdout
from shortlist.competition.lists import IdLists
from shortlist.competition.metrics.metric import PAIRS, TOP_K
from shortlist.competition.metrics.pair_metric import PairMetric
from shortlist.competition.reading.ids import among
from shortlist.competition.spec import TargetSpec
from shortlist.competition.table import TEST_IMPRESSIONS
from shortlist.competition.track import Track

# How far down a list of items is rolled up to groups.
ROLL_UP_DEPTH = 50
# Items are taken to repeat if this share of the items in users' latest steps are repeats.
REPEAT_SHARE = 0.02
# A sample holds inactive users if it has this many times as many users as are active in a fold.
MORE_THAN_ACTIVE = 1.5


@dataclass(frozen=True)
class Task:
    depth: int  # how many items a list needs
    repeats: bool  # whether a list may hold items that its user already has
    only_repeats: bool = False
    targets: dict[str, TargetSpec] = field(default_factory=dict)
    kinds: tuple[str, ...] = ()  # of the events that are labels; all if there is none
    candidates: IdLists | None = None  # the test's given lists
    owned_are_true: bool = False  # whether what a user already has counts among the true items
    scores_empty_truths: bool = False  # whether a request with no true item always counts
    output: str = TOP_K  # the kind of output that the rankers are trained for
    graded_events: bool = False  # whether an event's rating is its grade
    grades: dict[str, int] = field(default_factory=dict)  # by kind of event
    grade_gain: str = "binary"  # what the rankers take a grade to be worth, as in `Metric`
    # Whether the test asks about users who do nothing in it, so that a fold must too.
    counts_inactive_users: bool = False
    lists_hold_answers: bool = True  # whether every true item was put among the `candidates`
    positive_share: float | None = None  # of the test's pairs, if it is declared


def task_of(holdout: Holdout, track: Track) -> Task:
    spec, metric = track.spec, track.metric
    if spec.positive_share and not (isinstance(metric, PairMetric) and metric.needs_probabilities):
        raise InputError(
            f"tracks.{track.name}.positive_share shifts all probabilities alike, which can't "
            f"change {metric}. Remove it: it goes with log loss, and with F1 over pairs."
        )
    if spec.groups:
        return Task(ROLL_UP_DEPTH, _items_repeat(holdout, track), kinds=spec.kinds)
    repeats = spec.repeats
    if repeats is None:
        # What was shown must be ranked, whether or not its user has it.
        shown = TEST_IMPRESSIONS in holdout.data.tables
        repeats = spec.only_repeats or shown or _items_repeat(holdout, track)
    graded_events = holdout.data.spec.events.grade is not None
    inactive = metric.output == PAIRS and _asks_about_inactive_users(holdout, track)
    return Task(
        # Given candidates are all ranked anyway, so the rankers can learn for the first k.
        track.depth if track.candidates is None else track.metric.k,
        repeats,
        spec.only_repeats,
        spec.targets,
        spec.kinds,
        track.candidates,
        owned_are_true=not repeats and _asks_about_owned_items(holdout, track),
        scores_empty_truths=track.metric.output == PAIRS,
        output=track.metric.output,
        graded_events=graded_events,
        grades=spec.grades,
        grade_gain=track.metric.grade_gain if graded_events or spec.grades else "binary",
        counts_inactive_users=inactive,
        lists_hold_answers=not inactive or _lists_hold_answers(holdout, track),
        positive_share=spec.positive_share,
    )


def groups_repeat(holdout: Holdout, track: Track) -> bool:
    """Whether a track of groups may list those that a user has already bought from."""
    if track.spec.repeats is not None:
        return track.spec.repeats
    history = _training_history(holdout)
    rolled_up = history.rolled_up(holdout.data.groups[track.spec.groups or ""], repeats=True)
    return not history.ordered or _repeat_share(rolled_up, track.spec.kinds) >= REPEAT_SHARE


def _asks_about_owned_items(holdout: Holdout, track: Track) -> bool:
    """Whether the test asks if a user owns an item, rather than if they will acquire it.

    That is so where events have no order, and the test's pairs include what its users own.
    """
    if track.metric.output != PAIRS or (history := holdout.history).ordered:
        return False
    assert track.candidates is not None
    asked = track.candidates.matrix(track.rows, history.items.ids)[:, : len(history.items)]
    owned = history.bought[history.user_rows(track.users)]
    return bool(2 * owned.multiply(asked).sum() > owned.nnz)


def _asks_about_inactive_users(holdout: Holdout, track: Track) -> bool:
    """Unless the track says, it does if the sample has far more known users than are active."""
    if not holdout.has_inactive_users or track.spec.skip_empty:
        return False
    if track.spec.skip_empty is False:
        return True
    if (cut := holdout.nth_cut(1) or holdout.nth_cut(0)) is None:
        return False
    history, final = cut.history, holdout.history
    acting = cut.hidden.user[history.of_kinds(cut.hidden, track.spec.kinds)]
    active = occurring(history.known_users(acting), len(history.users))[history.seen].mean()
    asked = occurring(final.user_rows(track.users), len(final.users))[final.seen].mean()
    return bool(asked > min(MORE_THAN_ACTIVE * active, (1 + active) / 2))


def _lists_hold_answers(holdout: Holdout, track: Track) -> bool:
    """They do, unless best sellers are clearly in too few of the lists for that.

    An item would be in one more list for each sale, where the list didn't hold it anyway.
    """
    if (cut := holdout.nth_cut(1) or holdout.nth_cut(0)) is None:
        return True
    assert track.candidates is not None
    history, items = cut.history, len(cut.history.items)
    listed = track.candidates.matrix(track.rows, history.items.ids).sum(axis=0)[:items]
    own = among(cut.user_ids, track.users)[cut.hidden.user]
    hidden = cut.hidden.take(own & history.of_kinds(cut.hidden, track.spec.kinds))
    sales = np.bincount(np.unique([hidden.user, hidden.item], axis=1)[1], minlength=items)[:items]
    popularity = history.buyers - history.buyers.mean()
    expected = popularity @ sales * (1 - listed.mean() / len(track.rows))
    error = np.sqrt(popularity**2 @ listed)
    return bool(popularity @ listed + 3 * error >= expected)


def _training_history(holdout: Holdout) -> History:
    """The history that rules are inferred from: no label of fold 0 may decide one."""
    return cut.history if (cut := holdout.nth_cut(0)) else holdout.history


def _items_repeat(holdout: Holdout, track: Track) -> bool:
    history = _training_history(holdout)
    if history.ordered or holdout.hides_whole_pairs:
        return _repeat_share(history, track.spec.kinds) >= REPEAT_SHARE
    # No step is the latest, so any event beyond the first of its pair is a repeat.
    repeats = len(history.events) - history.bought.nnz
    return repeats / max(len(history.events), 1) >= REPEAT_SHARE


def _repeat_share(history: History, kinds: tuple[str, ...]) -> float:
    """The mean share of repeated items in a returning user's latest basket or step.

    Where only some `kinds` of event are labels, the latest step with such an event is used. The
    earlier events are of any kind, as what is bought was often viewed first.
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
