"""A few small boosted trees under log loss, which correct given log-odds from a few columns.

With so few columns, most rows share their bins with others. So the trees are grown on the distinct
cells, in milliseconds, and LightGBM takes longer to import than ten features take here.
"""

import numpy as np
import pandas as pd
from scipy.special import expit, logit

from shortlist.competition.arrays import Bools, Floats, Ints

TREES, DEPTH, LEARNING_RATE, L2 = 15, 3, 0.4, 10.0
BINS = 32
# A split's gain is about chi-squared under chance, so noise seldom reaches this.
LEAST_SPLIT_GAIN = 6.0
LONGEST_STEP = 2.0  # of a leaf, in log-odds
QUANTILE_ROWS = 5000


def binned(column: Floats, bins: int = BINS) -> Ints:
    """(rows,) each value's quantile bin, from 1 up, and 0 for NaN."""
    unknown = np.isnan(column)
    if len(known := column[~unknown]) == 0:
        return np.zeros(len(column), np.int64)
    known = np.sort(known[:: 1 + len(known) // QUANTILE_ROWS])
    # Half of the edges go by the distinct values, as one value may fill most of the rows.
    shares = np.linspace(0, 1, bins // 2, endpoint=False)
    distinct = np.unique(known)
    edges = np.union1d(
        known[(shares[1:] * len(known)).astype(int)],
        distinct[((shares[:-1] + shares[1] / 2) * len(distinct)).astype(int)],
    )
    return np.where(unknown, 0, 1 + np.searchsorted(edges, column))


def boost(bins: list[Ints], labels: Floats, log_odds: Floats, training: Bools) -> Floats:
    """(rows,) what to add to the `log_odds`, as learned from the `training` rows alone."""
    cell = np.zeros(len(labels), np.int64)
    for column in bins:
        cell = pd.factorize(cell * BINS + column)[0]
    table = np.empty((len(bins), cell.max() + 1), np.int64)
    table[:, cell] = bins
    rows, true, expected = (
        np.bincount(cell, training * weights) for weights in (1.0, labels, expit(log_odds))
    )
    start = logit((expected / rows.clip(1)).clip(1e-12, 1 - 1e-12))
    correction = np.zeros(len(rows))
    for _ in range(TREES):
        p = expit(start + correction)
        gradient, hessian = true - rows * p, rows * p * (1 - p)
        if not (leaf := _leaves(table, gradient, hessian)).any():
            break
        step = np.bincount(leaf, gradient) / (np.bincount(leaf, hessian) + L2)
        correction += LEARNING_RATE * step.clip(-LONGEST_STEP, LONGEST_STEP)[leaf]
    return correction[cell]


def _leaves(table: Ints, gradient: Floats, hessian: Floats) -> Ints:
    """(cells,) their leaves in a tree grown level by level. All are 0 if no split is worth it."""
    node, cells = np.zeros(table.shape[1], np.int64), np.arange(table.shape[1])
    for depth in range(DEPTH):
        nodes = 2**depth
        slots = table + BINS * node
        # (nodes, columns, bins) the sums over the left side of each possible split.
        g, h = (
            np.array([np.bincount(own, weights, nodes * BINS) for own in slots])
            .reshape(len(table), nodes, BINS)
            .swapaxes(0, 1)
            .cumsum(axis=2)
            for weights in (gradient, hessian)
        )
        whole_g, whole_h = g[..., -1:], h[..., -1:]
        gains = g**2 / (h + L2) + (whole_g - g) ** 2 / (whole_h - h + L2)
        gains = (gains - whole_g**2 / (whole_h + L2)).reshape(nodes, -1)
        column, threshold = np.divmod(gains.argmax(axis=1), BINS)
        threshold[gains.max(axis=1) < LEAST_SPLIT_GAIN] = BINS
        if (threshold == BINS).all():
            break
        node = 2 * node + (table[column[node], cells] > threshold[node])
    return node
