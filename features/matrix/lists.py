"""The union of several lists of items for each row, as a pool or a blend needs it."""

import numpy as np

from shortlist.competition.arrays import NO_ITEM, Floats, Ints
from shortlist.competition.compiled import Int32s, compiled


def distinct_pairs(listed: Ints) -> tuple[Ints, Ints, Ints]:
    """The distinct (row, item) pairs in (rows, n) lists, by row and then as first listed.

    It gives their (pairs,) rows and items, and (rows, n) which pair each entry is, or NO_ITEM.
    """
    rows, items = np.empty((2, listed.size), np.int32)
    pair, latest = np.empty(listed.shape, np.int32), np.zeros(listed.max(initial=0) + 1, np.int32)
    count = _number_pairs(listed, latest, rows, items, pair)
    return rows[:count], items[:count], pair


def summed_lists(listed: Ints, values: Floats) -> tuple[Ints, Ints, Floats]:
    """The distinct pairs' rows, items and sums of `values`, which are (rows, n) or (n,)."""
    rows, items, pair = distinct_pairs(listed)
    sums = np.bincount(pair.ravel() + 1, np.broadcast_to(values, pair.shape).ravel(), len(rows) + 1)
    return rows, items, sums[1:].astype(np.float32)


@compiled
def _number_pairs(
    listed: Int32s,
    latest: Int32s,  # (items,) how many pairs there were once its latest had been added
    rows: Int32s,
    items: Int32s,
    pair: Int32s,
) -> int:
    count = 0
    for row in range(len(listed)):
        before = count
        for place in range(listed.shape[1]):
            item = pair[row, place] = listed[row, place]
            if item != NO_ITEM:
                rows[count], items[count], is_new = row, item, latest[item] <= before
                count += is_new
                latest[item] = count if is_new else latest[item]
                pair[row, place] = latest[item] - 1
    return count
