"""A prediction's score against a truth, with their rows joined by id."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import pandas as pd

from shortlist.competition.arrays import Bools, Floats, Ints, changes
from shortlist.competition.errors import InputError
from shortlist.competition.lists import IdLists
from shortlist.competition.metrics.metric import Hits, Metric, NoScore
from shortlist.competition.metrics.pair_metric import PairMetric
from shortlist.competition.reading.ids import locate

SLOTS_PER_BLOCK = 2_000_000


@dataclass(frozen=True)
class Score:
    value: float
    users: pd.Index  # (users,) who was scored, in the truth's order
    per_user: Floats  # (users,) whose mean is `value`
    per_item: pd.Series  # by predicted id, the part of `value` that its hits earned
    missing: int  # scored users with no prediction, who count as 0
    extra: int  # predicted users who aren't in the truth, and are ignored
    empty: int  # users with an empty truth, who count as 0 unless skipped
    lower_is_better: bool = False
    clusters: Ints | None = None  # (users,) as in the truth


def score_each_list(
    prediction: IdLists, truth: IdLists, metric: Metric, skip_empty: bool | None = False
) -> Score:
    """The score under a metric of lists, over the truth's users."""
    empty = truth.lengths == 0
    scored = ~(empty & bool(skip_empty))
    if not scored.any():
        raise InputError("the truth has no user with an item, so there is nothing to score.")
    if metric.needs_both_classes:
        scored &= has_both_classes(prediction, truth, metric)
    relevant = truth.matrix(truth.users, prediction.ids)
    # Users who aren't in the truth are at -1, a spare place at the end.
    places = locate(prediction.users, truth.users)
    worth, shares = np.zeros((2, len(truth) + 1))
    mix = None if truth.weights is None else truth.weights[scored]
    shares[:-1][scored] = metric.shares(truth.users[scored], np.diff(relevant.indptr)[scored], mix)
    earned = np.zeros(len(prediction.ids))
    for start, end in _blocks(prediction.offsets):
        offsets = prediction.offsets[start : end + 1]
        rows = np.repeat(np.arange(end - start, dtype=np.int32), np.diff(offsets))
        slots = np.arange(offsets[0], offsets[-1]) - offsets[rows]
        items, block = prediction.codes[offsets[0] : offsets[-1]], places[start:end]
        tied = None
        if metric.averages_ties and prediction.has_ties and prediction.scores is not None:
            slots, tied = _shared_slots(rows, slots, prediction.scores[offsets[0] : offsets[-1]])
        kept = slots < metric.k if metric.at_k else slice(None)
        tied = None if tied is None else tied[kept]
        hits = Hits.find(rows[kept], slots[kept], items[kept], relevant[block], tied)
        worth[block] = metric.worth(hits) * shares[block]
        earned += np.bincount(hits.item, _split_among_hits(worth[block], hits), len(earned))
    per_user = worth[:-1][scored]
    return Score(
        float(per_user.mean()),
        truth.users[scored],
        per_user,
        pd.Series(earned / len(per_user), prediction.ids),
        missing=len(per_user) - int(scored[places[places >= 0]].sum()),
        extra=int((places < 0).sum()),
        empty=int(empty.sum()),
        lower_is_better=metric.lower_is_better,
        clusters=None if truth.clusters is None else truth.clusters[scored],
    )


def has_both_classes(lists: IdLists, truth: IdLists, metric: Metric) -> Bools:
    """(truth's users,) whether each has a true item, and a false one or one of another grade."""
    listed, true = (one.matrix(truth.users, lists.ids) for one in (lists, truth))
    listed.resize(true.shape)
    both: Bools = (truth.lengths > 0) & (np.diff((listed != true.sign()).indptr) > 0)
    if truth.grades is not None:
        differs = changes(truth.grades) & ~changes(truth.rows)
        both[truth.rows[differs]] = True
    if not both.any():
        raise NoScore(
            f"{metric} is undefined, as no list has both a true item and a false one. "
            "List every candidate, check the labels, or choose another metric."
        )
    return both


def _shared_slots(rows: Ints, slots: Ints, scores: Floats) -> tuple[Ints, Ints]:
    """(entries,) the first slot of each entry's tie group, and the group's size."""
    starts = np.flatnonzero(changes(rows) | changes(scores))
    sizes = np.diff(starts, append=len(rows))
    return np.repeat(slots[starts], sizes), np.repeat(sizes, sizes)


def score_pairs(prediction: IdLists, truth: IdLists, metric: PairMetric) -> Score:
    """The score under a metric of pairs, over every predicted pair of the truth's rows.

    A true pair that isn't predicted counts as the worst possible prediction. So does one false
    pair for each row that has neither a prediction nor a true item.
    """
    require_scores("the prediction", prediction, metric)
    if len(truth) == 0:
        raise InputError("the truth has no user, so there is nothing to score.")
    given = prediction.reindex(truth.users)
    assert given.scores is not None
    omitted = (given.find(truth) < 0) & (truth.find(truth) == np.arange(len(truth.codes)))
    unanswered = np.flatnonzero(given.lengths + truth.lengths == 0)
    rows = np.concatenate([given.rows, truth.rows[omitted], unanswered])
    true = np.concatenate([truth.find(given) >= 0, omitted[omitted], unanswered < 0])
    scores = np.append(given.scores.astype(float), np.full(len(rows) - len(given.codes), np.nan))
    weights = np.ones(len(rows)) if truth.weights is None else truth.weights[rows].astype(float)
    added, influence = metric.parts(scores, true, weights * truth.class_weights(true))
    value = float(added.sum())
    return Score(
        value,
        truth.users,
        # With these a mean's standard error is that of the score, clustered by row.
        value + len(truth) * np.bincount(rows, influence, len(truth)),
        pd.Series(np.bincount(given.codes, added[: len(given.codes)], len(given.ids)), given.ids),
        missing=int((given.lengths == 0).sum()),
        extra=int((locate(prediction.users, truth.users) < 0).sum()),
        empty=int((truth.lengths == 0).sum()),
        lower_is_better=metric.lower_is_better,
        clusters=truth.clusters,
    )


def require_scores(name: object, lists: IdLists, metric: PairMetric) -> None:
    """Refuse predictions that a metric of pairs can't score."""
    if lists.scores is None:
        raise InputError(
            f"{name}: holds lists, but {metric} needs a number for each pair. Give the sample's "
            "layout, or the columns user, item and score."
        )
    outside = (lists.scores < 0) | (lists.scores > 1)
    if metric.needs_probabilities and outside.any():
        at = int(outside.argmax())
        raise InputError(
            f"{name}: gives {lists.scores[at]:g} to {lists.users[lists.rows[at]]!r} and "
            f"{lists.ids[lists.codes[at]]!r}, but {metric} needs probabilities, from 0 to 1."
        )


def _split_among_hits(worth: Floats, hits: Hits) -> Floats:
    """(hits,) each user's score, split among their hits in proportion to 1 / rank."""
    part = 1 / hits.place
    return worth[hits.row] * part / hits.total(part)[hits.row]


def _blocks(offsets: Ints) -> Iterator[tuple[int, int]]:
    """Spans of users whose lists hold about SLOTS_PER_BLOCK ids."""
    starts = np.searchsorted(offsets, np.arange(0, offsets[-1], SLOTS_PER_BLOCK))
    return pairwise(sorted({0, *starts.tolist(), len(offsets) - 1}))
