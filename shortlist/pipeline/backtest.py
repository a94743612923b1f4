"""A backtest: the same recipe on the validation fold and on the folds before it."""

import logging
from collections.abc import Sequence
from pathlib import Path

from shortlist.competition.competition import Competition
from shortlist.competition.errors import require_whole
from shortlist.execution.workers import Workers
from shortlist.pipeline.audit import audit
from shortlist.pipeline.evaluation import Evaluation, evaluate
from shortlist.pipeline.recipe import Recipe
from shortlist.pipeline.track import can_validate, choose_tracks, running
from shortlist.store.folder import Run
from shortlist.store.record import FoldScore, TrackRecord

DEFAULT_FOLDS, MAX_FOLDS = 3, 100

logger = logging.getLogger("shortlist")


def run_backtest(
    competition: Competition,
    names: Sequence[str],
    recipe: Recipe,
    out: Path,
    *,
    folds: int = DEFAULT_FOLDS,
    note: str = "",
    workers: Workers | None = None,
) -> Run:
    """Each fold is predicted from what came before it alone. No submission is written."""
    require_whole("folds", folds, 1, MAX_FOLDS)
    tracks = choose_tracks(competition, names)
    for track in tracks:
        can_validate(competition, track, required=True)
    found: dict[str, list[Evaluation]] = {track.name: [] for track in tracks}
    with running(competition, recipe, out, note, workers) as run:
        run.leaks = audit(run.stages, tracks, submitting=False)
        for number in range(folds):
            # A track's folds have no gaps, so that a fold's number says which it is.
            alive = [track for track in tracks if len(found[track.name]) == number]
            folder = run.draft.path / (f"folds/{number}" if number else "validation")
            for name, evaluation in evaluate(run.stages, alive, number, folder=folder).items():
                found[name].append(evaluation)
        for name, evaluations in found.items():
            if len(evaluations) < folds:
                logger.warning(
                    "%s: the log holds only %d of %d folds", name, len(evaluations), folds
                )
        return run.finish({name: _record(own) for name, own in found.items()}, kind="backtest")


def _record(evaluations: list[Evaluation]) -> TrackRecord:
    folds = [
        FoldScore(name=one.fold, users=one.record.validation_users, scores=one.record.scores)
        for one in evaluations
    ]
    return evaluations[0].record.model_copy(update={"folds": folds})
