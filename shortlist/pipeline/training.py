"""The rankers of one audience, and the examples that they are trained on."""

import logging
from collections.abc import Sequence
from functools import partial
from itertools import compress, islice

import numpy as np

from shortlist.competition.fold import Fold
from shortlist.competition.spec import Audience
from shortlist.ensembles.ensemble import RANKER
from shortlist.ensembles.examples import Examples
from shortlist.ensembles.rankers.ranker import Ranker
from shortlist.execution.workers import blocks_of, on_all_cores
from shortlist.features.store import Store
from shortlist.pipeline.job import Job
from shortlist.pipeline.training_rows import TrainingFold
from shortlist.pipeline.weights import Rankers

# Data is small if it gives less than this share both of `blend.users` and of `ranker.positives`.
SMALL_SHARE = 0.25

logger = logging.getLogger("shortlist")


class Training:
    """Trains the rankers that predict one fold, on the `folds` before it, the latest first."""

    def __init__(
        self, job: Job, predicted: Fold, audience: Audience, folds: Sequence[TrainingFold]
    ) -> None:
        self.job, self.task, self.audience, self.folds = job, predicted.task, audience, folds
        # Cold start: unseen users lack most features, unless their requests are rows with context.
        self.cold = audience == "unseen" and predicted.history.events.request is None
        settings, positives = job.recipe.settings, sum(rows.positives for _, rows in folds)
        spare = folds[0][1].for_blend if folds else 0
        # The latest fold can spare too few requests for the blend, and rankers are cheap.
        shares = spare / settings.blend.users, positives / settings.ranker.positives
        self.small = max(shares) < SMALL_SHARE
        # So many of the latest fold's first requests are left out of the examples, for the blend.
        self.for_blend = 0 if self.small else spare
        samples = [sample for _, rows in folds for sample in rows.samples]
        self.examples = Examples.of(
            samples[len(blocks_of(np.arange(self.for_blend))) :],
            settings.ranker.drop_columns,
            self.task.grade_gain,
        )
        self._trained = Store()  # The cache may be off, and `scored_rows` asks for the same ranker.

    def rankers(self, examples: Examples, most: int | None = None) -> Rankers:
        """The first `most`, by their names in the blend. There are none without positives."""
        if not examples.has_positives:
            return {}
        recipe = self.job.recipe
        kinds = dict(islice(recipe.rankers_for(self.task).items(), most))
        own = any(recipe.is_own(kind.name) for kind in kinds.values())
        if self.cold and not own:  # so that a new feature of the user's past leaves them cached
            is_blank = np.isnan(examples.matrix).sum(axis=0) == len(examples)
            examples = examples.without([*compress(examples.names, is_blank)])
        trained = partial(self._ranker, examples)
        rankers = self.job.workers.side_by_side(trained, [*kinds.values()], own=own)
        return dict(zip(kinds, rankers, strict=True))

    def first_ranker(self, examples: Examples) -> Ranker | None:
        return self.rankers(examples, most=1).get(RANKER)

    def _ranker(self, examples: Examples, kind: type[Ranker]) -> Ranker:
        recipe, depth = self.job.recipe, self.task.depth

        def train() -> Ranker:
            rows = f"{len(examples):,}"
            logger.info("training %s for %s users on %s rows", kind.name, self.audience, rows)
            new = partial(kind, recipe.settings.ranker, k=depth, seed=recipe.seed, cold=self.cold)
            with on_all_cores(openmp=kind.uses_openmp) as threads:
                return new(threads=threads).fit(examples)

        key = kind.name, examples.fingerprint, depth, self.cold, recipe.ranker_key()
        cached = partial(self.job.remember, "rankers", key, train, own=recipe.is_own(kind.name))
        return self._trained.fetch("rankers", key, cached)
