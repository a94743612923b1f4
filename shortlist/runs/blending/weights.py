"""Blend weights: those given, or those searched on validation labels."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import isfinite

import numpy as np
from scipy import sparse

from shortlist.competition.arrays import Floats, Ints
from shortlist.competition.errors import InputError
from shortlist.competition.lists import IdLists
from shortlist.competition.metrics.metric import NoScore
from shortlist.competition.metrics.pair_metric import PairMetric
from shortlist.ensembles.blend import search_weights
from shortlist.runs.blending.averaging import Average
from shortlist.runs.blending.fusion import Fusion

USER_FOLDS = 5
# A search looks at no more users than fill this many slots of a member's lists.
SEARCH_SLOTS = 1_000_000
# Weights are searched no finer than this, and for no smaller gain.
LEAST_STEP, LEAST_GAIN = 1 / 16, 1e-6


@dataclass(frozen=True)
class Search:
    weights: list[float]  # from all the users, for the submission
    held_out: Sequence[tuple[Ints, list[float]]]  # each fold's rows, with the others' weights


def as_shares(weights: Sequence[float], members: int) -> list[float]:
    """The weights, scaled to a sum of 1."""
    if len(weights) != members:
        raise InputError(f"`weights` needs {members} numbers, one a member, not {len(weights)}.")
    if not (isfinite(total := sum(weights)) and min(weights) >= 0 and total > 0):
        raise InputError("the weights must be finite, none below 0 and at least one above.")
    return [weight / total for weight in weights]


def search(fusion: Fusion | Average, truth: IdLists, seed: int) -> Search:
    """Cross-validate over users, so that no user's labels choose the weights of their own list."""
    user, names = (
        fusion.rules.competition.folds(fusion.rules.track)
        .users_of(fusion.users, "validation")
        .factorize(sort=True)
    )
    if len(names) < USER_FOLDS:
        raise InputError(f"a search needs at least {USER_FOLDS} validation users. Give --weights.")
    turn = np.random.default_rng(seed).permutation(len(names))[user]
    fold = turn % USER_FOLDS
    sample = np.argsort(turn, kind="stable")[: SEARCH_SLOTS // max(fusion.widths)]

    def best_for(rows: Ints) -> list[float]:
        own = truth.reindex(fusion.users[rows])
        if isinstance(fusion, Average):
            return _best_mean(fusion, own)
        labels = own.matrix(own.users, fusion.ids)
        shares = fusion.metric.shares(own.users, np.diff(labels.indptr), own.weights)
        if fusion.metric.any_length:
            return _best_of_a_few(fusion, rows, labels, shares)
        return search_weights(fusion.rankings(rows), labels, fusion.metric, shares=shares)

    held_out = [
        (np.flatnonzero(fold == number), best_for(sample[fold[sample] != number]))
        for number in range(USER_FOLDS)
    ]
    return Search(best_for(sample), held_out)


def _best_mean(average: Average, truth: IdLists) -> list[float]:
    """From even weights, steps towards a member or away from it, halved when none gains."""
    metric, pairs = average.rules.track.metric, average.pairs
    assert isinstance(metric, PairMetric)
    rows = truth.users.get_indexer(pairs.users)[pairs.rows]
    members, true = average.members[:, rows >= 0], truth.find(pairs)[rows >= 0] >= 0
    mix = np.ones(len(true)) if truth.weights is None else truth.weights[rows[rows >= 0]]

    def worth(weights: Floats) -> float:
        return metric.gain(metric.parts(weights @ members, true, mix)[0].sum())

    alone = np.eye(len(members))
    best, step = alone.mean(axis=0), 1.0
    try:
        current = worth(best)
    except NoScore:  # so these rows favour no member
        return [float(weight) for weight in best]
    while step >= LEAST_STEP:
        moved = np.vstack([best + step * (alone - best), best - step * alone * best])
        trials = [trial / trial.sum() for trial in moved if trial.any()]
        values = [*map(worth, trials)]
        if max(values) > current + LEAST_GAIN:
            best, current = trials[int(np.argmax(values))], max(values)
        else:
            step /= 2
    return [float(weight) for weight in best]


def _best_of_a_few(
    fusion: Fusion, rows: Ints, labels: sparse.csr_array, shares: Floats
) -> list[float]:
    """Where the weights also set each list's length, whole blends are tried.

    They are the even one, each member alone, and those halfway between.
    """
    alone = np.eye(len(fusion.members))
    even = alone.mean(axis=0)
    trials: list[list[float]] = np.vstack([even, (even + alone) / 2, alone]).tolist()
    return max(
        trials, key=lambda trial: fusion.metric.of_top(fusion.fused(rows, trial), labels) @ shares
    )
