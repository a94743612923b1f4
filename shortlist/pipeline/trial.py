"""The trial: a quick fit on an inner fold, which prunes the recipe and sizes its sources.

An inner fold is a training fold, so the trial reads no validation label. A small ranker is trained
on it with every source. A source or view with almost no share of its split gain is dropped, unless
the pool's recall needs it. So are a later ranker that doesn't improve on the first, and generated
columns with no gain to speak of. The submission pass reuses the validation pass's trial, so that
both run one recipe.
"""

import logging
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, TypeVar

import numpy as np
import pandas as pd

from shortlist.competition.arrays import Floats, places
from shortlist.competition.fold import Fold
from shortlist.competition.track import Track
from shortlist.ensembles.examples import Examples
from shortlist.ensembles.pool import Pool
from shortlist.ensembles.rankers.binary import Binary
from shortlist.ensembles.rankers.ranker import Ranker, RankerSettings
from shortlist.execution.workers import on_all_cores
from shortlist.features.matrix.sparse import lookup
from shortlist.models.repurchase import Repurchase
from shortlist.pipeline.fit import sample_candidates, with_features
from shortlist.pipeline.job import Job
from shortlist.pipeline.models import fit_features, fit_pool, warm_starts
from shortlist.pipeline.recipe import Recipe
from shortlist.pipeline.settings import LISTS
from shortlist.pipeline.sizing import search_sizes
from shortlist.pipeline.training_rows import TrainingRows

T = TypeVar("T")

POSITIVES = 6000  # how many the trial samples
# The trial needs min(FEWEST_POSITIVES, POSITIVES_IN_A_SHARE / least_gain) positives.
FEWEST_POSITIVES, POSITIVES_IN_A_SHARE = 2500, 25
# A weak source stays if it alone finds over RECALL_BAR × least_gain of the positives. The factor is
# there because such candidates seldom reach the final list.
RECALL_BAR = 5
# A generated column needs this share of `least_gain`, as it costs far less than a source.
COLUMN_BAR = 0.2
SMALL_RANKER = RankerSettings(trees=50, leaves=16, learning_rate=0.2, feature_fraction=0.4)
HELD_OUT = 0.3  # the share of the rows or users on which later rankers are judged
# The sources that serve new users stay if at least this share of the fold's users are new.
NEW_USERS = 0.01

logger = logging.getLogger("shortlist")


@dataclass(frozen=True)
class Trial:
    dropped: dict[str, list[str]] = field(default_factory=dict)  # by the setting that listed them
    sizes: dict[str, float] = field(default_factory=dict)  # by dotted key
    unused: tuple[str, ...] = ()  # generated columns

    def applied_to(self, job: Job) -> Job:
        settings = job.recipe.settings
        lists = {
            key: [name for name in settings.at(key) if name not in names]
            for key, names in self.dropped.items()
        }
        recipe = job.recipe.changed(lists | self.sizes)
        return job.with_recipe(replace(recipe, unused=(*recipe.unused, *self.unused)))


def trial_of(job: Job, track: Track, number: int | None = 0) -> Trial:
    """The trial for predicting that fold. It runs none of the user's code, but keeps its views."""
    settings = job.recipe.settings.trial
    may_drop = settings.least_gain > 0 and not job.recipe.model
    inner_folds = job.competition.folds(track).training_folds(number or 0)
    fold = next(inner_folds, None) if may_drop or settings.sizes else None
    if fold is None or fold.labels.nnz < _fewest_positives(settings.least_gain):
        return Trial()
    kept = {*settings.keep, *(v for kind in job.recipe.own.generators for v in kind.views_read())}
    job, task = job.with_recipe(_without_own_code(job.recipe)), fold.task

    def remembered(stage: str, find: Callable[[Job, Fold], T]) -> T:
        recipe, parts = job.recipe, (job.recipe.settings.features, job.recipe.settings.rankers)
        starts = [older.fingerprint for older in warm_starts(job, fold.history, recipe.sources)]
        key = fold.fingerprint, starts, recipe.sampling_key(task), parts, settings.least_gain
        return job.cache.fetch(stage, key, partial(find, job, fold))

    built_in = not job.recipe.is_own(job.recipe.final)
    sized = Trial(sizes=remembered("sizes", search_sizes) if settings.sizes and built_in else {})
    job = sized.applied_to(job)
    sources, rankers = _droppable(job.recipe, fold)
    if not may_drop or {*sources, *rankers} <= kept:
        return sized
    useless = remembered("trials", _useless_parts)
    dropped = {key: [n for n in names if n not in kept] for key, names in useless.dropped.items()}
    return Trial({key: own for key, own in dropped.items() if own}, sized.sizes, useless.unused)


def recipe_after_trial(job: Job, track: Track) -> Recipe:
    """The recipe with the trial's changes, and with further trials switched off."""
    recipe = trial_of(job, track).applied_to(job).recipe
    return recipe.changed({"trial.least_gain": 0.0, "trial.sizes": False})


def _fewest_positives(least_gain: float) -> float:
    return min(FEWEST_POSITIVES, POSITIVES_IN_A_SHARE / least_gain if least_gain else np.inf)


def _without_own_code(recipe: Recipe) -> Recipe:
    settings, own = recipe.settings, recipe.own.names
    lists: dict[str, Any] = {
        key: [name for name in settings.at(key) if name not in own] for key in LISTS
    }
    lists["rankers"] = lists["rankers"] or [Binary.name]
    return recipe.changed(lists | {"ranker": RankerSettings()})


def _droppable(recipe: Recipe, fold: Fold) -> tuple[list[str], list[str]]:
    """The sources and the rankers that the fold can judge."""
    history = fold.history
    new_users = len(fold.rows_of("unseen")) / len(fold)
    needed = recipe.sources_for(history, "unseen") if new_users >= NEW_USERS else []
    needed.append(Repurchase.name)  # It has nothing to fit, so to drop it would save nothing.
    _, *later = recipe.rankers_for(fold.task).values()
    return (
        [name for name in recipe.sources_for(history, "seen") if name not in needed],
        [kind.name for kind in later if not kind.gives_odds],
    )


def _useless_parts(job: Job, fold: Fold) -> Trial:
    recipe, task, bar = job.recipe, fold.task, job.recipe.settings.trial.least_gain
    logger.info("%s: a trial of the recipe's parts", fold.name)
    rows = sample_candidates(job, fold, "seen", POSITIVES)
    if rows is None or rows.positives < _fewest_positives(bar):
        return Trial()
    samples = with_features(job, rows, fold.history, fold.history, "seen").samples
    examples = Examples.of(samples, grade_gain=task.grade_gain)
    training, held_out = _split(examples, rows.sampled, recipe.seed)
    if not training.has_positives:
        return Trial()

    def trained(name: str, rows: Examples) -> Ranker:
        with on_all_cores() as threads:
            kind = recipe.rankers[name]
            return kind(SMALL_RANKER, k=task.depth, seed=recipe.seed, threads=threads).fit(rows)

    first = trained(Binary.name, training)
    if (gains := first.gains()) is None or not gains.any():
        return Trial()
    shares = pd.Series(gains / gains.sum(), examples.names)
    families = [f for f in fit_features(job, fold.history, "seen") if f.generated]
    generated = [name for family in families for name in rows.samples[0].columns_of(family)]
    unused = tuple(name for name in generated if shares[name] < COLUMN_BAR * bar)
    shares = shares[[*rows.samples[0].columns]]
    sources, rankers = _droppable(recipe, fold)
    by_source = {s: shares[(shares.index + "_").str.startswith(f"{s}_")].sum() for s in sources}
    weak = sorted((name for name in sources if by_source[name] < bar), key=by_source.__getitem__)
    pool = fit_pool(job, fold.history, task, "seen")
    redundant = _redundant(weak, pool, rows, RECALL_BAR * bar)
    views = {v: shares[shares.index.str.endswith(f"_{v}")] for v in recipe.settings.pool.views}
    if unused and rankers:  # A network suffers more from useless columns than trees do.
        training, held_out = training.without(unused), held_out.without(unused)
        first = trained(Binary.name, training)
    added = {name: _dcg_gain(trained(name, training), first, held_out) for name in rankers}
    dropped: dict[str, list[Any]] = {
        "sources": [name for name in sources if name in redundant],
        "pool.views": [view for view, own in views.items() if len(own) and own.sum() < bar],
        "rankers": [name for name in rankers if added[name] < bar],
    }
    return Trial(dropped, unused=unused)


def _split(examples: Examples, fold: Fold, seed: int) -> tuple[Examples, Examples]:
    """The training and held-out rows: split by time where the test is later, or else by user."""
    history = fold.history
    if history.ordered and not history.sees_later_rows:
        moments = np.asarray(fold.requests.moments(history))[examples.query]
        if (late := moments > np.nanquantile(moments, 1 - HELD_OUT)).any():
            return examples.take(~late), examples.take(late)
    return examples.split(HELD_OUT, seed)


def _redundant(weak: list[str], pool: Pool, rows: TrainingRows, bar: float) -> list[str]:
    """The weak sources that can be dropped in turn, each losing at most `bar` of the recall."""
    fold, redundant = rows.blend_fold, list[str]()
    if fold.requests.allowed is not None or len(fold.requests) == 0:
        return weak
    candidates = pool.gather(fold.requests)
    pairs = candidates.pairs
    true = pairs.take(lookup(fold.labels, pairs.row, pairs.item) > 0)
    found = {
        name: (best.items[true.row] == true.item[:, None]).any(axis=1)
        for name, best in candidates.proposals.items()
    }
    for name in weak:
        by_others = np.any([own for other, own in found.items() if other != name], axis=0)
        if np.count_nonzero(found[name] & ~by_others) <= bar * len(true):
            redundant.append(name)
            del found[name]
    return redundant


def _dcg_gain(second: Ranker, first: Ranker, rows: Examples) -> float:
    """The relative DCG gain from adding the second ranker to the first, plus a standard error.

    A second ranker usually adds a little, so it has the benefit of the doubt.
    """
    own, other = (ranker.scores(rows.matrix, rows.offsets) for ranker in (first, second))
    alone = _dcg(rows, own)
    gains = _dcg(rows, own + other) - alone
    return float((gains.sum() + np.linalg.norm(gains)) / max(alone.sum(), 1))


def _dcg(rows: Examples, scores: Floats) -> Floats:
    """(requests,) the DCG of each, with its rows in the order of `scores`."""
    gains = rows.gains[np.lexsort([-scores, rows.query])]
    return np.bincount(rows.query, gains / np.log2(2 + places(rows.query))).astype(float)
