"""Some of the validation pass's training rows with the first ranker's scores, kept for `screen`.

Features are judged only on rows that the ranker which scored them never saw. On large data those
are the blend's requests. Otherwise a copy trained on half of the users scores the other half, as it
does for the blend. A run leaves these rows in the cache, so that `screen` loads no model.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy import sparse

from shortlist.competition.arrays import Bools, Floats
from shortlist.competition.spec import Audience
from shortlist.competition.track import Track
from shortlist.ensembles.examples import Sample
from shortlist.ensembles.rankers.ranker import Ranker
from shortlist.features.feature import Pairs, as_matrix
from shortlist.pipeline.job import Job
from shortlist.pipeline.training import Training
from shortlist.pipeline.weights import halves, most_out_of_fold

# A fold gives blocks until they hold this many positives.
FOLD_POSITIVES = 5000
# Each fold costs a call of every feature. A third or later one is added only below both limits.
ENOUGH_POSITIVES, ENOUGH_EVENTS = 10_000, 400_000
PROBED_REQUESTS = 400


@dataclass(frozen=True)
class ScoredRows:
    """One training fold's. Each array is (rows,), for one sample after another."""

    number: int | None  # the fold's
    samples: list[Sample]  # without their columns
    scores: Floats  # as in training, so with any offsets
    hindsight: Floats  # the part of the score that comes from the fold's real sales
    held_out: Bools  # whether the ranker that scored the row never saw its request
    probed: tuple[Pairs, sparse.csr_array]  # for the leak audit


def scored_rows(
    job: Job, track: Track, audience: Audience, training: Callable[[], Training]
) -> list[ScoredRows]:
    """By fold, the latest first, or none if there is no ranker. `training` is for a cache miss."""
    latest = next(job.competition.folds(track).training_folds(0), None)
    if latest is None:
        return []
    key = job.data_key, job.recipe.members_key(), latest.fingerprint, audience
    own = bool(job.recipe.own.names or job.competition.own_holdout)
    return job.remember("scored rows", key, lambda: _score(job, track, training()), own=own)


def _score(job: Job, track: Track, training: Training) -> list[ScoredRows]:
    folds, examples, for_blend = training.folds, training.examples, training.for_blend
    if not examples.has_positives:
        return []
    # A model of the user's may fit its training rows so closely that they leave no residuals.
    is_own = job.recipe.is_own(job.recipe.settings.rankers[0])
    sampled = [rows.sampled for _, rows in folds]
    if for_blend and not is_own:
        splits = [(examples, np.arange(sum(map(len, sampled))) < for_blend)]
    else:
        both = halves(job.competition.holdout(track), sampled)
        wanted = both if is_own or both[0].sum() < most_out_of_fold(job) else both[:1]
        splits = [(examples.take(~half[examples.query + for_blend]), half) for half in wanted]
    scorers = [(one, unseen) for rows, unseen in splits if (one := training.first_ranker(rows))]
    if not scorers:
        return []

    found, first, positives, events = list[ScoredRows](), 0, 0, 0
    for fold, rows in folds:
        # With an older fold to fit on, the latest one's training rows are of no use.
        only_blend = for_blend and not is_own and not found and len(folds) > 1
        samples = _leading(rows.samples, for_blend * (not found), not only_blend)
        starts = first + np.cumsum([0, *(len(sample.pairs.users) for sample in samples)])
        parts = [_scored(s, start, scorers) for s, start in zip(samples, starts, strict=False)]
        scores, held_out = map(np.concatenate, zip(*parts, strict=True))
        items = np.concatenate([sample.pairs.item for sample in samples])
        hindsight = rows.hindsight[items] * scorers[0][0].takes_offsets
        bare = [replace(sample, columns={}, gathered=None) for sample in samples]
        probed = rows.probed(PROBED_REQUESTS)
        found.append(ScoredRows(fold.number, bare, scores, hindsight, held_out, probed))
        first, events = first + len(rows.sampled), events + len(fold.history.events)
        positives += sum(sample.positives for sample in samples)
        if len(found) > 1 and (positives >= ENOUGH_POSITIVES or events >= ENOUGH_EVENTS):
            break
    return found


def _leading(samples: Sequence[Sample], requests: int, more: bool) -> list[Sample]:
    """The blocks of the first `requests` and, with `more`, those up to FOLD_POSITIVES."""
    taken, positives = list[Sample](), 0
    for sample in samples:
        if requests <= 0 and (positives >= FOLD_POSITIVES or not more):
            break
        taken.append(sample)
        requests, positives = requests - len(sample.pairs.users), positives + sample.positives
    return taken


def _scored(
    sample: Sample, first: int, scorers: Sequence[tuple[Ranker, Bools]]
) -> tuple[Floats, Bools]:
    """Each row's score, and whether it is out of sample, as it is where any ranker allows.

    Each ranker comes with the requests that it never saw, of which the sample's start at `first`.
    """
    unseen = np.array([requests[first + sample.pairs.row] for _, requests in scorers])
    scores, scorer = np.zeros(len(sample.labels)), unseen.argmax(axis=0)
    for number, (ranker, _) in enumerate(scorers):
        rows = np.flatnonzero(scorer == number)
        matrix = as_matrix({n: c[rows] for n, c in sample.columns.items()}, len(rows), ranker.names)
        scores[rows] = ranker.scores(matrix, sample.offsets[rows])
    return scores, np.asarray(unseen.any(axis=0))
