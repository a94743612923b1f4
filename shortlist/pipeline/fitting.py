"""The recipe, from a history to a fitted ensemble.

folds → generators → candidates → features → rankers → blend

`stages` computes each step. It may keep results on disk, or spread the work over threads or a
cluster, and nothing here knows of that.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import islice

from shortlist.competition.competition import Track
from shortlist.competition.history import History
from shortlist.competition.spec import Audience
from shortlist.ensembles.ensemble import Ensemble
from shortlist.ensembles.examples import Examples
from shortlist.ensembles.solo import Solo
from shortlist.ensembles.target import Recommender
from shortlist.pipeline.lessons import Lesson
from shortlist.pipeline.passes import Pass
from shortlist.pipeline.stages import Stages

# On a calendar the rankers learn from at least this many windows, as each has its own best sellers.
FEWEST_WINDOWS = 3
# Past those, a fold with fewer positives than this teaches too little to be worth a fit of all.
THIN_FOLD = 25


@dataclass(frozen=True)
class Fitted:
    recommender: Recommender
    weights: dict[str, dict[str, float]]  # the blend's, by track and then member


def fit(stages: Stages, now: Pass, audience: Audience, tracks: Sequence[Track]) -> Fitted:
    """The recipe for one audience of some tracks that share their task."""
    history, task = now.history, now.task
    if model := stages.recipe.model:
        alone = Solo(stages.generator(model, history), task.depth, stages.targets(history, tracks))
        return Fitted(alone, {track.name: {model: 1.0} for track in tracks})

    lessons = learn_from_folds(stages, now, audience)
    examples = training_table(lessons)
    with stages.fitting_ahead(history, task, audience):
        rankers = stages.rankers(examples, task, audience)

    def ensemble(history: History) -> Ensemble:
        pool = stages.pool(history, task, audience)
        features = stages.features(history, audience)
        return Ensemble(pool, features, rankers, stages.targets(history, tracks), examples.missed)

    if rankers and not stages.recipe.settings.blend.weights:
        weights = stages.blend_weights(
            lambda: ensemble(lessons[0].fold.history), lessons[0], examples, tracks
        )
        return Fitted(ensemble(history), weights)
    final = ensemble(history)
    return Fitted(
        final, {track.name: stages.fixed_weights(final, now, audience) for track in tracks}
    )


def learn_from_folds(stages: Stages, now: Pass, audience: Audience) -> list[Lesson]:
    """Labelled candidates with their features, from the latest folds until there are enough."""
    settings, lessons = stages.recipe.settings.ranker, list[Lesson]()
    from_each = settings.positives // (FEWEST_WINDOWS if now.history.has_calendar else 1)
    for fold in islice(now.earlier_folds(), settings.windows or now.holdout.max_folds):
        if lesson := stages.candidates(fold, now.task, audience, from_each):
            lessons.append(stages.described(lesson, now.history))
        positives = sum(lesson.positives for lesson in lessons)
        too_thin = len(lessons) >= FEWEST_WINDOWS and positives < THIN_FOLD * len(lessons)
        if positives >= settings.positives or (too_thin and not settings.windows):
            break
    return lessons


def training_table(lessons: Sequence[Lesson]) -> Examples:
    """All the lessons' rows, but for the queries of the latest that are kept for the blend."""
    samples = [sample for lesson in lessons[1:] for sample in lesson.samples]
    return Examples.of(
        [*(lessons[0].samples[lessons[0].kept_blocks :] if lessons else []), *samples]
    )
