"""A candidate's value against those of the other candidates of its request.

A family that uses these sets `reads_whole_lists`.
"""

import numpy as np

from shortlist.competition.arrays import Floats, Ints, changes
from shortlist.features.matrix.groupwise import means


def gaps(row: Ints, values: Floats) -> Floats:
    """(pairs,) each value less the mean of its list.

    >>> gaps(np.array([0, 0, 1]), np.array([1.0, 3.0, 7.0])).tolist()
    [-1.0, 1.0, 0.0]
    """
    return values - means(row, values, row.max(initial=0) + 1)[row]


def ranks(row: Ints, values: Floats) -> Floats:
    """(pairs,) the share of its list that is lower, with ties counting half. NaN stays NaN.

    `row` is ascending. Equal values get equal ranks, so the order of a list plays no part.

    >>> ranks(np.array([0, 0, 0, 0, 1]), np.array([5.0, -1.0, 5.0, 2.0, 7.0])).tolist()
    [0.75, 0.125, 0.75, 0.375, 0.5]
    """
    known = np.flatnonzero(~np.isnan(values))
    row, result = row[known], np.full(len(values), np.nan, np.float32)
    # One sort of integers, with the row in the high bits, is many times faster than `lexsort`.
    bits = (values[known].astype(np.float32) + np.float32(0)).view(np.int32)
    keys = (row.astype(np.int64) << 32) + np.where(bits < 0, ~bits | np.int32(-(2**31)), bits)
    order = np.argsort(keys)
    starts = np.flatnonzero(changes(keys[order]))
    ties, sizes = np.diff(starts, append=len(keys)), np.bincount(row)
    middles = np.repeat(starts + ties / 2, ties)
    result[known[order]] = (middles - (np.cumsum(sizes) - sizes)[row]) / sizes[row]
    return result
