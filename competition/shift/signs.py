"""The ways in which one column can tell the test from training. Each calls for another remedy."""

import re

import numpy as np
import pandas as pd
from scipy.special import bdtrc

from shortlist.competition.arrays import Ints, occurring
from shortlist.competition.codes import is_whole
from shortlist.competition.shift.columns import CHANCE, Compared, Inputs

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
# Whole numbers are periods or codes if they have no more values than a year has days. No cut
# can imitate it if this share of the test's values are new, and lists span this share of its range.
MOST_CODES, MOSTLY_NEW, WIDE_LISTS = 366, 0.8, 0.5
# A side table runs past the labels if a training user has more rows than a test user this often,
MORE_ROWS = 0.75
# or if the lower half of training's counts are higher by this many rows, and the lowest counts are
# this many times as common in the test.
EXTRA_ROWS, RARER = 0.5, 3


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
    """Whether training users have more rows in a side table than the test's have.

    Where counts vary widely, one row more for each user shows only in who has the fewest.
    """
    train, test = (np.sort(counts[counts > 0]) for counts in (rows.train, rows.test))
    if min(len(train), len(test)) == 0 or train[-1] == 1:
        return False
    below = np.searchsorted(test, train) + np.searchsorted(test, train, "right")
    if below.mean() / (2 * len(test)) >= MORE_ROWS and Compared(rows.name, train, test).differs:
        return True
    lower_half = np.linspace(0, 0.5, 50)
    extra = np.mean(np.quantile(rows.train, lower_half) - np.quantile(rows.test, lower_half))
    return bool(extra >= EXTRA_ROWS and _lacks_the_lowest(rows))


def _lacks_the_lowest(column: Compared) -> bool:
    """Whether the values up to some level are far rarer in training, by a binomial test."""
    levels, sizes = np.unique(column.test), (len(column.train), len(column.test))
    train, test = (
        np.searchsorted(np.sort(c), levels, "right") for c in (column.train, column.test)
    )
    chance = bdtrc(test - 1, train + test, sizes[1] / sum(sizes))
    return bool(((chance < CHANCE) & (test / sizes[1] >= RARER * train / sizes[0])).any())


def cant_be_cut_by(column: Compared, inputs: Inputs) -> bool:
    """Whether the test's candidates have new periods or codes, which training's lists all mix.

    Trees then memorise each value, and no choice of lists can keep some out to show it.
    """
    is_code = column.is_ordered and 1 < column.distinct <= MOST_CODES and is_whole(column.train)
    if not is_code or column.share_new < MOSTLY_NEW:
        return False
    spans = inputs.by_request(column, "max").train - inputs.by_request(column, "min").train
    whole = np.nanmax(column.train) - np.nanmin(column.train)
    return bool(np.nanmedian(spans) >= WIDE_LISTS * whole)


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
