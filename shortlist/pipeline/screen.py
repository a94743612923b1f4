"""Screening: what each of the user's features would add to the ranker, which isn't trained again.

    the ranker's scored rows (`scored_rows.py`) → the audit → small trees (`ensembles/residuals.py`)

The rows are those of the validation pass's training folds, so no gain depends on a validation
label. Only the audit looks further, at the whole log, as that is what a leak is computed from.
"""

import logging
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Literal

import numpy as np

from shortlist.competition.arrays import Floats
from shortlist.competition.errors import InputError
from shortlist.competition.history import History
from shortlist.competition.spec import AUDIENCES, Audience
from shortlist.competition.track import Track
from shortlist.ensembles.examples import Examples
from shortlist.ensembles.residuals import Residuals
from shortlist.execution.workers import one_blas_thread
from shortlist.features.feature import Columns, Feature, as_matrix
from shortlist.outputs.registry import trained_for
from shortlist.pipeline.audit import Audit, Probe
from shortlist.pipeline.evaluate import grouped_by_task
from shortlist.pipeline.fit import is_cold, is_small, ranker_examples, train_rankers, training_folds
from shortlist.pipeline.job import Job
from shortlist.pipeline.models import fit_feature, own_item_columns
from shortlist.pipeline.recipe import Recipe
from shortlist.pipeline.scored_rows import ScoredRows, Training, scored_rows
from shortlist.pipeline.trial import trial_of
from shortlist.pipeline.whole_lists import with_whole_lists_if_needed
from shortlist.store.intervals import clustered_error, t_quantile
from shortlist.store.record import leak_warning

# An audience is judged if it has this many held-out positives, and this share of the test.
FEWEST_POSITIVES, LEAST_SHARE = 10, 0.01

Verdict = Literal["helps", "noise", "suspect", "leak", "refused"]

logger = logging.getLogger("shortlist")


@dataclass(frozen=True)
class Screened:
    """A feature's gain: the share of the ranker's loss that it removes, with a 95% interval.

    One that the audit stops is not measured. It has a gain of 0, no interval, and a `note`.
    """

    name: str
    verdict: Verdict
    gain: float = 0.0
    low: float | None = None
    high: float | None = None
    note: str = ""


@one_blas_thread()
def screen_features(job: Job, tracks: Sequence[Track]) -> list[Screened]:
    """Each of the user's features against the recipe without any of them, the best first."""
    benches = [*_benches(job, tracks)]
    if not benches:
        raise InputError(
            f"the folds before validation have fewer than {FEWEST_POSITIVES} true items that the "
            "ranker didn't train on, which is too few to screen features. Compare runs instead."
        )
    kinds = job.recipe.own.features
    logger.info("screening %d features", len(kinds))
    found = [_screened(kind, benches) for kind in kinds]
    return sorted(found, key=lambda one: (one.low is None, -one.gain))


def _screened(kind: type[Feature], benches: Sequence["_Bench"]) -> Screened:
    """The mean gain over the tracks and audiences, by their shares of the test."""
    name = kind.name
    try:
        if any(bench.audit.leaks(kind) for bench in benches):
            return Screened(name, "leak", note=leak_warning([name]))
        note = max(bench.audit.require_usable(kind) for bench in benches)
        gains, margins = np.transpose([bench.gain_of(name) for bench in benches])
    except Exception as error:  # It is the user's code, and the other features can still be tried.
        cause = "" if isinstance(error, InputError) else f"{name} raised {type(error).__name__}: "
        return Screened(name, "refused", note=f"{cause}{error}")
    shares = np.array([bench.share for bench in benches]) / sum(bench.share for bench in benches)
    gain, margin = float(shares @ gains), float(np.linalg.norm(shares * margins))
    verdict: Verdict = "noise" if gain <= margin else "suspect" if note else "helps"
    return Screened(name, verdict, gain, gain - margin, gain + margin, note)


def _benches(job: Job, tracks: Sequence[Track]) -> Iterator["_Bench"]:
    competition = job.competition
    for group in grouped_by_task(competition, tracks):
        track, test = group[0], competition.folds(group[0]).history("test")
        pruned = trial_of(job, track).applied_to(job)
        plain = pruned.with_recipe(_with_features(pruned.recipe, []))
        for audience in AUDIENCES:
            share = sum(test.audience(audience)[test.user_rows(t.users)].mean() for t in group)
            if share < LEAST_SHARE:
                continue
            folds = scored_rows(plain, track, audience, partial(_training, plain, track, audience))
            labels = (np.concatenate([s.labels for s in f.samples])[f.held_out] for f in folds)
            if sum(map(np.count_nonzero, labels)) >= FEWEST_POSITIVES:
                yield _Bench(pruned, track, audience, folds, share)


def _with_features(recipe: Recipe, names: Sequence[str]) -> Recipe:
    """The recipe with only these of the user's features."""
    others = {kind.name for kind in recipe.own.features} - {*names}
    own = replace(recipe.own, features=[k for k in recipe.own.features if k.name in names])
    listed = [name for name in recipe.settings.features if name not in others]
    return replace(recipe, own=own).changed({"features": listed})


def _training(job: Job, track: Track, audience: Audience) -> Training:
    """As the validation pass has it, so that each finds the other's work in the cache."""
    predicted, settings = job.competition.folds(track).to_predict(0), job.recipe.settings
    folds = training_folds(job, track, predicted, audience)
    small = is_small(job, folds)
    examples = ranker_examples(folds, settings.ranker.drop_columns, hold_out=not small)
    first = job.with_recipe(
        job.recipe.changed({"rankers": settings.rankers[:1], "blend.weights": {}})
    )
    cold = is_cold(predicted.history, audience)
    train = partial(train_rankers, first, task=predicted.task, audience=audience, cold=cold)
    return folds, small, examples, train


class _Bench:
    """One ranker's scored rows, on which features are tried."""

    def __init__(
        self, job: Job, track: Track, audience: Audience, folds: list[ScoredRows], share: float
    ) -> None:
        self.job, self.audience, self.share = job, audience, share
        chain = job.competition.folds(track)
        inner = chain.training_folds(0)
        self.folds = [(next(f for f in inner if f.number == r.number).history, r) for r in folds]

        later = [chain.history("test"), chain.history("validation")]
        probes = [Probe(job, audience, h, *rows.probed, later) for h, rows in self.folds[:2]]
        if len(probes) > 1:
            self.audit = Audit(probes[:1], probes[1:])
        else:
            self.audit = Audit([probes[0].moved_to(later[1])[0]], probes)

        samples = [sample for rows in folds for sample in rows.samples]
        examples = Examples.of(samples, grade_gain=chain.task.grade_gain)
        items = np.concatenate([sample.pairs.item for sample in samples])
        fold = np.repeat(np.arange(len(folds)), [len(rows.scores) for rows in folds])
        self.residuals = Residuals(
            examples,
            scores=np.concatenate([rows.scores for rows in folds]),
            hindsight=np.concatenate([rows.hindsight for rows in folds]),
            held_out=np.concatenate([rows.held_out for rows in folds]),
            part=fold if len(folds) > 1 else items % 2,
            by_list=not trained_for(chain.task).calibrated,
        )
        users = np.concatenate([sample.user for sample in samples])
        users = np.where(users < 0, -1 - examples.query, users)
        self.clusters = users[self.residuals.judged], items[self.residuals.judged]

    def gain_of(self, name: str) -> tuple[float, float]:
        """The share of the loss that the feature removes, and half of its interval's width.

        Neither one user's rows nor one item's are independent, so the wider interval counts.
        """
        job = self.job.with_recipe(_with_features(self.job.recipe, [name]))
        if not (columns := self._columns(job, name)):
            return 0.0, 0.0
        of_items = columns.keys() & own_item_columns(job, self.folds[0][0]).get(name, {})
        before = self.residuals.loss
        gains = (before - self.residuals.loss_with(columns, sorted(of_items))) / before.mean()
        errors = (clustered_error(gains, clusters) for clusters in self.clusters)
        return float(gains.mean()), max(error * t_quantile(freedom) for error, freedom in errors)

    def _columns(self, job: Job, name: str) -> Columns:
        """(rows,) as the ranker would get them. A column that a fold lacks is unknown there."""
        blocks = [
            (len(sample.labels), columns)
            for history, rows in self.folds
            for sample, columns in zip(
                rows.samples, self._of(job, name, history, rows), strict=True
            )
        ]
        dropped = job.recipe.settings.ranker.drop_columns
        names = [*{column: None for _, own in blocks for column in own if column not in dropped}]
        matrix: Floats = np.vstack([as_matrix(columns, size, names) for size, columns in blocks])
        return dict(zip(names, matrix.T, strict=True))

    def _of(self, job: Job, name: str, history: History, rows: ScoredRows) -> list[Columns]:
        if name not in job.recipe.families_for(history, self.audience):
            return [{} for _ in rows.samples]
        family = with_whole_lists_if_needed(fit_feature(job, history, name), rows.probed[0])
        return [sample.columns_of(family) for sample in rows.samples]
