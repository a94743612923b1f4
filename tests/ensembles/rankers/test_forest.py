import lightgbm
import numpy as np
import pytest

from shortlist.ensembles.rankers.forest import Forest
from shortlist.features.feature import as_matrix


def draw(rng, rows):
    """Smooth, whole, rare, sometimes missing, and mostly missing columns."""
    matrix = rng.normal(size=(rows, 5)).astype(np.float32)
    matrix[:, 1] = matrix[:, 1].round()
    matrix[:, 2] *= rng.random(rows) < 0.1
    matrix[rng.random((rows, 5)) < [0, 0, 0, 0.3, 0.8]] = np.nan
    return matrix


def as_ranked(matrix):
    """As every ranker is given its rows."""
    return as_matrix(dict(enumerate(matrix.T)), len(matrix))


@pytest.mark.parametrize(
    "parameters",
    [
        {"num_leaves": 16},
        {"num_leaves": 16, "extra_trees": True},
        {"num_leaves": 256, "min_data_in_leaf": 1},
        {"min_data_in_leaf": 10_000},
    ],
)
@pytest.mark.parametrize(
    "infinite", [pytest.param(0, marks=pytest.mark.slow), 0.1], ids=["finite", "infinite"]
)
def test_gives_what_lightgbm_does_to_the_last_bit(parameters, infinite):
    rng = np.random.default_rng(0)
    train = draw(rng, 3000)
    labels = np.nan_to_num(train, nan=1).sum(axis=1) + rng.normal(size=3000) > 1
    train[labels & (rng.random(3000) < infinite), 3] = np.inf
    train[~labels & (rng.random(3000) < infinite), 0] = -np.inf
    fixed = {"objective": "binary", "num_threads": 1, "verbosity": -1}
    booster = lightgbm.train(fixed | parameters, lightgbm.Dataset(as_ranked(train), labels), 20)

    test = draw(rng, 2000)
    test[rng.random(test.shape) < 0.05] = np.nan
    test[:2] = [[np.inf], [-np.inf]]
    # Rows that sit on each threshold, where rounding to float32 could change the side.
    thresholds = booster.trees_to_dataframe().threshold.dropna().to_numpy(float).clip(-1e30, 1e30)
    thresholds = thresholds[abs(thresholds) > 1e-30]  # LightGBM reads 1e-35 as 0
    test = np.vstack([test, np.repeat(thresholds[:, None], 5, axis=1).astype(np.float32)])
    test = as_ranked(test)
    expected = booster.predict(test, raw_score=True)
    assert test[Forest.of(booster).predict(test.T) != expected].tolist() == []
