"""LightGBM, made repeatable."""

from collections.abc import Mapping, Sequence
from typing import Any

import lightgbm
import numpy as np

from competition.arrays import Floats
from features.feature import Columns


def as_matrix(columns: Columns, rows: int) -> Floats:
    """(rows, columns) float32."""
    matrix = np.empty((len(columns), rows), np.float32)
    for position, column in enumerate(columns.values()):
        matrix[position] = column
    return np.ascontiguousarray(matrix.T)


def grow(
    matrices: Sequence[Floats],
    labels: Floats,
    offsets: Floats,
    parameters: Mapping[str, Any],
    seed: int,
) -> lightgbm.Booster:
    """Trees whose raw scores are corrections to `offsets`."""
    fixed = {
        "deterministic": True,
        "force_row_wise": True,
        "verbosity": -1,
        "max_bin": 63,
        "seed": seed,
    }
    # Without this, data too small for any split is an error rather than no correction.
    fixed["feature_pre_filter"] = False
    # Threads that share a busy core wait on each other, and made a fit fifty times slower.
    fixed["num_threads"] = 1
    return lightgbm.train(
        {**parameters, **fixed}, lightgbm.Dataset([*matrices], labels, init_score=offsets)
    )


def corrections(trees: lightgbm.Booster, matrix: Floats) -> Floats:
    if len(matrix) == 0:
        return np.zeros(0)
    # Blocks already run side by side.
    return np.asarray(trees.predict(matrix, raw_score=True, num_threads=1))
