import numpy as np
import pytest
from scipy import sparse
from scipy.special import expit, logit
from shortlist.ensembles.ranker import Ranker, RankerSettings, Sampler

from shortlist.ensembles.demand import Sales
from shortlist.ensembles.pool import Pool, PoolSettings
from shortlist.features.feature import Feature
from tests.models.histories import entities, history_of

USERS, ITEMS = 6000, 40
DEMAND = np.geomspace(0.06, 0.004, ITEMS)
LIKES = np.random.default_rng(2).random((USERS, ITEMS)) < 0.2
CHANCE = DEMAND * np.where(LIKES, 3, 0.5)


class Taste(Feature):
    name = "taste"

    def columns(self, pairs):
        return {"likes": LIKES[pairs.user, pairs.item].astype(float)}


def pool_of(history, demand=DEMAND, k=80):
    return Pool(history, demand, [], [Taste().fit(history)], PoolSettings(demand_multiple=1), k)


def trained(negatives):
    """The ranker, its rows, and every pair's features."""
    pool, users = pool_of(history_of([], entities(USERS), entities(ITEMS))), np.arange(USERS)
    bought = np.random.default_rng(1).random(CHANCE.shape) < CHANCE
    sales = Sales(bought.sum(axis=0), np.full(ITEMS, USERS))
    examples = Sampler(pool, sparse.csr_array(bought.astype("f")), sales, negatives, 0)(users)
    assert examples.positives == bought.sum()
    candidates = pool.gather(users)
    ranker = Ranker.fit([examples], "seen", RankerSettings(), 0)
    return ranker, examples, pool.describe(candidates, candidates.pairs)


@pytest.mark.parametrize("negatives", [2, 10])
def test_probabilities_are_calibrated_however_many_negatives_are_dropped(negatives):
    ranker, examples, columns = trained(negatives)
    assert len(examples.labels) / examples.positives == pytest.approx(negatives + 1, rel=0.1)
    found = ranker.probabilities(columns, np.tile(DEMAND, USERS)).reshape(USERS, ITEMS)
    for taste in LIKES, ~LIKES:
        for place in np.arange(ITEMS) < 10, np.arange(ITEMS) >= 10:
            part = taste & place
            assert found[part].mean() == pytest.approx(CHANCE[part].mean(), rel=0.1)


def test_features_are_matched_by_name_and_their_contributions_explain_the_lift():
    ranker, _, columns = trained(2)
    columns, demand = {name: column[:ITEMS] for name, column in columns.items()}, DEMAND
    found = ranker.probabilities(columns, demand)
    assert found.tolist() == ranker.probabilities(dict(reversed(columns.items())), demand).tolist()
    moves = sum(ranker.contributions(columns, ITEMS).values())
    assert np.ptp(logit(found) - logit(demand) - moves) < 1e-6
    assert max(ranker.gains(), key=ranker.gains().get) == "likes"


def test_the_forecast_moves_the_odds_and_leaves_the_lift():
    ranker, _, columns = trained(2)
    columns = {name: column[:ITEMS] for name, column in columns.items()}
    before, after = (ranker.probabilities(columns, expit(logit(DEMAND) + n)) for n in (0, 1))
    assert logit(after) - logit(before) == pytest.approx(np.ones(ITEMS))


def test_with_nothing_to_learn_from_it_gives_the_forecast():
    ranker = Ranker.fit([], "seen", RankerSettings(), 0)
    assert ranker.probabilities({}, DEMAND) == pytest.approx(DEMAND)
    assert ranker.gains() == ranker.contributions({}, ITEMS) == {}


def test_the_pool_leaves_out_owned_and_unavailable_items():
    items = entities(4, created=np.array([0, 0, 0, 200.0]))
    history = history_of([(0, 0, 1), (0, 1, 1), (0, 2, 1), (1, 2, 1)], entities(3), items)
    pairs = pool_of(history, np.array([0.1, 0.2, 0.3, 0.4]), k=2).gather(np.arange(3)).pairs
    assert list(zip(pairs.user, pairs.item, strict=True)) == [(1, 0), (1, 1), (2, 1), (2, 2)]
