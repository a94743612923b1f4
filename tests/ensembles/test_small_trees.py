import numpy as np
import pytest
from scipy.special import expit

from shortlist.ensembles.small_trees import BINS, binned, boost

ROWS = 40_000


def corrections(columns, effect, start=-2.0):
    """What the trees learn from the first half of the rows, for the second half."""
    labels = 1.0 * (np.random.default_rng(1).random(ROWS) < expit(start + effect))
    training = np.arange(ROWS) < ROWS // 2
    labels[~training] = 1
    return boost([*map(binned, columns)], labels, np.full(ROWS, start), training)[~training]


def test_bins_keep_the_order_and_set_nan_apart():
    values = np.append(np.random.default_rng(0).normal(size=1000), [np.nan, np.inf])
    bins = binned(values)
    assert (np.diff(bins[np.argsort(values)[:-1]]) >= 0).all()
    assert (bins == 0).tolist() == np.isnan(values).tolist()
    assert bins.max() == BINS - 1
    assert binned(np.full(3, np.nan)).tolist() == [0, 0, 0]


@pytest.mark.parametrize("rare", [-1.0, 1.0])
def test_a_rare_value_of_a_flag_has_a_bin_of_its_own(rare):
    values = np.where(np.arange(ROWS) % 1000 == 1, rare, 0)
    bins = binned(values)
    assert {*bins[values == 0]}.isdisjoint(bins[values != 0])


def test_the_trees_find_a_planted_interaction_from_the_training_rows_alone():
    a, b = np.random.default_rng(0).integers(4, size=(2, ROWS)).astype(float)
    a[a == 3] = np.nan
    effect = 1.5 * (np.isnan(a) & (b > 1)) - 0.5 * (a == 0)
    assert corrections([a, b], effect) == pytest.approx(effect[ROWS // 2 :], abs=0.2)


def test_noise_corrects_next_to_nothing():
    assert corrections([np.random.default_rng(0).random(ROWS)], 0.0).std() < 0.05
