"""The two passes of a run: the same recipe, one window apart."""

import logging
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from shortlist.competition.competition import Competition, Track
from shortlist.competition.errors import InputError
from shortlist.competition.history import History
from shortlist.competition.indexing import history_for
from shortlist.competition.spec import Audience, Split
from shortlist.competition.splits import validation_truth
from shortlist.ensembles.ensemble import Ensemble
from shortlist.ensembles.target import Recommender
from shortlist.pipeline.prediction import Predictor, Request, item_ids, predict, train
from shortlist.pipeline.scorecard import Scorecard
from shortlist.pipeline.training import Trainer
from shortlist.runs.record import TrackRecord

logger = logging.getLogger("shortlist")


def validate(trainer: Trainer, requests: Sequence[Request]) -> Iterator[TrackRecord]:
    """Predict the validation users from what came before them, and score every model."""
    competition = trainer.competition
    history = pass_history(trainer, requests[0].track, "validation")
    recommenders = train(trainer, history, requests)
    cards = {}
    for request in requests:
        track, truth = request.track, validation_truth(competition, request.track)
        assert truth is not None
        ids = item_ids(competition, history, track)
        cards[track.name] = Scorecard(track, truth, request.users, ids)
    for answer in predict(trainer, Predictor(history, recommenders, every_model=True), requests):
        cards[answer.track].add(answer)
    for request in requests:
        card = cards[request.track.name]
        yield blank_record(trainer, request.track).model_copy(
            update={
                "validation_users": int(card.scored.sum()),
                "unserved_users": card.unserved,
                "scores": card.scores(),
                "recall": card.recall(),
                **_ensemble_facts(history, recommenders, request, card),
            }
        )


def submit(trainer: Trainer, requests: Sequence[Request]) -> Iterator[TrackRecord]:
    """Refit with the validation window's purchases, and predict the test users."""
    history = pass_history(trainer, requests[0].track, "test")
    predictor = Predictor(history, train(trainer, history, requests), every_model=False)
    unserved: Counter[str] = Counter()
    for answer in predict(trainer, predictor, requests):
        unserved[answer.track] += answer.lists.unserved
    for request in requests:
        if count := unserved[request.track.name]:
            logger.info("%s: %s test users got popularity", request.track.name, f"{count:,}")
        yield blank_record(trainer, request.track)


def blank_record(trainer: Trainer, track: Track) -> TrackRecord:
    spec = track.spec
    return TrackRecord(
        k=spec.k,
        metric=spec.metric,
        kaggle=spec.kaggle,
        model=trainer.recipe.final,
        submission=False,
    )


def items_repeat(competition: Competition, track: Track) -> bool:
    """A group track's own `repeats` is about groups, so it follows the item tracks."""
    if track.spec.groups is None:
        return bool(track.spec.repeats)
    specs = [other.spec for other in competition.tracks.values() if other.spec.groups is None]
    return any(spec.repeats for spec in specs or [track.spec])


def pass_history(trainer: Trainer, track: Track, split: Split) -> History:
    competition, recipe = trainer.competition, trainer.recipe
    repeats = items_repeat(competition, track)
    history = history_for(competition, split, repeats=repeats, seed=recipe.seed)
    logger.info("%s: %s pass, from %s events", history.window, split, f"{len(history.events):,}")
    for name in recipe.sources:
        if lack := recipe.generators[name].lacks(history):
            if recipe.model or recipe.settings.blend.weights.get(name):
                owner = f"the item log behind {track.name}" if track.spec.groups else track.name
                raise InputError(f"{name} needs {lack}, which {owner} doesn't have.")
            logger.info("skipping %s, which needs %s", name, lack)
    return history


def _ensemble_facts(
    history: History,
    recommenders: Mapping[Audience, Recommender],
    request: Request,
    card: Scorecard,
) -> dict[str, object]:
    name, rows = request.track.name, history.user_rows(request.users)
    weights, gains, forecast = {}, Counter[str](), np.zeros(len(history.items))
    for audience, ensemble in recommenders.items():
        if isinstance(ensemble, Ensemble) and name in ensemble.targets:
            share = history.audience(audience)[rows].mean()
            weights[audience] = dict(ensemble.weights[name])
            gains.update(ensemble.ranker.gains())
            forecast += share * ensemble.pool.demand
    return {
        "weights": weights,
        "importance": {name: gain / gains.total() for name, gain in gains.most_common() if gain},
        "demand": card.demand(forecast, history.sold) if card.coverage else [],
    }
