import numpy as np
from numpy.testing import assert_allclose

from shortlist.competition.history import Roles
from shortlist.features.co_purchase import CoPurchase
from shortlist.features.interests import Interests
from shortlist.features.segments import Segments
from tests.features.grids import every_pair, rich_market, tastes
from tests.models.histories import entities, history_of

TOPIC = np.eye(3)[np.arange(30) % 3]


def damped_purchases(history):
    weights, events = np.zeros(history.shape), history.events
    for user, item, time in zip(events.user, events.item, events.time, strict=True):
        weights[user, item] += 0.5 ** ((100 - time) / 40)
    return np.minimum(weights, 1) / np.sqrt(np.maximum((weights > 0).sum(axis=1), 1))[:, None]


def mean_lift(traits, counts):
    lift = np.zeros(counts.shape)
    for trait, column in np.ndindex(counts.shape):
        by_chance = counts[trait].sum() * counts[:, column].sum() / counts.sum()
        lift[trait, column] = np.log((counts[trait, column] + 3) / (by_chance + 3))
    return np.array([own @ lift / (own.sum() or 1) for own in traits])


def test_co_purchase_lift_agrees_with_counting_pairs_of_different_items():
    history = rich_market()
    bought, counts = damped_purchases(history), np.zeros((30, 30))
    for user, owned, other in np.ndindex(82, 30, 30):
        if owned != other and bought[user, owned]:
            counts[owned, other] += bought[user, other]
    found, taste = every_pair(CoPurchase, history), tastes(history)
    assert_allclose(found["co_purchase_lift"], mean_lift(taste, counts), atol=1e-5)
    by_topic = mean_lift(taste, counts @ TOPIC) @ TOPIC.T
    assert_allclose(found["co_purchase_category_lift"][:, :29], (by_topic)[:, :29], atol=1e-5)


def test_segment_lift_agrees_with_counting_each_segments_purchases():
    history = rich_market()
    likes = history.users.categories["likes"].members.toarray()
    found, counts = every_pair(Segments, history), likes.T @ damped_purchases(history)
    assert_allclose(found["likes_lift"], mean_lift(likes, counts), atol=1e-5)
    by_topic = mean_lift(likes, counts @ TOPIC) @ TOPIC.T
    assert_allclose(found["likes_category_lift"][:, :29], (by_topic)[:, :29], atol=1e-5)


def test_a_users_number_puts_them_with_their_tenth():
    users = entities(101, numbers={"age": np.append(np.arange(100.0), np.nan)})
    log = [(user, int(user >= 10), 99) for user in range(100)]
    lift = every_pair(Segments, history_of(log, users, entities(2)))["age_lift"]
    assert np.sign(lift[:, 0]).tolist() == [1] * 10 + [-1] * 90 + [0]


def interests(likes, topics):
    users, items = entities(len(likes), {"likes": likes}), entities(len(topics), {"topic": topics})
    history = history_of([], users, items, roles=Roles(interests="likes"))
    return every_pair(Interests, history)["interest_in_topic"].tolist()


def test_interests_are_shared_among_those_stated_and_the_items_categories():
    likes, topics = [["art"], ["art", "code"], []], [["art"], ["art", "food"], ["food"], []]
    assert interests(likes, topics) == [[1, 0.5, 0, 0], [0.5, 0.25, 0, 0], [0, 0, 0, 0]]


def test_an_interest_that_is_a_path_names_each_of_its_parts():
    assert interests([["art_sketch"]], [["art"], ["sketch"], ["food"]]) == [[1, 1, 0]]


def test_an_interest_with_an_underscore_names_the_category_of_that_name():
    assert interests([["sci_fi"], ["drama"]], [["sci_fi"], ["drama"]]) == [[1, 0], [0, 1]]


def test_the_words_of_a_users_text_are_segments_too():
    users = entities(41, text={"bio": ["keen cook"] * 20 + ["loves guitar"] * 20 + ["a cook"]})
    log = [(user, user // 20, 99) for user in range(40)]
    lift = every_pair(Segments, history_of(log, users, entities(2)))["user_text_lift"]
    assert np.sign(lift[[0, 20, 40]]).tolist() == [[1, -1], [-1, 1], [1, -1]]
