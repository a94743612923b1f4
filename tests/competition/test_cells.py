"""Numbers and dates."""

from datetime import datetime, timedelta

import numpy as np
import pandas as pd
import pytest

from shortlist.competition.errors import InputError
from shortlist.competition.reading.dates import parse_dates
from shortlist.competition.reading.numbers import parse_numbers
from shortlist.competition.reading.tables import Frame, open_table

MOMENTS = [datetime(2021, 3, 14, 18, 30), datetime(2021, 4, 2, 6)]
DAYS = [(moment - datetime(1970, 1, 1)) / timedelta(days=1) for moment in MOMENTS]
EXACT = pytest.approx(DAYS, abs=1e-6)


def column(*cells):
    frame = pd.DataFrame({"x": cells, "other": 1})
    return open_table(Frame("t.csv", frame)).read(["x", "other"])["x"]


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
    cells = column(*(moment.strftime(spelling) for moment in MOMENTS))
    assert parse_dates(cells, "Asia/Taipei") == EXACT


@pytest.mark.parametrize(
    ("cells", "options"),
    [
        (["2021-03-14T10:30:00Z", "2021-04-02 06:00"], {}),
        (["2021-03-14 11:30+01:00", "2021/4/2 上午 06:00:00"], {}),
        (["1615717800", "1617314400.0"], {"unit": "s"}),
        ([1615717800000, 1617314400000], {"unit": "ms"}),
        (["14|03|21 1830", "02|04|21 0600"], {"time_format": "%d|%m|%y %H%M"}),
        (pd.to_datetime(MOMENTS).tz_localize("Asia/Taipei").tz_convert("Europe/Paris"), {}),
    ],
)
def test_times_land_on_the_competitions_calendar(cells, options):
    assert parse_dates(column(*cells), "Asia/Taipei", **options) == EXACT


@pytest.mark.parametrize(
    ("cells", "options", "message"),
    [
        (["01/02/2021", "03/04/2021"], {}, "day or the month first. Set time_format"),
        (["13/02/2021", "02/13/2021"], {}, "row 2: .* has the month first"),
        (["21/03/14"], {}, "day or the year first"),
        (["1615717800"], {}, "Set time_unit"),
        (["1615717800000"], {"unit": "s"}, "Check the unit"),
        (["2021-03-14"], {"time_format": "%d/%m/%Y"}, "doesn't fit"),
        (["2021-03-14"], {"time_format": "%Q"}, "time_format"),
        *(([cell], {}, "isn't a date") for cell in ["today", "10:30", "March 3", "2021-13-01"]),
    ],
)
def test_a_doubtful_date_is_refused(cells, options, message):
    with pytest.raises(InputError, match=message):
        parse_dates(column(*cells), "UTC", **options)
