"""LightGBM, made repeatable."""

from collections.abc import Mapping, Sequence
from typing import Any

import lightgbm

from shortlist.competition.arrays import Floats

FIXED = {
    "deterministic": True,
    "force_col_wise": True,
    # Threads that share a busy core wait on each other, which can make a fit fifty times slower.
    "num_threads": 1,
    "max_bin": 63,
    "bin_construct_sample_cnt": 20_000,
    # Without this, data too small for any split is an error rather than no correction.
    "feature_pre_filter": False,
    "verbosity": -1,
}


def grow(
    matrices: Sequence[Floats],
    labels: Floats,
    offsets: Floats,
    parameters: Mapping[str, Any],
    seed: int,
) -> lightgbm.Booster:
    """Trees whose raw scores are corrections to `offsets`."""
    rows = lightgbm.Dataset([*matrices], labels, init_score=offsets)
    return lightgbm.train({**parameters, **FIXED, "seed": seed}, rows)
