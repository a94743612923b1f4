"""How far a mean over users could move with another sample of users."""

import numpy as np

from shortlist.competition.arrays import Floats

RESAMPLES = 2000
BINS = 32


def interval(values: Floats, seed: int = 0) -> tuple[float, float]:
    """A 95% percentile bootstrap interval of the mean. Pass differences for a paired one.

    A resample draws how many values come from each of a few narrow bins, not which, so its cost
    doesn't grow with the values. The little spread inside the bins is added back as normal noise.
    """
    values = np.asarray(values, np.float64)
    if len(values) == 0:
        return 0.0, 0.0
    least, most = float(values.min()), float(values.max())
    if least == most:
        return least, most
    bins = np.rint((values - least) / (most - least) * BINS).astype(np.intp)
    sizes = np.bincount(bins)
    means = np.bincount(bins, values) / np.maximum(sizes, 1)
    variances = np.bincount(bins, np.square(values - means[bins])) / np.maximum(sizes, 1)
    random = np.random.default_rng(seed)
    draws = random.multinomial(len(values), sizes / len(values), RESAMPLES)
    sums = random.normal((draws * means).sum(axis=1), np.sqrt((draws * variances).sum(axis=1)))
    low, high = np.quantile(sums / len(values), [0.025, 0.975]).clip(least, most)
    return float(low), float(high)
