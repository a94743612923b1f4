"""Dates among a table's `numbers`, such as a check-in. Each gives its calendar parts and spans."""

from collections.abc import Callable, Container, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from typing import Self

import numpy as np
import pandas as pd

from shortlist.competition.arrays import Floats
from shortlist.competition.clocks import weekday
from shortlist.competition.errors import InputError
from shortlist.competition.reading.dates import (
    SECONDS,
    UNIX_SECONDS,
    days_from_seconds,
    holds_dates,
    read_days,
)
from shortlist.competition.reading.tables import Sheet

# A date gives its span from the table's own time, and from this many of the dates before it.
EARLIER_DATES = 3
YYYYMMDD = 1900_01_01, 2100_01_01


def read_numbers(
    sheet: Sheet, names: Sequence[str], time_format: str | None, timezone: str
) -> tuple[dict[str, Floats], list[str]]:
    """The columns, and the names of those with dates written out, which become days since 1970."""
    columns, written = {}, []
    for name in names:
        try:
            columns[name] = sheet.numbers(name)
        except InputError:
            if not holds_dates(sheet[name]):
                raise
            columns[name] = _written_days(sheet, name, time_format, timezone)
            written.append(name)
    return columns, written


@dataclass(frozen=True)
class Dates:
    """Which numbers are dates. The training rows decide, so that all files are read alike."""

    to_days: dict[str, Callable[[Floats], Floats]]  # by column; NaN for a cell that is no date
    with_hours: set[str]

    @classmethod
    def of(
        cls,
        tables: Sequence[Mapping[str, Floats]],
        written: Container[str],
        time_unit: str | None,
        timezone: str,
    ) -> Self:
        """The `written` ones, and those with only dates such as 20240131 or only Unix times."""
        readers: list[Callable[[Floats], Floats]] = [_from_digits]
        if time_unit and SECONDS[time_unit] <= 1:
            readers.append(partial(_from_unix, SECONDS[time_unit], timezone))
        to_days, with_hours = {}, set()
        for name in tables[0]:
            cells = np.concatenate([table[name] for table in tables])
            cells = cells[~np.isnan(cells)]
            for read in [np.asarray] if name in written else readers:
                # The first cell alone rules most columns out.
                if np.isfinite(read(cells[:1])).any() and np.isfinite(days := read(cells)).all():
                    to_days[name] = read
                    with_hours |= {name} if (days % 1 > 0).any() else set()
        return cls(to_days, with_hours)

    def expanded(self, numbers: dict[str, Floats], time: dict[str, Floats]) -> dict[str, Floats]:
        """With dates as days, and what they give. `time` holds the table's own, by its name."""
        dates = {
            name: read(numbers[name]) for name, read in self.to_days.items() if name in numbers
        }
        parts, names = {}, [*dates]
        for at, (name, days) in enumerate(dates.items()):
            codes, distinct = pd.factorize(np.floor(days))
            calendar = pd.DatetimeIndex(distinct.astype("datetime64[D]"))
            parts[f"{name}_weekday"] = weekday(days)
            parts[f"{name}_day"] = np.append(calendar.day, np.nan)[codes]
            parts[f"{name}_month"] = np.append(calendar.month, np.nan)[codes]
            if has_hours := name in self.with_hours:
                parts[f"{name}_hour"] = np.floor((days % 1 * 24).round(6))
            starts = time | {other: dates[other] for other in names[:at][-EARLIER_DATES:]}
            for other in (other for other in starts if other != name):
                # From any time of one day to the next day's date is one day.
                start = starts[other] if has_hours else np.floor(starts[other])
                parts[f"days_{other}_to_{name}"] = days - start
        return numbers | dates | {name: c for name, c in parts.items() if name not in numbers}


def _written_days(sheet: Sheet, name: str, time_format: str | None, timezone: str) -> Floats:
    """The table's `time_format` may be for its time alone, as when that has hours too."""
    with suppress(InputError):
        return read_days(sheet, name, timezone, time_format=time_format)
    return read_days(sheet, name, timezone)


def _from_digits(numbers: Floats) -> Floats:
    fits = (YYYYMMDD[0] <= numbers) & (numbers < YYYYMMDD[1]) & (numbers % 1 == 0)
    codes, distinct = pd.factorize(np.where(fits, numbers, np.nan))
    dates = pd.to_datetime(distinct.astype(int).astype(str), format="%Y%m%d", errors="coerce")
    days = (dates.to_numpy() - np.datetime64(0, "D")) / np.timedelta64(1, "D")
    return np.append(days, np.nan)[codes]


def _from_unix(unit: float, timezone: str, numbers: Floats) -> Floats:
    """`unit` is in seconds."""
    seconds = numbers.astype(float) * unit
    fits = (UNIX_SECONDS[0] < seconds) & (seconds < UNIX_SECONDS[1])
    return days_from_seconds(np.where(fits, seconds, np.nan), timezone)
