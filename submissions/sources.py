"""Where predictions come from: a file, a DataFrame or a mapping. Each is opened as a table."""

from collections.abc import Mapping
from os import PathLike
from pathlib import Path
from typing import Any, TypeAlias

import pandas as pd

from shortlist.competition.errors import InputError
from shortlist.competition.reading.files import DataFile
from shortlist.competition.reading.folder import open_table
from shortlist.competition.reading.frames import FrameTable, is_frame
from shortlist.competition.reading.tables import SourceTable
from shortlist.submissions.laid_out import USER_NAMES
from shortlist.submissions.mappings import as_frame

# A path, a mapping or Series from each user to their ids, or a table of pandas, Polars or Arrow.
Source: TypeAlias = Any


class NamedTable(FrameTable):
    """Predictions in memory. A message calls them by their name, as it calls a file by its path."""

    def __str__(self) -> str:
        return self.name


FileOrTable: TypeAlias = Path | NamedTable


def file_or_table(source: Source, name: str, is_truth: bool = False) -> FileOrTable:
    """`name` is what messages call a source that isn't a file."""
    if isinstance(source, NamedTable):
        return source
    if isinstance(source, str | PathLike):
        return Path(source)
    if is_frame(source):
        return NamedTable(name, source)
    if isinstance(source, Mapping | pd.Series):
        return NamedTable(name, as_frame(source, name, is_truth))
    raise InputError(
        f"{name} is a {type(source).__name__}. Give a file, a mapping, a Series or a table."
    )


def open_source(
    source: FileOrTable, column: str | None = None, encoding: str | None = None
) -> SourceTable:
    if isinstance(source, NamedTable):
        return source
    file = DataFile.at(source).with_encoding(encoding)
    return open_table(file, expected=[*USER_NAMES, column or "prediction"])
