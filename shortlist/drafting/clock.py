"""What puts the events in order, and which way: dates, Unix times, day numbers or steps."""

import warnings
from dataclasses import dataclass, field

import numpy as np
import pandas as pd
from pandas.tseries.api import guess_datetime_format

from shortlist.competition.arrays import Floats
from shortlist.competition.errors import InputError
from shortlist.competition.reading.dates import SECONDS, UNIX_SECONDS, read_days
from shortlist.competition.reading.tables import Sheet
from shortlist.drafting.document import Answers, Choice, Guess, Keys
from shortlist.drafting.fields import FEW, FEW_VALUES, MOST, SURE, Field
from shortlist.drafting.hints import Hint
from shortlist.drafting.survey import SurveyedTable

UNIX_UNITS = "s", "ms", "us", "ns"
DATE_LIKE = (
    r".*\d[/.年-] ?\d\d?[/.月-] ?\d.*|(19|20)\d\d[01]\d[0-3]\d(\d{4}|\d{6}|[ T].*)?"
    r"|.*\d.*[A-Za-z]{3}.*\d{2}.*|[A-Za-z]{3,9}\.? \d.*\d{4}.*|\d{4}-?W\d\d.*"
)
LONGEST_DATE = 40  # characters
DAYS_IN_MONTH = 31  # a column with no higher number may be the day of the week or of the month


@dataclass(frozen=True)
class Times:
    days: Floats  # (cells,) since 1970
    keys: Keys  # `time_unit` or `time_format`, where one is needed
    is_calendar: bool = True  # and not days or weeks that are merely numbered


@dataclass(frozen=True)
class Clock:
    keys: Keys = field(default_factory=dict)
    name: str = ""  # of the column of times or, without one, of the order

    def position(self, table: SurveyedTable) -> Floats | None:
        """(rows,) larger for a later event; in days if the log is dated."""
        if self.name not in table.names:
            return None
        times = read_times(table[self.name]) if "time" in self.keys else None
        position = times.days if times else table[self.name].numbers
        backwards = "backwards" in self.keys and self.keys["backwards"].value
        return -position if backwards and position is not None else position


def find_clock(free: list[Field], user: Field, item: Field, answers: Answers) -> Clock:
    """An event's time is never missing, and isn't an item's own date, such as its release."""
    free = [one for one in free if one.filled == len(one)]
    dated = {one: t for one in free if (t := read_times(one)) and not np.isnan(t.days).any()}
    own = [one for one in dated if not item.determines(one)] or list(dated)
    time = min(own, key=lambda f: (user.determines(f), not f.named(Hint.TIME)), default=None)
    keys: Keys = {}
    if time:
        keys = {"time": Guess(time.name, "It holds times.", len(own) > 1), **dated[time].keys}
    numbers = [one for one in free if one.numbers is not None and one not in dated]
    # A step that a user has twice may be a basket's, or may start again in each session.
    steps = [f for f in numbers if counts_steps(f, user) and f.pairs_with(user) == len(f)]
    steps = [one for one in steps if not (time and _may_fall(one, user))]
    if steps and "events.order" not in answers.given:
        keys["order"] = Guess(steps[0].name, "It counts each user's steps without a gap.")
    elif not time and (maybe := [one for one in numbers if _may_order(one, user)]):
        choices: list[Choice] = [*((one.name, "") for one in maybe), (None, "none does")]
        question = "Which column orders all of a user's events, and not only those of a session?"
        keys["order"] = answers.ask("events.order", question, choices, only=False)
    main = time or next(
        (f for f in free if "order" in keys and f.name == keys["order"].value), None
    )
    if main and not (time and dated[time].is_calendar) and _may_fall(main, user):
        question = f"Is a larger {main.name!r} earlier or later? The rows don't prove which."
        choices = [(False, "later"), (True, "earlier, as with days ago")]
        choices.sort(key=lambda choice: choice[0] != main.named(Hint.BACKWARDS))
        keys["backwards"] = answers.ask("events.backwards", question, choices)
    return Clock(keys, main.name if main else "")


def counts_steps(field: Field, user: Field) -> bool:
    """Does it number each user's events or baskets 1, 2, 3 and so on?"""
    # A scale of a few values has no gaps either, but a user takes each of them many times.
    is_scale = field.distinct <= FEW_VALUES and field.pairs_with(user) < len(field)
    if not field.is_whole or (is_scale and not field.named(Hint.ORDER, Hint.BASKET)):
        return False
    by_user = pd.Series(field.numbers, range(len(field)), float).groupby(user.column.codes)
    first, last = by_user.min(), by_user.max()
    varies = last > first
    starts_anew = first[varies] == first[varies].min()  # as the numbers of the rows don't
    if not starts_anew.mean() > MOST:
        return False
    return bool((last - first + 1 == by_user.nunique())[varies].mean() > 1 - FEW)


def rows_have_order(user: Field, item: Field) -> bool:
    """Does the rows' order say anything? Not if they are sorted by item, or as if shuffled."""
    owners, rows = user.column.codes, np.argsort(user.column.codes, kind="stable")
    same_user = np.diff(owners[rows]) == 0
    ranks = [one for one in (item.numbers, item.column.categorical().codes) if one is not None]
    if item.list_separator or any((np.diff(one[rows])[same_user] >= 0).all() for one in ranks):
        return False
    shuffled = np.lexsort((np.random.default_rng(0).random(len(user)), owners))
    paths = (item.column.codes[order].astype(np.int64) for order in (rows, shuffled))
    steps = ((path[:-1] * len(item.column.values) + path[1:])[same_user] for path in paths)
    recurring, by_chance = (len(one) - len(pd.unique(one)) for one in steps)
    number = pd.Series(np.arange(len(user), dtype=float))
    take_turns = np.count_nonzero(np.diff(owners)) >= 2 * user.distinct
    places = [number.groupby(owners).rank(pct=True), *[number] * int(take_turns)]
    drifts = any(item.explains(place.to_numpy()) for place in places)
    return drifts or bool(recurring > by_chance + SURE * np.sqrt(by_chance + 1))


def _may_fall(numbers: Field, user: Field) -> bool:
    """Whether the numbers may count backwards in time, so that the user must be asked."""
    steps = pd.Series(numbers.numbers).groupby(user.column.codes).diff()
    return numbers.named(Hint.BACKWARDS) or (steps < 0).sum() > FEW * (steps.abs() > 0).sum()


def _may_order(field: Field, user: Field) -> bool:
    is_named = field.named(Hint.TIME, Hint.ORDER, Hint.BASKET, Hint.BACKWARDS)
    return (is_named and not user.determines(field)) or counts_steps(field, user)


def read_times(field: Field) -> Times | None:
    """None if the column holds something else."""
    if field.share_matching(DATE_LIKE) > MOST and field.values.str.len().max() <= LONGEST_DATE:
        with warnings.catch_warnings(action="ignore"):  # that the day can't come first, say
            formats = [guess_datetime_format(field.values[0], first) for first in (True, False)]
        formats += ["%d/%m/%y", "%m/%d/%y", "%y/%m/%d", "%d.%m.%y"]
        fitting = filter(None, (_dates(field, spelling) for spelling in formats if spelling))
        # The wrong format scatters the dates, so the one with the shortest span wins.
        if times := _dates(field, None) or min(fitting, key=_span, default=None):
            return times
    if field.numbers is None or field.is_padded:
        return None
    low, high = np.nanmin(field.numbers), np.nanmax(field.numbers)
    first, last = UNIX_SECONDS
    units = [u for u in UNIX_UNITS if first < low * SECONDS[u] and high * SECONDS[u] < last]
    if field.is_whole and not field.named(Hint.CYCLE):
        units += ["weeks"] * field.named(Hint.WEEK)
        units += ["days"] * bool(field.named(Hint.DAY) and high > DAYS_IN_MONTH)
    for unit in units:
        days = field.numbers * SECONDS[unit] / SECONDS["days"]
        return Times(days, {"time_unit": Guess(unit)}, unit in UNIX_UNITS)
    return None


def _dates(field: Field, spelling: str | None) -> Times | None:
    sheet = Sheet(field.column.file, field.column.rows, {field.name: field.column})
    reason = "The cells fit this, but may fit another order of day and month too."
    keys = {"time_format": Guess(spelling, reason, True)} if spelling else {}
    try:
        return Times(read_days(sheet, field.name, "UTC", time_format=spelling), keys)
    except InputError:
        return None


def _span(times: Times) -> float:
    return float(np.nanmax(times.days) - np.nanmin(times.days))
