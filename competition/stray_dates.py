"""A few rows dated long after the rest. Folds are placed by the last date, so these empty them."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from shortlist.competition.arrays import Floats

# A log has ended where its rows fall at once to less than this share of their usual rate.
STRAY_SHARE = 0.1
WEEK = 7  # days


@dataclass(frozen=True)
class StrayDates:
    end: float  # the last day that has the usual number of rows
    last: float  # the day of the latest row
    count: int  # of the rows after `end`

    def __str__(self) -> str:
        return (
            f"the log all but ends on {as_date(self.end)}. From then to {as_date(self.last)} it "
            f"has only {self.count:,} of its rows, which would leave the validation window too "
            "few users. Correct or remove these rows."
        )


def stray_dates(times: Floats, window: float) -> StrayDates | None:
    """None unless they would leave half or more of the last `window` days nearly empty."""
    daily = pd.Series(np.floor(times)).value_counts().sort_index()
    days, lookback = daily.index.to_numpy(), max(window, WEEK)
    so_far = np.cumsum(np.append(0, daily.to_numpy()))
    recent = so_far[1:] - so_far[np.searchsorted(days, days - lookback, "right")]
    days_left, rows_left = days[-1] - days, so_far[-1] - so_far[1:]
    expected = recent / lookback * np.minimum(days_left, window)
    ended = (2 * days_left >= window) & (rows_left < STRAY_SHARE * expected)
    if not ended.any():
        return None
    end = int(ended.argmax())
    return StrayDates(days[end], days[-1], int(rows_left[end]))


def as_date(days: float) -> np.datetime64:
    return np.datetime64(int(days), "D")
