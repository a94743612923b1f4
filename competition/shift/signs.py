"""The ways in which one column can tell the test from training. Each calls for another remedy."""

import re

import numpy as np
import pandas as pd

from shortlist.competition.arrays import Ints, occurring
from shortlist.competition.shift.columns import Compared

# A placeholder has one value in the test, where training's shares would give this many other rows,
EXPECTED_OTHERS = 20
# but for stray cells: at most this share of the test, and this share of those expected rows.
STRAYS, STRAYS_OF_EXPECTED = 0.05, 0.1
# A request's one value in the test is a real one if this share of training has it too,
LEAST_IN_TRAINING = 0.02
# and it isn't one of these.
FILLER = r"(?i)-.*|0|0\.0+|9{2,}|nan?|n/a|null|none|unknown|missing|masked|false|no|\W*"
# Whole numbers are a counter if none repeats, where chance would give this many equal pairs.
EXPECTED_REPEATS = 10
# The test lies beyond training if at least this share of it does.
LEAST_BEYOND = 0.2
# The test's values are new if they are met in training less often by this share, and by this many
# standard errors, than a fold's are in its history.
LEAST_GAP, ERRORS = 0.1, 4
# A side table runs past the labels if a training user has more rows than a test user this often.
MORE_ROWS = 0.75


def is_placeholder(column: Compared) -> bool:
    """Whether the test has just one value, or nearly, where training has several."""
    values, counts = np.unique(column.test, return_counts=True)
    value, strays = values[counts.argmax()], len(column.test) - counts.max()
    if strays > STRAYS * len(column.test) or _is_next_step(column, value):
        return False
    same = np.isnan(column.train) if np.isnan(value) else column.train == value
    expected = len(column.test) * (1 - same.mean())
    return bool(expected >= EXPECTED_OTHERS + strays / STRAYS_OF_EXPECTED)


def is_subpopulation(column: Compared) -> bool:
    """Whether the test's one value is a real one, as where it is of one country among several."""
    values, counts = np.unique(column.test, return_counts=True)
    if np.mean(column.train == (value := values[counts.argmax()])) < LEAST_IN_TRAINING:
        return False
    written = f"{value:g}" if column.values is None else column.values[int(value)]
    return re.fullmatch(FILLER, written) is None


def _is_next_step(column: Compared, value: float) -> bool:
    """Whether a value comes just after training's, as a test's one week does."""
    known = np.unique(column.train[~np.isnan(column.train)])
    if not column.is_ordered or len(known) < 3:
        return False
    return bool(known[-1] < value <= known[-1] + np.ptp(known) / 2)


def numbers_the_rows(column: Compared) -> bool:
    """Whether it counts up the rows of each file, with or without gaps, whatever they hold."""
    files = column.test, column.train
    if column.values is not None or column.is_time:
        return False
    if not all((cells % 1 == 0).all() and pd.Index(cells).is_unique for cells in files):
        return False
    repeats = sum(len(cells) * (len(cells) - 1) / 2 / (np.ptp(cells) + 1) for cells in files)
    # One numbering that is dealt out to both files at random means the same in both.
    return bool(repeats >= EXPECTED_REPEATS and (column.differs or np.isin(*files).any()))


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
    if not column.is_ordered or len(known) == 0 or np.ptp(known) == 0:
        return 0.0
    above, below = np.mean(column.test > known.max()), np.mean(column.test < known.min())
    return float(above if above >= below else -below)


def familiarity(column: Compared, part: Ints) -> tuple[float, float]:
    """How often a value is met in the other parts of training, and a test value in any of them.

    `part` is the fold of each training request, as they would be drawn without this column.
    """
    train, test = (codes[codes >= 0] for codes in column.codes)
    if len(train) == 0 or len(test) == 0:
        return 0.0, 0.0
    part, size = part[column.codes[0] >= 0], max(train.max(), test.max()) + 1
    one_part = np.full(size, -1)
    one_part[train] = part
    elsewhere = occurring(train[part != one_part[train]], size)
    return float(elsewhere[train].mean()), float((one_part[test] >= 0).mean())


def are_new(column: Compared, in_fold: float, in_test: float) -> bool:
    """Whether the test's values are clearly less familiar than a fold's."""
    # Requests with the same value are one piece of evidence.
    values = min(column.distinct, len(column.test))
    mean = (in_fold + in_test) / 2
    error = np.sqrt(mean * (1 - mean) * (1 / len(column.train) + 1 / values))
    return bool(in_fold - in_test >= max(LEAST_GAP, ERRORS * error))
