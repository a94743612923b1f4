"""Every ranker learns the order of the grades, and not only which rows are positive."""

from dataclasses import replace

import numpy as np
import pytest
from lightgbm import LGBMClassifier, LGBMRanker, LGBMRegressor
from sklearn.linear_model import LogisticRegression
from sklearn.neighbors import KNeighborsClassifier

from shortlist.ensembles.rankers.estimator import Estimator
from tests.ensembles.rankers.test_contract import every_ranker, fitted, table

GRADES = [0, 1, 1, 1, 2]
SMALL = {"n_estimators": 20, "n_jobs": 1}


def graded(seed, gain="exponential", lowest=0):
    """One column tells the positives, and another the best of them."""
    labels = np.tile(GRADES, 300)
    noise = np.random.default_rng(seed).random((2, len(labels))) / 2
    columns = {"positive": (labels > 0) + noise[0], "best": (labels == 2) + noise[1]}
    return replace(table(columns, labels + lowest, np.arange(300).repeat(5)), grade_gain=gain)


def share_with_the_best_first(ranker):
    return (ranker.predict(graded(1).matrix).reshape(-1, 5).argmax(axis=1) == 4).mean()


@every_ranker
@pytest.mark.parametrize(("gain", "lowest"), [("exponential", 0), ("linear", 0), ("linear", 1)])
def test_the_highest_grade_comes_first(kind, gain, lowest):
    examples = graded(0, gain, lowest)
    assert examples.has_positives
    assert share_with_the_best_first(fitted(kind, examples)) > 0.95


@pytest.mark.parametrize(
    "model",
    [
        LGBMRanker(**SMALL),
        LGBMRegressor(**SMALL),
        LGBMClassifier(**SMALL, early_stopping_round=5),
        LogisticRegression(),
        KNeighborsClassifier(),
    ],
    ids=lambda model: type(model).__name__,
)
def test_an_estimator_puts_the_highest_grade_first_too(model):
    kind = type("Own", (Estimator,), {"name": "own", "template": model})
    assert share_with_the_best_first(fitted(kind, graded(0))) > 0.95


@pytest.mark.parametrize(("gain", "middle"), [("exponential", 1 / 3), ("linear", 1 / 2)])
def test_positives_are_counted_and_gains_run_up_to_1(gain, middle):
    examples = graded(0, gain)
    assert examples.positives == 4 * 300
    assert examples.gains[:5] == pytest.approx([0, middle, middle, middle, 1])
