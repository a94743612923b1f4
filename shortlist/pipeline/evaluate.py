"""A recipe's score on one fold. Validation, backtests, tuning and ablations all call this."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from shortlist.competition.competition import Competition
from shortlist.competition.fingerprint import fingerprint
from shortlist.competition.lists import IdLists
from shortlist.competition.track import Track
from shortlist.competition.validation import Validation
from shortlist.ensembles.ensemble import POOL, Ensemble
from shortlist.ensembles.meanings import meanings_of
from shortlist.outputs.level import Level
from shortlist.pipeline.job import Job
from shortlist.pipeline.predict import Block, Prediction, ScoresFile, predict
from shortlist.pipeline.scorecard import Scorecard, scorecard_for
from shortlist.pipeline.trial import trial_of
from shortlist.store.record import ModelScore, TrackRecord

EMPTY_POOL = (
    "no true item is among the candidates, so the rankers had none to find. Check `repeats`, "
    "the sources, and that the labels' ids are the log's"
)


@dataclass(frozen=True)
class Evaluation:
    fold: str  # its name
    lists: IdLists
    record: TrackRecord
    scores: ScoresFile | None  # None for a sample, or if the Output stores no scores


def evaluate(
    job: Job, tracks: Sequence[Track], fold: int = 0, most_rows: int | None = None
) -> dict[str, Evaluation]:
    """Fit on what came before the fold, predict it, and score every model.

    A track with no labels in the fold is left out. With `most_rows`, only a sample is predicted,
    which is the same for every recipe.
    """
    competition, evaluations = job.competition, dict[str, Evaluation]()
    found = {t.name: one for t in tracks if (one := competition.folds(t).validation(fold))}
    for group in grouped_by_task(competition, [track for track in tracks if track.name in found]):
        key = job.data_key, job.recipe.key(), [track.name for track in group], fold, most_rows
        compute = partial(_evaluate, job, [found[track.name] for track in group], most_rows)
        evaluations |= job.remember("evaluations", key, compute, own=job.has_own_code)
    return evaluations


def _evaluate(
    job: Job, validations: list[Validation], most_rows: int | None
) -> dict[str, Evaluation]:
    folds, cards = {}, {}
    for validation in validations:
        track, truth = validation.track, validation.truth
        sample = np.sort(np.random.default_rng(0).permutation(len(truth))[:most_rows])
        folds[track.name] = fold = validation.fold.without_labels().take(sample)
        cards[track.name] = scorecard_for(job.competition, track, fold, truth, job.recipe.final)

    def watch(block: Block, level: Level, answer: Any) -> None:
        cards[block.track].add(block, level, answer)

    prediction = predict(job, folds, watch, with_scores=most_rows is None)
    return {
        one.track.name: _evaluation(job, prediction, cards[one.track.name], one)
        for one in validations
    }


def _evaluation(
    job: Job, prediction: Prediction, card: Scorecard, validation: Validation
) -> Evaluation:
    track, history, requests = card.track, card.fold.history, card.fold.requests
    record = blank_record(job, track)
    record.validation_users, record.unserved_users = int(card.scored.sum()), card.unserved
    record.scores = {model: ModelScore.of(values) for model, values in card.per_user().items()}
    record.recall, record.true_items = card.funnel.recall(), card.funnel.true_items()
    record.scored_on(validation)
    if record.true_items and POOL in record.recall and record.recall[POOL].recall == 0:
        record.caveats = [*record.caveats, EMPTY_POOL]
    trial = trial_of(job, track, validation.number)
    record.dropped, record.sizes = trial.dropped, trial.sizes
    gains, forecast = Counter[str](), np.zeros(len(history.items))
    for audience, fitted in prediction.fitted.items():
        ensemble = fitted.recommender
        if isinstance(ensemble, Ensemble) and track.name in fitted.levels:
            share = history.audience(audience)[requests.users].mean()
            record.weights[audience] = dict(fitted.weights[track.name])
            gains.update({name: share * gain for name, gain in ensemble.importance().items()})
            forecast += share * ensemble.pool.demand
            record.meanings |= meanings_of(ensemble, requests)
    record.importance = {name: gain / gains.total() for name, gain in gains.most_common() if gain}
    if record.recall and history.has_calendar and not history.roles.has_context:
        record.demand = card.demand(forecast, history.sold)
    lists, scores = prediction.lists[track.name], prediction.scores.get(track.name)
    return Evaluation(card.fold.name, lists, record, scores)


def blank_record(job: Job, track: Track) -> TrackRecord:
    repeats = job.competition.folds(track).repeats
    record = TrackRecord.of(track, model=job.recipe.final, submission=False, repeats=repeats)
    record.caveats = job.competition.holdout(track).shift.notes  # A score brings more of them.
    return record


def grouped_by_task(competition: Competition, tracks: Sequence[Track]) -> Iterable[list[Track]]:
    """Groups of tracks that can share their candidates and rankers."""
    by_task: dict[str, list[Track]] = {}
    for track in tracks:
        key = fingerprint(competition.folds(track).task, id(competition.holdout(track)))
        by_task.setdefault(key, []).append(track)
    return by_task.values()
