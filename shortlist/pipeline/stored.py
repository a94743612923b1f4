"""The recipe's stages, wrapped with the cache, threads or Dask, and a bound on memory.

A key holds everything that a stage's result depends on, and no more, so that a change of settings
redoes only the stages that it affects. The user's own code is never in a key, as we can't tell
when it has changed, so whatever depends on it is kept for this run alone.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import CancelledError, ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from threading import Lock
from typing import TypeVar

from shortlist.competition.arrays import Floats
from shortlist.competition.competition import Competition, Track
from shortlist.competition.fingerprint import fingerprint
from shortlist.competition.history import History
from shortlist.competition.holdouts.holdout import Fold
from shortlist.competition.spec import Audience
from shortlist.competition.task import Task
from shortlist.ensembles.ensemble import Ensemble
from shortlist.ensembles.examples import Examples
from shortlist.ensembles.rankers.ranker import Ranker
from shortlist.ensembles.target import Target
from shortlist.execution.cache import Cache
from shortlist.execution.progress import with_progress
from shortlist.execution.workers import Threads, Workers
from shortlist.features.feature import Columns, Feature
from shortlist.features.store import Store
from shortlist.models.generator import Generator
from shortlist.pipeline.lessons import Lesson
from shortlist.pipeline.recipe import Recipe
from shortlist.pipeline.stages import Stages

T = TypeVar("T")
R = TypeVar("R")

# Models stay in memory for the latest histories, up to this many events in all, or for one.
HELD_EVENTS = 5_000_000
# Up to this size the models of all folds are held, so they can be fitted in any order.
SMALL_LOG_EVENTS = HELD_EVENTS // 8


class StoredStages(Stages):
    def __init__(
        self, competition: Competition, recipe: Recipe, cache: Cache, workers: Workers | None = None
    ) -> None:
        super().__init__(competition, recipe)
        self.cache, self.workers = cache, workers or Threads()
        self._held: dict[str, tuple[History, Store]] = {}  # the latest used comes last
        self._lock, self._this_run = Lock(), Store()
        self._interrupted = False

    @property
    def cacheable(self) -> bool:
        """Whether finished lists can be kept: no code of the user's has a part in them."""
        competition = self.competition
        own_metrics = any(track.own_metric for track in competition.tracks.values())
        return not (self.recipe.own.names or competition.own_holdout or own_metrics)

    @property
    def _overlaps(self) -> bool:
        """Whether several steps may run at once.

        The user's code may not bear that, and Dask pickles what another step could be changing.
        """
        small = len(self.competition.log) <= SMALL_LOG_EVENTS
        return small and not self.recipe.own.names and isinstance(self.workers, Threads)

    def each(self, task: Callable[[T], R], values: Iterable[T]) -> list[R]:
        # Models wait for what they share, such as the items' words. Spare threads fill that time.
        return Threads().all(self._stoppable(task), values, per_core=2 if self._overlaps else 1)

    def over_blocks(self, task: Callable[[T], R], blocks: Sequence[T], doing: str) -> Iterator[R]:
        task = self._stoppable(task) if self._overlaps else task
        return with_progress(self.workers.map(task, blocks), len(blocks), doing)

    def side_by_side(self, task: Callable[[T], R], values: Sequence[T]) -> list[R]:
        """For whole recipes. Each has steps that use one core, such as training its ranker."""
        if not self._overlaps:
            return list(map(task, values))
        with self._background() as background:
            others = [background.submit(task, value) for value in values[1:]]
            return [*map(task, values[:1]), *(future.result() for future in others)]

    @contextmanager
    def fitting_ahead(self, history: History, task: Task, audience: Audience) -> Iterator[None]:
        """An error is met again, and raised, when the models are asked for."""
        with self._background() as background:
            if self._overlaps:
                background.submit(self.pool, history, task, audience)
                background.submit(self.features, history, audience)
            yield

    @contextmanager
    def _background(self) -> Iterator[ThreadPoolExecutor]:
        """A thread for other work, which Ctrl-C ends at its next model or block."""
        with ThreadPoolExecutor(1) as background:
            try:
                yield background
            except KeyboardInterrupt:
                self._interrupted = True
                raise

    def _stoppable(self, task: Callable[[T], R]) -> Callable[[T], R]:
        def run(value: T) -> R:
            if self._interrupted:
                raise CancelledError
            return task(value)

        return run

    def store(self, name: str) -> Store:
        return Store() if self.recipe.is_own(name) else self.cache

    def generator(self, name: str, history: History) -> Generator:
        fit = partial(super().generator, name, history)
        return self._fitted(
            "generators",
            name,
            self.recipe.generator_key(name),
            history,
            fit,
            self.recipe.generators[name].worth_caching,
        )

    def feature(self, name: str, history: History) -> Feature:
        fit, kind = partial(super().feature, name, history), self.recipe.families[name]
        return self._fitted("features", name, name, history, fit, kind.worth_caching)

    def demand(self, history: History) -> dict[Audience, Floats]:
        key = self.recipe.settings.demand, self.recipe.seed
        return self._fitted("demand", "", key, history, partial(super().demand, history))

    def _target(self, history: History, track: Track) -> Target:
        make = partial(super()._target, history, track)
        return self._memory(history).fetch("targets", track.name, make)

    def candidates(self, fold: Fold, task: Task, audience: Audience, enough: int) -> Lesson | None:
        def find() -> list[Lesson]:
            lesson = super(StoredStages, self).candidates(fold, task, audience, enough)
            return [replace(lesson, fold=None, task=None)] if lesson else []  # type: ignore[arg-type]

        key = fold.fingerprint, task, audience, enough, self.recipe.sampling_key(task)
        own = any(map(self.recipe.is_own, self.recipe.sources))
        found = self._kept("candidates", key, find, own=own)
        return replace(found[0], fold=fold, task=task) if found else None

    def family_columns(self, lesson: Lesson, names: list[str]) -> dict[str, list[Columns]]:
        """Each family has an entry of its own, so a new one is the only one that is computed."""
        pairs = fingerprint(lesson.fold.history.fingerprint, [s.pairs for s in lesson.samples])
        stored = [name for name in names if not self.recipe.is_own(name)]
        found = {name: self.cache.peek("columns", (pairs, name)) for name in stored}
        if missing := [name for name in names if found.get(name) is None]:
            for name, columns in super().family_columns(lesson, missing).items():
                found[name] = columns
                if name in stored:
                    self.cache.keep("columns", (pairs, name), columns)
        return {name: found[name] or [] for name in names}

    def ranker(self, kind: type[Ranker], examples: Examples, k: int, audience: Audience) -> Ranker:
        key = kind.name, examples.fingerprint, k, audience, self.recipe.ranker_key()
        fit = partial(super().ranker, kind, examples, k, audience)
        return self._kept("rankers", key, fit, own=self.recipe.is_own(kind.name))

    def blend_weights(
        self,
        make: Callable[[], Ensemble],
        lesson: Lesson,
        examples: Examples,
        tracks: Sequence[Track],
    ) -> dict[str, dict[str, float]]:
        search = partial(super().blend_weights, make, lesson, examples, tracks)
        if not self.cacheable:
            return search()
        shared = lesson.fold.fingerprint, examples.fingerprint, self.recipe.members_key()
        keys = {t.name: (shared, t.spec, t.metric.name, self.competition.groups) for t in tracks}
        found = {name: self.cache.peek("weights", key) for name, key in keys.items()}
        if all(found.values()):
            return {name: weights or {} for name, weights in found.items()}
        searched = search()
        for name, key in keys.items():
            self.cache.keep("weights", key, searched[name])
        return searched

    def release(self) -> None:
        """Let go of every fitted model. One that is wanted again is read or fitted again."""
        with self._lock:
            while self._held:
                _, (history, _) = self._held.popitem()
                history.release()

    def _kept(self, stage: str, key: object, build: Callable[[], T], *, own: bool) -> T:
        return (self._this_run.fetch if own else self.cache.recall)(stage, key, build)

    def _fitted(
        self,
        stage: str,
        name: str,
        key: object,
        history: History,
        fit: Callable[[], T],
        worth_caching: bool = True,
    ) -> T:
        if worth_caching and not self.recipe.is_own(name):
            fit = partial(self.cache.recall, stage, (key, history.fingerprint), fit, history)
        return self._memory(history).fetch(stage, name, fit)

    def _memory(self, history: History) -> Store:
        """What is fitted on a history takes gigabytes on a large log, so older ones are let go."""
        with self._lock:
            held = self._held
            held[history.fingerprint] = held.pop(history.fingerprint, (history, Store()))
            while len(held) > 1 and sum(len(h.events) for h, _ in held.values()) > HELD_EVENTS:
                held.pop(next(iter(held)))[0].release()
            return held[history.fingerprint][1]
