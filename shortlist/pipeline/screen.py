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

from shortlist.competition.errors import InputError
from shortlist.competition.spec import AUDIENCES, Audience
from shortlist.competition.track import Track
from shortlist.ensembles.examples import Examples, Sample
from shortlist.ensembles.residuals import Residuals
from shortlist.execution.workers import on_threads, one_blas_thread
from shortlist.features.feature import Columns, Feature, as_matrix
from shortlist.outputs.registry import trained_for
from shortlist.pipeline.audit import Audit, Probe
from shortlist.pipeline.evaluate import grouped_by_task
from shortlist.pipeline.fit import training_folds
from shortlist.pipeline.job import Job
from shortlist.pipeline.models import fit_feature, own_item_columns
from shortlist.pipeline.recipe import Recipe
from shortlist.pipeline.scored_rows import ScoredRows, scored_rows
from shortlist.pipeline.training import Training
from shortlist.pipeline.trial import trial_of
from shortlist.pipeline.whole_lists import with_whole_lists_if_needed
from shortlist.store.intervals import clustered_error, t_quantile
from shortlist.store.record import leak_warning

# An audience is judged if it has this many held-out positives, and this share of the test.
FEWEST_POSITIVES, LEAST_SHARE = 10, 0.01
# Random columns gained under a third of this on three data sets.
NOISE_GAIN = 0.002

Verdict = Literal["helps", "unclear", "noise", "suspect", "leak", "refused"]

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
    # The user's code may not be thread-safe, so it runs here while threads grow the trees.
    found = on_threads(_judged, (_audited(kind, benches) for kind in kinds))
    return sorted(found, key=lambda one: (one.low is None, -one.gain))


@dataclass(frozen=True)
class _Audited:
    name: str
    columns: dict["_Bench", tuple[Columns, list[str]]]  # with the names of those of items alone
    doubt: str  # the audit's warning, if it has one


def _audited(kind: type[Feature], benches: Sequence["_Bench"]) -> _Audited | Screened:
    """The feature's columns, or the verdict if the audit stops it."""
    name = kind.name
    try:
        if any(bench.audit.leaks(kind) for bench in benches):
            return Screened(name, "leak", note=leak_warning([name]))
        doubt = max(bench.audit.require_usable(kind) for bench in benches)
        return _Audited(name, {bench: bench.columns_of(name) for bench in benches}, doubt)
    except InputError as error:
        return Screened(name, "refused", note=str(error))
    except Exception as error:  # A class of the user's, which must not stop the other features.
        return Screened(name, "refused", note=f"{name} raised {type(error).__name__}: {error}.")


def _judged(feature: _Audited | Screened) -> Screened:
    """The mean gain over the tracks and audiences, by their shares of the test."""
    if isinstance(feature, Screened):
        return feature
    gains, margins = np.transpose([bench.gain(*own) for bench, own in feature.columns.items()])
    shares = np.array([bench.share for bench in feature.columns])
    gain, margin = np.array([shares @ gains, np.linalg.norm(shares * margins)]) / shares.sum()
    figures = float(gain), float(gain - margin), float(gain + margin)
    if gain <= margin:
        return Screened(feature.name, "unclear" if gain >= NOISE_GAIN else "noise", *figures)
    return Screened(feature.name, "suspect" if feature.doubt else "helps", *figures, feature.doubt)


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
    predicted = job.competition.folds(track).to_predict(0)
    return Training(job, predicted, audience, training_folds(job, track, predicted, audience))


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
        # The latest inner fold stands in for validation. If it is the only one, its candidates do.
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
        self.clusters = examples.owners[self.residuals.judged], items[self.residuals.judged]

    def columns_of(self, name: str) -> tuple[Columns, list[str]]:
        """A feature's columns as the ranker would get them, and those that feed the forecast."""
        job = self.job.with_recipe(_with_features(self.job.recipe, [name]))
        blocks = list[tuple[Columns, Sample]]()
        for history, rows in self.folds:
            found: list[Columns] = [{} for _ in rows.samples]
            if name in job.recipe.families_for(history, self.audience):
                family = with_whole_lists_if_needed(fit_feature(job, history, name), rows.probed[0])
                found = [sample.columns_of(family) for sample in rows.samples]
            blocks += zip(found, rows.samples, strict=True)
        dropped = job.recipe.settings.ranker.drop_columns
        names = [*{column: None for own, _ in blocks for column in own if column not in dropped}]
        matrix = np.vstack([as_matrix(own, len(sample.labels), names) for own, sample in blocks])
        of_items = own_item_columns(job, self.folds[0][0]).get(name, {})
        return dict(zip(names, matrix.T, strict=True)), [n for n in names if n in of_items]

    def gain(self, columns: Columns, of_items: list[str]) -> tuple[float, float]:
        """The share of the loss that the columns remove, and half of its interval's width.

        Neither one user's rows nor one item's are independent, so the wider interval counts.
        """
        before = self.residuals.loss
        gains = (before - self.residuals.loss_with(columns, of_items)) / (before.mean() or 1)
        errors = (clustered_error(gains, clusters) for clusters in self.clusters)
        return float(gains.mean()), max(error * t_quantile(freedom) for error, freedom in errors)
