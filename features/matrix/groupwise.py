"""Group-by operations on NumPy arrays, with groups numbered from 0."""

import numpy as np

from shortlist.competition.arrays import Floats, Ints, changes


def means(group: Ints, values: Floats, groups: int) -> Floats:
    """(groups,) over the values that aren't NaN; NaN for a group with none."""
    known = ~np.isnan(values)
    counts = np.bincount(group, known, groups)
    return np.bincount(group, np.where(known, values, 0), groups) / np.where(counts, counts, np.nan)


def maxima(group: Ints, values: Floats, groups: int) -> Floats:
    """(groups,) over the values that aren't NaN, for an ascending `group`."""
    largest = np.full(groups, np.nan, np.float32)
    starts = np.flatnonzero(changes(group))
    largest[group[starts]] = np.fmax.reduceat(values, starts)
    return largest


def find_keys(keys: Ints, wanted: Ints) -> Ints:
    """(wanted,) positions among the ascending `keys`, or `len(keys)` for one that is absent.

    >>> find_keys(np.array([2, 5, 7]), np.array([7, 3, 2, 9])).tolist()
    [2, 3, 0, 3]
    """
    found = np.searchsorted(keys, wanted)
    if len(keys):
        found[keys.take(found, mode="clip") != wanted] = len(keys)
    return found
