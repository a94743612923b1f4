"""The log, the impressions and the side tables of a history, all in one form and sorted by time.

They hold the test's own rows, unless `learn_from_test` forbids that. So whatever reads them must
stop at each request's moment, unless the history `sees_later_rows`.
"""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import TypeVar

import numpy as np
import pandas as pd
from scipy import sparse

from shortlist.competition.arrays import Floats, Ints
from shortlist.competition.clocks import Steps
from shortlist.competition.history import History
from shortlist.competition.side_tables import SideTable
from shortlist.competition.table import Events, Table, concat, in_order
from shortlist.features.store import Store

T = TypeVar("T")

LOG, IMPRESSIONS, TAKEN = "log", "impressions", "taken"
# A side table's category gives kinds of row if so many values cover this share of its rows.
MAX_KINDS, COVERED = 6, 0.9
# So many of a side table's numbers are averaged in every way: the first declared.
MAX_NUMBERS = 12
# So many of the latest rows are read of the log, and of any dated table under a key of categories.
RECENT_ROWS = 5_000_000


@dataclass(frozen=True)
class KeyedTable:
    name: str
    title: str  # as a sentence names it
    rows: Events  # whose `user` and `item` are the table's own keys
    # (the history's users or items, keys) ones. None if the table lacks that key.
    users: sparse.csr_array | None
    items: sparse.csr_array | None
    numbers: dict[str, Floats] = field(default_factory=dict)  # (rows,) to average
    # The rest of a wide table's numbers. Each gets one column: its mean under all the table's keys.
    other_numbers: dict[str, Floats] = field(default_factory=dict)
    kinds: dict[str, Floats] = field(default_factory=dict)  # (rows,) 1, 0 or, if unknown, NaN
    previous: Ints | None = None  # (rows,) in a log of steps, the user's item before; else -1
    is_live: bool = False  # whether rows keep coming while the requests are made

    @property
    def sides(self) -> int:
        """How many keys it has, of the user and the item."""
        return (self.users is not None) + (self.items is not None)

    @property
    def recent(self) -> int:
        """Where the latest rows begin."""
        return max(len(self.rows) - RECENT_ROWS, 0) if self.rows.dated else 0

    def before(self, moments: Floats) -> Ints:
        """How many rows are strictly earlier than each moment. For NaN, that is all."""
        return np.searchsorted(self.rows.time, moments)

    def up_to(self, moments: Floats) -> Ints:
        """How many rows are no later than each moment."""
        return np.searchsorted(self.rows.time, moments, "right")

    def span_before(self, ends: Ints, rows: int) -> Ints:
        """Where the last so many rows before each end begin. Equal times stay together."""
        return np.minimum(self.before(self.rows.time[(ends - rows).clip(0)]), ends)

    def span_after(self, starts: Ints, rows: int) -> Ints:
        """Where the next so many rows from each start end."""
        return self.up_to(self.rows.time[(starts + rows).clip(max=len(self.rows)) - 1])


def keyed_tables(history: History) -> list[KeyedTable]:
    """Those with any row, and first the log if requests have times. A mere profile is no table."""
    log = log_table(history) if history.has_timed_requests else None
    tables = [log, *_once(_beside_the_log, history)]
    return [table for table in tables if table and len(table.rows)]


def log_table(history: History) -> KeyedTable:
    return _once(_log, history)


def _once(build: Callable[[History], T], history: History) -> T:
    """Several sources and features read these tables, so the history holds them."""
    store: Store = history.derived.setdefault(__name__, Store())
    return store.fetch(build.__name__, None, lambda: build(history))


def _beside_the_log(history: History) -> list[KeyedTable | None]:
    sides = (table for table in history.side_tables.values() if not table.spec.is_profile)
    return [_impressions(history), *(_side(table, history) for table in sides)]


def _log(history: History) -> KeyedTable:
    """Without the users whom training shows to be possible bots."""
    known = len(history.events) - history.prefix_events
    end = known if history.learn_from_test is False else None
    events = history.events.take(slice(max(known - RECENT_ROWS, 0), end))
    rows = _by_time(Table(events.user, events.item, events.time, kind=events.kind))
    if not (not_bot := history.learnable.not_bot).all():
        rows = rows.take(not_bot[rows.user])
    kinds = {kind: _is(np.asarray(rows.kind), number) for number, kind in enumerate(history.kinds)}
    previous = None
    if isinstance(history.clock, Steps):
        previous = pd.Series(rows.item).groupby(rows.user).shift(fill_value=-1).to_numpy()
    is_live = not history.has_calendar and end is None
    keys = _own_keys(history)
    return KeyedTable(LOG, "the log", rows, *keys, kinds=kinds, previous=previous, is_live=is_live)


def _impressions(history: History) -> KeyedTable | None:
    if history.negatives is None:
        return None
    parts = [(history.positives, 1.0), (history.negatives, 0.0)]
    if history.test_impressions is not None and history.learn_from_test is not False:
        parts.append((history.test_impressions, np.nan))

    def labelled(rows: Events, taken: float) -> Events:
        context = {name: rows.categories[name] for name in history.roles.request_categories}
        numbers = {name: rows.numbers[name] for name in history.roles.request_numbers[:MAX_NUMBERS]}
        numbers[TAKEN] = np.full(len(rows), taken, np.float32)
        return Table(rows.user, rows.item, rows.time, numbers, context)

    rows = _by_time(concat([labelled(*part) for part in parts]))
    numbers = {name: column for name, column in rows.numbers.items() if name != TAKEN}
    if rows.dated and (history.ordered or history.has_timed_requests):
        # A list's length tells one slot of a page from another.
        lists = pd.Series(rows.item).groupby([rows.user, rows.time])
        numbers["inverse_list_length"] = 1 / lists.transform("size").to_numpy()
    return KeyedTable(
        IMPRESSIONS,
        "the impressions",
        rows,
        *_own_keys(history),
        numbers=numbers,
        kinds={TAKEN: rows.numbers[TAKEN]},
        is_live=len(parts) > 2,
    )


def _side(table: SideTable, history: History) -> KeyedTable:
    spec, rows = table.spec, in_order(table.rows)
    # Rows from during the test choose no column, or a later one could change an earlier list.
    is_later = rows.time >= (np.inf if history.sees_later_rows else history.end)
    kinds = {
        f"{name}_{column.categories[code]}": _is(column.codes, code)
        for name in ([] if spec.list_separator else spec.categories)
        for column in [rows.categories[name]]
        for code in _kinds(column.codes[~is_later])
    }
    return KeyedTable(
        f"side_{table.name}",
        f"the table {table.name}",
        Table(rows.user.codes, rows.item.codes, rows.time),
        table.key_matrix("user", history.users) if spec.user else None,
        table.key_matrix("item", history.items) if spec.item else None,
        numbers={name: rows.numbers[name] for name in spec.numbers[:MAX_NUMBERS]},
        other_numbers={name: rows.numbers[name] for name in spec.numbers[MAX_NUMBERS:]},
        kinds=kinds,
        is_live=table.days_into_test > 0,
    )


def _kinds(codes: Ints) -> Ints:
    """The commonest values, ascending, if they stand for nearly all the rows."""
    counts = np.bincount(codes[codes >= 0])
    commonest = np.argsort(-counts, kind="stable")[: min(MAX_KINDS, np.count_nonzero(counts))]
    return np.sort(
        commonest if counts[commonest].sum() >= COVERED * counts.sum() else commonest[:0]
    )


def _own_keys(history: History) -> tuple[sparse.csr_array, sparse.csr_array]:
    users, items = (sparse.eye_array(n, dtype=np.float32, format="csr") for n in history.shape)
    return users, items


def _by_time(rows: Events) -> Events:
    """A log that is sorted already, as most are, isn't copied."""
    is_sorted = not (rows.time[1:] < rows.time[:-1]).any()
    return rows if is_sorted else rows.take(np.argsort(rows.time, kind="stable"))


def _is(codes: Ints, number: int) -> Floats:
    return np.where(codes < 0, np.float32(np.nan), codes == number)
