"""Whether a run's validation predictions are for the fold as it is cut now.

A later release may validate differently. If it only drops or reweights the fold's requests, the
run's file can be scored again. If it cuts the fold in another way, the file predicts other labels.
"""

from math import isclose
from pathlib import Path

from shortlist.competition.competition import Competition
from shortlist.competition.errors import InputError
from shortlist.competition.reading.ids import among
from shortlist.competition.validation import Validation
from shortlist.outputs.registry import output_of
from shortlist.store.folder import Run, open_run
from shortlist.submissions.read import read_predictions
from shortlist.submissions.sources import FileOrTable


def why_outdated(file: FileOrTable, competition: Competition, validation: Validation) -> str | None:
    """None if the file can be scored. One that belongs to no run is assumed to be current."""
    if (run := _run_of(file, validation)) is None:
        return None
    name = validation.track.name
    # Other data is used only if the user names it, and then with a warning.
    if run.record.fingerprint != competition.fingerprint:
        return None
    if validation.number == 0 and run.track(name).labels == validation.fingerprint:
        return None
    if validation.number and run.track(name).labels is not None:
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


def _run_of(file: FileOrTable, validation: Validation) -> Run | None:
    """The run whose predictions for this fold the file holds."""
    if not isinstance(file, Path):
        return None
    name, file = validation.track.name, file.absolute()
    root = (file.parent.parent if validation.number else file.parent).parent
    if not ((root / "run.json").is_file() and file.is_file()):
        return None
    run = open_run(root)
    is_its_own = name in run.record.tracks and run.validation(name, validation.number) == file
    return run if is_its_own else None


def _difference(run: Run, competition: Competition, validation: Validation) -> str | None:
    """For a run whose fold has another fingerprint: what, if anything, stops a rescoring."""
    track, number = validation.track, validation.number
    lists = read_predictions(run.validation(track.name, number), competition, track)
    if validation.cut.cold_started:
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
