"""The ways in which one column can tell the test from training. Each calls for another remedy."""

import numpy as np
import pandas as pd

from shortlist.competition.arrays import Floats, Ints
from shortlist.competition.shift.columns import Compared

# A placeholder has one value in the test, where training's shares would give this many other rows.
EXPECTED_OTHERS = 20
# Row numbers fill at least this share of the whole numbers between their first and their last.
DENSITY = 0.6
# The test lies beyond training if at least this share of it does.
LEAST_BEYOND = 0.2
# The test's values are new if they are met in training less often by this share, and by this many
# standard errors, than a fold's are in its history.
LEAST_GAP, ERRORS = 0.1, 4
# A side table runs past the labels if a training user has more rows than a test user this often.
MORE_ROWS = 0.75


def is_placeholder(column: Compared) -> bool:
    """Whether the test has just one value where training has several."""
    value, *others = np.unique(column.test)
    if others or _is_next_step(column, value):
        return False
    same = np.isnan(column.train) if np.isnan(value) else column.train == value
    return bool(len(column.test) * (1 - same.mean()) >= EXPECTED_OTHERS)


def _is_next_step(column: Compared, value: float) -> bool:
    """Whether a number comes just after training's, as a test's one week does."""
    known = np.unique(column.train[~np.isnan(column.train)])
    if column.values is not None or len(known) < 3:
        return False
    return bool(known[-1] < value <= known[-1] + np.ptp(known) / 2)


def numbers_the_rows(column: Compared) -> bool:
    """Whether it counts up the rows of each file, whatever they hold."""

    def counts_up(cells: Floats) -> bool:
        distinct = len(np.unique(cells)) == len(cells)
        return bool(distinct and (cells % 1 == 0).all() and len(cells) >= DENSITY * np.ptp(cells))

    plain = column.values is None and not column.is_time
    return plain and counts_up(column.test) and counts_up(column.train)


def runs_past_the_labels(rows: Compared) -> bool:
    """Whether training users typically have more rows in a side table than the test's have."""
    if min(len(rows.train), len(rows.test)) == 0:
        return False
    test = np.sort(rows.test)
    below = np.searchsorted(test, rows.train) + np.searchsorted(test, rows.train, "right")
    return bool(below.mean() / (2 * len(test)) >= MORE_ROWS and rows.differs)


def share_beyond(column: Compared) -> float:
    """The share of the test above all of training or, as a negative number, below it."""
    known = column.train[~np.isnan(column.train)]
    if column.values is not None or len(np.unique(known)) < 2:
        return 0.0
    above, below = np.mean(column.test > known.max()), np.mean(column.test < known.min())
    return float(above if above >= below else -below)


def familiarity(column: Compared, part: Ints) -> tuple[float, float]:
    """How often a value is met in the other parts of training, and a test value in any of them.

    `part` is the fold of each training request, as they would be drawn without this column.
    """
    known = ~np.isnan(column.train)
    test = column.test[~np.isnan(column.test)]
    if not known.any() or len(test) == 0:
        return 0.0, 0.0
    parts = pd.Series(part[known]).groupby(column.train[known])
    elsewhere = parts.transform("min") != parts.transform("max")
    return float(elsewhere.mean()), float(np.isin(test, column.train).mean())


def are_new(column: Compared, in_fold: float, in_test: float) -> bool:
    """Whether the test's values are clearly less familiar than a fold's."""
    # Requests with the same value are one piece of evidence.
    values = min(len(np.unique(column.train)), len(column.test))
    mean = (in_fold + in_test) / 2
    error = np.sqrt(mean * (1 - mean) * (1 / len(column.train) + 1 / values))
    return bool(in_fold - in_test >= max(LEAST_GAP, ERRORS * error))
