"""The network ranker's own parts. What it shares with the others is in the contract."""

from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import log_softmax

from shortlist.ensembles.rankers.listnet import ListNet, Network, softmax_gradient
from shortlist.ensembles.rankers.normal_scores import NormalScores
from shortlist.ensembles.rankers.ranker import RankerSettings
from tests.ensembles.rankers.test_contract import planted, table


def test_the_gradients_are_the_slopes_of_the_loss():
    rng = np.random.default_rng(0)
    start, inputs = Network.random(3, [8, 4], rng), rng.normal(size=(9, 3))
    network = Network(*([a.astype(float) for a in part] for part in (start.weights, start.biases)))
    query, labels = np.repeat([7, 2, 4], 3), np.array([1.0, 0, 0, 1, 0, 1, 0, 0, 0])

    def loss():
        logs = log_softmax(network.layers(inputs)[-1].reshape(3, 3), axis=1)
        return -(logs[0, 0] + np.sqrt(2) * logs[1, [0, 2]].mean()) / (1 + np.sqrt(2))

    layers, before = network.layers(inputs), loss()
    gradients = network.gradients(
        layers, softmax_gradient(layers[-1][:, 0], labels, query)[:, None]
    )
    for array, gradient in zip(network.weights + network.biases, gradients, strict=True):
        step = 1e-7 * rng.normal(size=array.shape)
        array += step
        assert loss() - before == pytest.approx((gradient * step).sum(), rel=1e-3, abs=1e-13)
        array -= step


def test_far_apart_scores_and_requests_without_a_true_row_give_finite_errors():
    scores, query = np.array([-1e4, 1e4, 0, 5]), np.array([0, 0, 1, 1])
    assert_allclose(softmax_gradient(scores, np.array([1.0, 0, 0, 0]), query), [-1, 1, 0, 0])
    assert not softmax_gradient(scores, np.zeros(4), query).any()


def test_it_learns_only_what_the_offsets_leave_unsaid():
    rng = np.random.default_rng(0)
    signal = rng.normal(size=(2000, 5))
    true = (2 * signal + rng.gumbel(size=signal.shape)).argmax(axis=1)
    labels, query = np.eye(5)[true].ravel(), np.arange(2000).repeat(5)
    examples = table({"signal": signal.ravel()}, labels, query)

    def slope(offsets):
        ranker = ListNet(k=5).fit(replace(examples, offsets=offsets))
        return np.polyfit(signal.ravel(), ranker.predict(examples.matrix), 1)[0]

    assert slope(np.zeros(signal.size)) == pytest.approx(2, abs=0.3)
    assert slope(2 * signal.ravel()) == pytest.approx(0, abs=0.3)


def test_patience_gives_more_networks_and_threads_change_nothing():
    examples, settings = planted(), RankerSettings(patience=3)
    alone, shared = (ListNet(settings, k=5, threads=n).fit(examples) for n in (1, 3))
    assert len(alone.networks) == 3
    assert_array_equal(alone.predict(examples.matrix), shared.predict(examples.matrix))


def test_a_skewed_column_becomes_normal_and_an_unknown_value_is_marked():
    normal = np.random.default_rng(0).normal(size=20_000).clip(-2.5, 2.5)
    matrix = np.c_[np.exp(3 * normal), np.where(normal > 1, np.nan, 7)].astype(np.float32)
    inputs = NormalScores.of(matrix, np.random.default_rng(0)).apply(matrix)
    inside = abs(normal) < 2
    assert_allclose(inputs[inside, 0], normal[inside], atol=0.1)
    assert_array_equal(inputs[:, 1:], np.c_[np.zeros(len(normal)), normal > 1])


def test_a_rare_value_stays_apart_and_a_column_that_was_never_known_says_nothing():
    matrix = np.c_[np.arange(40_000) < 3, np.full(40_000, np.nan)].astype(np.float32)
    scaling = NormalScores.of(matrix, np.random.default_rng(0))
    assert_allclose(scaling.apply(np.array([[0, np.nan], [1, 5]])), [[0, 0], [4, 0]], atol=0.1)
