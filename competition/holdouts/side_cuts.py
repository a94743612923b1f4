"""Where a side table with times is cut, so that a fold has it as the test does.

A user's rows are known until their request, and all other rows until the history ends. If the
test's users typically have rows from after their requests, a fold's users keep as many days more.
If the table stops before the test does, it stops as early in a fold. Without times to cut at,
as in a random split, a table stays whole.

Where requests may not use later rows, a table that goes on through the test is kept for all of the
test's span, as it is read only up to each request. Its summaries of users and items hold no row
from after a request.
"""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np
import pandas as pd

from shortlist.competition.arrays import Floats
from shortlist.competition.entities import named_users
from shortlist.competition.history import History
from shortlist.competition.holdouts.cut import Cut
from shortlist.competition.holdouts.profile import TestProfile
from shortlist.competition.reading.ids import locate
from shortlist.competition.side_tables import SideTable
from shortlist.competition.table import Events, concat
from shortlist.competition.text import text_index


def for_the_test(history: History, tables: Mapping[str, SideTable], test: TestProfile) -> History:
    """The history with its side tables, and their summaries."""
    history = replace(history, side_tables=dict(tables))
    if not any(table.spec.time for table in tables.values()):
        return history
    end = history.end if history.has_calendar or not history.sees_later_rows else np.inf
    users = text_index() if test.users is None else test.users
    asked = pd.Series(end if test.times is None else test.times, users).groupby(level=0).min()
    asked = _prefix_ends(history) if _stops_at_prefixes(history) else asked
    is_forecast = history.ordered and (history.roles.request_time or _stops_at_prefixes(history))

    def measured(table: SideTable) -> SideTable:
        past = _days_past_request(table, asked, end)
        is_read_as_of = history.ordered and not history.sees_later_rows
        if is_read_as_of and (past is not None or _goes_on(table, asked, end)):
            past = max(past or 0.0, float(table.rows.time.max() - end))
        last, into_test = float(table.rows.time.max(initial=-np.inf)), np.inf
        if is_forecast and last < asked.median():
            into_test = max(last - asked.min(), 0.0)
        return replace(table, days_past_request=past, days_into_test=into_test)

    tables = {name: measured(table) for name, table in tables.items()}
    return _cut_at(replace(history, side_tables=tables), asked, end)


def for_a_fold(cut: Cut) -> Cut:
    history, hidden = cut.history, cut.hidden
    if not any(table.spec.time for table in history.side_tables.values()):
        return cut
    asked = pd.Series([], text_index(), float)
    if _stops_at_prefixes(history):
        asked = _prefix_ends(history)
    elif history.roles.request_time or (history.ordered and not history.has_calendar):
        rows = concat([hidden, *filter(None, [cut.negatives])])
        asked = pd.Series(rows.time, cut.user_ids[rows.user]).groupby(level=0).min()

    def ending_as_early(table: SideTable) -> SideTable:
        ends_early = table.days_past_request is None and np.isfinite(table.days_into_test)
        if not (table.spec.time and ends_early):
            return table
        return table.before(asked.min() + table.days_into_test)

    tables = {name: ending_as_early(table) for name, table in history.side_tables.items()}
    return replace(cut, history=_cut_at(replace(history, side_tables=tables), asked, history.end))


def _stops_at_prefixes(history: History) -> bool:
    """Whether a request is made at its session's last known event."""
    is_session = history.prefix_events > 0 and not history.roles.request_time
    return is_session and history.has_timed_requests


def _prefix_ends(history: History) -> pd.Series:
    return _latest_times(history.events.take(slice(-history.prefix_events, None)), history)


def _latest_times(events: Events, history: History) -> pd.Series:
    """By user id."""
    latest = pd.Series(events.time).groupby(events.user).max()
    return latest.set_axis(history.users.ids[latest.index])


def _cut_at(history: History, asked: pd.Series, end: float) -> History:
    """`asked` holds the time of each user's first request to predict."""
    if history.roles.request_time and not history.ordered:
        # Generators learn from the labelled rows, whose users' later rows could hold the labels.
        asked = asked.combine_first(_latest_times(history.events, history))
    users, items, tables = history.users, history.items, dict(history.side_tables)
    for name, table in tables.items():
        if table.spec.time:
            tables[name] = table = table.before(_moments(table, asked, end))
            of_users, of_items = _to_summarise(table, history, asked, end)
            users = of_users.summarised("user", users) if table.spec.user else users
            items = of_items.summarised("item", items) if table.spec.item else items
    return replace(history, users=users, items=items, side_tables=tables)


def _to_summarise(
    table: SideTable, history: History, asked: pd.Series, end: float
) -> tuple[SideTable, SideTable]:
    """The rows that describe users, and those that describe items.

    Models learn from the columns of items and of seen users, so those can't run past the log.
    """
    if history.sees_later_rows:
        return table, table
    table, frozen = replace(table, days_past_request=None), asked.clip(upper=end)
    is_seen = history.learnable.seen[history.user_rows(asked.index)]
    of_users = table.before(_moments(table, frozen.where(is_seen, asked), end))
    return of_users, table.before(_moments(table, frozen, end))


def _moments(table: SideTable, asked: pd.Series, end: float) -> Floats | float:
    """(rows,) until when each is known."""
    if not table.spec.user or table.spec.user_category:
        return end
    users = table.rows.user
    named = asked.groupby(named_users(asked.index)).min()
    return np.append(named.to_numpy(), end)[locate(users.categories, named.index)][users.codes]


def _goes_on(table: SideTable, asked: pd.Series, end: float) -> bool:
    """Whether the test's second half has rows other than its users' own before their requests.

    `_days_past_request` misses those whose keys are mostly short-lived, as articles are.
    """
    return bool((table.rows.time >= np.maximum(_moments(table, asked, end), asked.median())).any())


def _days_past_request(table: SideTable, asked: pd.Series, end: float) -> float | None:
    """The median, over the keys, of how long after its request each one's last row comes."""
    by_user = table.spec.user and not table.spec.user_category
    moments = _moments(table, asked, np.nan if by_user else end)
    keys = table.keys(table.spec.sides[0]).codes
    days = pd.Series(table.rows.time - moments).groupby(keys).max().median()
    return float(days) if days >= 0 else None
