"""Write a synthetic competition's files."""

from collections.abc import Mapping
from pathlib import Path

import pandas as pd

from shortlist.competition.errors import InputError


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
