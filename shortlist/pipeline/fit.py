"""The recipe, from a history to a fitted ensemble.

    folds → generators → candidates → features → rankers → blend

`fit` runs these steps, and the functions below it come in that order. It fits one ensemble for
each audience: "seen" users have an event in the history, and "unseen" users have none.

Generators and features are fitted anew on each training fold's history, so a training row never
sees its own label. The rankers are trained on the rows of all those folds (`training.py`).
"""

import logging
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import islice

import numpy as np

from shortlist.competition.fingerprint import fingerprint
from shortlist.competition.fold import Fold
from shortlist.competition.history import History
from shortlist.competition.spec import Audience
from shortlist.competition.task import Task
from shortlist.competition.track import Track
from shortlist.ensembles.demand import Sales, log_odds
from shortlist.ensembles.ensemble import BASELINE, Ensemble, joined_columns
from shortlist.ensembles.examples import Examples, Sample, Sampler
from shortlist.ensembles.pool import Pool
from shortlist.ensembles.ranked import Recommender
from shortlist.ensembles.solo import Solo
from shortlist.execution.workers import blocks_of
from shortlist.features.feature import Columns, Feature
from shortlist.outputs.level import Level
from shortlist.outputs.registry import output_of, trained_for
from shortlist.pipeline.job import Job
from shortlist.pipeline.models import (
    fit_features,
    fit_generator,
    fit_level,
    fit_pool,
    own_forecast,
    warm_starts,
)
from shortlist.pipeline.scored_rows import scored_rows
from shortlist.pipeline.training import Training
from shortlist.pipeline.training_rows import PROBED_BLOCKS, TrainingFold, TrainingRows
from shortlist.pipeline.unused import check_dropped_columns
from shortlist.pipeline.weights import (
    Rankers,
    Weights,
    even_weights,
    most_out_of_fold,
    out_of_fold,
    search_blend,
)
from shortlist.pipeline.whole_lists import with_whole_lists_if_needed

# In a dated log the rankers learn from at least this many windows, as best sellers change.
FEWEST_WINDOWS = 3
# Each further training fold refits every model, so none is added past either of these limits.
MIN_POSITIVES_PER_FOLD = 25  # on average
MAX_FITTED_EVENTS = 30_000_000  # in all the folds' histories together
# At most this many of a fold's requests are sampled for each positive wanted from it.
REQUESTS_PER_POSITIVE = 5
# At most this share of a fold's requests is held out from the rankers, for the blend.
BLEND_SHARE = 0.15

logger = logging.getLogger("shortlist")


@dataclass(frozen=True)
class Fitted:
    """Everything that predicts for one audience of some tracks."""

    recommender: Recommender
    levels: dict[str, Level]  # by track
    weights: Weights


def fit(job: Job, fold: Fold, audience: Audience, tracks: Sequence[Track]) -> Fitted:
    """Fit the recipe that predicts `fold`, for one audience of tracks with the same task."""
    history, task, kind = fold.history, fold.task, trained_for(fold.task)

    def fitted(recommender: Recommender, weights: Weights) -> Fitted:
        return Fitted(recommender, {t.name: fit_level(job, history, t) for t in tracks}, weights)

    if model := job.recipe.model:
        kept = (output_of(track).kept_depth() for track in tracks if not track.spec.groups)
        alone = Solo(fit_generator(job, history, model), max([task.depth, *kept]))
        return fitted(alone, {track.name: {model: 1.0} for track in tracks})

    def models(history: History) -> tuple[Pool, list[Feature]]:
        return fit_pool(job, history, task, audience), fit_features(job, history, audience)

    folds = training_folds(job, tracks[0], fold, audience)
    training = Training(job, fold, audience, folds)
    if folds and not training.cold:
        columns = {name for _, rows in folds for name in rows.samples[0].columns}
        check_dropped_columns(job.recipe, columns)
    examples, own_code = training.examples, bool(job.recipe.own.names)
    with job.workers.meanwhile(partial(models, history), own=own_code):
        rankers = training.rankers(examples)

    def ensemble(history: History, rankers: Rankers) -> Ensemble:
        pool, features = models(history)
        missed, single_positive = examples.missed, examples.single_positive
        return Ensemble(pool, features, rankers, missed, single_positive, kind.scores_every_pair)

    def held_out() -> Iterator[tuple[Fold, Ensemble]]:
        parts = [(folds[0][1].blend_fold, rankers)]
        if training.small:
            holdout, sampled = job.competition.holdout(tracks[0]), [r.sampled for _, r in folds]
            parts = out_of_fold(holdout, sampled, examples, training.rankers, most_out_of_fold(job))
        return ((part, ensemble(part.history, own)) for part, own in parts if len(part))

    if rankers and not job.recipe.settings.blend.weights:
        weights = learn_blend(job, held_out, folds, examples, task, tracks)
        if fold.number == 0 and kind.learns_weights and not own_code:
            # The rankers that `screen` needs are at hand, so it need not load them.
            scored_rows(job, tracks[0], audience, lambda: training)
        return fitted(ensemble(history, rankers), weights)
    final = ensemble(history, rankers)
    given = job.recipe.settings.blend.weights
    if not rankers:
        given = blend_without_rankers(job, final.pool, fold, audience, folds)
    return fitted(final, {track.name: given for track in tracks})


def training_folds(
    job: Job, track: Track, predicted: Fold, audience: Audience
) -> list[TrainingFold]:
    """The sampled folds, with their features."""
    return [
        (fold, with_features(job, rows, fold.history, predicted.history, audience))
        for fold, rows in sampled_folds(job, track, predicted, audience)
    ]


def sampled_folds(
    job: Job, track: Track, predicted: Fold, audience: Audience
) -> Iterator[TrainingFold]:
    """Labelled candidates, from the latest folds until there are enough."""
    recipe, folds, positives, events = job.recipe, 0, 0, 0
    settings, own_sources = recipe.settings.ranker, any(map(recipe.is_own, recipe.sources))
    from_each = settings.positives // _fewest_folds(predicted.history)
    chain = job.competition.folds(track)
    for fold in islice(chain.training_folds(predicted.number), settings.windows or chain.max_folds):
        key = candidates_key(job, fold, audience), from_each
        sample = partial(sample_candidates, job, fold, audience, from_each)
        if rows := job.remember("candidates", key, sample, own=own_sources, history=fold.history):
            yield fold, rows
            folds, positives = folds + 1, positives + rows.positives
            events += len(fold.history.events)
        too_costly = positives < MIN_POSITIVES_PER_FOLD * folds or events > MAX_FITTED_EVENTS
        may_stop = folds >= FEWEST_WINDOWS and not settings.windows
        if positives >= settings.positives or (too_costly and may_stop):
            break


def candidates_key(job: Job, fold: Fold, audience: Audience) -> object:
    """What the candidates of a fold's requests depend on."""
    recipe, history = job.recipe, fold.history
    starts = [older.fingerprint for older in warm_starts(job, history, recipe.sources)]
    pool = starts, own_forecast(job, history), recipe.sampling_key(fold.task)
    return fold.fingerprint, audience, pool


def _fewest_folds(history: History) -> int:
    """Folds of dated sessions are windows too, but a long log's are too costly to add."""
    dated_sessions = history.prefix_events and history.has_timed_requests
    affordable = FEWEST_WINDOWS * len(history.events) <= MAX_FITTED_EVENTS
    return FEWEST_WINDOWS if history.has_calendar or (dated_sessions and affordable) else 1


def sample_candidates(job: Job, fold: Fold, audience: Audience, enough: int) -> TrainingRows | None:
    """A fold's labelled candidates, up to `enough` positives. None if it lacks this audience."""
    if len(own := fold.rows_of(audience)) == 0:
        return None
    fold, task = fold.take(np.random.default_rng(job.recipe.seed).permutation(own)), fold.task
    # A user's requests stay together, so that the rankers learn from none of the blend's users.
    user = fold.user_ids.factorize()[0]
    fold, user = fold.take(np.argsort(user, kind="stable")), np.sort(user)
    asked = fold.take(np.arange(min(len(own), REQUESTS_PER_POSITIVE * enough))).with_candidates()
    requests = asked.requests
    wanted = min(job.recipe.settings.blend.users, int(BLEND_SHARE * len(requests)))
    if trained_for(task).scores_every_pair:
        wanted = 0  # No weights are searched, so the rankers get every request.
    for_blend = np.arange(np.searchsorted(user, user[wanted]))
    blend_blocks = blocks_of(for_blend)
    blocks = [*blend_blocks, *blocks_of(np.arange(len(for_blend), len(requests)))]

    logger.info("%s: candidates for %s users", fold.name, audience)
    sampler = _sampler(job, fit_pool(job, fold.history, task, audience), fold)
    work = [(requests.take(rows), asked.labels[rows]) for rows in blocks]
    samples, positives = list[Sample](), 0
    for sample in job.workers.over_blocks(sampler, work, "finding candidates"):
        samples.append(sample if len(samples) < PROBED_BLOCKS else replace(sample, gathered=None))
        positives += sample.positives
        if positives >= enough and len(samples) >= 2 * len(blend_blocks):
            break
    sampled = asked.take(np.concatenate(blocks[: len(samples)]))
    return TrainingRows(samples, sampled, len(for_blend), sampler.prior - sampler.pool.prior)


def _sampler(job: Job, pool: Pool, fold: Fold) -> Sampler:
    settings, history, task = job.recipe.settings.ranker, fold.history, fold.task
    prior, hardness = pool.prior, 0.0
    if all(kind.takes_offsets for kind in job.recipe.rankers_for(task).values()):
        hardness = settings.hardness
    if pool.corrects_demand:
        if task.scores_empty_truths:  # The forecast is of rates among those who buy anything.
            fold = fold.take(np.flatnonzero(np.diff(fold.labels.indptr)))
        sales = Sales.of(history, fold.requests.users, fold.labels)
        prior = log_odds(sales.rates(pool.demand))
    keep_misses = settings.keep_misses or trained_for(task).calibrated
    return Sampler(pool, prior, settings.negatives, hardness, keep_misses, job.recipe.seed)


def with_features(
    job: Job, rows: TrainingRows, history: History, now: History, audience: Audience
) -> TrainingRows:
    """Add features fitted on the fold's `history`, of the families that also apply to `now`.

    `now` is the history that the ranker will predict from.
    """
    recipe, blocks = job.recipe, [replace(sample, columns={}) for sample in rows.samples]
    names = [n for n in recipe.families_for(history, audience) if recipe.families[n].applies(now)]

    def compute(names: list[str]) -> dict[str, list[Columns]]:
        lists = max((block.lists for block in blocks), key=len)
        families = [
            with_whole_lists_if_needed(family, lists) if recipe.is_own(family.name) else family
            for family in fit_features(job, history, audience, names)
        ]
        task = partial(_columns, families)
        found = list(job.workers.over_blocks(task, blocks, "computing features"))
        return {name: [block[number] for block in found] for number, name in enumerate(names)}

    # Each feature family is cached apart, so adding a family doesn't recompute the others.
    shared = fingerprint(history.fingerprint, [(b.lists, b.kept) for b in blocks], recipe.unused)
    keys = {name: None if recipe.is_own(name) else (shared, name) for name in names}
    by_family = job.cache.remember_each("columns", keys, compute)
    samples = [
        replace(one, columns=joined_columns(one.columns, {n: by_family[n][block] for n in names}))
        for block, one in enumerate(rows.samples)
    ]
    return replace(rows, samples=samples)


def _columns(families: Sequence[Feature], sample: Sample) -> list[Columns]:
    return [*map(sample.columns_of, families)]


def learn_blend(
    job: Job,
    held_out: Callable[[], Iterable[tuple[Fold, Ensemble]]],
    folds: Sequence[TrainingFold],
    examples: Examples,
    task: Task,
    tracks: Sequence[Track],
) -> Weights:
    """Each track's weights: searched on `held_out` requests, or even if the output learns none."""
    names, even = [track.name for track in tracks], even_weights(job, task, tracks[0])
    if not trained_for(task).learns_weights:
        return dict.fromkeys(names, even)
    data = job.data_key, [fold.fingerprint for fold, _ in folds], examples.fingerprint
    key = data, job.recipe.members_key(), names
    return job.remember(
        "weights", key, lambda: search_blend(job, held_out(), tracks, even), own=job.has_own_code
    )


def blend_without_rankers(
    job: Job, pool: Pool, fold: Fold, audience: Audience, folds: Sequence[TrainingFold]
) -> dict[str, float]:
    """Weights for the sources: those in the settings, or else their fusion weights."""
    lack = f"{audience} users"
    if folds and not any(rows.positives for _, rows in folds):
        lack = f"a true item among the candidates of {lack}"
    every_pair = trained_for(fold.task).scores_every_pair
    instead = f"{BASELINE} gives the scores" if every_pair else "the sources are blended"
    logger.warning("no fold before %s has %s to train a ranker on, so %s", fold.name, lack, instead)
    if every_pair:
        return {BASELINE: 1.0}
    given, shares = job.recipe.settings.blend.weights, pool.fusion_shares
    return {name: weight for name, weight in given.items() if weight and name in shares} or shares
