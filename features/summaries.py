"""Summaries of a table's rows under one key, for a block of candidates and over spans of time."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from shortlist.competition.arrays import Bools, Floats, Ints
from shortlist.competition.history import History
from shortlist.features.feature import Pairs
from shortlist.features.keyed_tables import KeyedTable
from shortlist.features.store import Store
from shortlist.features.table_keys import Key
from shortlist.features.timeline import Groups, Timeline

# A lift is smoothed with this many pseudo-rows, both observed and expected.
PRIOR_ROWS = 1.0


@dataclass(frozen=True)
class Span:
    """Some of a table's rows, relative to a request."""

    rows: int | None = None  # None is all that the request may see
    forwards: bool = False

    @property
    def suffix(self) -> str:
        return f"_{'next' if self.forwards else 'last'}_{self.rows}" if self.rows else ""

    @property
    def phrase(self) -> str:
        if self.forwards:
            return f", among its next {self.rows:,} after the request"
        return f", among its last {self.rows:,} before the request" if self.rows else ""


class GroupedTable:
    """A table under one key. It is sorted and summed on first use, as most columns are dropped."""

    def __init__(self, table: KeyedTable, key: Key, history: History) -> None:
        self.table, self.key, self._results = table, key, Store()
        others = table.other_numbers if len(key.facets) == table.sides else {}
        self.columns = {} if key.has_category else table.numbers | others | table.kinds
        # Whether its rows can be placed before or after a request.
        self.is_timed = table.rows.dated and (history.has_timed_requests or history.has_calendar)
        self.stops_at_request = self.is_timed and not history.sees_later_rows

    @property
    def timeline(self) -> Timeline:
        return self._results.fetch("timeline", None, lambda: self.key.timeline(self.table))

    def running(self, name: str) -> tuple[Floats, Floats | None]:
        """The running sums of a number or kind and, if it has gaps, the counts of its values."""

        def summed() -> tuple[Floats, Floats | None]:
            sums, known = self.timeline.running_sums, ~np.isnan(column := self.columns[name])
            return sums(np.nan_to_num(column)), None if known.all() else sums(known)

        return self._results.fetch("sums", name, summed)


class Rows:
    """The rows of a grouped table for a block's pairs. Every summary is (pairs,)."""

    def __init__(self, grouped: GroupedTable, pairs: Pairs, moments: Floats) -> None:
        self.grouped, self.table, self.pairs, self.moments = grouped, grouped.table, pairs, moments
        self._entries: dict[Span, tuple[Ints, Ints]] = {}

    def count(self, span: Span) -> Floats:
        start, end = self._entries_in(span)
        return self._total(end - start)

    def share(self, span: Span) -> Floats:
        """Of all the table's rows in the span, which is on one scale in every fold."""
        start, end = self._positions(span)
        return self.count(span) / (end - start).clip(1)[self.pairs.row]

    def lift(self, span: Span, of_request: Self, of_candidate: Self) -> Floats:
        """log(count / the count if the key's two facets were independent), from each alone."""
        expected = of_request.count(span) * of_candidate.share(span)
        return np.log((self.count(span) + PRIOR_ROWS) / (expected + PRIOR_ROWS))

    def mean(self, name: str, span: Span) -> Floats:
        groups, (start, end) = self._groups, self._entries_in(span)

        def total(running: Floats) -> Floats:
            return self._total(groups.sums(running, end) - groups.sums(running, start))

        sums, counts = self.grouped.running(name)
        count = self.count(span) if counts is None else total(counts)
        return total(sums) / np.where(count > 0, count, np.nan)

    def days_since_first(self) -> Floats:
        return self._days(self._groups.first, self._before > self._groups.first, np.fmax)

    def days_since_last(self) -> Floats:
        return self._days(self._before - 1, self._before > self._groups.first, np.fmin)

    def days_until_next(self) -> Floats:
        after = self._groups.until(self.table.up_to(self.moments)[self._row])
        return -self._days(after, after < self._entries_in(Span())[1], np.fmax)

    def days_until_last(self) -> Floats:
        return -self._days(self._entries_in(Span())[1] - 1, np.full(len(self._row), True), np.fmin)

    @cached_property
    def _found(self) -> tuple[Groups, Ints]:
        pair, keys = self.grouped.key.of_pairs(self.pairs)
        groups = self.grouped.timeline.find(keys)
        return groups, pair[groups.asked]

    @property
    def _groups(self) -> Groups:
        return self._found[0]

    @cached_property
    def _row(self) -> Ints:
        """(found,) the request of each group."""
        return self.pairs.row[self._found[1]]

    @cached_property
    def _now(self) -> Ints:
        """(requests,) the table's rows before each."""
        return self.table.before(self.moments)

    @cached_property
    def _before(self) -> Ints:
        return self._groups.until(self._now[self._row])

    def _positions(self, span: Span) -> tuple[Ints, Ints]:
        """(requests,) where the span starts and ends in the table."""
        if span.rows is None:
            whole = np.full(len(self.moments), len(self.table.rows))
            return np.zeros_like(whole), self._now if self.grouped.stops_at_request else whole
        if span.forwards:
            after = self.table.up_to(self.moments)
            return after, self.table.span_after(after, span.rows)
        return self.table.span_before(self._now, span.rows), self._now

    def _entries_in(self, span: Span) -> tuple[Ints, Ints]:
        """(found,) where the span starts and ends among each group's entries."""
        if span not in self._entries:
            groups, (start, end) = self._groups, self._positions(span)
            self._entries[span] = (
                groups.until(start[self._row]) if span.rows else groups.first,
                self._before if end is self._now else groups.until(end[self._row]),
            )
        return self._entries[span]

    def _total(self, values: Floats | Ints) -> Floats:
        return np.bincount(self._found[1], values, len(self.pairs)).astype(np.float32)

    def _days(self, entries: Ints, exist: Bools, choose: np.ufunc) -> Floats:
        """From the rows of the (found,) `entries` to the request. `choose` picks among a pair's."""
        time = self.table.rows.time[self._groups.timeline.positions[entries[exist]]]
        days = np.full(len(self.pairs), np.nan)
        choose.at(days, self._found[1][exist], self.moments[self._row[exist]] - time)
        return days
