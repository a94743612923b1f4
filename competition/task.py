"""The rules of what a track asks for, at the level of items.

Tracks with equal tasks share their candidates and rankers. A track of groups has the task of
finding the items behind them.

A rule that the track doesn't state is inferred from the history of the fold that is validated on,
so that none of its labels decides one. The test has the rules of fold 0.
"""

from dataclasses import dataclass, field, replace

import numpy as np

from shortlist.competition.arrays import occurring
from shortlist.competition.clocks import Window
from shortlist.competition.errors import InputError
from shortlist.competition.history import History
from shortlist.competition.holdouts.cut import Cut
from shortlist.competition.holdouts.holdout import Holdout
from shortlist.competition.holdouts.time_windows import cut_window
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
    output: str = TOP_K  # the kind of output that the rankers are trained for
    graded_events: bool = False  # whether an event's rating is its grade
    grades: dict[str, int] = field(default_factory=dict)  # by kind of event
    grade_gain: str = "binary"  # what the rankers take a grade to be worth, as in `Metric`
    # Whether the test asks about users who do nothing in it, so that a fold must too.
    counts_inactive_users: bool = False
    lists_hold_answers: bool = True  # whether every true item was put among the `candidates`
    positive_share: float | None = None  # of the test's pairs, if it is declared

    @property
    def scores_empty_truths(self) -> bool:
        """Whether a request with no true item always counts."""
        return self.output == PAIRS


def task_of(holdout: Holdout, track: Track, number: int) -> Task:
    """For validating on the fold with that number."""
    spec, metric, known = track.spec, track.metric, _history_of(holdout, number)
    if spec.positive_share and not (isinstance(metric, PairMetric) and metric.needs_probabilities):
        raise InputError(
            f"tracks.{track.name}.positive_share shifts all probabilities alike, which can't "
            f"change {metric}. Remove it: it goes with log loss, and with F1 over pairs."
        )
    if spec.groups:
        return Task(ROLL_UP_DEPTH, _items_repeat(holdout, known, track), kinds=spec.kinds)
    repeats = spec.repeats
    if repeats is None:
        # What was shown must be ranked, whether or not its user has it.
        shown = TEST_IMPRESSIONS in holdout.data.tables
        repeats = spec.only_repeats or shown or _items_repeat(holdout, known, track)
    graded_events = holdout.data.spec.events.grade is not None
    inactive = metric.output == PAIRS and _asks_about_inactive_users(holdout, known, track)
    return Task(
        # Given candidates are all ranked anyway, so the rankers can learn for the first k.
        track.depth if track.candidates is None else metric.k,
        repeats,
        spec.only_repeats,
        spec.targets,
        spec.kinds,
        track.candidates,
        owned_are_true=not repeats and _asks_about_owned_items(holdout, known, track),
        output=metric.output,
        graded_events=graded_events,
        grades=spec.grades,
        grade_gain=metric.grade_gain if graded_events or spec.grades else "binary",
        counts_inactive_users=inactive,
        lists_hold_answers=not inactive or _lists_hold_answers(holdout, known, track),
        positive_share=spec.positive_share,
    )


def groups_repeat(holdout: Holdout, track: Track) -> bool:
    """Whether a track of groups may list those that a user has already bought from."""
    if track.spec.repeats is not None:
        return track.spec.repeats
    history = _history_of(holdout, 0)
    # Out-of-fold, every event is a label of some fold, and all the folds share this rule.
    if holdout.is_out_of_fold or not history.ordered:
        return True
    rolled_up = history.rolled_up(holdout.data.groups[track.spec.groups or ""], repeats=True)
    return _repeat_share(rolled_up, track.spec.kinds) >= REPEAT_SHARE


def _history_of(holdout: Holdout, number: int) -> History:
    return cut.history if (cut := holdout.nth_cut(number)) else holdout.history


def _asks_about_owned_items(holdout: Holdout, known: History, track: Track) -> bool:
    """Whether the test asks if a user owns an item, rather than if they will acquire it.

    That is so where events have no order, and the test's pairs include what its users own.
    """
    if track.metric.output != PAIRS or known.ordered:
        return False
    assert track.candidates is not None
    if shown := holdout.history.prefix_events:  # the test's own events, which no fold holds
        known = replace(holdout.history, events=holdout.history.events.take(slice(-shown, None)))
    asked = track.candidates.matrix(track.rows, known.items.ids)[:, : len(known.items)]
    owned = known.bought[known.user_rows(track.users)]
    return bool(2 * owned.multiply(asked).sum() > owned.nnz)


def _asks_about_inactive_users(holdout: Holdout, known: History, track: Track) -> bool:
    """Unless the track says, it does if the sample has far more known users than are active."""
    if not holdout.has_inactive_users or track.spec.skip_empty:
        return False
    if track.spec.skip_empty is False:
        return True
    cut, times = _inner_cut(holdout, known)
    if cut is None:
        return False
    history = cut.history
    acting = cut.hidden.user[history.of_kinds(cut.hidden, track.spec.kinds)]
    in_cut = occurring(history.known_users(acting), len(history.users))[history.seen].mean()
    active = 1 - (1 - in_cut) ** times
    asked = occurring(known.user_rows(track.users), len(known.users))[known.seen].mean()
    return bool(asked > min(MORE_THAN_ACTIVE * active, (1 + active) / 2))


def _lists_hold_answers(holdout: Holdout, known: History, track: Track) -> bool:
    """They do, unless best sellers are clearly in too few of the lists for that.

    An item would be in one more list for each sale, where the list didn't hold it anyway.
    """
    cut, times = _inner_cut(holdout, known)
    if cut is None:
        return True
    assert track.candidates is not None
    history, items = cut.history, len(cut.history.items)
    listed = track.candidates.matrix(track.rows, history.items.ids).sum(axis=0)[:items]
    own = among(cut.user_ids, track.users)[cut.hidden.user]
    hidden = cut.hidden.take(own & history.of_kinds(cut.hidden, track.spec.kinds))
    sales = np.bincount(np.unique([hidden.user, hidden.item], axis=1)[1], minlength=items)[:items]
    popularity = history.buyers - history.buyers.mean()
    expected = times * popularity @ sales * (1 - listed.mean() / len(track.rows))
    error = np.sqrt(popularity**2 @ listed)
    return bool(popularity @ listed + 3 * error >= expected)


def _inner_cut(holdout: Holdout, known: History) -> tuple[Cut | None, float]:
    """A cut of fold 0's history, and how many times as long as it a fold lasts.

    It is fold 1 or, where the log is too short for that, the later half of the history's days.
    """
    if (cut := holdout.nth_cut(1)) or not (known.has_calendar and len(known.events)):
        return cut, 1
    first, last = np.floor(known.events.time[[0, -1]])
    half = Window(np.ceil((first + last) / 2), last + 1)
    return cut_window(known, half, inner=False), known.window.days / half.days


def _items_repeat(holdout: Holdout, known: History, track: Track) -> bool:
    if known.ordered or holdout.hides_whole_pairs:
        return _repeat_share(known, track.spec.kinds) >= REPEAT_SHARE
    # No step is the latest, so any event beyond the first of its pair is a repeat.
    repeats = len(known.events) - known.bought.nnz
    return repeats / max(len(known.events), 1) >= REPEAT_SHARE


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
