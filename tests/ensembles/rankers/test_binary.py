"""`binary` on many rows, where it trains on a sample of the negatives."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import expit

from shortlist.ensembles.examples import Examples
from shortlist.ensembles.rankers import binary, boosted
from shortlist.ensembles.rankers.binary import Binary
from shortlist.ensembles.rankers.ranker import RankerSettings

ROWS = 60_000
LOG_ODDS = np.array([-5.0, -4, -2.5, -0.5])  # by the one feature that matters
SETTINGS = RankerSettings(trees=60, leaves=4, learning_rate=0.3, feature_fraction=1, l2=1)


@pytest.fixture
def examples(monkeypatch):
    monkeypatch.setattr(binary, "MANY_ROWS", ROWS)
    rng = np.random.default_rng(1)  # not the ranker's seed, whose draws would be these
    level, offsets = rng.choice(4, ROWS, p=[0.4, 0.3, 0.2, 0.1]), rng.normal(0, 0.5, ROWS)
    labels = 1.0 * (rng.random(ROWS) < expit(LOG_ODDS[level] + offsets))
    matrix = level[:, None].astype(np.float32)
    return Examples(["level"], matrix, labels, offsets, np.arange(ROWS) // 20, 0.0)


def test_the_odds_are_the_true_ones_though_most_negatives_are_skipped(examples):
    ranker = Binary(SETTINGS, k=5).fit(examples)
    roots = [
        stage.booster.dump_model()["tree_info"][0]["tree_structure"] for stage in ranker.stages
    ]
    assert [root["internal_count"] < ROWS / 3 for root in roots] == [True, True]
    assert sum(stage.booster.num_trees() for stage in ranker.stages) == 60
    levels = np.arange(4, dtype=np.float32)[:, None]
    assert_allclose(ranker.scores(levels, np.zeros(4)), LOG_ODDS, atol=0.2)
    assert_allclose(np.diff(ranker.reasons(levels)[:, 0]), np.diff(ranker.predict(levels)))


def test_the_sample_is_the_same_on_any_number_of_threads(examples, monkeypatch):
    monkeypatch.setattr(boosted, "ROWS_PER_THREAD", 100)
    one, two = (Binary(SETTINGS, k=5, threads=threads).fit(examples) for threads in (1, 2))
    assert_array_equal(one.predict(examples.matrix), two.predict(examples.matrix))
