"""Predictions from outside: scored, checked, or turned into a submission.

They are files, DataFrames or mappings, with a list for each user or a row for each user and item.
"""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd
import pyarrow as pa
from pyarrow import parquet

from shortlist.api.data import Competition, File, require_competition, require_metric
from shortlist.api.display import TextFrame
from shortlist.api.results import Run, require_split
from shortlist.blending.run import submit_file
from shortlist.competition.competition import Track
from shortlist.competition.errors import InputError
from shortlist.competition.lists import IdLists
from shortlist.competition.metrics.metric import Metric
from shortlist.competition.metrics.registry import DEFAULT_K, choose_metric
from shortlist.competition.metrics.scoring import score_lists
from shortlist.competition.reading.frames import FrameTable, is_frame
from shortlist.competition.reading.ids import among
from shortlist.competition.reading.typed import from_pandas
from shortlist.competition.spec import Split
from shortlist.runs.entries import Entry
from shortlist.runs.vetting import read_validation
from shortlist.submissions.check import check_submission
from shortlist.submissions.mappings import as_frame
from shortlist.submissions.read import Source, read_pair, warn_if_unrelated

logger = logging.getLogger("shortlist")


@dataclass(frozen=True, repr=False, eq=False)
class Outside:
    """Another model's predictions for the test and, to be scored, for the validation fold.

    Those for validation must come from a model that saw `competition.history(0)` alone.
    """

    test: Source | None = None
    validation: Source | None = None
    name: str = "outside"

    def __post_init__(self) -> None:
        if self.test is None and self.validation is None:
            raise InputError(f"{self.name} needs predictions for the test or for validation.")
        if self.test is self.validation:
            raise InputError(
                f"{self.name} has one table for both the test and validation. The latter needs "
                "its own, from a model that hasn't seen the validation labels."
            )

    def __repr__(self) -> str:
        splits = [name for name in ("test", "validation") if getattr(self, name) is not None]
        return f"<Outside {self.name!r}: {' and '.join(splits)} predictions>"


class TemporaryTables(logging.Filter):
    """Tables in memory as temporary files, which messages call by the tables' names."""

    def __init__(self, folder: Path, competition: Competition, track: str | None) -> None:
        super().__init__()
        self.folder, self.competition, self.track = folder, competition, track
        self._names: dict[Path, str] = {}

    def entry(self, outside: Outside) -> Entry:
        test, validation = (
            None if source is None else self.file(source, split, f"{outside.name}'s {split} table")
            for split, source in [("test", outside.test), ("validation", outside.validation)]
        )
        return Entry(outside.name, file=test, paired=validation)

    def file(self, source: Source, split: str, name: str) -> Path:
        if isinstance(source, str | PathLike):
            return Path(source)
        table = _plain_table(source, name, self.competition, self.competition.one_track(self.track))
        path = self.folder / split / f"{len(self._names)}.parquet"
        path.parent.mkdir(exist_ok=True)
        parquet.write_table(table, path)
        self._names[path] = name
        return path

    def reworded(self, message: str) -> str:
        for path, name in self._names.items():
            message = message.replace(str(path), name)
        return message

    def filter(self, record: logging.LogRecord) -> bool:
        record.msg, record.args = self.reworded(record.getMessage()), ()
        return True


@contextmanager
def as_files(competition: Competition, track: str | None) -> Iterator[TemporaryTables]:
    with TemporaryDirectory() as folder:
        logger.addFilter(files := TemporaryTables(Path(folder), competition, track))
        try:
            yield files
        except InputError as error:
            raise InputError(files.reworded(str(error))) from None
        finally:
            logger.removeFilter(files)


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


def _plain_table(source: Source, name: str, competition: Competition, track: Track) -> pa.Table:
    """A table in the competition's own column names becomes `user`, `item` and `score`."""
    ids = [competition.naming.row_column(track), competition.naming.listed_column(track)]
    if isinstance(source, pd.Series) and set(source.index.names) == set(ids):
        source = source.to_frame("score")
    if not is_frame(source):
        if not hasattr(source, "items"):
            raise InputError(f"{name} is a {type(source).__name__}. Give a table or a file.")
        source = as_frame(source, name, is_truth=False).data
    table = FrameTable(name, source)
    held = table.data
    if isinstance(held, pa.Table):
        columns = dict(zip(table.header, held.columns, strict=True))
    else:
        columns = {str(column): from_pandas(values) for column, values in held.items()}
    ordering = next((column for column in ("score", "rank") if column in columns), None)
    if ordering and columns.keys() >= {*ids}:
        columns = {"user": columns[ids[0]], "item": columns[ids[1]], ordering: columns[ordering]}
    return pa.table(columns)
