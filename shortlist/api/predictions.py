"""Predictions from outside: scored, checked, or turned into a submission.

They are files, DataFrames or mappings, with a list for each user or a row for each user and item.
"""

import logging
from os import PathLike
from pathlib import Path
from typing import Self

import pandas as pd

from shortlist.api.data import Competition, File, require_competition, require_metric
from shortlist.api.display import TextFrame
from shortlist.api.outside import Outside, gather
from shortlist.api.results import Run, require_split
from shortlist.competition.errors import InputError
from shortlist.competition.lists import IdLists
from shortlist.competition.metrics.metric import PAIRS, Metric
from shortlist.competition.metrics.registry import DEFAULT_K, choose_metric, for_lists
from shortlist.competition.metrics.scoring import Score
from shortlist.competition.reading.ids import among
from shortlist.competition.spec import Split
from shortlist.competition.track import Track
from shortlist.execution.memory import within_memory
from shortlist.outputs.check import check_submission, check_upload
from shortlist.outputs.registry import output_for
from shortlist.runs.blending.run import make_blend
from shortlist.runs.outdated import require_current, validation_for
from shortlist.submissions.read import read_predictions
from shortlist.submissions.slots import ListRules
from shortlist.submissions.sources import Source, file_or_table
from shortlist.submissions.truth import looks_like_placeholders, read_with_truth, warn_if_unrelated

logger = logging.getLogger("shortlist")


class Scored(float):
    """A score. It is a float, which also says what was scored."""

    metric: Metric
    users: int  # how many were scored
    missing: int  # scored users with no prediction
    extra: int  # predicted users who aren't in the truth
    empty: int  # users with no true item
    caveats: list[str]  # ways in which the validation fold is unlike the test

    @classmethod
    def of(cls, result: Score, metric: Metric, caveats: list[str]) -> Self:
        scored = cls(result.value)
        scored.metric, scored.users, scored.caveats = metric, len(result.users), caveats
        scored.missing, scored.extra, scored.empty = result.missing, result.extra, result.empty
        return scored


@within_memory()
def score(
    prediction: Source,
    truth: Source | Competition,
    k: int | None = None,
    skip_empty: bool = False,
    *,
    metric: str | type[Metric] | None = None,
    competition: Competition | None = None,
    track: str | None = None,
    fold: int | None = None,
    column: str | None = None,
    encoding: str | None = None,
) -> Scored:
    """MAP@50 by default. Each side is a file, a table, or a mapping from a user to their ids.

    If `truth` is a competition, the labels are validation's or those of its `fold`, and the metric
    is its track's. With other labels, `competition` gives the track's metric and layout, and
    `column` chooses among several columns of ids.
    """
    if isinstance(truth, Competition):
        competition = truth
    elif fold:
        raise InputError("folds need a competition as the truth.")
    if competition is not None:
        require_competition(competition, "score")
    elif track:
        raise InputError("`track` needs a competition, as the truth or in `competition=`.")
    own = competition.one_track(track) if competition else None
    chosen = _metric(metric, k, own.metric if own else None)
    skip_empty = skip_empty or bool(own and own.spec.skip_empty)
    name, rules = _name(prediction, "the prediction"), None
    pairs, caveats = None, []
    if competition and own and truth is competition:
        if column is not None:
            raise InputError("--col goes with --truth. Keep one column of ids in the prediction.")
        validation, source = competition.validation(own, fold), file_or_table(prediction, name)
        if fold is None:
            validation = validation_for([source], competition, own, encoding)
        true, caveats = validation.truth, validation.caveats
        require_current(source, competition, validation)
        predicted = read_predictions(
            source, competition, own, "validation", fold=validation.number, encoding=encoding
        )
        warn_if_for_the_test(predicted, own, true)
        rules = None if fold else ListRules(competition, own, "validation")
        pairs = validation.candidates if output_for(chosen).scores_every_pair else None
    else:
        predicted, true = read_with_truth(
            prediction,
            truth,
            competition,
            own,
            column=column,
            encoding=encoding,
            of_pairs=chosen.output == PAIRS,
        )
        if own and own.candidates and among(true.users, own.rows).all():
            true = own.scored_part(true)
            pairs = own.candidates.reindex(true.users)
        truth_name = _name(truth, "the truth")
        if looks_like_placeholders(true):
            logger.warning(
                "%s: every user has the same list, so these look like placeholders", truth_name
            )
        warn_if_unrelated(name, predicted, truth_name, true)
    if predicted.scores is None:
        chosen = for_lists(type(chosen))(chosen.k, chosen.targets)
    output = output_for(chosen, own)
    result = output.score(output.as_submitted(name, predicted, rules, pairs), true, skip_empty)
    _warn_of_users(result, chosen, skip_empty, len(true))
    return Scored.of(result, chosen, caveats)


@within_memory()
def check(
    prediction: Source, competition: Competition, track: str | None = None, split: Split = "test"
) -> pd.DataFrame:
    """A row for each `error`, which Kaggle would refuse, and each `warning`."""
    require_competition(competition, "check")
    require_split(split)
    chosen = competition.one_track(track)
    # A mapping or a table of scores is on its way to `submit`, which gives it Kaggle's form.
    columns = tuple(getattr(prediction, "column_names", getattr(prediction, "columns", ())))
    is_file = isinstance(prediction, str | PathLike)
    form = is_file or len(columns) == 2 or columns == chosen.header
    source = file_or_table(prediction, "the table")
    if isinstance(source, Path) and split == "test":
        found = check_upload(source, competition, chosen)
    else:
        found = check_submission(source, competition, chosen, split, form=form)
    levels = {"error": found.errors, "warning": found.warnings}
    rows = [(level, line) for level, lines in levels.items() for line in lines]
    return TextFrame(rows, columns=["level", "problem"])


@within_memory()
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
    (found,), _, _ = gather([prediction], "test", competition, name, Path(out))
    stored = make_blend([found], competition, Path(out), [1.0], name, seed=0, note=note)
    return Run.of(stored, competition)


def warn_if_for_the_test(predicted: IdLists, track: Track, truth: IdLists) -> None:
    """Warn if a table given as validation predictions lists exactly the test's users."""
    rows = predicted.users
    if len(truth) != len(rows) == len(track.rows) and among(rows, track.rows).all():
        logger.warning(
            "the table lists exactly the test's users. If it was made for the test, its model has "
            "seen the validation labels, and this score is too high"
        )


def _metric(metric: str | type[Metric] | None, k: int | None, usual: Metric | None) -> Metric:
    if isinstance(metric, str | None):
        return choose_metric(metric, k, usual)
    require_metric(metric)
    return choose_metric(None, k, metric(usual.k, usual.targets) if usual else metric(DEFAULT_K))


def _name(source: Source, otherwise: str) -> str:
    return str(source) if isinstance(source, str | PathLike) else otherwise


def _warn_of_users(result: Score, metric: Metric, skip_empty: bool, users: int) -> None:
    empty_users = "count as 0" if metric.counts_empty and not skip_empty else "are skipped"
    every_pair = output_for(metric).scores_every_pair
    counted = "and count as wrong as can be" if every_pair else "and count as 0"
    all_true = (users - result.empty - len(result.users)) * metric.needs_both_classes
    counts = {
        f"of the truth's users are missing from the prediction, {counted}": result.missing,
        "predicted users aren't in the truth, and are ignored": result.extra,
        f"users have an empty truth, and {empty_users}": result.empty * (not every_pair),
        f"lists have no false item, so no {metric}, and are skipped": all_true,
    }
    for words, count in counts.items():
        if count:
            logger.warning("%s %s", f"{count:,}", words)
