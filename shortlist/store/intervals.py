"""How far a mean could move with another sample."""

import numpy as np

from shortlist.competition.arrays import Floats

CONFIDENCE = 0.95


def interval(values: Floats) -> tuple[float, float]:
    """Student's 95% interval of the mean, kept inside the range of the values.

    Pass differences for a paired interval.
    """
    from scipy import stats  # slow to import, and most commands only read stored intervals

    values = np.asarray(values, np.float64)
    if len(values) == 0:
        return 0.0, 0.0
    least, most = float(values.min()), float(values.max())
    if least == most:
        return least, most
    low, high = stats.t.interval(CONFIDENCE, len(values) - 1, values.mean(), stats.sem(values))
    return max(float(low), least), min(float(high), most)
