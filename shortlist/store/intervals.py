"""Student's t interval of a mean score."""

import numpy as np
from scipy.special import stdtrit

from shortlist.competition.arrays import Floats, Ints

CONFIDENCE = 0.95


def interval(values: Floats, clusters: Ints | None = None) -> tuple[float, float]:
    """Student's 95% interval of the mean, kept inside the range of the values.

    Pass differences for a paired interval.
    """
    values = np.asarray(values, np.float64)
    if len(values) == 0:
        return 0.0, 0.0
    least, most = float(values.min()), float(values.max())
    if least == most:
        return least, most
    error, freedom = clustered_error(values, clusters)
    mean, margin = float(values.mean()), t_quantile(freedom) * error
    return max(mean - margin, least), min(mean + margin, most)


def clustered_error(values: Floats, clusters: Ints | None) -> tuple[float, int]:
    """The standard error of a mean, and its degrees of freedom, if only clusters are independent.

    With G clusters, error² = G / (G − 1) × Σ (the sum of a cluster's residuals)² / n².
    """
    if clusters is not None:
        distinct, cluster = np.unique(clusters, return_inverse=True)
        if 1 < len(distinct) < len(values):
            sums = np.bincount(cluster, values - values.mean()).astype(float)
            return standard_error(sums) * len(sums) / len(values), len(sums) - 1
    return standard_error(values), len(values) - 1


def standard_error(values: Floats | list[float]) -> float:
    return float(np.std(values, ddof=1) / np.sqrt(len(values)))


def t_quantile(freedom: float) -> float:
    """Student's t for a 95% interval. It avoids `scipy.stats`, which is slow to import."""
    return float(stdtrit(freedom, (1 + CONFIDENCE) / 2))
