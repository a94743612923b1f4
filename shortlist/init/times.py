"""Columns that say when: dates in any spelling, Unix times, and numbered days or weeks."""

import warnings
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from pandas.tseries.api import guess_datetime_format

from shortlist.competition.arrays import Floats
from shortlist.competition.errors import InputError
from shortlist.competition.reading.dates import SECONDS, read_days
from shortlist.competition.reading.tables import Sheet
from shortlist.init.document import Guess
from shortlist.init.fields import MOST, Field
from shortlist.init.hints import Hint

# Whole numbers are taken for Unix time if they all fall in these years, 1990 to 2040.
UNIX_SECONDS = 6.3e8, 2.2e9
UNIX_UNITS = "s", "ms", "us", "ns"
DATE_LIKE = (
    r".*\d[/.年-] ?\d\d?[/.月-] ?\d.*|(19|20)\d\d[01]\d[0-3]\d(\d{4}|\d{6}|[ T].*)?"
    r"|.*\d.*[A-Za-z]{3}.*\d{2}.*|[A-Za-z]{3,9}\.? \d.*\d{4}.*|\d{4}-?W\d\d.*"
)
LONGEST_DATE = 40  # characters
DAYS_IN_MONTH = 31  # a column with no higher number may be the day of the week or of the month


@dataclass(frozen=True)
class Times:
    field: Field
    days: Floats  # (cells,) since 1970
    reason: str
    keys: dict[str, Guess]  # `time_unit` or `time_format`, where one is needed


def read_times(field: Field) -> Times | None:
    """None if the column holds something else."""
    return next(_readings(field), None)


def _readings(field: Field) -> Iterator[Times]:
    if field.share_matching(DATE_LIKE) > MOST and field.values.str.len().max() <= LONGEST_DATE:
        if (days := _parsed(field)) is not None:
            yield Times(field, days, "It holds dates.", {})
        yield from _by_format(field)
    if field.numbers is not None and (unit := _unit(field, field.numbers)):
        days = field.numbers * SECONDS[unit] / SECONDS["days"]
        what = f"Unix times, in {unit}" if unit in UNIX_UNITS else f"numbered {unit}"
        yield Times(field, days, f"It holds {what}.", {"time_unit": Guess(unit)})


def _by_format(field: Field) -> list[Times]:
    """The spellings that fit every cell. The wrong one scatters the dates, so it comes last."""
    with warnings.catch_warnings(action="ignore"):  # that the day can't come first, say
        formats = [guess_datetime_format(field.values[0], first) for first in (True, False)]
    reason = "The cells fit this, but may fit another order of day and month too."
    readings = [
        Times(field, days, "It holds dates.", {"time_format": Guess(spelling, reason, True)})
        for spelling in filter(None, [*formats, "%d/%m/%y", "%m/%d/%y", "%y/%m/%d", "%d.%m.%y"])
        if (days := _parsed(field, spelling)) is not None
    ]
    return sorted(readings, key=lambda times: np.nanmax(times.days) - np.nanmin(times.days))


def _unit(field: Field, numbers: Floats) -> str | None:
    if field.share_matching(r"0\d{2,}"):
        return None
    low, high = np.nanmin(numbers), np.nanmax(numbers)
    for unit in UNIX_UNITS:
        if UNIX_SECONDS[0] < low * SECONDS[unit] and high * SECONDS[unit] < UNIX_SECONDS[1]:
            return unit
    if Hint.CYCLE.fits(field.name) or not field.is_whole:
        return None
    if Hint.WEEK.fits(field.name):
        return "weeks"
    return "days" if Hint.DAY.fits(field.name) and high > DAYS_IN_MONTH else None


def _parsed(field: Field, spelling: str | None = None) -> Floats | None:
    try:
        sheet = Sheet(field.column.file, field.column.rows, {field.name: field.column})
        return read_days(sheet, field.name, "UTC", time_format=spelling)
    except InputError:
        return None
