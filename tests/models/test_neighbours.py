"""The neighbour models against brute force."""

from itertools import product

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.spatial import distance

from shortlist.competition.errors import InputError
from shortlist.features.matrix import nearest
from tests.models.histories import entities, history_of, market, shop, table

MEASURES = {
    "cosine": lambda a, b: 1 - distance.cosine(a, b),
    "jaccard": lambda a, b: np.minimum(a, b).sum() / np.maximum(a, b).sum(),
    "pearson": lambda a, b: np.corrcoef(a, b)[0, 1],
    "probability": lambda a, b: b[a > 0].mean(),
}


@pytest.fixture(autouse=True)
def _several_chunks(monkeypatch):
    monkeypatch.setattr(nearest, "CHUNK_CELLS", 200)


def recencies(history, half_life):
    weights = np.zeros(history.shape)
    events = history.events
    for user, item, time in zip(events.user, events.item, events.time, strict=True):
        weights[user, item] = max(weights[user, item], 0.5 ** ((100 - time) / 10 / half_life))
    return weights


def similarities(history, measure, half_life=np.inf):
    bought, weights = history.bought.toarray()[history.seen], recencies(history, half_life)
    similarity = np.zeros((30, 30))
    for i, j in product(np.flatnonzero(history.buyers), repeat=2):
        if i != j:
            similarity[i, j] = max(MEASURES[measure](bought[:, i], weights[history.seen, j]), 0)
    return similarity


def assert_scores(generator, expected):
    assert_allclose(np.nan_to_num(table(generator)), expected, atol=1e-5)


@pytest.mark.parametrize("measure", MEASURES)
@pytest.mark.parametrize("recent", [False, True])
def test_item_knn_sums_the_similarities_to_what_was_bought(fit, measure, recent):
    history = market()
    generator = fit("item-knn", history, measure=measure, recent=recent, history="all", shrink=0)
    expected = history.bought @ similarities(history, measure, 1 if recent else np.inf)
    assert_scores(generator, expected)


def test_item_knn_keeps_each_items_nearest_and_trusts_rare_items_less(fit):
    history = market()
    similarity = similarities(history, "cosine", 1)
    similarity[similarity < np.sort(similarity)[:, [-3]]] = 0
    similarity *= (history.buyers / (history.buyers + 5))[:, None]
    generator = fit("item-knn", history, measure="cosine", history="all", neighbours=3, shrink=5)
    assert_scores(generator, history.bought @ similarity)


@pytest.mark.parametrize("part", ["last", "recency"])
def test_item_knn_can_favour_a_users_latest_items(fit, part):
    history = market()
    weights, events = np.zeros(history.shape), history.events
    np.add.at(weights, (events.user, events.item), 0.5 ** ((100 - events.time) / 20))
    if part == "last":
        weights = (weights > 0) & (weights >= np.sort(weights)[:, [-2]])
    generator = fit("item-knn", history, history=part, last=2, history_half_life=2, shrink=0)
    assert_scores(generator, np.minimum(weights, 1) @ similarities(history, "probability", 1))


def test_item_knn_learns_from_only_the_last_events(fit):
    purchases = [(0, 0, 10), (0, 1, 10), (1, 0, 90), (1, 2, 90), (2, 0, 5)]
    generator = fit("item-knn", shop(purchases, 3, 3), max_events=2)
    assert generator.propose(np.array([2]), 2).tolist() == [[2, -1]]


@pytest.mark.parametrize("measure", ["cosine", "jaccard"])
@pytest.mark.parametrize(("combine", "reduce"), [("sum", np.sum), ("max", np.max)])
def test_user_knn_adds_a_weighted_profile_to_purchases(fit, measure, combine, reduce):
    history = market()
    bought, jobs = history.bought.toarray(), history.users.categories["job"].members.toarray()

    def compare(a, b):
        return MEASURES[measure](a, b) if a.any() and b.any() else 0

    similarity = np.zeros((82, 82))
    for u, v in product(range(82), repeat=2):
        if (bought[v] > bought[u]).any():
            similarity[u, v] = compare(bought[u], bought[v]) + 0.2 * compare(jobs[u], jobs[v])
    generator = fit("user-knn", history, measure=measure, combine=combine, fields=["job"])
    assert_scores(generator, reduce(similarity[:, :, None] * recencies(history, 1), axis=1))


@pytest.mark.parametrize(("repeats", "expected"), [(False, [1, -1]), (True, [0, -1])])
def test_a_users_one_neighbour_is_the_nearest_other_with_something_to_offer(fit, repeats, expected):
    purchases = [(0, 0, 90), (1, 0, 90), (2, 0, 90), (2, 1, 90), (3, 0, 90), (3, 2, 90), (3, 3, 90)]
    history = history_of(purchases, entities(4), entities(4), repeats=repeats)
    assert fit("user-knn", history, neighbours=1).propose(np.array([0]), 2).tolist() == [expected]


def test_an_unknown_profile_field_is_refused_with_the_nearest(fit):
    with pytest.raises(InputError, match="Did you mean 'job'"):
        fit("user-knn", market(), fields=["jobs"])


def test_repurchase_adds_up_a_users_purchases_by_recency(fit):
    history = shop([(0, 0, 80), (0, 0, 90), (0, 1, 90), (1, 2, 70)], 2, 3, repeats=True)
    generator = fit("repurchase", history, half_life=1, demand_weight=0)
    assert_scores(generator, [[0.75, 0.5, 0], [0, 0, 0.125]])


def test_repurchase_orders_one_basket_by_demand(fit):
    history = shop([(0, 0, 90), (0, 1, 90), (1, 1, 90)], 2, 2, repeats=True)
    generator = fit("repurchase", history, half_life=1, demand_weight=1)
    assert_scores(generator, [[0.5 * 1.5, 0.5 * 2], [0, 0.5 * 2]])
