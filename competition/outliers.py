"""Bots and wholesalers: users so active that they would distort item links and sales counts."""

import numpy as np
from scipy import sparse

from shortlist.competition.arrays import Bools, Floats, Ints

# An outlier has more than this many times the events of the returning user at this quantile.
OUTLIER_FACTOR, OUTLIER_QUANTILE = 10, 0.95
# At least this many such users are regular customers instead, if they make this share of the events
FEWEST_REGULARS, REGULARS_SHARE = 5, 0.2
# or typically have no more than a weekly shopper has in a year: in all, and of one item.
REGULAR_EVENTS, REGULAR_REPEATS = 500, 52


def possible_bots(counts: sparse.csr_array) -> Bools:
    """(users,) the outliers in all their events or in those of one item, from (users, items)."""
    seen, most_of_one = np.diff(counts.indptr) > 0, np.zeros(counts.shape[0])
    most_of_one[seen] = np.maximum.reduceat(counts.data, counts.indptr[:-1][seen])
    return outliers(counts.sum(axis=1), REGULAR_EVENTS) | outliers(most_of_one, REGULAR_REPEATS)


def outliers(counts: Floats | Ints, regular: float = 0) -> Bools:
    """Which counts are far above those of returning users.

    If the high counts are those of regular customers, such as counts up to `regular`, an outlier
    must be as far above those.
    """
    if not (returning := counts > 1).any():
        return np.zeros(len(counts), bool)
    usual = np.quantile(counts[returning], OUTLIER_QUANTILE, method="lower")
    above = counts > OUTLIER_FACTOR * usual
    if above.sum() < FEWEST_REGULARS:
        return above
    typical = np.median(counts[above])
    if typical <= regular or counts[above].sum() >= REGULARS_SHARE * counts.sum():
        return counts > OUTLIER_FACTOR * typical
    return above
