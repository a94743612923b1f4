"""A recipe's score on validation or on one fold, for runs, backtests, tuning and ablations."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from shortlist.competition.competition import Competition
from shortlist.competition.fingerprint import fingerprint
from shortlist.competition.fold import Fold
from shortlist.competition.lists import IdLists
from shortlist.competition.track import Track
from shortlist.competition.validation import ScoredFold, Validation
from shortlist.ensembles.ensemble import POOL, Ensemble
from shortlist.ensembles.meanings import meanings_of
from shortlist.outputs.level import Level
from shortlist.pipeline.job import Job
from shortlist.pipeline.predict import Block, Prediction, ScoresFile, predict
from shortlist.pipeline.scorecard import Scorecard, scorecard_for
from shortlist.pipeline.trial import trial_of
from shortlist.store.record import TrackRecord
from shortlist.store.scores import concat_scores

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
    job: Job, tracks: Sequence[Track], fold: int | None = None, most_rows: int | None = None
) -> dict[str, Evaluation]:
    """Predict each fold of validation, or that fold, from its own history, and score every model.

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
    cards: dict[str, Scorecard] = {}
    parts: dict[int | None, dict[str, int]] = defaultdict(dict)  # by fold's number, then track
    for one in validations:
        folds = [_to_predict(part, most_rows) for part in one.parts]
        name, final = one.track.name, job.recipe.final
        cards[name] = scorecard_for(job.competition, one.track, folds, one.truth, final)
        for part, fold in enumerate(folds):
            parts[fold.number][name] = part

    def watch(part_of: dict[str, int], block: Block, level: Level, answer: Any) -> None:
        cards[block.track].add(part_of[block.track], block, level, answer)

    predictions: dict[str, list[Prediction]] = defaultdict(list)
    for _, part_of in sorted(parts.items()):
        by_track = {name: cards[name].folds[part] for name, part in part_of.items()}
        prediction = predict(job, by_track, partial(watch, part_of), with_scores=most_rows is None)
        for name in by_track:
            predictions[name].append(prediction)
        if len(parts) > 1:
            job.release()  # Each fold has training folds of its own, so their models would pile up.
    return {
        one.track.name: _evaluation(job, predictions[one.track.name], cards[one.track.name], one)
        for one in validations
    }


def _to_predict(part: ScoredFold, most_rows: int | None) -> Fold:
    sample = np.sort(np.random.default_rng(0).permutation(len(part.truth))[:most_rows])
    return part.fold.without_labels().take(sample)


def _evaluation(
    job: Job, predictions: list[Prediction], card: Scorecard, validation: Validation
) -> Evaluation:
    """`predictions` has one for each of the card's folds."""
    track, record = card.track, blank_record(job, card.track)
    trials = [trial_of(job, track, fold.number) for fold in card.folds]
    record.dropped, record.sizes = trials[0].dropped, trials[0].sizes
    record.unused = [*trials[0].unused]
    # A model that one fold's trial dropped has no score over all the folds.
    dropped = {name for trial in trials for names in trial.dropped.values() for name in names}
    record.validation_users, record.unserved_users = int(card.scored.sum()), card.unserved
    record.scores = {name: own for name, own in card.scores().items() if name not in dropped}
    record.recall = {name: own for name, own in card.funnel.recall().items() if name not in dropped}
    record.true_items = card.funnel.true_items()
    record.scored_on(validation)
    if record.true_items and POOL in record.recall and record.recall[POOL].recall == 0:
        record.caveats = [*record.caveats, EMPTY_POOL]
    _describe_ensembles(record, predictions, card)
    lists = IdLists.concat([one.lists[track.name] for one in predictions])
    scores = [one.scores[track.name] for one in predictions if track.name in one.scores]
    return Evaluation(validation.name, lists, record, concat_scores(scores) if scores else None)


def _describe_ensembles(
    record: TrackRecord, predictions: list[Prediction], card: Scorecard
) -> None:
    """Record the blend's weights and the features' importance, as means over the folds."""
    name, first = card.track.name, card.folds[0]
    gains, forecast = Counter[str](), np.zeros(len(first.history.items))
    weights: dict[str, list[dict[str, float]]] = defaultdict(list)  # by audience, then fold
    for fold, prediction in zip(card.folds, predictions, strict=True):
        for audience, fitted in prediction.fitted.items():
            ensemble = fitted.recommender
            if isinstance(ensemble, Ensemble) and name in fitted.levels:
                share = fold.history.audience(audience)[fold.requests.users].mean()
                weights[audience].append(dict(fitted.weights[name]))
                gains.update({col: share * gain for col, gain in ensemble.importance().items()})
                record.meanings |= meanings_of(ensemble, fold.requests)
                if fold is first:
                    forecast += share * ensemble.pool.demand
    for key, by_fold in weights.items():
        record.weights[key] = pd.DataFrame(by_fold).fillna(0).mean().to_dict()
    record.importance = {col: gain / gains.total() for col, gain in gains.most_common() if gain}
    history = first.history
    if record.recall and history.has_calendar and not history.roles.has_context:
        record.demand = card.demand(forecast, history.sold)


def blank_record(job: Job, track: Track) -> TrackRecord:
    repeats = job.competition.folds(track).repeats
    record = TrackRecord.of(track, model=job.recipe.final, submission=False, repeats=repeats)
    record.caveats = job.competition.holdout(track).shift.notes  # A score brings more of them.
    return record


def grouped_by_task(competition: Competition, tracks: Sequence[Track]) -> Iterable[list[Track]]:
    """Groups of tracks that can share their candidates and rankers."""
    by_task: dict[str, list[Track]] = {}
    for track in tracks:
        key = fingerprint(competition.folds(track).tasks, id(competition.holdout(track)))
        by_task.setdefault(key, []).append(track)
    return by_task.values()
