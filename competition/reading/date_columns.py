"""Dates among a table's `numbers`, such as a check-in.

A date that is written out is read as the number 20240131, plus the share of its day that has
passed. So the files agree however each one spells it. `date_parts.py` turns such numbers into days.
"""

import re
from collections.abc import Collection
from contextlib import suppress

import numpy as np
import pandas as pd

from shortlist.competition.arrays import Bools, Floats
from shortlist.competition.errors import InputError
from shortlist.competition.reading.dates import (
    SECONDS,
    UNIX_SECONDS,
    days_from_seconds,
    holds_dates,
    read_days,
)
from shortlist.competition.reading.tables import Sheet

# A date outside these years is taken for a filler, as 9999-12-31 is.
YYYYMMDD = 1700_01_01, 2200_01_01


def read_numbers(sheet: Sheet, name: str, time_format: str | None, timezone: str) -> Floats:
    """(rows,) of a column of numbers, or of dates."""
    try:
        return sheet.numbers(name)
    except InputError:
        if not holds_dates(sheet[name]):
            raise
    days = _written_days(sheet, name, time_format, timezone)
    year, month, day = calendar(days)
    digits = year * 1_00_00 + month * 1_00 + day + days % 1
    return np.where(_between(digits, YYYYMMDD), digits, np.nan)


def as_days(numbers: Floats, time_unit: str | None, timezone: str) -> Floats:
    """Days since 1970, from numbers such as 20240131 or from Unix times. NaN for any other."""
    numbers = numbers.astype(float)
    codes, digits = pd.factorize(np.where(_between(numbers, YYYYMMDD), np.floor(numbers), np.nan))
    dates = pd.to_datetime(digits.astype(int).astype(str), format="%Y%m%d", errors="coerce")
    whole = (dates.to_numpy() - np.datetime64(0, "D")) / np.timedelta64(1, "D")
    days = np.append(whole, np.nan)[codes] + numbers % 1
    if time_unit and SECONDS[time_unit] <= 1:
        is_unix = _between(seconds := numbers * SECONDS[time_unit], UNIX_SECONDS)
        days[is_unix] = days_from_seconds(seconds[is_unix], timezone)
    return days


def calendar(days: Floats) -> list[Floats]:
    """The year, the month and the day of the month of each."""
    codes, distinct = pd.factorize(np.floor(days))
    dates = pd.DatetimeIndex(distinct.astype("datetime64[D]"))
    return [np.append(part, np.nan)[codes] for part in (dates.year, dates.month, dates.day)]


def parts_of(date: str, columns: Collection[str]) -> list[str]:
    """Those that `date_parts.py` derived from that column. There are none if it holds no dates."""
    if f"{date}_weekday" not in columns:
        return []
    name = re.escape(date)
    pattern = rf"{name}_(weekday|day|month|hour)|days_{name}_to_.+|days_.+_to_{name}"
    return [column for column in columns if re.fullmatch(pattern, column)]


def _written_days(sheet: Sheet, name: str, time_format: str | None, timezone: str) -> Floats:
    """The table's `time_format` may be for its time alone, as when that has hours too."""
    with suppress(InputError):
        return read_days(sheet, name, timezone, time_format=time_format)
    return read_days(sheet, name, timezone)


def _between(numbers: Floats, limits: tuple[float, float]) -> Bools:
    return (limits[0] <= numbers) & (numbers < limits[1])
