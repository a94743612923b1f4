"""A sample whose rows are future baskets: the user of each, and its known context."""

import pandas as pd

from shortlist.competition.errors import InputError
from shortlist.competition.reading.columns import Column
from shortlist.competition.reading.date_columns import read_numbers
from shortlist.competition.reading.folder import Sources
from shortlist.competition.reading.forms.joins import look_up
from shortlist.competition.reading.ids import among, require_ids
from shortlist.competition.reading.request_files import RequestRows
from shortlist.competition.table import Table, no_ids, undated
from shortlist.competition.table_specs import EventsSpec


def read_baskets(sources: Sources, events: EventsSpec, timezone: str, rows: Column) -> RequestRows:
    """The requests' context is the events' numeric columns that the table of baskets has."""
    for join in events.joins:
        table = sources.table(join.file, join, [join.key, events.user])
        if table.position(events.user) is not None:
            break
    else:
        raise InputError(
            f'{rows.file}: rows = "baskets" needs a table in events.joins that has each '
            f"basket's {events.user!r}."
        )
    known = [name for name in events.numbers if table.position(name) is not None]
    sheet, places = look_up(rows, join, table, [events.user, *known], known)
    places = places[rows.codes]
    rows.refuse_repeats()
    owners = require_ids(sheet[events.user].take(places))
    owners.refuse_repeats(f"has two baskets in {rows.file}, where only the next can be.")
    numbers = {n: read_numbers(sheet, n, events.time_format, timezone)[places] for n in known}
    details = Table(no_ids(len(rows)), no_ids(len(rows)), undated(len(rows)), numbers)
    return RequestRows(rows, owners, details, key=join.on)


def require_unfilled(baskets: RequestRows, keys_of_files: list[dict[str, pd.Index]]) -> None:
    """Refuse test baskets that already have events. `keys_of_files` has each file's join keys."""
    problem = "has lines among the events, so there is nothing to predict. Remove one of them."
    for keys in keys_of_files:
        baskets.ids.refuse(among(baskets.ids.values, keys[baskets.key]), problem)
