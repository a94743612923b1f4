"""Events and side tables as DataFrames."""

from typing import Any

import numpy as np
import pandas as pd

from shortlist.competition.arrays import Floats
from shortlist.competition.history import History
from shortlist.competition.naming import Naming
from shortlist.competition.reading.columns import LIST_MARK
from shortlist.competition.side_spec import SIDES
from shortlist.competition.side_tables import SideTable
from shortlist.competition.table import Events
from shortlist.competition.text import text_index

# For a log that has no times of its own, where they are estimated from the users' ids.
ESTIMATED_TIME = "estimated_time"
MICROSECONDS_PER_DAY = 86_400e6


def events_frame(history: History, naming: Naming, events: Events | None = None) -> pd.DataFrame:
    """A row for each of the history's events, or of some, with every declared column."""
    events, spec = history.events if events is None else events, naming.events
    columns = {
        spec.user: naming.values(spec.user, history.users.ids, events.user),
        spec.item: naming.values(spec.item, history.items.ids, events.item),
    }
    if spec.time or history.events.dated:
        columns[spec.time or ESTIMATED_TIME] = timestamps(events.time)
    if spec.order and events.order is not None:
        whole = (events.order % 1 == 0).all()
        columns[spec.order] = events.order.astype(np.int64 if whole else np.float64)
    if spec.kind and events.kind is not None:
        columns[spec.kind] = naming.values(spec.kind, text_index(history.kinds), events.kind)
    if spec.rated_by:
        columns[spec.rated_by] = events.rating
    categories = {
        name: naming.values(name, history.event_values[name], codes)
        for name, codes in events.categories.items()
    }
    # A column that is declared twice is given in its first role.
    others = {name: c for name, c in (events.numbers | categories).items() if name not in columns}
    return pd.DataFrame(columns | others, copy=True)


def side_frame(table: SideTable, naming: Naming) -> pd.DataFrame:
    """A side table's rows, with every declared column."""
    spec, rows, columns = table.spec, table.rows, dict[str, Any]()
    for side, name in zip(SIDES, (naming.user, naming.item), strict=True):
        if key := spec.key(side):
            columns[key] = naming.cells(table.keys(side), None if spec.category(side) else name)
    if spec.time:
        columns[spec.time] = timestamps(rows.time)
    for name, cells in rows.categories.items():
        columns[name] = naming.cells(cells, naming.user if name == spec.friend else None)
        if spec.list_separator == LIST_MARK and name in spec.categories:
            columns[name] = pd.Series(cells).astype(object).str.split(LIST_MARK)
    return pd.DataFrame(columns | {name: rows.numbers[name] for name in spec.numbers}, copy=True)


def timestamps(days: Floats) -> pd.DatetimeIndex:
    return pd.DatetimeIndex(np.round(days * MICROSECONDS_PER_DAY).astype("datetime64[us]"))
