"""A user's function of the candidates, which is called for one block of requests at a time."""

from collections.abc import Callable
from functools import cached_property
from threading import Lock
from typing import Any

import numpy as np
import pandas as pd

from shortlist.api.frames.events import timestamps
from shortlist.api.frames.values import FunctionValues, as_columns, as_table, cutoff_of
from shortlist.competition.errors import InputError
from shortlist.competition.history import History
from shortlist.competition.naming import Naming
from shortlist.features.feature import Columns, Pairs
from shortlist.features.impression_rows import ImpressionRows
from shortlist.pipeline.whole_lists import changed_column

CANDIDATES, CUTOFF = "candidates", "cutoff"
# The column that numbers a block's lists. It is no id, so it can look nothing up.
REQUEST = "request"

# Blocks are worked on side by side, but pandas' objects aren't safe to share between threads.
_ONE_AT_A_TIME = Lock()


class CandidateValues:
    is_per_user = True

    def __init__(
        self, describe: Callable[[pd.DataFrame], Any], name: str, history: History, naming: Naming
    ) -> None:
        self.describe, self.name, self.history, self.naming = describe, name, history, naming
        self.cutoff = cutoff_of(history)
        # Fixed by the first block with several requests, as a single request may lack some columns.
        self.columns: list[str] | None = None

    def at(self, pairs: Pairs) -> Columns:
        with _ONE_AT_A_TIME:
            found = self._described(pairs) if len(pairs) else {}
            if self.columns is None and found and pairs.row[0] != pairs.row[-1]:
                self._require_requests_apart(pairs, found)
                self.columns = [*found]
        unknown = np.full(len(pairs), np.nan, np.float32)
        return dict.fromkeys(self.columns or (), unknown) | found

    def _described(self, pairs: Pairs) -> Columns:
        candidates, ids = self._frame(pairs), [self.naming.user, self.naming.item]
        result = self.describe(candidates.copy())
        if isinstance(result, np.ndarray | list | pd.Categorical) and np.ndim(result) in (1, 2):
            flat = np.ndim(result) == 1
            result = pd.Series(result) if flat else pd.DataFrame(result).add_prefix(f"{self.name}_")
        table = as_table(result, self.name)
        table = table.drop(columns=candidates.columns.drop(ids), errors="ignore")
        if (rows := _for_each_candidate(table, candidates[ids])) is not None:
            return as_columns(rows, self.name, self.history)
        if table.index.names == [None] and not table.columns.isin(ids).any():
            raise InputError(
                f"{self.name} returned {len(table):,} rows for {len(pairs):,} candidates. "
                f"Give one for each, or keep the columns {ids[0]!r} and {ids[1]!r}."
            )
        return FunctionValues.of(table, self.name, self.history, self.naming).at(pairs)

    def _frame(self, pairs: Pairs) -> pd.DataFrame:
        history, naming, requests, row = self.history, self.naming, pairs.requests, pairs.row
        ids, users = requests.user_id, row
        if ids is None:  # The last row is shared by all unknown users.
            ids = history.users.ids
            users = np.where(pairs.user == len(ids) - 1, -1, pairs.user)
        columns = {
            naming.user: naming.values(naming.user, ids, users),
            naming.item: naming.values(naming.item, history.items.ids, pairs.item),
            CUTOFF: self.cutoff if requests.time is None else timestamps(requests.time[row]),
        }
        known = {name: column[row] for name, column in (requests.numbers | requests.text).items()}
        for name, codes in requests.categories.items():
            known[name] = naming.values(name, history.event_values[name], codes[row])
        known = {REQUEST: row.astype(np.int64)} | self._own_columns(pairs) | known
        return pd.DataFrame(columns | {n: c for n, c in known.items() if n not in columns})

    def _own_columns(self, pairs: Pairs) -> dict[str, Any]:
        """What is given with each candidate of a shown list, as far as the test gives it too."""
        if self._rows is None or pairs.requests.id is None:
            return {}
        rows, values = self._rows.at(pairs, self.history), self.history.event_values
        labels = {
            n: self.naming.values(n, values[n], codes) for n, codes in rows.categories.items()
        }
        return labels | rows.numbers

    @cached_property
    def _rows(self) -> ImpressionRows | None:
        return ImpressionRows.of(self.history)

    def _require_requests_apart(self, pairs: Pairs, whole: Columns) -> None:
        half = np.flatnonzero(np.isin(pairs.row, np.unique(pairs.row)[::2]))
        again = self._described(pairs.take(half))
        if column := changed_column({name: c[half] for name, c in whole.items()}, again):
            raise InputError(
                f"{self.name}: a candidate's {column!r} changes when other requests are left out. "
                "Requests come in blocks of any size, so compare a candidate only with those of "
                f"its own list, as in `candidates.groupby({REQUEST!r})`."
            )


def _for_each_candidate(table: pd.DataFrame, ids: pd.DataFrame) -> pd.DataFrame | None:
    """The table's value columns in the candidates' order, if it has one row for each."""
    if len(table) != len(ids):
        return None
    held = [name for name in ids if name in table or name in table.index.names]
    if not held:
        # As after a sort, or a `groupby` that keeps the candidates' own index.
        table = table.droplevel([*range(table.index.nlevels - 1)])
        is_reordered = table.index.sort_values().equals(ids.index)
        return table.sort_index() if is_reordered else table
    for name in held:
        given = table[name] if name in table else table.index.get_level_values(name)
        if not pd.Index(given).astype(object).equals(pd.Index(ids[name]).astype(object)):
            return None
    return table.drop(columns=held, errors="ignore")
