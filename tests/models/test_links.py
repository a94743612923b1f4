"""The sparse item-to-item generators and item2vec, against plain loops."""

from dataclasses import replace
from itertools import product

import numpy as np
import pytest
from numpy.testing import assert_allclose

from shortlist.competition.clocks import NoOrder
from shortlist.features.views import views_of
from tests.models.histories import (
    entities,
    history_of,
    in_steps,
    market,
    propose,
    table,
    with_events,
)

ITEMS = 12
PLAIN = {"alpha": 0, "beta": 0, "backward": 0, "together": 0, "neighbours": 100}


def journeys():
    """25 users' steps, each a basket of one to three items."""
    rng = np.random.default_rng(0)
    return [
        [rng.permutation(ITEMS)[: rng.integers(1, 4)] for _ in range(rng.integers(1, 7))]
        for _ in range(25)
    ]


def decayed(users, half_life):
    weights = np.zeros((len(users), ITEMS))
    for user, steps in enumerate(users):
        for ago, basket in enumerate(reversed(steps)):
            weights[user, basket] += 0.5 ** (ago / half_life)
    return weights


def assert_scores(generator, expected):
    assert_allclose(np.nan_to_num(table(generator)), expected, rtol=1e-4, atol=1e-7)


def test_covisit_agrees_with_counting_every_two_steps_of_a_user(fit):
    users, counts = journeys(), np.zeros(ITEMS)
    forward, together = np.zeros((2, ITEMS, ITEMS))
    for steps in users:
        for (at, first), (later, second) in product(enumerate(steps), repeat=2):
            size = np.sqrt(len(first) * len(second))
            if later == at:
                together[np.ix_(first, second)] += 1 / size
                counts[first] += 1
            elif 0 < later - at <= 3:
                forward[np.ix_(first, second)] += 1 / size / (later - at)
    scale = np.outer(counts**-0.5, counts**-0.25) * (1 - np.eye(ITEMS))
    settings = {"alpha": 0.5, "beta": 0.25, "backward": 0.4, "together": 2, "neighbours": 100}
    history = in_steps(users, ITEMS)
    generator = fit("covisit", history, reach=3, history_half_life=2, **settings)
    links = (forward + 0.4 * forward.T + 2 * together) * scale
    assert_scores(generator, decayed(users, 2) @ links)

    extra_scores = generator.extra_scores(views_of(history, np.arange(25)))
    last = decayed([steps[-1:] for steps in users], 1)
    for name, expected in {"forward_last": forward, "backward_last": forward.T}.items():
        found = extra_scores[name].at(*np.indices(last.shape).reshape(2, -1)).reshape(last.shape)
        assert_allclose(np.nan_to_num(found), last @ (expected * scale), rtol=1e-4)


def test_covisit_is_directed_and_never_links_two_users(fit):
    generator = fit("covisit", in_steps([[0, 1, 2], [3], [0], [2]], 4), reach=5, **PLAIN)
    assert np.nan_to_num(table(generator))[1:].tolist() == [[0] * 4, [0, 1, 0.5, 0], [0] * 4]


def test_covisit_weighs_a_rare_kind_of_event_more(fit):
    history = in_steps([[0, 1], [0, 2], [0]], 3, kinds=("click", "order"))
    history = with_events(history, kind=np.array([0, 0, 0, 1, 0]))
    # Four clicks to one order: an order weighs the root of four.
    assert table(fit("covisit", history, **PLAIN))[2, 1:].tolist() == [1, 2]


def test_covisit_weighs_a_step_less_after_a_long_pause(fit):
    history = in_steps([[0, 1], [0, 2], [0, 3], [0]], 4)
    history = with_events(history, time=np.array([0, 0.01, 1, 2, 3, 300, 400]))
    soon, usual, late = table(fit("covisit", history, pause=1, **PLAIN))[3, 1:]
    assert soon == pytest.approx(1, abs=0.01)
    assert soon > usual > late > 0


def walked(bought, alpha, beta):
    links, buyers = np.zeros((ITEMS, ITEMS)), bought.sum(axis=0)
    for own, i, j in product(bought, range(ITEMS), range(ITEMS)):
        if i != j and own[i] and own[j]:
            links[i, j] += (1 / buyers[i]) ** alpha * (1 / own.sum()) ** alpha / buyers[j] ** beta
    return links


@pytest.mark.parametrize("neighbours", [3, 100])
def test_rp3beta_agrees_with_walking_from_each_item_through_each_buyer(fit, neighbours):
    users = journeys()
    links = walked(decayed(users, 1) > 0, 0.8, 0.4)
    links[links < np.sort(links)[:, [-min(neighbours, ITEMS)]]] = 0
    settings = {"alpha": 0.8, "beta": 0.4, "neighbours": neighbours, "history_half_life": 3}
    assert_scores(fit("rp3beta", in_steps(users, ITEMS), **settings), decayed(users, 3) @ links)


def test_without_an_order_each_of_a_users_items_counts_alike(fit):
    bought = decayed(journeys(), 1) > 0
    history = in_steps([np.flatnonzero(own) for own in bought], ITEMS, ordered=False)
    generator = fit("rp3beta", history, alpha=1, beta=0, neighbours=100)
    assert_scores(generator, bought @ walked(bought, 1, 0))


def test_two_hops_reach_what_never_occurred_together(fit):
    # Item 1 is bought with each of 0, 2 and 3 once, and they with nothing else.
    users = [[[0, 1]], [[1, 2]], [[1, 3]], [0], [2], [3], [4]]
    scores = np.nan_to_num(table(fit("two-hops", in_steps(users, 5))))
    assert_allclose(scores[3], [0, 0, 1 / 3, 1 / 3, 0], rtol=1e-6)
    assert not scores[6].any()


def test_two_hops_are_the_square_of_each_items_shares_of_its_links(fit):
    # On a ring all items have the same buyers, and all users the same length, so no power matters.
    users = [[[item, (item + gap) % ITEMS]] for item in range(ITEMS) for gap in (1, 1, 1, 2, 2, 5)]
    near = sum(n * np.roll(np.eye(ITEMS), gap, 1) for gap, n in [(1, 3), (-1, 3), (2, 2), (-2, 2)])
    links = near @ near / 10**2 * (1 - np.eye(ITEMS))
    generator = fit("two-hops", in_steps(users, ITEMS), fan_out=4, neighbours=100)
    assert_scores(generator, decayed(users, 1) @ links)


def test_attributes_are_the_cosines_of_categories_with_rare_values_counting_more(fit):
    rng = np.random.default_rng(0)
    held = rng.random((ITEMS, 5)) < [0.7, 0.5, 0.4, 0.3, 0.3]
    items = entities(ITEMS, {"tags": [[f"t{n}" for n in np.flatnonzero(row)] for row in held]})
    users = journeys()
    terms = held * np.log((1 + ITEMS) / held.sum(axis=0))
    terms /= np.linalg.norm(terms, axis=1, keepdims=True).clip(1e-9)
    sales = decayed(users, np.inf).sum(axis=0)
    links = (terms @ terms.T) ** 3 * (1 - np.eye(ITEMS)) * np.sqrt(sales + 1)
    settings = {"sharpness": 3, "beta": 0.5, "history_half_life": 1, "neighbours": 100}
    generator = fit("attributes", replace(in_steps(users, ITEMS), items=items), **settings)
    assert_scores(generator, decayed(users, 1) @ links)


def test_item2vec_scores_the_cosine_with_the_mean_of_the_users_items(fit):
    users = journeys()
    alone = [[item] for item in range(ITEMS)]
    scores = table(fit("item2vec", in_steps(users + alone, ITEMS), history_half_life=2))
    cosines, weights = scores[25:], decayed(users, 2)
    assert_allclose(cosines, cosines.T, atol=5e-3)
    assert_allclose(np.diag(cosines), 1, atol=5e-3)
    lengths = np.sqrt(np.einsum("ui,ij,uj->u", weights, cosines, weights))
    assert_allclose(scores[:25], weights @ cosines / lengths[:, None], atol=5e-3)


def test_item2vec_puts_items_together_that_share_contexts_but_never_a_user(fit):
    # Items 0 and 1 each come between 2 and 3, and items 4 and 5 between 6 and 7.
    users = [[2, 0, 3], [2, 1, 3], [6, 4, 7], [6, 5, 7]] * 5
    scores = table(fit("item2vec", in_steps([*users, [0]], 8), factors=8))[-1]
    assert_allclose(scores[[1, 4, 5, 6, 7]], [1, 0, 0, 0, 0], atol=0.01)


@pytest.mark.slow
@pytest.mark.parametrize(
    "items",
    [pytest.param(range(27), marks=pytest.mark.slow), range(5)],
    ids=["every item", "five items"],
)
def test_one_huge_user_changes_nobody_elses_list(fit, name, items):
    if name == "popularity":
        pytest.skip("it counts the bot as one more buyer, which is much in so small a market")
    history = market()
    events = history.events
    log = list(zip(events.user, events.item, events.time, strict=True))
    bot = [(80, item, day) for item in items for day in np.linspace(90, 99.9, 500)]
    flooded = history_of(log + bot, history.users, history.items, roles=history.roles)
    clean, found = (propose(fit(name, one), np.arange(80), 3) for one in (history, flooded))
    assert np.mean(clean == found) > 0.95


def test_popularity_counts_a_huge_user_as_one_buyer(fit):
    log = [(user, 0, 99) for user in range(3)] + [(3, 1, 99)] * 500
    popularity = fit("popularity", history_of(log, entities(4), entities(2)), recent=False)
    assert table(popularity)[0].tolist() == [3, 1]


def test_covisit_says_that_it_needs_an_order(fit):
    generator = fit("covisit", market())
    assert generator.lacks(replace(market(), clock=NoOrder())) == "events in an order"
