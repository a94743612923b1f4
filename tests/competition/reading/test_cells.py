"""Numbers and dates."""

from datetime import datetime, timedelta

import numpy as np
import pandas as pd
import pytest

from shortlist.competition.errors import InputError
from shortlist.competition.reading.dates import read_days
from shortlist.competition.reading.frames import FrameTable
from shortlist.competition.reading.numbers import parse_numbers

MOMENTS = [datetime(2021, 3, 14, 18, 30), datetime(2021, 4, 2, 6)]
DAYS = [(moment - datetime(1970, 1, 1)) / timedelta(days=1) for moment in MOMENTS]
EXACT = pytest.approx(DAYS, abs=1e-6)


def sheet(*cells, numbers=()):
    frame = pd.DataFrame({"x": cells, "other": 1})
    return FrameTable("t.csv", frame).read(["x", "other"], numbers)


def column(*cells):
    return sheet(*cells)["x"]


def days(cells, timezone="Asia/Taipei", **options):
    return read_days(sheet(*cells, numbers=["x"] * ("unit" in options)), "x", timezone, **options)


@pytest.mark.parametrize(
    "cells",
    [
        ["1234.5", "-2", ""],
        ["1,234.50", "−2", "NA"],
        ["1.234,5", "-2,0", "n/a"],
        ["NT$1 234.5", "-２", "-"],
        ["1.2345E+03", "-2.", "null"],
    ],
)
def test_numbers_are_read_in_either_convention(cells):
    np.testing.assert_array_equal(parse_numbers(column(*cells)), [1234.5, -2, np.nan])


def test_an_ambiguous_mark_in_a_semicolon_file_must_be_declared():
    with pytest.raises(InputError, match=r"row 2: x '1,234' could have a decimal"):
        parse_numbers(column("5", "1,234"), semicolons=True)
    assert parse_numbers(column("1,234"), ",", semicolons=True).tolist() == [1.234]


@pytest.mark.parametrize("cell", ["free", "inf", "1e999", "1,2,3", "٣"])
def test_what_is_no_number_is_refused(cell):
    with pytest.raises(InputError, match=r"row 2: .* isn't a number"):
        parse_numbers(column("1", cell))


@pytest.mark.parametrize(
    "spelling",
    [
        "%Y-%m-%dT%H:%M:%S.%f",
        "%Y/%m/%d %H:%M",
        "%d/%m/%Y %H:%M",
        "%m/%d/%y %I:%M %p",
        "%d.%m.%Y %H:%M:%S",
        "%d-%b-%Y %H:%M",
        "%B %d, %Y %H:%M",
        "%Y年%m月%d日 %H:%M",
    ],
)
def test_times_without_a_zone_are_taken_as_written(spelling):
    assert days([moment.strftime(spelling) for moment in MOMENTS]) == EXACT


@pytest.mark.parametrize(
    ("cells", "options"),
    [
        (["2021-03-14T10:30:00Z", "2021-04-02 06:00"], {}),
        (["2021-03-14 11:30+01:00", "2021/4/2 上午 06:00:00"], {}),
        (["1615717800", "1617314400.0"], {"unit": "s"}),
        ([1615717800000, 1617314400000], {"unit": "ms"}),
        ([1615717800 * 10**9, 1617314400 * 10**9], {"unit": "ns"}),
        (["Sun Mar 14 10:30:00 +0000 2021", "Thu Apr 01 22:00:00 UTC 2021"], {}),
        (["Sun Mar 14 2021 19:30:00 GMT+0900 (Japan Standard Time)", "2021-04-02 01:00 GMT+3"], {}),
        (["Sun, 14 Mar 2021 05:30:00 -0500", "2021-04-02 03:30:00 +0530 IST"], {}),
        (["UTC 2021-03-14 10:30", "2021-04-01 22:00 (UTC)"], {}),
        (["20210314T103000Z", "2021-04-02T00:00:00.000+02:00[Europe/Paris]"], {}),
        (["3/14/2021 10:30 AM UTC", "4/1/2021 6:00 PM -04"], {}),
        (["2021-03-14T10:30:00Z", "2021-04-01T22:00:00Z"], {"time_format": "%Y-%m-%dT%H:%M:%SZ"}),
        (["+0100 21.03.14 11:30", "+0000 21.04.01 22:00"], {"time_format": "%z %y.%m.%d %H:%M"}),
        (pd.PeriodIndex(MOMENTS, freq="min"), {}),
        (["14|03|21 1830", "02|04|21 0600"], {"time_format": "%d|%m|%y %H%M"}),
        (pd.to_datetime(MOMENTS).tz_localize("Asia/Taipei").tz_convert("Europe/Paris"), {}),
    ],
)
def test_times_land_on_the_competitions_calendar(cells, options):
    assert days(cells, **options) == EXACT


@pytest.mark.parametrize(
    ("cells", "options", "message"),
    [
        (["01/02/2021", "03/04/2021"], {}, "day or the month first. Set time_format"),
        (["13/02/2021", "02/13/2021"], {}, "row 2: .* has the month first"),
        (["21/03/14"], {}, "day or the year first"),
        (["1615717800"], {}, "Set time_unit"),
        (["411"], {}, '"days" or "weeks"'),
        (["Sun Mar 14 10:30:00 CST 2021"], {}, "Write the offset"),
        (["1615717800000"], {"unit": "s"}, "Check the unit"),
        (["2021-03-14"], {"time_format": "%d/%m/%Y"}, "doesn't fit"),
        (["2021-03-14"], {"time_format": "%Q"}, "time_format"),
        *(([cell], {}, "isn't a date") for cell in ["today", "10:30", "March 3", "2021-13-01"]),
    ],
)
def test_a_doubtful_date_is_refused(cells, options, message):
    with pytest.raises(InputError, match=message):
        days(cells, "UTC", **options)


@pytest.mark.parametrize(("unit", "expected"), [("days", [3, 411]), ("weeks", [21, 2877])])
def test_day_and_week_numbers_count_from_zero_in_any_zone(unit, expected):
    assert days([3, 411], unit=unit).tolist() == days(["3", "411"], unit=unit).tolist() == expected


@pytest.mark.parametrize(
    ("cell", "time_format", "first_day"),
    [
        ("202037", "%Y%W", "2020-09-14"),
        ("202037", "%Y%U", "2020-09-13"),
        ("2020-W37", "%G-W%V", "2020-09-07"),
        ("2020-W01", "%Y-W%V", "2019-12-30"),
    ],
)
def test_a_week_is_its_first_day(cell, time_format, first_day):
    assert days([cell], time_format=time_format) == [np.datetime64(first_day).astype(int)]
