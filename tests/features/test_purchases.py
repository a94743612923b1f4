"""Features of what a user has bought, against plain loops."""

from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose

from shortlist.competition.requests import Requests
from shortlist.features.affinity import Affinity
from shortlist.features.feature import Pairs
from shortlist.features.habits import Habits
from shortlist.features.repeats import Repeats
from shortlist.features.store import Store
from shortlist.features.text import tfidf
from shortlist.features.text_similarity import TextSimilarity
from shortlist.features.trends import Trends
from tests.features.grids import every_pair, rich_market, tastes
from tests.models.histories import entities, history_of


def test_repeats_agree_with_counting_each_users_visits():
    rng = np.random.default_rng(0)
    log = [(rng.integers(5), rng.integers(6), rng.uniform(88, 100)) for _ in range(70)]
    found = every_pair(Repeats, history_of(log, entities(5), entities(7), repeats=True))
    for user, item in np.ndindex(5, 7):
        visits = sorted({100 - int(t) for u, _, t in log if u == user})
        lines = {(i, 100 - int(t)) for u, i, t in log if u == user}
        ages = sorted(age for i, age in lines if i == item)
        own = {name: column[user, item] for name, column in found.items()}
        repeated = len(lines) - len({i for i, _ in lines})
        assert own["user_repeat_rate"] == pytest.approx(repeated / len(lines))
        if not ages:
            assert np.isnan([own["times_bought"], own["days_since_bought"], own["overdue"]]).all()
            continue
        interval = np.diff(ages).mean() if len(ages) > 1 else np.nan
        weights = [0.8**ago for ago in range(len(visits))]
        expected = {
            "times_bought": len(ages),
            "days_since_bought": ages[0],
            "visits_since_bought": visits.index(ages[0]),
            "share_of_visits": len(ages) / (visits.index(ages[-1]) + 2),
            "recent_times_bought": sum(0.5 ** (age / 20) for age in ages),
            "recent_share": np.average(np.isin(visits, ages), weights=weights),
            "latest_share": np.average(
                np.isin(visits, ages), weights=0.5 ** np.arange(len(visits))
            ),
            "days_between_purchases": interval,
            "overdue": (ages[0] + 5) / interval,
        }
        assert {name: own[name] for name in expected} == pytest.approx(expected, nan_ok=True)


def test_trends_tell_a_rising_item_from_a_fading_one():
    log = [(0, 0, 70), (0, 0, 70), (0, 0, 92), (0, 1, 99)]
    found = every_pair(Trends, history_of(log, entities(1), entities(3)))
    assert np.sign(found["short_trend"][0]).tolist() == [-1, 1, 0]
    assert np.sign(found["long_trend"][0]).tolist() == [-1, 1, 0]
    assert found["unsold"][0].tolist() == [0, 0, 1]


def test_affinity_is_the_share_of_a_users_taste_in_the_items_category():
    history = rich_market()
    taste, topic = tastes(history), np.arange(30) % 3
    expected = [[row[topic == t].sum() / (row.sum() or 1) for t in topic] for row in taste]
    assert_allclose(every_pair(Affinity, history)["same_topic"], expected, atol=1e-6)


def test_affinity_by_an_events_category_is_the_chance_that_user_and_item_share_it():
    history = history_of([(0, 0, 1), (0, 0, 2), (0, 1, 3), (1, 1, 4)], entities(2), entities(2))
    events = replace(history.events, categories={"channel": np.array([0, 1, 1, -1])})
    found = every_pair(Affinity, replace(history, events=events))["same_event_channel"]
    assert_allclose(found, [[1 / 3 * 1 / 2 + 2 / 3 * 1 / 2, 2 / 3], [0, 0]], rtol=1e-6)


def test_habits_set_an_items_numbers_against_the_users_means():
    history = rich_market()
    events, found = history.events, every_pair(Habits, history)
    price = history.items.numbers["price"]
    price = np.nan_to_num(price, nan=np.nanmedian(price))
    paid, height = events.numbers["paid"], history.users.numbers["height"]

    def means(values, owners, count):
        owned = [values[(owners == owner) & ~np.isnan(values)] for owner in range(count)]
        return np.array([own.mean() if len(own) else np.nan for own in owned])

    sides = {
        "item_price": (means(price[events.item], events.user, 82), price),
        "item_free": (means(1.0 * (price == 0)[events.item], events.user, 82), price == 0),
        "event_paid": (means(paid, events.user, 82), means(paid, events.item, 30)),
        "buyers_height": (height, means(height[events.user], events.item, 30)),
    }
    for name, (by_user, by_item) in sides.items():
        assert_allclose(found[f"{name}_gap"], by_item - by_user[:, None], atol=1e-9)


def test_likeness_is_the_mean_and_nearly_the_largest_cosine_to_other_owned_items():
    history = rich_market()
    found = {
        name: np.nan_to_num(column) for name, column in every_pair(TextSimilarity, history).items()
    }
    words = tfidf(history.items, Store()).weights.toarray()
    words /= np.linalg.norm(words, axis=1, keepdims=True)
    for user, item in np.ndindex(82, 29):
        owned = set(history.events.item[history.events.user == user])
        cosines = [words[item] @ words[other] for other in owned - {item}]
        mean, largest = sum(cosines) / max(len(owned), 1), max(cosines, default=0)
        assert found["text_likeness"][user, item] == pytest.approx(mean, abs=1e-5)
        ceiling = largest * len(cosines) ** (1 / 6)
        assert largest - 1e-5 <= found["nearest_text"][user, item] <= ceiling + 1e-5


def test_an_identical_text_is_seen_as_such_far_outside_the_best_sellers():
    def word(number):
        return "".join("bcdfghjklm"[int(digit)] for digit in f"{number:04}")

    texts = [f"thing{word(item)} kind{word(item // 10)}" for item in range(3000)]
    texts[2999] = texts[2500]
    best_sellers = [
        (user, item, 95) for item in range(2400) for user in (item % 50, 50 + item % 49)
    ]
    history = history_of(
        [*best_sellers, (99, 2500, 95)], entities(100), entities(3000, text={"about": texts})
    )
    pairs = Pairs(Requests(np.array([99])), np.zeros(3, int), np.array([7, 2501, 2999]))
    for unrelated, same_kind, identical in TextSimilarity().fit(history).columns(pairs).values():
        assert np.isnan(unrelated)
        assert 0 < same_kind < identical == pytest.approx(1)
