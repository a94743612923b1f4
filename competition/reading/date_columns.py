"""Dates among a table's `numbers`, such as a check-in. Each gives its calendar parts and spans."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from shortlist.competition.arrays import Floats
from shortlist.competition.clocks import weekday
from shortlist.competition.errors import InputError
from shortlist.competition.reading.dates import SECONDS, UNIX_SECONDS, holds_dates, read_days
from shortlist.competition.reading.tables import Sheet
from shortlist.competition.table_specs import EventsSpec, TableSpec

# A date gives its span from the table's own time, and from this many of the dates before it.
EARLIER_DATES = 3
YYYYMMDD = 1900_01_01, 2100_01_01


def read_numbers(
    sheet: Sheet, names: Sequence[str], spec: EventsSpec | TableSpec, timezone: str
) -> tuple[dict[str, Floats], list[str]]:
    """The columns, with dates as days since 1970, and the names of those that hold dates."""
    columns, dates = {}, []
    for name in names:
        try:
            columns[name] = sheet.numbers(name)
        except InputError:
            if not holds_dates(sheet[name]):
                raise
            days: Floats | None = _written_days(sheet, name, spec.time_format, timezone)
        else:
            days = _numbered_days(sheet, name, columns[name], spec.time_unit, timezone)
        if days is not None:
            columns[name] = days
            dates.append(name)
    return columns, dates


def _numbered_days(
    sheet: Sheet, name: str, numbers: Floats, unit: str | None, timezone: str
) -> Floats | None:
    """If all are dates such as 20240131, or are Unix times in the table's `time_unit`."""
    low, high = np.fmin.reduce(numbers, initial=np.inf), np.fmax.reduce(numbers, initial=-np.inf)
    seconds = SECONDS[unit] if unit else np.nan
    if seconds <= 1 and UNIX_SECONDS[0] < low * seconds <= high * seconds < UNIX_SECONDS[1]:
        return read_days(sheet, name, timezone, unit)
    if not YYYYMMDD[0] <= low <= high < YYYYMMDD[1] or (numbers % 1 > 0).any():
        return None
    codes, distinct = pd.factorize(numbers)
    dates = pd.to_datetime(distinct.astype(int).astype(str), format="%Y%m%d", errors="coerce")
    days = dates.to_numpy().astype("datetime64[D]").astype(float)
    return None if dates.hasnans else np.append(days, np.nan)[codes]


def _written_days(sheet: Sheet, name: str, time_format: str | None, timezone: str) -> Floats:
    """The table's `time_format` may be for its time alone, as when that has hours too."""
    with suppress(InputError):
        return read_days(sheet, name, timezone, time_format=time_format)
    return read_days(sheet, name, timezone)


@dataclass(frozen=True)
class DateParts:
    """What a table's dates give. It is decided on the training rows, and applied to any."""

    has_hours: dict[str, bool]  # by date

    @classmethod
    def of(cls, dates: Sequence[str], tables: Sequence[Mapping[str, Floats]]) -> Self:
        return cls({name: any((t[name] % 1 > 0).any() for t in tables) for name in dates})

    def columns(
        self, numbers: Mapping[str, Floats], time: Mapping[str, Floats]
    ) -> dict[str, Floats]:
        """For the dates that `numbers` has. `time` holds the table's own, by its name."""
        columns, earlier = {}, list[str]()
        for name in (name for name in self.has_hours if name in numbers):
            days, has_hours = numbers[name], self.has_hours[name]
            codes, distinct = pd.factorize(np.floor(days))
            calendar = pd.DatetimeIndex(distinct.astype("datetime64[D]"))
            columns[f"{name}_weekday"] = weekday(days)
            columns[f"{name}_day"] = np.append(calendar.day, np.nan)[codes]
            columns[f"{name}_month"] = np.append(calendar.month, np.nan)[codes]
            if has_hours:
                columns[f"{name}_hour"] = np.floor((days % 1 * 24).round(6))
            starts = {**time, **{other: numbers[other] for other in earlier[-EARLIER_DATES:]}}
            for other, start in starts.items():
                # From any time of one day to the next day's date is one day.
                columns[f"days_{other}_to_{name}"] = days - (
                    start if has_hours else np.floor(start)
                )
            earlier.append(name)
        return {name: column for name, column in columns.items() if name not in numbers}
