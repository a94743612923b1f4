"""From a history to a recommender: the ranker and the blend learn from its inner windows.

The recipe calls itself. Blend weights for a history are learned from the ensemble of the history
one window earlier, so the two passes of a run ask for many of the same stages, and share them.
"""

import logging
from collections.abc import Callable, Sequence
from typing import TypeVar

import numpy as np

from competition.arrays import Ints
from competition.competition import Competition, Track
from competition.history import History
from competition.spec import Audience
from competition.windows import Fold, last_folds
from ensembles.blend import search_weights
from ensembles.demand import Sales
from ensembles.ensemble import RANKER, Ensemble
from ensembles.pool import DEMAND
from ensembles.ranker import Examples, Ranker, Sampler
from ensembles.solo import Solo
from ensembles.target import BASELINE, ROLL_UP_DEPTH, Recommender
from features.store import Store
from shortlist.cache import Cache
from shortlist.parallel.workers import Threads, Workers, blocks_of
from shortlist.pipeline.fitting import Parts
from shortlist.pipeline.recipe import Recipe

T = TypeVar("T")
Weights = dict[str, float]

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

    def recommender(
        self, history: History, audience: Audience, tracks: Sequence[Track]
    ) -> Recommender:
        if self.recipe.model is None:
            return self.ensemble(history, audience, tracks)
        parts = self.parts(history)
        targets = {track.name: parts.target(self.competition, track) for track in tracks}
        return Solo(parts.generator(self.recipe.model), targets)

    def ensemble(self, history: History, audience: Audience, tracks: Sequence[Track]) -> Ensemble:
        weights = self._weights(history, audience, tracks)
        return self._assemble(history, audience, tracks, weights)

    def parts(self, history: History) -> Parts:
        """Only the last history's parts are held: on a large log they take gigabytes."""
        if self._parts is None or self._parts.history.fingerprint != history.fingerprint:
            self._parts = Parts(history, self.recipe, self.cache)
        return self._parts

    def forget(self) -> None:
        self._parts = None

    def _assemble(
        self,
        history: History,
        audience: Audience,
        tracks: Sequence[Track],
        weights: dict[str, Weights],
    ) -> Ensemble:
        ranker = self._ranker(history, audience)
        parts = self.parts(history)
        targets = {track.name: parts.target(self.competition, track) for track in tracks}
        return Ensemble(parts.pool(audience, self.depth), ranker, targets, weights)

    def _ranker(self, history: History, audience: Audience) -> Ranker:
        settings = self.recipe.settings.ranker

        def fit() -> Ranker:
            examples: list[Examples] = []
            for fold in last_folds(history, settings.windows):
                examples += self._examples(fold, audience)
                if sum(block.positives for block in examples) >= settings.positives:
                    break
            rows = f"{sum(len(block.labels) for block in examples):,}"
            logger.info("%s: training the %s ranker on %s rows", history.window, audience, rows)
            return Ranker.fit(examples, audience, settings, self.recipe.seed)

        return self._stage("rankers", (history.fingerprint, audience, settings), fit)

    def _examples(self, fold: Fold, audience: Audience) -> list[Examples]:
        settings, seed = self.recipe.settings.ranker, self.recipe.seed

        def collect() -> list[Examples]:
            if len(users := self._shuffled(fold.buyers(audience))) == 0:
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

    def _weights(
        self, history: History, audience: Audience, tracks: Sequence[Track]
    ) -> dict[str, Weights]:
        settings = self.recipe.settings
        if settings.blend.weights:
            return {track.name: settings.blend.weights for track in tracks}
        fold = next(last_folds(history, 1), None)
        users = (
            self._shuffled(fold.buyers(audience))[: settings.blend.users] if fold else np.arange(0)
        )
        if fold is None or len(users) == 0 or self._ranker(fold.history, audience).trees is None:
            return dict.fromkeys((track.name for track in tracks), self._fixed(history, audience))

        def search() -> dict[str, Weights]:
            logger.info("%s: learning the %s blend", fold.history.window, audience)
            held_out = self._assemble(fold.history, audience, tracks, {})
            blocks = list(self.workers.map(held_out.members, blocks_of(users)))
            weights = {}
            for name, target in held_out.targets.items():
                members = list(blocks[0][name])
                lists = [np.vstack([block[name][member] for block in blocks]) for member in members]
                truth = target.truth(fold.labels[users])
                found = search_weights(lists, truth, target.k, start=members.index(RANKER))
                weights[name] = dict(zip(members, found, strict=True))
            return weights

        asked = [(track.name, track.spec) for track in tracks], self.competition.groups
        inputs = history.fingerprint, audience, asked, settings.ranker, settings.of(BASELINE), users
        return self._stage("weights", inputs, search)

    def _fixed(self, history: History, audience: Audience) -> Weights:
        if self._ranker(history, audience).trees is None:
            members = [DEMAND, *self.parts(history).sources(audience)]
            lesson, outcome = "the ranker", "the sources are blended with equal weights"
        else:
            members, lesson, outcome = [RANKER], "blend weights", "the ranker has all the weight"
        logger.warning(
            "too few inner windows with %s buyers before %s to learn %s from, so %s",
            *(audience, history.window, lesson, outcome),
        )
        return dict.fromkeys(members, 1 / len(members))

    def _shuffled(self, users: Ints) -> Ints:
        return np.random.default_rng(self.recipe.seed).permutation(users)

    def _stage(self, name: str, inputs: object, build: Callable[[], T]) -> T:
        fetch = self.cache.recall if self.recipe.cacheable else self._memory.fetch
        return fetch(name, (inputs, self.recipe.pool_key(), self.depth), build)
