"""Keep one odd cell from changing how a whole column is read, or whether it counts as context.

A context column is constant within each request, like a search's query. A column that varies within
a request describes the candidates, like a price.
"""

import logging
from collections.abc import Sequence
from dataclasses import replace
from itertools import takewhile

import numpy as np
import pandas as pd

from shortlist.competition.arrays import Floats
from shortlist.competition.reading.columns import Column
from shortlist.competition.reading.ids import spelled_alike
from shortlist.competition.table import Log

log = logging.getLogger("shortlist")

# A context column may have one stray cell, or blanks in this share of its cells, or another value
# in this share of its requests. Requests with its commonest value aren't counted, or a flag
# that few candidates have would pass for context.
BLANK_SHARE, OTHER_SHARE = 0.1, 0.01


def with_matching_categories(logs: Sequence[Log]) -> list[Log]:
    """Spell categories alike in all logs. One blank makes pandas write a file's `3` as `3.0`."""
    logs = list(logs)
    for name in logs[0].categories if logs[1:] else ():
        having = {at: one.categories[name] for at, one in enumerate(logs) if name in one.categories}
        spelled = spelled_alike([column.categories for column in having.values()])
        for (at, column), values in zip(having.items(), spelled, strict=True):
            if not values.equals(column.categories):
                numbers, distinct = values.factorize(sort=True)
                column = pd.Categorical.from_codes(np.append(numbers, -1)[column.codes], distinct)
                logs[at] = replace(logs[at], categories=logs[at].categories | {name: column})
    return logs


def with_context_restored(logs: Sequence[Log], places: Sequence[Column]) -> list[Log]:
    """Where a column is almost constant within requests, give stray cells the usual value.

    The last log is the test's. `places` gives each log's file name and row numbers, for warnings.
    """
    logs = [replace(one, numbers={**one.numbers}, categories={**one.categories}) for one in logs]
    notes = []
    for name in {**logs[-1].numbers, **logs[-1].categories}:
        # The test is the quickest to rule a column out.
        found = [*takewhile(lambda s: s is not None, (_strays(one, name) for one in logs[::-1]))]
        if len(found) < len(logs):
            continue
        for one, place, strays in zip(logs, places, found[::-1], strict=True):
            if strays is None or len(strays) == 0:
                continue
            rows, source = place.rows[strays.index], np.arange(len(place))
            source[strays.index] = strays
            more = f" ({len(rows) - 1:,} more like it)" * (len(rows) > 1)
            notes.append(
                f"{place.file}, row {rows[0]}: {name} is blank or unlike the rest of its request, "
                f"and is read as theirs.{more}"
            )
            if name in one.numbers:
                one.numbers[name] = one.numbers[name][source]
            if name in one.categories:
                one.categories[name] = one.categories[name][source].remove_unused_categories()
    for note in dict.fromkeys(notes):
        log.warning("%s", note)
    return logs


def _strays(events: Log, name: str) -> pd.Series | None:
    """For each stray row, a row with its request's usual value. None if there are too many."""
    assert events.request is not None
    rows = np.flatnonzero(events.request.codes >= 0)
    request = events.request.codes[rows]
    values = _values(events, name)[rows]
    least, most = np.full((2, len(events.request.categories)), np.nan)
    np.fmin.at(least, request, values)
    np.fmax.at(most, request, values)
    blank, mixed = np.isnan(values) & ~np.isnan(least)[request], least < most
    if not (blank.any() or mixed.any()):
        return pd.Series([], dtype=int)
    if mixed.sum() > max(1, OTHER_SHARE * len(mixed)):
        return None
    telling = ~np.isnan(least) & (least != pd.Series(least).mode()[0])
    if mixed.sum() > max(1, OTHER_SHARE * telling.sum()):
        return None
    if blank.sum() > max(1, BLANK_SHARE * telling[request].sum()):
        return None

    cells = pd.DataFrame({"request": request, "value": values, "row": rows})
    cells = cells[np.isin(request, request[blank]) | mixed[request]]
    counts = cells.groupby(["request", "value"]).row.agg(["size", "first"]).reset_index()
    usual = counts.loc[counts.groupby("request")["size"].idxmax()].set_index("request")
    usual = usual.reindex(cells.request).set_axis(cells.row)
    strays = usual["first"][usual.value.to_numpy() != cells.value.to_numpy()]
    # In a small file, a column that describes candidates may vary in only one request.
    return strays if len(strays) - blank.sum() <= max(1, OTHER_SHARE * len(rows)) else None


def _values(events: Log, name: str) -> Floats:
    if name in events.numbers:
        return events.numbers[name].astype(float)
    codes = events.categories[name].codes
    return np.where(codes < 0, np.nan, codes)
