import numpy as np
import pytest
from numpy.testing import assert_allclose

from shortlist.competition.entities import Groups
from shortlist.competition.text import text_index
from tests.models.histories import NEWCOMER, entities, history_of, market, table


@pytest.mark.parametrize("prior", [True, False])
def test_scores_match_counting_by_hand(fit, prior):
    history = market()
    bought = history.bought.toarray()[:, :27]

    def shares(rows):
        return (rows.sum(axis=0) + 1 / 27) / (rows.sum() + 1)

    expected = np.tile(shares(bought) if prior else np.ones(27), (NEWCOMER + 1, 1))
    for field in history.users.categories.values():
        holds = field.members.toarray() > 0
        base = shares(bought[holds.any(axis=1)])
        for user in range(NEWCOMER + 1):
            for value in np.flatnonzero(holds[user]):
                theirs = bought[holds[:, value]]
                chance = (theirs.sum(axis=0) + 20 * base) / (theirs.sum() + 20)
                expected[user] *= (chance / base) ** (1 / holds[user].sum())
    generator = fit("naive-bayes", history, prior=prior, smoothing=20, recent=False)
    assert_allclose(np.exp(table(generator)[: NEWCOMER + 1, :27]), expected, 1e-4)


def test_having_a_profile_says_nothing_by_itself(fit):
    users = entities(100, {"job": [["cook"]] * 30 + [[]] * 70})
    purchases = [(user, int(user >= 25), 90) for user in range(100)]
    generator = fit("naive-bayes", history_of(purchases, users, entities(2)), recent=False)
    assert_allclose(np.exp(table(generator, [0])), [[0.25, 0.75]], atol=0.01)


def test_a_value_that_no_buyer_has_is_skipped(fit):
    users = entities(4, {"job": [["cook"], ["vet"], ["cook", "poet"], ["poet"]]})
    scores = table(fit("naive-bayes", history_of([(0, 0, 90), (1, 1, 90)], users, entities(2))))
    assert scores[2].tolist() == scores[0].tolist()
    assert np.isnan(scores[3]).all()


def test_it_ranks_groups_as_it_does_items(fit):
    names = text_index(["guitar", "python", "baking"])
    history = market().rolled_up(Groups(text_index(["1", "2", "3"]), names, "topic"), repeats=True)
    likes = history.users.categories["likes"].members
    devoted = np.flatnonzero(likes.sum(axis=1) == 1)
    best = fit("naive-bayes", history, prior=False, fields=["likes"]).propose(devoted, 1)
    assert best[:, 0].tolist() == (devoted % 3).tolist()
