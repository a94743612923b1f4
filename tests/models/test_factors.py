"""EASE, SVD, ALS and BPR against their definitions."""

from dataclasses import astuple, replace

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

from shortlist.competition.errors import InputError
from shortlist.features.matrix.vectors import dots
from shortlist.features.store import Store
from shortlist.models.als import update
from shortlist.models.bpr import draw_triples, repeat_by_weight
from shortlist.models.preferences import FactorSettings, Preferences
from shortlist.models.shape import Shape
from tests.models.histories import NEWCOMER, UNSOLD, entities, history_of, market, table


@pytest.fixture
def bought():
    """Buyers by sold items."""
    return market().bought.toarray()[:NEWCOMER, :27].astype(float)


def test_ease_is_a_ridge_regression_of_each_item_on_the_others(fit, bought):
    expected = np.zeros_like(bought)
    for item in range(27):
        others = np.delete(bought, item, axis=1)
        weights = np.linalg.solve(others.T @ others + 7 * np.eye(26), others.T @ bought[:, item])
        expected[:, item] = others @ weights
    generator = fit("ease", market(), regularization=7, recent=False)
    assert_allclose(table(generator)[:NEWCOMER, :27], expected, atol=1e-5)


def test_svd_keeps_the_leading_directions_of_the_scaled_matrix(fit, bought):
    scale = np.sqrt(bought.sum(axis=0))
    _, _, right = np.linalg.svd(bought / scale / np.sqrt(bought.sum(axis=1))[:, None])
    generator = fit("svd", market(), factors=4, recent=False)
    expected = bought / scale @ right[:4].T @ right[:4] * scale
    assert_allclose(table(generator)[:NEWCOMER, :27], expected, atol=5e-3)


@pytest.mark.parametrize("name", ["ease", "svd", "als", "bpr", "item-knn", "user-knn"])
def test_of_two_items_bought_alike_the_one_selling_now_comes_first(fit, name):
    purchases = [(user, 0, 50) for user in range(21)]
    purchases += [(user, item, time) for user in range(20) for item, time in [(1, 50), (2, 99)]]
    history = history_of(purchases, entities(21), entities(3))
    generator = fit(name, history, **({"factors": 1} if name == "svd" else {}))
    assert generator.propose(np.array([20]), 2).tolist() == [[2, 1]]


def test_a_users_als_factors_solve_their_weighted_least_squares(bought):
    items = np.random.default_rng(0).normal(size=(27, 5))
    whitened = items @ np.linalg.inv(np.linalg.cholesky(items.T @ items + 3 * np.eye(5))).T
    start = np.zeros((len(bought), 5), np.float32)
    scores = update(sparse.csr_array(10 * bought), whitened, start, steps=8) @ whitened.T
    for row, found in zip(bought, scores, strict=True):
        weighted = items.T * (1 + 10 * row)
        user = np.linalg.solve(weighted @ items + 3 * np.eye(5), weighted @ row)
        assert_allclose(found, items @ user, atol=1e-5)


def test_als_converges_to_what_exact_alternating_solves_reach(fit, bought):
    def solved(bought, other):
        weighted = other.T * (1 + 4 * bought[:, None])
        grams = weighted @ other + penalty * np.eye(3)
        return np.linalg.solve(grams, weighted @ bought[:, :, None])[:, :, 0]

    penalty = 0.5 * np.sqrt(bought.sum(axis=0).max())
    items = np.random.default_rng(0).normal(size=(27, 3))
    for _ in range(300):
        items = solved(bought.T, solved(bought, items))
    settings = {"factors": 3, "alpha": 4, "regularization": 0.5, "recent": False}
    found = table(fit("als", market(), iterations=300, **settings))[:NEWCOMER, :27]
    assert_allclose(found, solved(bought, items) @ items.T, atol=5e-3)


@pytest.mark.parametrize("factors", [1, 200])
def test_als_stays_finite_with_next_to_no_penalty(fit, factors):
    generator = fit("als", market(), regularization=1e-12, factors=factors, iterations=50)
    assert np.isfinite(table(generator)[:NEWCOMER, :27]).all()


@pytest.mark.parametrize("name", ["als", "bpr"])
def test_users_outside_the_training_sample_are_served(fit, name):
    proposals = fit(name, market(), max_events=100).propose(np.arange(NEWCOMER), 3)
    assert (proposals >= 0).all()


@pytest.mark.parametrize("name", ["als", "bpr"])
@pytest.mark.parametrize("change", [{"seed": 1}, {"weighting": "probability"}, {"content": 0.5}])
def test_the_seed_and_the_preferences_reach_the_fit(fit, name, change):
    plain, changed = (table(fit(name, market(), **more))[0, :27] for more in ({}, change))
    assert np.isfinite(changed).all()
    assert not np.allclose(plain, changed)


def test_preferences_weigh_by_purchase_probability_and_spread_to_similar_texts():
    items = entities(3, text={"about": ["red tea", "blue cup", "red tea"]})
    history = history_of([(0, 0, 90), (1, 0, 90), (1, 1, 90)], entities(2), items)
    settings = FactorSettings(weighting="probability", content=0.5)
    preferences, sample = Preferences.learn(history, settings, Store())
    liked = preferences.of(history.bought).toarray()[:, np.argsort(sample.items)]
    # Two purchases of 1.2 and one of 0.6 average to one.
    assert_allclose(liked, [[1.2, 0, 0.5], [1.2, 0.6, 0.5]], 1e-6)


@pytest.mark.parametrize("name", ["als", "bpr"])
def test_content_lets_factors_reach_unsold_items(fit, name):
    scores = table(fit(name, market(), content=1, content_neighbours=9))[:NEWCOMER, UNSOLD]
    first_topic, second_topic = scores[0::3].mean(axis=0), scores[1::3].mean(axis=0)
    assert first_topic[0] > second_topic[0]
    assert first_topic[1] < second_topic[1]


def test_content_without_text_is_refused(fit):
    with pytest.raises(InputError, match="no text"):
        fit("als", replace(market(), items=entities(30)), content=1)


def test_a_learning_rate_that_diverges_is_refused(fit):
    with pytest.raises(InputError, match=r"Lower bpr\.learning_rate"):
        fit("bpr", market(), learning_rate=1, regularization=0, iterations=500)


def test_bpr_sees_a_pair_as_often_as_its_weight_says():
    weights = sparse.csr_array(np.tile([1.0, 3.0], (4000, 1)))
    pairs = repeat_by_weight(weights, np.random.default_rng(0))
    assert_allclose(np.bincount(pairs.indices), [2000, 6000], rtol=0.05)


def test_bpr_pairs_an_owned_item_with_another_that_is_drawn_by_its_sales():
    owned = np.tile([[1, 1, 0, 0], [0, 0, 1, 0], [0, 0, 1, 1], [0, 0, 1, 0]], (3000, 1))
    user, liked, other = draw_triples(sparse.csr_array(owned), np.random.default_rng(0)).T
    assert owned[user, liked].all()
    assert not owned[user, other].any()
    # The first kind of user has two draws. Items 2 and 3 have a half and a sixth of the sales.
    assert_allclose(np.bincount(other[user % 4 == 0]), [0, 0, 3000, 1000], rtol=0.1)
    assert_allclose(np.bincount(liked[user % 4 == 0]), [2000, 2000], rtol=0.1)
    assert abs(np.corrcoef(user, np.arange(len(user)))[0, 1]) < 0.05


def test_dot_products_are_accurate_and_do_not_depend_on_the_order_of_adding():
    rng = np.random.default_rng(0)
    left, right = rng.normal(size=(2, 40, 300)) * np.logspace(-6, 6, 40)[:, None]
    lengths = np.outer(*np.linalg.norm([left, right], axis=2))
    assert_allclose(dots(left, right) / lengths, left @ right.T / lengths, atol=1e-7)
    assert_array_equal(dots(left[:, ::-1], right[:, ::-1]), dots(left, right))


def islands(count, size, users=30):
    """Groups of items that share no buyer."""
    rng = np.random.default_rng(0)
    purchases = [
        (island * users + user, island * size + item, 50)
        for island in range(count)
        for user in range(users)
        for item in rng.choice(size, 4, replace=False)
    ]
    return history_of(purchases, entities(count * users), entities(count * size))


def test_ease_by_clusters_is_exact_where_the_inputs_hold_all_that_an_item_is_bought_with(fit):
    history = islands(count=6, size=8)
    whole, parts = (fit("ease", history, regularization=3, inputs=n) for n in (48, 24))
    assert whole.weights.count_nonzero() == 6 * 8 * 7
    assert_allclose(parts.weights.toarray(), whole.weights.toarray(), atol=1e-5)


def test_the_shape_counts_the_items_in_play_and_not_the_catalogue():
    purchases = [(user, item, 50) for user in range(5) for item in range(4)]
    shape = Shape.of(history_of(purchases, entities(9), entities(100)))
    assert astuple(shape) == pytest.approx((5, 20, 4, 4))


def test_sizes_grow_with_the_items_in_play_and_shrink_with_the_work():
    small, large = Shape(60_000, 140_000, 170, 6), Shape(30_000, 650_000, 25_600, 60)
    huge = Shape(1_400_000, 27_000_000, 25_600, 60)
    assert [shape.factors() for shape in (small, large, huge)] == [32, 176, 32]
    assert [shape.proposable for shape in (small, large, huge)] == [4000, 13_333, 1000]


def test_a_size_that_is_set_is_the_one_used(fit):
    assert fit("als", market()).factors.shape[1] == 32
    assert fit("als", market(), factors=5).factors.shape[1] == 5
