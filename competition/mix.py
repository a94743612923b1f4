"""Importance weights that give a fold the test's mix of new users, and of history lengths."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from shortlist.competition.arrays import Floats, Ints

# Where each band of history lengths starts, after that of the users with none.
BANDS = 1, 2, 5, 20, 100
# A fold's histories are a little shorter than the test's by their nature. So lengths are matched
# only if this share of the rows would have to change band, and new users if this share would.
OTHER_LENGTHS, OTHER_NEWCOMERS = 0.25, 0.02
# A band with fewer of the fold's requests than this is merged into the nearest fuller one.
FEWEST_ROWS = 5


@dataclass(frozen=True)
class Mix:
    weights: Floats | None = None  # (rows,) with a mean of 1 among those above 0; None if even
    uncovered: float = 0.0  # the share of the test in bands that the fold has no request in

    @classmethod
    def of(cls, in_fold: Ints, in_test: Ints, earlier: Ints) -> Self:
        """From the history length of each request's user, in the fold and in the test.

        `earlier` is what the test's users had in the fold. If that is like the fold's own rows,
        their histories have merely grown since.
        """
        if len(in_fold) == 0 or len(in_test) == 0:
            return cls()
        fold: Ints = np.digitize(in_fold, BANDS)
        test: Ints = np.digitize(in_test, BANDS)
        known = test[test > 0], np.digitize(earlier[earlier > 0], BANDS)
        if any(_distance(fold[fold > 0], bands) < OTHER_LENGTHS for bands in known):
            fold, test = fold.clip(max=1), test.clip(max=1)
        else:
            fold, test = _to_nearest_filled(fold, fold), _to_nearest_filled(test, fold)
        have, want = _shares(fold), _shares(test)
        uncovered = float(want[have == 0].sum())
        # Rows that the test has none of are dropped, however few they are.
        alike = _distance(fold, test) < OTHER_NEWCOMERS and not have[want == 0].any()
        weights = want[fold] / have[fold]
        if alike or not weights.any() or np.ptp(weights) == 0:
            return cls(None, uncovered)
        return cls(weights / weights[weights > 0].mean(), uncovered)


def _shares(bands: Ints) -> Floats:
    return np.bincount(bands, minlength=len(BANDS) + 1) / max(len(bands), 1)


def _distance(first: Ints, second: Ints) -> float:
    """The total variation distance between two distributions over the bands."""
    return float(np.abs(_shares(first) - _shares(second)).sum() / 2)


def _to_nearest_filled(bands: Ints, fold: Ints) -> Ints:
    """Histories of a length that the fold hardly has count as those of the nearest that it has."""
    counts = np.bincount(fold, minlength=len(BANDS) + 1)[1:]
    filled = 1 + np.flatnonzero(counts >= FEWEST_ROWS)
    if len(filled) == 0:
        return bands.clip(max=1)
    nearest = filled[np.abs(np.arange(len(BANDS) + 1)[:, None] - filled).argmin(axis=1)]
    return np.where(bands > 0, nearest[bands], 0)
