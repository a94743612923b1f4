"""Which folds some validation predictions are for, and whether those are still cut the same way.

A later release may validate differently. If it only drops or reweights the fold's requests, the
run's file can be scored again. If it cuts the fold in another way, the file predicts other labels.
"""

import logging
from collections.abc import Sequence
from math import isclose
from pathlib import Path

from shortlist.competition.competition import Competition
from shortlist.competition.errors import InputError
from shortlist.competition.reading.ids import among
from shortlist.competition.track import Track
from shortlist.competition.validation import VALIDATION_FOLD, Validation
from shortlist.outputs.registry import output_of
from shortlist.store.folder import Run, open_run
from shortlist.submissions.read import read_predictions
from shortlist.submissions.sources import FileOrTable, open_source

logger = logging.getLogger("shortlist")


def validation_for(
    files: Sequence[FileOrTable],
    competition: Competition,
    track: Track,
    encoding: str | None = None,
) -> Validation:
    """All that a run is scored on, or fold 0 alone if any of the files is for no more than that."""
    folds = competition.folds(track)
    if (whole := folds.require_validation()).number is not None:
        return whole
    for file in files:
        if not _is_out_of_fold(file, competition, track, encoding):
            logger.warning(
                "%s: only fold 0 is scored, as %s is not out-of-fold. That takes a new run, or "
                "a table of every fold's predictions with a column `%s`",
                *(track.name, file, VALIDATION_FOLD),
            )
            return folds.require_validation(0)
    return whole


def _is_out_of_fold(
    file: FileOrTable, competition: Competition, track: Track, encoding: str | None
) -> bool:
    """Listing the other folds' requests isn't enough: a model of fold 0's history has seen them."""
    if run := _run_of(file, track, 0):
        return run.track(track.name).out_of_fold
    if VALIDATION_FOLD not in open_source(file, encoding=encoding).header:
        return False
    rows = read_predictions(file, competition, track, encoding=encoding).users
    folds = competition.folds(track)
    given = {*folds.fold_of(rows).tolist()}
    missing = {part.cut.number for part in folds.require_validation().parts} - given
    if missing and given - {0}:
        raise InputError(
            f"{file} has no predictions for the folds {sorted(missing)}. Add them, or name the "
            "one `fold` to score."
        )
    return not missing


def why_outdated(file: FileOrTable, competition: Competition, validation: Validation) -> str | None:
    """None if the file can be scored. One that belongs to no run is assumed to be current."""
    track, number = validation.track, validation.number or 0
    if (run := _run_of(file, track, number)) is None:
        return None
    name, record = track.name, run.track(track.name)
    # Other data is used only if the user names it, and then with a warning.
    if run.record.fingerprint != competition.fingerprint:
        return None
    if record.out_of_fold:  # Its fingerprint is of all the folds, even if only one is scored now.
        validation = competition.folds(track).validation() or validation
    if number == 0 and record.labels == validation.fingerprint:
        return None
    if number and record.labels is not None:
        return None  # earlier folds are current if the validation fold is
    if (difference := _difference(run, competition, validation)) is None:
        return None
    return (
        f"run {run.id} was validated on another cut of {name} than this Shortlist makes: "
        f"{difference}. Make the run again."
    )


def require_current(file: FileOrTable, competition: Competition, validation: Validation) -> None:
    if problem := why_outdated(file, competition, validation):
        raise InputError(problem)


def _run_of(file: FileOrTable, track: Track, number: int) -> Run | None:
    """The run whose predictions for this fold the file holds."""
    if not isinstance(file, Path):
        return None
    name, file = track.name, file.absolute()
    root = (file.parent.parent if number else file.parent).parent
    if not ((root / "run.json").is_file() and file.is_file()):
        return None
    run = open_run(root)
    is_its_own = name in run.record.tracks and run.validation(name, number) == file
    return run if is_its_own else None


def _difference(run: Run, competition: Competition, validation: Validation) -> str | None:
    """For a run whose fold has another fingerprint: what, if anything, stops a rescoring."""
    track, number = validation.track, validation.number or 0
    lists = read_predictions(run.validation(track.name, number), competition, track)
    if validation.cold_started:
        return "its models knew users who now stand in for new ones"
    if not among(validation.truth.users, lists.users).all():
        return "it lacks rows that are now scored"
    if (candidates := validation.candidates) is not None:
        scored = lists.reindex(validation.truth.users)
        is_item = ~scored.ids.isin([track.spec.none])[scored.codes]
        if (candidates.find(scored)[is_item] < 0).any():
            return "it lists items that are no longer candidates"
    record = run.track(track.name)
    scores = record.folds[number].scores if 0 < number < len(record.folds) else record.scores
    if record.model not in scores or record.metric_label != str(track.metric):
        return "it has no score to check its labels by"
    truth = validation.unweighted.reindex(lists.users)
    found = output_of(track).score(lists, truth, track.spec.skip_empty).value
    if not isclose(found, scores[record.model].value, abs_tol=1e-7):
        return "its lists no longer get their recorded score"
    return None
