"""Each step of the recipe, computed afresh and one thing after another.

`stored.StoredStages` wraps these with the cache, threads and Dask.
"""

import logging
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from typing import Any, TypeVar

import numpy as np

from shortlist.competition.arrays import Floats
from shortlist.competition.competition import Competition, Track
from shortlist.competition.history import History
from shortlist.competition.holdouts.holdout import Fold
from shortlist.competition.labels import Labelled, fold_queries
from shortlist.competition.spec import Audience
from shortlist.competition.splits import track_repeats
from shortlist.competition.task import Task
from shortlist.ensembles.blend import Ranking, search_weights
from shortlist.ensembles.demand import Sales, forecast_demand, log_odds
from shortlist.ensembles.ensemble import Ensemble, joined_columns
from shortlist.ensembles.examples import Examples, Sampler
from shortlist.ensembles.pool import DEMAND, Pool
from shortlist.ensembles.rankers.ranker import Ranker
from shortlist.ensembles.rollup import RollUp
from shortlist.ensembles.target import BASELINE, Target
from shortlist.execution.workers import blocks_of
from shortlist.features.feature import Columns, Feature, Pairs
from shortlist.features.store import Store
from shortlist.models.generator import Generator
from shortlist.pipeline.lessons import Lesson
from shortlist.pipeline.passes import Pass
from shortlist.pipeline.recipe import Recipe

T = TypeVar("T")
R = TypeVar("R")

# At most this share of a fold's queries is kept from the rankers, for the blend.
KEPT_SHARE = 0.15
# A fold is asked at most this many queries for each true candidate that is wanted of it.
QUERIES_PER_POSITIVE = 5

logger = logging.getLogger("shortlist")


class Stages:
    def __init__(self, competition: Competition, recipe: Recipe) -> None:
        self.competition, self.recipe = competition, recipe
        self._store = Store()

    def each(self, task: Callable[[T], R], values: Iterable[T]) -> list[R]:
        """For models to fit, which could be fitted side by side."""
        return list(map(task, values))

    def over_blocks(self, task: Callable[[T], R], blocks: Sequence[T], doing: str) -> Iterator[R]:
        """For blocks of users, which could be anywhere."""
        return map(task, blocks)

    @contextmanager
    def fitting_ahead(self, history: History, task: Task, audience: Audience) -> Iterator[None]:
        """Around a step that leaves cores idle, which could fit this history's models."""
        yield

    def store(self, name: str) -> Store:
        """Where the generator or family of this name keeps what is costly."""
        return self._store

    # Fitted on one history.

    def generator(self, name: str, history: History) -> Generator:
        recipe, kind = self.recipe, self.recipe.generators[name]
        return kind(recipe.settings.of(name), seed=recipe.seed, store=self.store(name)).fit(history)

    def feature(self, name: str, history: History) -> Feature:
        return self.recipe.families[name](self.store(name)).fit(history)

    def demand(self, history: History) -> dict[Audience, Floats]:
        return forecast_demand(history, self.recipe.settings.demand, self.recipe.seed)

    def pool(self, history: History, task: Task, audience: Audience) -> Pool:
        def fit(name: str) -> Any:
            return self.demand(history) if name == DEMAND else self.generator(name, history)

        demand, *sources = self.each(fit, [DEMAND, *self.recipe.sources_for(history, audience)])
        return Pool(history, demand[audience], sources, self.recipe.settings.pool, task.depth)

    def features(self, history: History, audience: Audience) -> list[Feature]:
        names = self.recipe.families_for(history, audience)
        return self.each(partial(self.feature, history=history), names)

    def targets(self, history: History, tracks: Sequence[Track]) -> dict[str, Target]:
        return {track.name: self._target(history, track) for track in tracks}

    def _target(self, history: History, track: Track) -> Target:
        spec, cuts_lists = track.spec, track.metric.any_length
        if spec.groups is None:
            baseline = self.generator(BASELINE, history)
            return Target(spec.k, baseline, cuts_lists=cuts_lists, lists_none=bool(spec.none))
        groups = self.competition.groups[spec.groups]
        grouped = history.rolled_up(groups, repeats=track_repeats(self.competition, track))
        direct = {
            name: self.generator(name, grouped)
            for name in self.recipe.sources_for(history, "seen")
            if self.recipe.generators[name].fits_groups
        }
        roll_up = RollUp.of(history, groups.members(history.items), self.recipe.settings.groups)
        return Target(spec.k, self.generator(BASELINE, grouped), roll_up, direct, cuts_lists)

    # Learned from folds.

    def candidates(self, fold: Fold, task: Task, audience: Audience, enough: int) -> Lesson | None:
        """A sample of the fold's candidates, with `enough` true ones if it has so many."""
        labelled = Labelled.of(fold, task)
        own = np.flatnonzero(fold.history.audience(audience)[labelled.users])
        if len(own) == 0:
            return None
        labelled = labelled.take(np.random.default_rng(self.recipe.seed).permutation(own))
        asked = labelled.take(np.arange(min(len(own), QUERIES_PER_POSITIVE * enough)))
        queries = fold_queries(fold, task, asked.rows)
        kept = np.arange(min(self.recipe.settings.blend.users, int(KEPT_SHARE * len(queries))))
        blocks = [*blocks_of(kept), *blocks_of(np.arange(len(kept), len(queries)))]

        logger.info("%s: candidates for %s users", fold.name, audience)
        sampler = self._sampler(self.pool(fold.history, task, audience), labelled, task)
        work = [(queries.take(rows), asked.labels[rows]) for rows in blocks]
        samples, positives = [], 0
        for sample in self.over_blocks(sampler, work, "finding candidates"):
            samples.append(sample)
            positives += sample.positives
            if positives >= enough and len(samples) >= 2 * len(blocks_of(kept)):
                break
        held = [queries.take(rows) for rows in blocks_of(kept)]
        return Lesson(fold, task, audience, samples, held, asked.rows[kept], asked.labels[kept])

    def _sampler(self, pool: Pool, labelled: Labelled, task: Task) -> Sampler:
        settings, history = self.recipe.settings.ranker, pool.history
        prior, hardness = pool.prior, 0.0
        if all(kind.takes_offsets for kind in self.recipe.rankers_for(task).values()):
            hardness = settings.hardness
        if history.has_calendar:
            prior = log_odds(Sales.of(history, labelled.users, labelled.labels).rates(pool.demand))
        keep_misses = settings.keep_misses or task.calibrated
        return Sampler(pool, prior, settings.negatives, hardness, keep_misses, self.recipe.seed)

    def described(self, lesson: Lesson, now: History) -> Lesson:
        """With the columns of every family that will still apply to the history `now`."""
        names = self.recipe.families_for(lesson.fold.history, lesson.audience)
        names = [name for name in names if self.recipe.families[name].applies(now)]
        by_family = self.family_columns(lesson, names)
        samples = [
            sample.with_columns(
                joined_columns(sample.columns, {n: by_family[n][block] for n in names})
            )
            for block, sample in enumerate(lesson.samples)
        ]
        return replace(lesson, samples=samples)

    def family_columns(self, lesson: Lesson, names: list[str]) -> dict[str, list[Columns]]:
        """By family, its columns for each of the lesson's samples."""
        families = self.each(partial(self.feature, history=lesson.fold.history), names)
        pairs = [sample.pairs for sample in lesson.samples]
        blocks = list(self.over_blocks(partial(_columns, families), pairs, "computing features"))
        return {name: [block[number] for block in blocks] for number, name in enumerate(names)}

    def rankers(self, examples: Examples, task: Task, audience: Audience) -> dict[str, Ranker]:
        """By their names as members of the blend. There are none without examples to learn from."""
        if not examples.teaches:
            return {}
        kinds = self.recipe.rankers_for(task)
        fit = partial(self.ranker, examples=examples, k=task.depth, audience=audience)
        return dict(zip(kinds, self.each(fit, kinds.values()), strict=True))

    def ranker(self, kind: type[Ranker], examples: Examples, k: int, audience: Audience) -> Ranker:
        logger.info(
            "training %s for %s users on %s rows", kind.name, audience, f"{len(examples):,}"
        )
        settings, cold = self.recipe.settings.ranker, audience == "unseen"
        return kind(settings, k=k, seed=self.recipe.seed, cold=cold).fit(examples)

    def blend_weights(
        self,
        make: Callable[[], Ensemble],
        lesson: Lesson,
        examples: Examples,
        tracks: Sequence[Track],
    ) -> dict[str, dict[str, float]]:
        """By track. `make` gives the lesson's own ensemble, with rankers from `examples`."""
        ensemble, names = make(), [track.name for track in tracks]
        even = dict.fromkeys(ensemble.rankers, 1 / len(ensemble.rankers))
        if not lesson.kept or lesson.task.calibrated:
            return dict.fromkeys(names, even)
        task = partial(ensemble.members, tracks=names)
        blocks = list(self.over_blocks(task, lesson.kept, "learning the blend"))

        def search(track: Track) -> dict[str, float]:
            parts = [block[track.name].rankings for block in blocks]
            rankings = [Ranking.stacked([part[name] for part in parts]) for name in parts[0]]
            truth, metric = ensemble.targets[track.name].truth(lesson.kept_labels), track.metric
            shares = metric.shares(lesson.kept_rows, np.diff(truth.indptr))
            start = [even.get(name, 0) for name in parts[0]]
            weights = search_weights(rankings, truth, metric, start, shares)
            return dict(zip(parts[0], weights, strict=True))

        return dict(zip(names, self.each(search, tracks), strict=True))

    def fixed_weights(self, ensemble: Ensemble, now: Pass, audience: Audience) -> dict[str, float]:
        """Those of the settings or, if no ranker could be trained, each source's trust."""
        given = self.recipe.settings.blend.weights
        if ensemble.rankers:
            return given
        logger.warning(
            "no fold before %s has %s users to train a ranker on, so the sources are blended",
            *(now.name, audience),
        )
        trust = ensemble.pool.trust
        sources = {name: weight for name, weight in given.items() if weight and name in trust}
        return sources or {name: value / sum(trust.values()) for name, value in trust.items()}


def _columns(families: Sequence[Feature], pairs: Pairs) -> list[Columns]:
    return [
        {name: np.asarray(column, np.float32) for name, column in family.columns(pairs).items()}
        for family in families
    ]
