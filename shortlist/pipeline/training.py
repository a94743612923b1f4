"""From a history to a recommender: the ranker and the blend learn from its inner windows.

The recipe calls itself. Blend weights for a history are learned from the ensemble of the history
one window earlier, so the two passes of a run ask for many of the same stages, and share them.
"""

import logging
from collections.abc import Callable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from functools import cache, partial
from typing import TypeVar

import numpy as np

from shortlist.cache import Cache
from shortlist.competition.arrays import Ints
from shortlist.competition.competition import Competition, Track
from shortlist.competition.history import History
from shortlist.competition.spec import Audience
from shortlist.competition.windows import Fold, last_folds
from shortlist.ensembles.blend import search_weights
from shortlist.ensembles.demand import Sales
from shortlist.ensembles.ensemble import RANKER, Ensemble
from shortlist.ensembles.pool import DEMAND
from shortlist.ensembles.ranker import Examples, Ranker, Sampler
from shortlist.ensembles.solo import Solo
from shortlist.ensembles.target import BASELINE, ROLL_UP_DEPTH, Recommender, Target
from shortlist.features.store import Store
from shortlist.parallel.workers import Threads, Workers, blocks_of
from shortlist.pipeline.fitting import Parts
from shortlist.pipeline.recipe import Recipe

T = TypeVar("T")
Weights = dict[str, dict[str, float]]  # by track, then member

logger = logging.getLogger("shortlist")


class Trainer:
    def __init__(
        self, competition: Competition, recipe: Recipe, cache: Cache, workers: Workers | None = None
    ) -> None:
        self.competition, self.recipe, self.cache = competition, recipe, cache
        self.workers = workers or Threads()
        # Over all the tracks, so that one gives the same alone as with the others.
        specs = [track.spec for track in competition.tracks.values()]
        self.depth = max(ROLL_UP_DEPTH if spec.groups else spec.k for spec in specs)
        self._memory = Store()
        self._parts: Parts | None = None
        self._rankers: dict[tuple[str, Audience], Future[Ranker]] = {}
        self._background = ThreadPoolExecutor(2)

    def recommender(
        self, history: History, audience: Audience, tracks: Sequence[Track]
    ) -> Recommender:
        if self.recipe.model:
            generator = self.parts(history).generator(self.recipe.model)
            return Solo(generator, self._targets(history, tracks))
        return self._ensemble(history, audience, tracks, self._weights(history, audience, tracks))

    def parts(self, history: History) -> Parts:
        """Only the last history's parts are held: on a large log they take gigabytes."""
        if self._parts is None or self._parts.history.fingerprint != history.fingerprint:
            self._parts = Parts(history, self.recipe, self.cache)
        return self._parts

    def release_parts(self) -> None:
        self._parts = None

    def _targets(self, history: History, tracks: Sequence[Track]) -> dict[str, Target]:
        return {track.name: self.parts(history).target(self.competition, track) for track in tracks}

    def _ensemble(
        self, history: History, audience: Audience, tracks: Sequence[Track], weights: Weights
    ) -> Ensemble:
        ranker = self._ranker(history, audience)
        pool = self.parts(history).pool(audience, self.depth)
        return Ensemble(pool, ranker.result(), self._targets(history, tracks), weights)

    def _ranker(self, history: History, audience: Audience) -> Future[Ranker]:
        """Trees grow on one core, so they do it in the background."""
        settings, key = self.recipe.settings.ranker, (history.fingerprint, audience)
        if key not in self._rankers:
            inputs = key, settings
            if self.recipe.cacheable and (
                kept := self.cache.peek("rankers", self._with_pool(inputs))
            ):
                self._rankers[key] = self._background.submit(lambda: kept)
            else:
                examples = self._training_set(history, audience)
                fit = partial(Ranker.fit, examples, audience, settings, self.recipe.seed)
                self._rankers[key] = self._background.submit(self._stage, "rankers", inputs, fit)
        return self._rankers[key]

    def _training_set(self, history: History, audience: Audience) -> list[Examples]:
        settings, examples = self.recipe.settings.ranker, list[Examples]()
        for fold in last_folds(history, settings.windows):
            examples += self._examples(fold, audience)
            if sum(block.positives for block in examples) >= settings.positives:
                break
        rows = f"{sum(len(block.labels) for block in examples):,}"
        logger.info("%s: training the %s ranker on %s rows", history.window, audience, rows)
        return examples

    def _examples(self, fold: Fold, audience: Audience) -> list[Examples]:
        settings, seed = self.recipe.settings.ranker, self.recipe.seed

        def collect() -> list[Examples]:
            if len(users := self._buyers(fold, audience)) == 0:
                return []
            logger.info("%s: candidates for %s users", fold.history.window, audience)
            pool = self.parts(fold.history).pool(audience, self.depth)
            sampler = Sampler(pool, fold.labels, Sales.of(fold, audience), settings.negatives, seed)
            examples, positives = [], 0
            for block in self.workers.map(sampler, blocks_of(users)):
                examples.append(block)
                if (positives := positives + block.positives) >= settings.positives / 3:
                    break
            return examples

        sampling = audience, settings.positives, settings.negatives
        return self._stage("examples", (fold.history.fingerprint, fold.future, sampling), collect)

    def _weights(self, history: History, audience: Audience, tracks: Sequence[Track]) -> Weights:
        settings, names = self.recipe.settings, [track.name for track in tracks]
        if settings.blend.weights:
            return dict.fromkeys(names, settings.blend.weights)
        fold = next(last_folds(history, 1), None)
        if fold is None or len(users := self._buyers(fold, audience)[: settings.blend.users]) == 0:
            return dict.fromkeys(names, self._fixed_weights(history, audience))
        held_out = self._ranker(fold.history, audience)
        self._ranker(history, audience)  # to grow meanwhile
        if held_out.result().trees is None:
            return dict.fromkeys(names, self._fixed_weights(history, audience))

        @cache
        def predictions() -> list[dict[str, dict[str, Ints]]]:
            logger.info("%s: learning the %s blend", fold.history.window, audience)
            ensemble = self._ensemble(fold.history, audience, tracks, {})
            return list(self.workers.map(ensemble.members, blocks_of(users)))

        def search(track: Track) -> dict[str, float]:
            blocks = predictions()
            members = list(blocks[0][track.name])
            lists = [np.vstack([block[track.name][name] for block in blocks]) for name in members]
            target = self.parts(fold.history).target(self.competition, track)
            truth = target.truth(fold.labels[users])
            found = search_weights(lists, truth, track.metric, start=members.index(RANKER))
            return dict(zip(members, found, strict=True))

        inputs = history.fingerprint, users, settings.ranker, settings.of(BASELINE)
        return {
            track.name: self._stage(
                "weights", (inputs, track.spec, self.competition.groups), partial(search, track)
            )
            for track in tracks
        }

    def _fixed_weights(self, history: History, audience: Audience) -> dict[str, float]:
        if self._ranker(history, audience).result().trees is None:
            members = [DEMAND, *self.parts(history).sources(audience)]
            lesson, outcome = "the ranker", "the sources are blended with equal weights"
        else:
            members, lesson, outcome = [RANKER], "blend weights", "the ranker has all the weight"
        logger.warning(
            "too few inner windows with %s buyers before %s to learn %s from, so %s",
            *(audience, history.window, lesson, outcome),
        )
        return dict.fromkeys(members, 1 / len(members))

    def _buyers(self, fold: Fold, audience: Audience) -> Ints:
        """In a seeded random order, so that the first few are a sample."""
        return np.random.default_rng(self.recipe.seed).permutation(fold.buyers(audience))

    def _stage(self, name: str, inputs: object, build: Callable[[], T]) -> T:
        fetch = self.cache.recall if self.recipe.cacheable else self._memory.fetch
        return fetch(name, self._with_pool(inputs), build)

    def _with_pool(self, inputs: object) -> object:
        return inputs, self.recipe.pool_key(), self.depth
