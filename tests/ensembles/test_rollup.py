import numpy as np
import pytest
from numpy.testing import assert_allclose

from shortlist.competition.entities import Groups
from shortlist.competition.metrics.recall import Recall
from shortlist.competition.requests import Requests
from shortlist.competition.text import text_index
from shortlist.ensembles.ranked import Ranked
from shortlist.ensembles.rollup import RollUp, RollUpSettings
from shortlist.features.feature import Pairs
from shortlist.features.matrix.best import Best
from shortlist.models.popularity import Popularity
from shortlist.outputs.level import GroupLevel
from shortlist.outputs.top_k import TopK
from tests.models.histories import entities, history_of

ITEMS = entities(5, {"topic": [["art"], ["art"], ["art", "code"], ["code"], []]})
GROUPS = Groups(text_index(["1", "2", "3"]), text_index(["art", "code", "food"]), "topic")


class Favourites(Ranked):
    """One model, by which the first user likes items 3 and 0, and the second 4 and 1."""

    models = ("model",)

    def best(self, model, n):
        return Best(np.array([[3, 0], [4, 1]]), np.ones((2, 2)))


def rolled(purchases, **settings):
    history = history_of(purchases, entities(20), ITEMS)
    return history, RollUp.of(history, GROUPS.members(ITEMS), RollUpSettings(**settings))


def test_a_purchase_counts_for_each_of_its_items_groups():
    events = rolled([(0, 2, 91), (1, 4, 92), (1, 3, 93)])[0].rolled_up(GROUPS, repeats=True).events
    found = list(zip(events.user, events.item, events.time, strict=True))
    assert found == [(0, 0, 91), (0, 1, 91), (1, 1, 93)]


@pytest.mark.parametrize(
    ("settings", "art", "code"),
    [
        ({}, 0.1 + 0.2 + 0.3, 0.3 + 0.4),
        ({"sharpness": 2}, 0.01 + 0.04 + 0.09, 0.09 + 0.16),
        ({"spread": 1}, 0.1 + 0.2 + 0.15, 0.15 + 0.4),
    ],
)
def test_a_groups_score_adds_up_its_items_chances(settings, art, code):
    chances = np.array([0.1, 0.2, 0.3, 0.4, 0.9])
    pairs = Pairs(Requests(np.arange(2)), np.zeros(5, int), np.arange(5))
    found = rolled([], **settings)[1].of_probabilities(pairs, chances).values.toarray()
    assert_allclose(found / found.sum(), np.array([[art, code, 0], [0] * 3]) / (art + code), 1e-6)


def test_a_group_whose_items_are_bought_together_is_worth_less_for_each():
    together = [(user, item, 95) for user in range(10) for item in (0, 1)]
    _, roll_up = rolled(together + [(user, 3, 95) for user in range(20)])
    assert roll_up.worth[0, 0] < 0.8 * roll_up.worth[3, 1]


@pytest.mark.parametrize(("repeats", "owner"), [(True, [1, 0, 2]), (False, [0, 2, -1])])
def test_a_list_of_items_becomes_one_of_groups_filled_by_popularity(repeats, owner):
    history, roll_up = rolled([(0, 3, 95)])
    baseline = Popularity().fit(history.rolled_up(GROUPS, repeats=repeats))
    level, output = GroupLevel(baseline, roll_up=roll_up, direct={}), TopK(Recall(3), 3)
    items = Favourites(Requests(np.arange(2)))
    members = output.members(level.of(items), level)
    assert output.blend(members, {"model": 1}).tolist() == [owner, [0, 1, 2]]
