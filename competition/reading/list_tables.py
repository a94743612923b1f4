"""The lists in a table that has a column of users and a column of ids, wide or long."""

from collections.abc import Sequence

import pandas as pd

from shortlist.competition.reading.forms.long_lists import beside_ids, wide_form
from shortlist.competition.reading.list_cells import ANY_LIST, THOUSANDS, in_any_style
from shortlist.competition.reading.list_files import ListFile, list_columns
from shortlist.competition.reading.tables import SourceTable


def lists_in(
    table: SourceTable,
    users: Sequence[str],
    lists: Sequence[str],
    ordering: str | None,
    known: pd.Index | None,
    advice: str,
) -> ListFile:
    """`users` and `lists` are the two columns' likely names, and `advice` is for when none fits.

    `ordering` names a column of scores or ranks. A cell that holds a `known` id is never split.
    """
    user, ids = list_columns(table, users, lists, advice, beside_ids(table, ordering))
    whole = _single_ids(table, user, ids, known) if ordering else known
    return wide_form(ListFile.read(table, user, ids, in_any_style(whole)), table, ordering)


def _single_ids(table: SourceTable, user: str, ids: str, known: pd.Index | None) -> pd.Index | None:
    """The ids never to split. In a long table with scores or ranks, each cell is one id."""
    head = table.head([user, ids])
    if len(head[user].values) == len(head) or not head[ids].values.str.contains("[ ,]").any():
        return known
    cells = table.read([ids])[ids]
    return cells.values[~cells.matches(f"{ANY_LIST}|{THOUSANDS}")]
