"""Dates in any usual spelling, as days since 1970 on the competition's calendar."""

import re
import warnings

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from shortlist.competition.arrays import Floats
from shortlist.competition.errors import InputError
from shortlist.competition.reading.columns import Column
from shortlist.competition.reading.numbers import MISSING
from shortlist.competition.reading.tables import Sheet
from shortlist.competition.text import arrow, fullmatch, text_index

SECONDS = {"ns": 1e-9, "us": 1e-6, "ms": 1e-3, "s": 1, "days": 86_400, "weeks": 604_800}
UNIX_SECONDS = 6.3e8, 2.2e9  # numbers are Unix times if they all fall in 1990 to 2040
UNITS = '"s" or "ms" for Unix time, or "days" or "weeks" for day or week numbers'
NO_DATE = "isn't a date. Correct it, or set time_format."
TIMES_AT_ONCE = 4_000_000  # so that a long log isn't copied whole at each step
LATEST = 84_000  # days: about the year 2200
NUMBER = r"-?\d+(\.\d+)?([eE]\+\d+)?"
ZONE_NAME = r"[A-Z]{2,4}T"  # such as CST, which is both Chicago's and Shanghai's
# A time zone: after a clock time or as its own word, perhaps followed by its name.
ZONE = (
    r"(?P<before>\d[:T]\d+(?:[.,]\d+)?(?: ?[AaPp][Mm])?|^|\s)\s?\(?"
    r"(?:(?:(?:UTC|GMT) ?)?(?P<hours>[+-]\d\d?)(?::?(?P<minutes>\d\d))?|(?i:UTC|GMT|Z))\)?"
    rf"(?: UTC| {ZONE_NAME}| \(.*\)|\[.*\])?(?:,?\s|$)"
)
YEAR_LAST = r"^(?P<first>\d\d?)[/.-] ?(?P<second>\d\d?)[/.-] ?(?P<year>\d{4}|\d\d)\b"
MONTH_PAST_12 = r"\d{4}[/.-](1[3-9]|[2-9]\d)[/.-].*"
# A partial date, such as "March 3" or "10:30", would be completed from today's date.
COMPLETE = (
    r"\d{8}.*|.*\d+[/.-] ?\d+[/.-] ?\d+.*|.*(\d+\D*[A-Za-z]{3}\D*|[A-Za-z]{3}\D*\d+[^\d:]+)\d+.*"
)
RESPELLINGS = {
    r"^(\d{4}) ?年 ?(\d+) ?月 ?(\d+) ?日 ?": r"\1-\2-\3 ",
    r"上午 ?([\d:]+)": r"\1 AM",
    r"下午 ?([\d:]+)": r"\1 PM",
    "[\u00a0\u202f]": " ",
}


def read_days(
    sheet: Sheet, name: str, timezone: str, unit: str | None = None, time_format: str | None = None
) -> Floats:
    """(rows,) float64, NaN where missing. A time that names no zone is taken as written."""
    if unit is None or (name in sheet.columns and _mostly_words(sheet[name])):
        return _text_days(sheet[name], timezone, time_format)
    numbers, seconds = sheet.numbers(name), SECONDS[unit]
    latest = LATEST * SECONDS["days"] / seconds
    problem = f"is centuries away with time_unit = {unit!r}. Check the unit."
    sheet.refuse(name, (numbers > latest) | (numbers < -latest), problem)
    if seconds > 1:
        return numbers.astype(float) * (seconds / SECONDS["days"])
    days = np.empty(len(numbers))
    for start in range(0, len(days), TIMES_AT_ONCE):
        some = slice(start, start + TIMES_AT_ONCE)
        days[some] = days_from_seconds(numbers[some].astype(float) * seconds, timezone)
    return days


def holds_dates(column: Column) -> bool:
    """Of a column that isn't all numbers, whether most values are written like dates."""
    written = column.matches(COMPLETE) & ~column.matches(NUMBER)
    return bool(2 * written.sum() > (~column.matches(MISSING)).sum())


def _mostly_words(column: Column) -> bool:
    numbers = column.matches(NUMBER)
    return not numbers.any() or numbers.sum() < (~numbers & ~column.matches(MISSING)).sum()


def _text_days(column: Column, timezone: str, time_format: str | None) -> Floats:
    if time_format:
        days = _formatted_days(column.values, time_format, timezone)
        problem = f"doesn't fit time_format = {time_format!r}."
    else:
        days, problem = _spelled_days(column, timezone), NO_DATE
    column.refuse(~column.matches(MISSING) & np.isnan(days), problem)
    return days[column.codes]


def days_from_seconds(seconds: Floats, timezone: str) -> Floats:
    """From Unix time."""
    times = pd.DatetimeIndex(np.round(seconds * 1e3).astype("datetime64[ms]"), tz="UTC")
    return _wall_clock(times, timezone)


def _formatted_days(text: pd.Index, time_format: str, timezone: str) -> Floats:
    offsets, spelling = _split_zones(text)[1], time_format
    if re.search("%[zZ]", spelling):
        offsets[:] = 0
    if re.search("%[UVW]", spelling) and not re.search("%[aAuw]", spelling):
        text += " 0" if "%U" in spelling else " 1"  # the week's first day
        spelling = (spelling.replace("%Y", "%G") if "%V" in spelling else spelling) + " %w"
    try:
        return _days(text, spelling, offsets, timezone)
    except (ValueError, re.error) as error:
        raise InputError(f"time_format = {time_format!r}: {error}") from None


def _spelled_days(column: Column, timezone: str) -> Floats:
    bare = column.matches(NUMBER) & ~column.matches(r"(19|20)\d{6}")
    if bare.any():
        advice = f"is a bare number. Set time_unit, {UNITS}, or else time_format."
        column.refuse(bare, NO_DATE if _mostly_words(column) else advice)
    column.refuse(column.matches(MONTH_PAST_12), NO_DATE)
    text = column.values
    for pattern, spelling in RESPELLINGS.items():
        text = text.str.replace(pattern, spelling, regex=True)
    text, offsets = _split_zones(text)
    column.refuse(
        fullmatch(text.str.replace("OCT|SAT|SEPT", "", regex=True), rf".*\b{ZONE_NAME}\b.*"),
        "names its zone by letters that can mean several. Write the offset, such as -0600.",
    )
    text = text.str.strip().str.replace(YEAR_LAST, _month_first(column), regex=True)
    days, complete = np.full(len(text), np.nan), fullmatch(text, COMPLETE)
    # "mixed" comes last, as it parses value by value and is slow.
    for spelling in ("ISO8601", "%m/%d/%Y", "%m/%d/%Y %H:%M", "%m/%d/%Y %H:%M:%S", "mixed"):
        todo = np.isnan(days) & complete
        days[todo] = _days(text[todo], spelling, offsets[todo], timezone)
    return days


def _split_zones(text: pd.Index) -> tuple[pd.Index, Floats]:
    """The text without its zones, and each one's minutes ahead of UTC: NaN where it has none."""
    hours, minutes = _numbers_in(text, ZONE, "hours", "minutes")
    offsets = 60 * hours + np.copysign(minutes, hours)
    return text_index(pc.replace_substring_regex(arrow(text), ZONE, r"\1 ")), offsets


def _month_first(column: Column) -> str:
    """The regex replacement that puts the month first, in dates such as 31/01/2024."""
    first, second = _numbers_in(column.values, YEAR_LAST, "first", "second")
    day_first, month_first = (first > 12).any(), (second > 12).any()
    advice = 'Set time_format, such as "%d/%m/%Y" or "%m/%d/%Y".'
    if day_first and month_first:
        if (first > 12).sum() < (second > 12).sum():
            column.refuse(first > 12, f"has the day first, but other rows the month. {advice}")
        column.refuse(second > 12, f"has the month first, but other rows the day. {advice}")
    signs, differ = (first > 12) | (second > 12), (first < second) | (first > second)
    if not signs.any():
        column.refuse(differ, f"could have the day or the month first. {advice}")
    problem = f"alone shows whether the day or the month is first. {advice}"
    column.refuse_format_from_one_cell(signs, differ & ~signs, problem)
    if day_first:
        short_years = column.matches(r"\d\d[/-]\d\d?[/-]\d\d( .*)?")
        column.refuse(short_years, f"could have the day or the year first. {advice}")
    return r"\2/\1/\3" if day_first else r"\1/\2/\3"


def _numbers_in(text: pd.Index, pattern: str, *groups: str) -> list[Floats]:
    """What each named group holds: 0 where it is empty, and NaN where the pattern isn't found."""
    found = pc.extract_regex(arrow(text), pattern)
    digits = (pc.utf8_lpad(pc.struct_field(found, group), 1, "0") for group in groups)
    return [np.array(one.cast(pa.float64())) for one in digits]


def _days(text: pd.Index, spelling: str, offsets: Floats, timezone: str) -> Floats:
    with warnings.catch_warnings(action="ignore"):
        times = pd.to_datetime(text, format=spelling, errors="coerce", utc=True)
    zoned = _wall_clock(times - np.nan_to_num(offsets).astype("timedelta64[m]"), timezone)
    return np.where(np.isnan(offsets), _wall_clock(times, "UTC"), zoned)


def _wall_clock(times: pd.DatetimeIndex, timezone: str) -> Floats:
    local = times.tz_convert(timezone).tz_localize(None).as_unit("us").to_numpy()
    return (local - np.datetime64(0, "us")) / np.timedelta64(1, "D")
