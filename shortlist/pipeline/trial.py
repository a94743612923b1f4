"""The trial: an inner fold says which parts of the recipe earn their time, and how large to be.

A small ranker is trained on the fold with every source. A source or view that gives it next to no
gain is dropped, and so is a later ranker that doesn't help the first on users whom neither saw.
The submission keeps the verdicts of the validation pass, so that both run one recipe.
"""

import logging
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

import numpy as np

from shortlist.competition.arrays import Floats
from shortlist.competition.holdouts.fold import Fold
from shortlist.competition.labels import Labelled
from shortlist.competition.task import Task
from shortlist.ensembles.examples import Examples
from shortlist.ensembles.rankers.binary import Binary
from shortlist.ensembles.rankers.ranker import Ranker, RankerSettings
from shortlist.execution.workers import on_all_cores
from shortlist.features.matrix.groupwise import places
from shortlist.pipeline.fit import sample_candidates, with_features
from shortlist.pipeline.job import Job
from shortlist.pipeline.models import warm_starts
from shortlist.pipeline.passes import Pass
from shortlist.pipeline.recipe import Recipe
from shortlist.pipeline.sizing import search_sizes

# The trial wants this many true candidates. With fewer than the second, it would be a guess.
POSITIVES, FEWEST_POSITIVES = 6000, 2500
SMALL_RANKER = RankerSettings(trees=50, leaves=16, learning_rate=0.2, feature_fraction=0.4)
HELD_OUT = 0.3
# The sources that serve new users stay if the fold has this share of those.
NEW_USERS = 0.01

logger = logging.getLogger("shortlist")


@dataclass(frozen=True)
class Trial:
    dropped: dict[str, list[str]] = field(default_factory=dict)  # by the setting that listed them
    sizes: dict[str, float] = field(default_factory=dict)  # by dotted key

    def applied_to(self, job: Job) -> Job:
        settings = job.recipe.settings
        lists = {
            key: [name for name in settings.at(key) if name not in names]
            for key, names in self.dropped.items()
        }
        return job.with_recipe(job.recipe.changed(lists | self.sizes))


def trial_of(job: Job, now: Pass) -> Trial:
    """The user's own code has no part in it, so adding some changes nothing else."""
    fold = now.holdout.fold((now.fold or 0) + 1)
    if job.recipe.model or fold is None or len(fold.hidden) < FEWEST_POSITIVES:
        return Trial()
    job, fold = job.with_recipe(_built_in(job.recipe)), fold.with_repeats(now.task.repeats)
    recipe, settings = job.recipe, job.recipe.settings
    starts = [older.fingerprint for older in warm_starts(job, fold.history, recipe.sources)]
    parts = settings.features, settings.rankers, settings.trial
    key = fold.fingerprint, starts, now.task, recipe.sampling_key(now.task), parts
    return job.cache.fetch("trials", key, partial(_hold, job, fold, now.task))


def _built_in(recipe: Recipe) -> Recipe:
    settings, own = recipe.settings, recipe.own.names
    lists: dict[str, Any] = {
        key: [name for name in settings.at(key) if name not in own]
        for key in ("sources", "features", "rankers", "trial.keep")
    }
    lists["rankers"] = lists["rankers"] or [Binary.name]
    return recipe.changed(lists | {"ranker": RankerSettings(), "blend.weights": {}})


def _hold(job: Job, fold: Fold, task: Task) -> Trial:
    settings = job.recipe.settings.trial
    sized = Trial(sizes=search_sizes(job, fold, task) if settings.sizes else {})
    job = sized.applied_to(job)
    sources, rankers = _on_trial(job.recipe, fold, task)
    if not settings.least_gain or not (sources or rankers):
        return sized
    logger.info("%s: a trial of the recipe's parts", fold.name)
    rows = sample_candidates(job, fold, task, "seen", POSITIVES)
    if rows is None or rows.positives < FEWEST_POSITIVES:
        return sized
    of_sources = [*rows.samples[0].columns]
    examples = Examples.of(with_features(job, rows, fold.history, fold.history, "seen").samples)
    taught, held_out = examples.split(HELD_OUT, job.recipe.seed)
    if not taught.teaches:
        return sized

    def trained(kind: type[Ranker]) -> Ranker:
        with on_all_cores() as threads:
            ranker = kind(SMALL_RANKER, k=task.depth, seed=job.recipe.seed, threads=threads)
            return ranker.fit(taught)

    first = trained(Binary)
    if (gains := first.gains()) is None or not gains.any():
        return sized
    shares = dict(zip(examples.names, gains / gains.sum(), strict=True))

    def idle(columns: Iterator[str]) -> bool:
        own = [shares[column] for column in columns if column in of_sources]
        return bool(own) and sum(own) < settings.least_gain

    views = [view for view in job.recipe.settings.pool.views if view not in settings.keep]
    dropped = {
        "sources": [s for s in sources if idle(c for c in shares if f"{c}_".startswith(f"{s}_"))],
        "pool.views": [v for v in views if idle(c for c in shares if c.endswith(f"_{v}"))],
        "rankers": [
            kind.name
            for kind in rankers
            if _added_by(trained(kind), first, held_out) < settings.least_gain
        ],
    }
    return replace(sized, dropped={key: names for key, names in dropped.items() if names})


def _on_trial(recipe: Recipe, fold: Fold, task: Task) -> tuple[list[str], list[type[Ranker]]]:
    """The sources and the rankers that may be dropped."""
    history, keep = fold.history, [*recipe.settings.trial.keep]
    if np.mean(~history.seen[Labelled.of(fold, task).requests.users]) >= NEW_USERS:
        keep += recipe.sources_for(history, "unseen")
    _, *later = recipe.rankers_for(task).values()
    return (
        [name for name in recipe.sources_for(history, "seen") if name not in keep],
        [kind for kind in later if kind.name not in keep and not kind.gives_odds],
    )


def _added_by(second: Ranker, first: Ranker, rows: Examples) -> float:
    """The share by which their mean beats the first in DCG, less one standard error."""
    own, other = (ranker.scores(rows.matrix, rows.offsets) for ranker in (first, second))
    alone = _dcg(rows, own)
    gains = _dcg(rows, own + other) - alone
    return float((gains.sum() - np.linalg.norm(gains)) / max(alone.sum(), 1))


def _dcg(rows: Examples, scores: Floats) -> Floats:
    """(requests,) with each one's rows in the order of `scores`."""
    labels = rows.labels[np.lexsort([-scores, rows.query])]
    return np.bincount(rows.query, labels / np.log2(2 + places(rows.query)))
