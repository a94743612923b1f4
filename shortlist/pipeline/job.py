"""A job: a recipe to run on a competition, with a cache and workers to run it on.

A cache key holds everything that a result depends on, and no more, so that a change of settings
redoes only the steps that it affects. "Own" code is the user's: a generator, feature, ranker,
metric or holdout. We can't tell when it has changed, so results that depend on it skip the disk
cache, and stay in memory for this job alone.
"""

from collections.abc import Callable
from copy import copy
from functools import partial
from threading import Lock
from typing import TypeVar

from shortlist.competition.competition import Competition
from shortlist.competition.history import History
from shortlist.execution.cache import Cache
from shortlist.execution.workers import Mapper, Workers
from shortlist.features.store import Store
from shortlist.pipeline.recipe import Recipe

T = TypeVar("T")

# Models stay in memory for the latest histories, up to this many events in all, or for one.
HELD_EVENTS = 5_000_000
# Up to this size the models of all folds are held, so they can be fitted in any order.
SMALL_LOG_EVENTS = HELD_EVENTS // 8


class Job:
    def __init__(
        self, competition: Competition, recipe: Recipe, cache: Cache, cluster: Mapper | None = None
    ) -> None:
        self.competition, self.recipe, self.cache = competition, recipe, cache
        self.workers = Workers(cluster, overlap=len(competition.log) <= SMALL_LOG_EVENTS)
        self._held: dict[str, tuple[History, Store]] = {}  # the latest used comes last
        self._lock, self._own_results = Lock(), Store()

    def with_recipe(self, recipe: Recipe) -> "Job":
        """A job for another recipe, sharing this one's workers, cache and fitted models."""
        other = copy(self)
        other.recipe = recipe
        return other

    @property
    def has_own_code(self) -> bool:
        """Whether any of the user's code affects the predictions."""
        own_metric = any(track.own_metric for track in self.competition.tracks.values())
        return bool(self.recipe.own.names or self.competition.own_holdout or own_metric)

    @property
    def data_key(self) -> object:
        """The part of a cache key that identifies the data and the competition file."""
        competition = self.competition
        depths = [track.depth for track in competition.tracks.values()]  # which a sample can set
        return competition.fingerprint, competition.spec, competition.groups, depths

    def remember(
        self,
        stage: str,
        key: object,
        build: Callable[[], T],
        *,
        own: bool,
        history: History | None = None,
    ) -> T:
        """The result of `build`: from the cache or, if it rests on `own` code, from this job.

        A `history` that the result refers to isn't stored with it, and must be part of the key.
        """
        if own:
            return self._own_results.fetch(stage, key, build)
        return self.cache.remember(stage, key, build, history)

    def fitted(
        self, stage: str, key: object, history: History, fit: Callable[[], T], *, cached: bool
    ) -> T:
        """A model of one history, which stays in memory for as long as there is room."""
        if cached:
            fit = partial(self.cache.remember, stage, (key, history.fingerprint), fit, history)
        return self._models_of(history).fetch(stage, key, fit)

    def release(self) -> None:
        """Free every fitted model. One that is wanted again is read or fitted again."""
        with self._lock:
            while self._held:
                _, (history, _) = self._held.popitem()
                history.release()

    def _models_of(self, history: History) -> Store:
        """A history's models. They take gigabytes on a large log, so older ones are freed."""
        with self._lock:
            held = self._held
            held[history.fingerprint] = held.pop(history.fingerprint, (history, Store()))
            while len(held) > 1 and sum(len(h.events) for h, _ in held.values()) > HELD_EVENTS:
                held.pop(next(iter(held)))[0].release()
            return held[history.fingerprint][1]
