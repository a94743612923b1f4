"""The test's mix of new users and of history lengths, which every holdout's fold is raked to."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from shortlist.competition.arrays import Ints
from shortlist.competition.shift.columns import distance, shares
from shortlist.competition.shift.raking import Margin

# Where each band of history lengths starts, after that of the users with none.
BANDS = 1, 2, 5, 20, 100
# A fold's histories are a little shorter than the test's by their nature. So lengths are matched
# only if this share of the rows would have to change band, and new users if this share would.
OTHER_LENGTHS, OTHER_NEWCOMERS = 0.25, 0.02
# A band with fewer of the fold's requests than this is merged into the nearest fuller one.
FEWEST_ROWS = 5


@dataclass(frozen=True)
class Mix:
    margin: Margin
    uncovered: float = 0.0  # the share of the test in bands that the fold has no request in

    @classmethod
    def of(cls, in_fold: Ints, in_test: Ints, earlier: Ints) -> Self:
        """From the history length of each request's user, in the fold and in the test.

        `earlier` is what the test's users had in the fold. If that is like the fold's own rows,
        their histories have merely grown since.
        """
        fold: Ints = np.digitize(in_fold, BANDS)
        test: Ints = np.digitize(in_test, BANDS)
        own, known = (
            shares(fold[fold > 0]),
            (test[test > 0], np.digitize(earlier[earlier > 0], BANDS)),
        )
        if any(distance(own, shares(bands)) < OTHER_LENGTHS for bands in known):
            fold, test = fold.clip(max=1), test.clip(max=1)
        else:
            fold, test = _to_nearest_filled(fold, fold), _to_nearest_filled(test, fold)
        have, want = shares(fold), shares(test)
        # Rows that the test has none of are dropped, however few they are, unless that is all.
        alike = distance(have, want) < OTHER_NEWCOMERS and not have[want == 0].any()
        margin = Margin(fold, have if alike or not want[fold].any() else want)
        return cls(margin, float(want[have == 0].sum()))


def _to_nearest_filled(bands: Ints, fold: Ints) -> Ints:
    """Histories of a length that the fold hardly has count as those of the nearest that it has."""
    counts = np.bincount(fold, minlength=len(BANDS) + 1)[1:]
    filled = 1 + np.flatnonzero(counts >= FEWEST_ROWS)
    if len(filled) == 0:
        return bands.clip(max=1)
    nearest = filled[np.abs(np.arange(len(BANDS) + 1)[:, None] - filled).argmin(axis=1)]
    return np.where(bands > 0, nearest[bands], 0)
