"""Tune each source's hyperparameters on an inner fold, starting from the data-based defaults."""

import logging
from functools import partial

import numpy as np

from shortlist.competition.arrays import Ints
from shortlist.competition.fold import Fold
from shortlist.competition.metrics.ndcg import Ndcg
from shortlist.ensembles.pool import propose
from shortlist.execution.workers import blocks_of
from shortlist.pipeline.job import Job
from shortlist.pipeline.models import new_generator

# A source is scored by NDCG@DEPTH, on at most this many requests.
DEPTH, REQUESTS = 50, 6000
# A size is doubled or else halved, at most MOST_STEPS times, while each step gains this share.
MOST_STEPS, LEAST_GAIN = 2, 0.01

logger = logging.getLogger("shortlist")


def search_sizes(job: Job, fold: Fold) -> dict[str, float]:
    """By dotted key, the values that beat the defaults."""
    history, rng = fold.history, np.random.default_rng(job.recipe.seed)
    if len(seen := fold.rows_of("seen")) == 0:
        return {}
    fold = fold.take(rng.permutation(seen)[:REQUESTS]).with_candidates()
    logger.info("%s: choosing the sources' sizes", fold.name)
    names = [n for n in job.recipe.sources_for(history, "seen") if job.recipe.generators[n].tunable]
    found = job.workers.each(partial(_search, job, fold), names)
    return {key: value for sizes in found for key, value in sizes.items()}


def _search(job: Job, fold: Fold, name: str) -> dict[str, float]:
    kind, settings = job.recipe.generators[name], job.recipe.settings.of(name)
    start = kind.unset(settings, fold.history)
    if not (keys := [key for key in kind.tunable if key in start]):
        return {}

    def score(sizes: dict[str, float]) -> float:
        recipe = job.recipe.changed({f"{name}.{key}": value for key, value in sizes.items()})
        generator = new_generator(job.with_recipe(recipe), fold.history, name)

        def block_score(rows: Ints) -> float:
            requests = fold.requests.take(rows)
            best = propose(generator.answer(requests), DEPTH, requests, fold.history)
            return float(Ndcg(DEPTH).of_top(best.items, fold.labels[rows]).sum())

        return sum(map(block_score, blocks_of(np.arange(len(fold.requests)))))

    chosen, best = dict[str, float](), score({})
    for key in keys:
        # Fewer factors are never worth a fit: they score less, and the default is cheap enough.
        for step in (2,) if key == "factors" else (2, 1 / 2):
            for _ in range(1 if key == "factors" else MOST_STEPS):
                sizes = chosen | {key: step * chosen.get(key, start[key])}
                if (found := score(sizes)) <= (1 + LEAST_GAIN) * best:
                    break
                chosen, best = sizes, found
            if key in chosen:
                break
    return {f"{name}.{key}": value for key, value in chosen.items()}
