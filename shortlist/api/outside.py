"""Another model's predictions. Those in memory become files, which is what the commands read."""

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

from shortlist.api.data import Competition
from shortlist.competition.competition import Track
from shortlist.competition.errors import InputError
from shortlist.competition.reading.frames import FrameTable, is_frame
from shortlist.competition.reading.typed import from_pandas
from shortlist.runs.entries import Entry
from shortlist.submissions.mappings import as_frame
from shortlist.submissions.read import Source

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
