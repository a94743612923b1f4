"""Ablation: the score lost without each part of a recipe, on the folds before validation.

The validation fold plays no part, so its score stays honest for a recipe that is trimmed by this.
"""

import logging
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from statistics import fmean

from shortlist.competition.competition import Competition
from shortlist.competition.errors import InputError
from shortlist.competition.fold import Fold
from shortlist.competition.metrics.scoring import Score
from shortlist.competition.spec import AUDIENCES
from shortlist.competition.task import Task
from shortlist.competition.track import Track
from shortlist.ensembles.ensemble import RANKER
from shortlist.execution.cache import Cache
from shortlist.execution.progress import quietly
from shortlist.execution.workers import one_blas_thread
from shortlist.features.feature import Pairs
from shortlist.outputs.registry import output_of
from shortlist.pipeline.audit import audit
from shortlist.pipeline.job import Job
from shortlist.pipeline.models import fit_feature
from shortlist.pipeline.recipe import Recipe
from shortlist.pipeline.trial import recipe_after_trial
from shortlist.pipeline.unused import warn_of_unused_settings
from shortlist.runs.comparing.luck import (
    A_WINS,
    B_WINS,
    Difference,
    difference,
    mean_difference,
    seed_noise_of,
)
from shortlist.runs.tuning.inner import InnerScore

FORECAST = "demand"
VERDICTS = {B_WINS: "helps", A_WINS: "hurts"}

logger = logging.getLogger("shortlist")


@dataclass(frozen=True)
class Part:
    kind: str  # the setting that lists it, or the forecast's table of settings
    name: str


@dataclass(frozen=True)
class Loss:
    """How much worse the score is without a part, with a 95% interval, as `compare` reckons it."""

    kind: str
    name: str
    without: float
    loss: float
    low: float
    high: float
    verdict: str


@dataclass(frozen=True)
class Ablation:
    track: str
    metric: str
    metric_label: str
    value: float  # of the whole recipe
    folds: int
    users: int  # summed over the folds
    losses: list[Loss]  # the largest first
    caveats: list[str]


@one_blas_thread()
def drop_each_part(
    competition: Competition,
    track: Track,
    seeds: Sequence[Recipe],
    cache: Cache,
    folds: int,
    only: Sequence[str] = (),
) -> Ablation:
    """`seeds` is one recipe with each of its seeds. `only` names parts, or kinds of them."""
    warn_of_unused_settings(seeds[0], competition)
    # The trial runs once. Otherwise removing one part could change which others it drops.
    recipe = recipe_after_trial(Job(competition, seeds[0], cache), track)
    seeds = [replace(recipe, seed=one.seed) for one in seeds]
    numbers = range(1, folds + 1)
    parts = _chosen(_parts(Job(competition, recipe, cache), track, numbers), only)

    def scores(recipes: Sequence[Recipe]) -> list[tuple[Score, ...]]:
        """By fold, then seed."""
        with quietly():
            jobs = (Job(competition, recipe, cache) for recipe in recipes)
            found = [InnerScore.of(job, track, numbers).folds for job in jobs]
        return list(zip(*found, strict=True))

    audit(Job(competition, seeds[0], cache), [track], submitting=False)
    logger.info("scoring the whole recipe")
    whole, losses, metric = scores(seeds), [], track.metric
    if len(whole) < folds:
        logger.warning("the log holds only %d of %d folds before validation", len(whole), folds)
    for number, part in enumerate(parts, 1):
        logger.info("%d of %d: without %s", number, len(parts), part.name)
        pairs = zip(scores([_without(recipe, part) for recipe in seeds]), whole, strict=True)
        gaps = [difference(a, b, seed_noise_of(track)) for a, b in pairs]
        losses.append(_loss(part, mean_difference(gaps, metric.lower_is_better), track))
    return Ablation(
        track.name,
        metric.name,
        str(metric),
        fmean(score.value for fold in whole for score in fold),
        len(whole),
        sum(len(fold[0].users) for fold in whole),
        sorted(losses, key=lambda one: -one.loss),
        competition.folds(track).tuning_caveats,
    )


def _parts(job: Job, track: Track, folds: Sequence[int]) -> list[Part]:
    """The parts that can change these folds' predictions."""
    recipe, all_folds = job.recipe, job.competition.folds(track)
    scored = [all_folds.to_predict(number) for number in folds if all_folds.truth(number)]
    active = {
        part for fold in scored or [all_folds.to_predict(None)] for part in _active_parts(job, fold)
    }
    parts = [
        Part(kind, name) for kind in ("sources", "features") for name in recipe.settings.at(kind)
    ]
    parts = [part for part in parts if part in active]

    def rankers(recipe: Recipe) -> set[str]:
        return {kind.name for kind in recipe.rankers_for(all_folds.task).values()}

    used_rankers = _rankers_used(recipe, all_folds.task, track)
    if len(recipe.settings.rankers) > 1:
        named = (Part("rankers", name) for name in recipe.settings.rankers if name in used_rankers)
        parts += [part for part in named if rankers(_without(recipe, part)) < rankers(recipe)]
    if all_folds.history("test").has_calendar and recipe.settings.demand.windows:
        parts.append(Part(FORECAST, "learned forecast"))
    if used_rankers:
        return parts
    weighed = {name for name, weight in recipe.settings.blend.weights.items() if weight}
    return [
        part
        for part in parts
        if part.kind in weighed or (part.kind == "sources" and part.name in weighed)
    ]


def _active_parts(job: Job, fold: Fold) -> Iterator[Part]:
    """The sources that serve any of the fold's requests, and the families that describe any."""
    recipe, history = job.recipe, fold.history
    for audience in AUDIENCES:
        if len(rows := fold.rows_of(audience)):
            yield from (Part("sources", name) for name in recipe.sources_for(history, audience))
            one = fold.requests.take(rows[:1])
            pairs = replace(Pairs.of_all(one.users, history.best_sellers(1)), requests=one)
            for name in recipe.families_for(history, audience):
                if recipe.is_own(name) or fit_feature(job, history, name).columns(pairs):
                    yield Part("features", name)


def _rankers_used(recipe: Recipe, task: Task, track: Track) -> set[str]:
    """The rankers that the blend may weigh, or whose probabilities decide a list's length."""
    weights, output = recipe.settings.blend.weights, output_of(track)
    return {
        kind.name
        for member, kind in recipe.rankers_for(task).items()
        if weights.get(member)
        or (not weights and output.weighs(kind))
        or (kind.gives_odds and output.cuts_lists)
    }


def _chosen(parts: list[Part], only: Sequence[str]) -> list[Part]:
    if not parts:
        raise InputError("on this data, the recipe has no source or feature to leave out.")
    known = dict.fromkeys([*(part.kind for part in parts), *(part.name for part in parts)])
    if unknown := [name for name in only if name not in known]:
        raise InputError(
            f"on this data, the recipe has no part {unknown[0]!r} that can change its score. "
            f"Choose from: {', '.join(known)}."
        )
    return [part for part in parts if not only or part.kind in only or part.name in only]


def _without(recipe: Recipe, part: Part) -> Recipe:
    settings = recipe.settings
    if part.kind == FORECAST:
        return recipe.changed({"demand.windows": 0})
    rest = [name for name in getattr(settings, part.kind) if name != part.name]
    # Given weights lose the member too. The first of the rankers goes by another name in them.
    weights = {
        settings.rankers[0] if n == RANKER else n: w for n, w in settings.blend.weights.items()
    }
    first = rest[0] if part.kind == "rankers" else settings.rankers[0]
    gone = None if part.kind == "features" else part.name
    weights = {RANKER if n == first else n: w for n, w in weights.items() if w and n != gone}
    return recipe.changed({part.kind: rest, "blend.weights": weights})


def _loss(part: Part, gap: Difference, track: Track) -> Loss:
    """`gap` is the whole recipe's score, B, minus the score without the part, A."""
    gain = track.metric.gain
    low, high = sorted([gain(gap.low), gain(gap.high)])
    verdict = VERDICTS.get(gap.verdict, gap.verdict)
    return Loss(part.kind, part.name, gap.a, gain(gap.difference), low, high, verdict)
