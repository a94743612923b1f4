"""Data frames as the exploring commands print them."""

from typing import Any

import pandas as pd

from shortlist.cli.terminal import print_table


def records(table: pd.DataFrame) -> list[dict[str, Any]]:
    """The rows as plain Python values, with None for what is unknown."""
    return table.astype(object).where(table.notna(), None).to_dict("records")


def print_frame(table: pd.DataFrame, title: str = "") -> None:
    """A column with nothing in it, such as titles that nobody gave, is left out."""
    table = table.loc[:, (table.notna() & (table != "")).any()]
    print_table(list(table), [list(row.values()) for row in records(table)], title)
