"""Dates in any usual spelling, as days since 1970 on the competition's calendar."""

import re
import warnings

import numpy as np
import pandas as pd

from shortlist.competition.arrays import Floats
from shortlist.competition.errors import InputError
from shortlist.competition.reading.columns import Column
from shortlist.competition.reading.numbers import MISSING
from shortlist.competition.text import fullmatch

SECONDS_PER_DAY = 86_400
LATEST = 84_000  # days: about the year 2200
NUMBER = r"-?\d+(\.\d+)?"
ZONED = r".*\d:\d\d(:\d\d([.,]\d+)?)? ?([AP]M )?(Z|UTC|GMT|(UTC|GMT)?[+-]\d\d?(:?\d\d)?)"
YEAR_LAST = r"^(\d\d?)[/.-] ?(\d\d?)[/.-] ?(\d{4}|\d\d)\b"
MONTH_PAST_12 = r"\d{4}[/.-](1[3-9]|[2-9]\d)[/.-].*"
# Anything less, such as "March 3" or "10:30", would be completed from the clock.
COMPLETE = (
    r"\d{8}.*|.*\d+[/.-] ?\d+[/.-] ?\d+.*|.*(\d+\D*[A-Za-z]{3}\D*|[A-Za-z]{3}\D*\d+[^\d:]+)\d+.*"
)
RESPELLINGS = {
    r"^(\d{4}) ?年 ?(\d+) ?月 ?(\d+) ?日 ?": r"\1-\2-\3 ",
    r"上午 ?([\d:]+)": r"\1 AM",
    r"下午 ?([\d:]+)": r"\1 PM",
    "[\u00a0\u202f]": " ",
}


def parse_dates(
    column: Column, timezone: str, unit: str | None = None, time_format: str | None = None
) -> Floats:
    """(cells,) float64, NaN where missing. A time that names no zone is taken as written."""
    missing = column.matches(MISSING)
    if time_format:
        try:
            days = _days(column.values, time_format, timezone, "%z" in time_format.lower())
        except (ValueError, re.error) as error:
            raise InputError(f"time_format = {time_format!r}: {error}") from None
        column.refuse(~missing & np.isnan(days), f"doesn't fit time_format = {time_format!r}.")
    elif unit and (numeric := column.matches(NUMBER)).any():
        column.refuse(~missing & ~numeric, f"isn't a plain number, as time_unit = {unit!r} says.")
        seconds = column.values.where(numeric).astype(float).to_numpy() / {"s": 1, "ms": 1e3}[unit]
        column.refuse(
            np.abs(seconds) > LATEST * SECONDS_PER_DAY,
            f"is centuries away with time_unit = {unit!r}. Check the unit.",
        )
        days = days_from_seconds(seconds, timezone)
    else:
        days = _spelled_days(column, timezone)
        column.refuse(~missing & np.isnan(days), "isn't a date. Correct it, or set time_format.")
    return days[column.codes]


def days_from_seconds(seconds: Floats, timezone: str) -> Floats:
    """From Unix time."""
    return _wall_clock(pd.to_datetime(np.round(seconds * 1e3), unit="ms", utc=True), timezone)


def _spelled_days(column: Column, timezone: str) -> Floats:
    column.refuse(
        column.matches(NUMBER) & ~column.matches(r"(19|20)\d{6}"),
        'is a bare number. Set time_unit = "s" or "ms" for Unix time, or else time_format.',
    )
    column.refuse(column.matches(MONTH_PAST_12), "isn't a date. Correct it, or set time_format.")
    text = column.values
    for pattern, spelling in RESPELLINGS.items():
        text = text.str.replace(pattern, spelling, regex=True)
    text = text.str.strip().str.replace(YEAR_LAST, _month_first(column), regex=True)
    days = np.full(len(text), np.nan)
    complete, zoned = fullmatch(text, COMPLETE), fullmatch(text, ZONED)
    # Only the last of these goes value by value.
    for spelling in ("ISO8601", "%m/%d/%Y", "%m/%d/%Y %H:%M", "%m/%d/%Y %H:%M:%S", "mixed"):
        for has_zone in (False, True):
            todo = np.isnan(days) & complete & (zoned == has_zone)
            days[todo] = _days(text[todo], spelling, timezone, has_zone)
    return days


def _month_first(column: Column) -> str:
    """The replacement that puts the month first in YEAR_LAST dates, as the column shows it."""
    year_last = column.matches(YEAR_LAST + ".*")
    first, second = np.zeros((2, len(year_last)), int)
    for part, group in ((first, r"\1"), (second, r"\2")):
        digits = column.values[year_last].str.replace(YEAR_LAST + ".*", group, regex=True)
        part[year_last] = digits.astype(int)
    day_first, month_first = (first > 12).any(), (second > 12).any()
    advice = 'Set time_format, such as "%d/%m/%Y" or "%m/%d/%Y".'
    if day_first and month_first:
        column.refuse(second > 12, f"has the month first, but other rows the day. {advice}")
    if not day_first and not month_first:
        column.refuse(first != second, f"could have the day or the month first. {advice}")
    if day_first:
        short_years = column.matches(r"\d\d[/-]\d\d?[/-]\d\d( .*)?")
        column.refuse(short_years, f"could have the day or the year first. {advice}")
    return r"\2/\1/\3" if day_first else r"\1/\2/\3"


def _days(text: pd.Index, spelling: str, timezone: str, zoned: bool) -> Floats:
    with warnings.catch_warnings(action="ignore"):
        times = pd.to_datetime(text, format=spelling, errors="coerce", utc=True)
    return _wall_clock(times, timezone if zoned else "UTC")


def _wall_clock(times: pd.DatetimeIndex, timezone: str) -> Floats:
    local = times.tz_convert(timezone).tz_localize(None).as_unit("us").to_numpy()
    return (local - np.datetime64(0, "us")) / np.timedelta64(1, "D")
