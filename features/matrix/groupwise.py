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


def places(group: Ints) -> Ints:
    """(values,) each value's position within its group (`cumcount`), for an ascending `group`."""
    sizes = np.bincount(group)
    return np.arange(len(group)) - np.repeat(np.cumsum(sizes) - sizes, sizes)
