"""Write a synthetic competition's files."""

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, TypeAlias

import pandas as pd
import pyarrow as pa
from pyarrow import csv

from shortlist.competition.errors import InputError

Arrays: TypeAlias = Mapping[str, Any] | pd.DataFrame  # arrays of one length, by name


def require_at_least(least: int, **counts: int) -> None:
    for name, count in counts.items():
        if count < least:
            noun = name.replace("_", " ")
            raise InputError(
                f"This synthetic competition can't have {count} {noun}. "
                f"Ask for at least {least} {noun}."
            )


def write_tables(folder: Path, tables: Mapping[str, pd.DataFrame]) -> None:
    """Each table becomes NAME.csv, in a folder that is made if it is missing."""
    folder.mkdir(parents=True, exist_ok=True)
    for name, table in tables.items():
        table.to_csv(folder / f"{name}.csv", index=False, lineterminator="\n")


def write_blocks(path: Path, blocks: Iterable[Arrays]) -> None:
    """Write a CSV file that is too large to hold, whose cells need no quotes."""
    path.unlink(missing_ok=True)
    for block in blocks:
        append_block(path, block)


def append_block(path: Path, block: Arrays) -> None:
    """Add rows to a CSV file, after a header if the file is new."""
    with path.open("ab") as file:
        if file.tell() == 0:
            file.write(",".join(block).encode() + b"\n")  # pyarrow would quote the header
        unquoted = csv.WriteOptions(include_header=False, quoting_style="none")
        csv.write_csv(pa.table(dict(block.items())), file, unquoted)
