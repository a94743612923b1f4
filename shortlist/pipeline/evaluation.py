"""A recipe's score on one fold. Validation, backtests, tuning and ablations all call this."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from shortlist.competition.arrays import Floats
from shortlist.competition.competition import Competition, Track
from shortlist.competition.fingerprint import fingerprint
from shortlist.competition.splits import task_of, track_repeats, validation_truth
from shortlist.ensembles.ensemble import Ensemble
from shortlist.ensembles.meanings import meanings_of
from shortlist.pipeline.passes import Pass
from shortlist.pipeline.prediction import Prediction, Request
from shortlist.pipeline.scorecard import Scorecard
from shortlist.pipeline.stored import StoredStages
from shortlist.store.record import ModelScore, TrackRecord


@dataclass(frozen=True)
class Evaluation:
    fold: str  # its name
    record: TrackRecord
    per_user: dict[str, Floats]  # by model, values whose mean is its score


def evaluate(
    stages: StoredStages,
    tracks: Sequence[Track],
    fold: int = 0,
    *,
    folder: Path | None = None,
    most_rows: int | None = None,
) -> dict[str, Evaluation]:
    """Fit on what came before the fold, predict it, and score every model.

    A track with no labels in the fold is left out. Predictions are written to `folder`, if given.
    With `most_rows`, only a sample is predicted, which is the same for every recipe.
    """
    competition, evaluations = stages.competition, {}
    truths = {t.name: truth for t in tracks if (truth := validation_truth(competition, t, fold))}
    for alike in sharing_a_task(competition, [track for track in tracks if track.name in truths]):
        requests = []
        for track in alike:
            rows = truths[track.name].users.sort_values()
            rows = rows[np.sort(np.random.default_rng(0).permutation(len(rows))[:most_rows])]
            requests.append(Request(track, rows, folder and folder / f"{track.name}.csv"))
        prediction = Prediction(stages, Pass.of(competition, alike[0], fold), requests)
        cards = {
            r.track.name: Scorecard(r.track, truths[r.track.name], r.rows, prediction.ids(r.track))
            for r in requests
        }
        for answer in prediction.answers():
            target = prediction.fitted[answer.part.audience].recommender.targets[answer.track]
            cards[answer.track].add(answer, target, stages.recipe.final)
        for track in alike:
            evaluations[track.name] = _evaluation(prediction, track, cards[track.name])
    return evaluations


def sharing_a_task(competition: Competition, tracks: Sequence[Track]) -> Iterator[list[Track]]:
    by_task: dict[str, list[Track]] = {}
    for track in tracks:
        # Given candidates make a holdout of their own.
        own = track.name if track.candidates is not None else None
        by_task.setdefault(fingerprint(task_of(competition, track), own), []).append(track)
    yield from by_task.values()


def blank_record(stages: StoredStages, track: Track) -> TrackRecord:
    return TrackRecord.of(
        track,
        model=stages.recipe.final,
        submission=False,
        repeats=track_repeats(stages.competition, track),
    )


def _evaluation(prediction: Prediction, track: Track, card: Scorecard) -> Evaluation:
    history, users = prediction.now.history, prediction.queries[track.name].users
    record, per_user = blank_record(prediction.stages, track), card.per_user()
    record.validation_users, record.unserved_users = int(card.scored.sum()), card.unserved
    record.scores = {model: ModelScore.of(values) for model, values in per_user.items()}
    record.recall = card.recall()
    gains, forecast = Counter[str](), np.zeros(len(history.items))
    for audience, fitted in prediction.fitted.items():
        if isinstance(ensemble := fitted.recommender, Ensemble) and track.name in ensemble.targets:
            share = history.audience(audience)[users].mean()
            record.weights[audience] = dict(fitted.weights[track.name])
            gains.update({name: share * gain for name, gain in ensemble.importance().items()})
            forecast += share * ensemble.pool.demand
            record.meanings |= meanings_of(ensemble, prediction.queries[track.name])
    record.importance = {name: gain / gains.total() for name, gain in gains.most_common() if gain}
    if card.coverage and history.has_calendar:
        record.demand = card.demand(forecast, history.sold)
    return Evaluation(prediction.now.name, record, per_user)
