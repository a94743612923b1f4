"""Each date among the declared `numbers` becomes days, and gives its calendar parts and spans."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Self

import numpy as np

from shortlist.competition.arrays import Floats
from shortlist.competition.clocks import weekday
from shortlist.competition.competition import Competition
from shortlist.competition.entities import Entities
from shortlist.competition.reading.date_columns import as_days, calendar
from shortlist.competition.table import Log
from shortlist.competition.table_specs import ON_SALE_FROM, ON_SALE_UNTIL, TableSpec

# A date gives its span from the table's own time, and from this many of the dates before it.
EARLIER_DATES = 3


@dataclass(frozen=True)
class _Dates:
    has_hours: dict[str, bool]  # by each column that holds dates
    to_days: Callable[[Floats], Floats]

    @classmethod
    def among(
        cls,
        names: Sequence[str],
        tables: Sequence[Mapping[str, Floats]],
        time_unit: str | None,
        timezone: str,
    ) -> Self:
        """The columns that have nothing but dates in the `tables`."""
        to_days, has_hours = partial(as_days, time_unit=time_unit, timezone=timezone), {}
        for name in names:
            cells = np.concatenate([table[name] for table in tables])
            cells = cells[~np.isnan(cells)]
            # The first cell alone rules most columns out.
            if np.isfinite(to_days(cells[:1])).any() and np.isfinite(days := to_days(cells)).all():
                has_hours[name] = bool((days % 1 > 0).any())
        return cls(has_hours, to_days)

    def expanded(self, numbers: dict[str, Floats], time: dict[str, Floats]) -> dict[str, Floats]:
        """With dates as days, and what they give. `time` holds the table's own, by its name."""
        parts, names = {}, [*self.has_hours]
        dates = {name: self.to_days(numbers[name]) for name in names if name in numbers}
        for name, days in dates.items():
            parts[f"{name}_weekday"] = weekday(days)
            _, month, day = calendar(days)
            parts[f"{name}_day"], parts[f"{name}_month"] = day, month
            if self.has_hours[name]:
                parts[f"{name}_hour"] = np.floor((days % 1 * 24).round(6))
            earlier = names[: names.index(name)][-EARLIER_DATES:]
            starts = time | {other: dates[other] for other in earlier if other in dates}
            for other in (other for other in starts if other != name):
                # From any time of one day to the next day's date is one day.
                start = starts[other] if self.has_hours[name] else np.floor(starts[other])
                parts[f"days_{other}_to_{name}"] = days - start
        return numbers | dates | {name: c for name, c in parts.items() if name not in numbers}


def with_date_parts(read: Competition) -> Competition:
    """Training decides which of the events' numbers are dates, so the test gets the same parts."""
    spec, events = read.spec, read.spec.events
    training = [log.numbers for log in read.training_logs]
    dates = _Dates.among(events.numbers, training, events.time_unit, spec.timezone)
    users = _with_parts(read.users, spec.users, spec.timezone)
    items = _with_parts(read.items, spec.items, spec.timezone)
    if not dates.has_hours and users is read.users and items is read.items:
        return read
    # Numbered days have no place on the calendar.
    on_calendar = events.time_unit not in ("days", "weeks") and not events.backwards

    def expanded(rows: Log) -> Log:
        # A coming basket has no time, and a span that only training has is no context.
        has_time = on_calendar and not np.isnan(rows.time[:1]).any()
        time = {events.time: rows.time} if events.time and has_time else {}
        return replace(rows, numbers=dates.expanded(rows.numbers, time))

    tables = {name: expanded(rows) for name, rows in read.tables.items()}
    tracks = {
        name: track if track.context is None else replace(track, context=expanded(track.context))
        for name, track in read.tracks.items()
    }
    return replace(read, tables=tables, users=users, items=items, tracks=tracks, as_read=read)


def _with_parts(table: Entities, spec: TableSpec | None, timezone: str) -> Entities:
    if spec is None:
        return table
    dates = _Dates.among(spec.numbers, [table.numbers], spec.time_unit, timezone)
    if not dates.has_hours:
        return table
    numbers = dates.expanded(table.numbers, {spec.created: table.created} if spec.created else {})
    # Under those two names, a date would limit what may be listed.
    days = {n: numbers[n] for n in dates.has_hours if n not in (ON_SALE_FROM, ON_SALE_UNTIL)}
    return replace(table, numbers=numbers, dates=days | table.dates)
