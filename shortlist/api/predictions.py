"""Predictions from outside: scored, checked, or turned into a submission.

They are files, DataFrames or mappings, with a list for each user or a row for each user and item.
"""

import logging
from os import PathLike
from pathlib import Path

import pandas as pd

from shortlist.api.data import Competition, File, require_competition, require_metric
from shortlist.api.display import TextFrame
from shortlist.api.outside import Outside, as_files
from shortlist.api.results import Run, require_split
from shortlist.competition.competition import Track
from shortlist.competition.errors import InputError
from shortlist.competition.lists import IdLists
from shortlist.competition.metrics.metric import Metric
from shortlist.competition.metrics.registry import DEFAULT_K, choose_metric
from shortlist.competition.metrics.scoring import score_lists
from shortlist.competition.reading.ids import among
from shortlist.competition.spec import Split
from shortlist.runs.blending.run import submit_file
from shortlist.runs.vetting import read_validation
from shortlist.submissions.check import check_submission
from shortlist.submissions.read import Source, read_pair, warn_if_unrelated

logger = logging.getLogger("shortlist")


def score(
    prediction: Source,
    truth: Source | Competition,
    k: int | None = None,
    skip_empty: bool = False,
    *,
    metric: str | type[Metric] | None = None,
    track: str | None = None,
    fold: int = 0,
    encoding: str | None = None,
) -> float:
    """MAP@50 by default. Each side is a file, a table, or a mapping from a user to their ids.

    If `truth` is a competition, the labels are those of its `fold`, and the metric is its track's.
    """
    if not isinstance(truth, Competition):
        if track or fold:
            raise InputError("`track` and `fold` need a competition as the truth.")
        predicted, true = read_pair(prediction, truth, encoding=encoding)
        warn_if_unrelated("the prediction", predicted, "the truth", true)
        return score_lists(predicted, true, _metric(metric, k), skip_empty).value
    chosen = truth.one_track(track)
    true, skip_empty = truth.truth(chosen, fold), skip_empty or bool(chosen.spec.skip_empty)
    with as_files(truth, chosen.name) as files:
        file = files.file(prediction, "validation", "the prediction")
        predicted = read_validation(file, truth, chosen, true.users, encoding)
    warn_if_for_the_test(predicted, chosen, true)
    result = score_lists(predicted, true, _metric(metric, k, chosen.metric), skip_empty)
    if result.missing:
        logger.warning("the prediction lacks %d of the fold's users, who score 0", result.missing)
    return result.value


def check(
    prediction: Source, competition: Competition, track: str | None = None, split: Split = "test"
) -> pd.DataFrame:
    """A row for each `error`, which Kaggle would refuse, and each `warning`."""
    require_competition(competition, "check")
    require_split(split)
    chosen = competition.one_track(track)
    with as_files(competition, chosen.name) as files:
        file = files.file(prediction, split, "the table")
        # A mapping or a table of scores is on its way to `submit`, which gives it Kaggle's form.
        form = (
            isinstance(prediction, str | PathLike) or len(getattr(prediction, "columns", ())) == 2
        )
        found = check_submission(file, competition, chosen, split, form=form)
    levels = {"error": found.errors, "warning": found.warnings}
    rows = [(level, files.reworded(line)) for level, lines in levels.items() for line in lines]
    return TextFrame(rows, columns=["level", "problem"])


def submit(
    prediction: Source | Outside,
    competition: Competition,
    track: str | None = None,
    *,
    out: File = "out",
    note: str = "",
) -> Run:
    """Make a run, with a checked submission, of predictions for the test. Nothing is uploaded."""
    require_competition(competition, "submit")
    name = competition.one_track(track).name
    with as_files(competition, name) as files:
        entry = files.entry(prediction if isinstance(prediction, Outside) else Outside(prediction))
        stored = submit_file(entry, competition, track=name, out=Path(out), note=note)
    return Run.of(stored, competition)


def warn_if_for_the_test(predicted: IdLists, track: Track, truth: IdLists) -> None:
    """For a table that was given as validation predictions, but doesn't say that it is."""
    rows = predicted.users
    if len(truth) != len(rows) == len(track.users) and among(rows, track.users).all():
        logger.warning(
            "the table lists exactly the test's users. If it was made for the test, its model has "
            "seen the validation labels, and this score is too high"
        )


def _metric(
    metric: str | type[Metric] | None, k: int | None, usual: Metric | None = None
) -> Metric:
    if isinstance(metric, str | None):
        return choose_metric(metric, k, usual)
    require_metric(metric)
    return choose_metric(None, k, metric(usual.k, usual.targets) if usual else metric(DEFAULT_K))
