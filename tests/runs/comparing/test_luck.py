"""The verdict, on simulated recipes whose true difference is known."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from shortlist.competition.lists import IdLists
from shortlist.competition.metrics.average_precision import AveragePrecision
from shortlist.competition.metrics.scoring import Score, score_each_list
from shortlist.runs.comparing.luck import (
    advice_if_unclear,
    as_one_item,
    difference,
    mean_difference,
)
from shortlist.store.intervals import interval

USERS = 8000
RANDOM = np.random.default_rng(0)
EASE_OF_USER = RANDOM.beta(0.5, 3.3, USERS)  # how well each can be predicted; 0.13 on average
# As on Hahow, the best seller has a tenth of the purchases.
FEW_ITEMS = RANDOM.geometric(0.1, USERS)
MANY_ITEMS = RANDOM.integers(0, 3000, USERS)
WINS = "A is better", "B is better"


def scored(per_user, bought=MANY_ITEMS):
    per_item = pd.Series(per_user).groupby(bought[: len(per_user)]).sum() / len(per_user)
    return Score(per_user.mean(), pd.RangeIndex(len(per_user)), per_user, per_item, 0, 0, 0)


def run(seed, gain=0.0, bought=FEW_ITEMS):
    """The seed moves each item's score by about 7%, for all its buyers at once."""
    random = np.random.default_rng(seed)
    by_item = random.normal(1, 0.07, bought.max() + 1)[bought]
    by_user = random.normal(1, 0.2, USERS)
    return scored(EASE_OF_USER * by_item * by_user * (1 + gain / EASE_OF_USER.mean()), bought)


def test_seeds_that_fool_an_interval_over_users_rarely_get_a_winner():
    pairs = [(run(2 * n), run(2 * n + 1)) for n in range(60)]
    over_users = [interval(b.per_user - a.per_user) for a, b in pairs]
    assert np.mean([low > 0 or high < 0 for low, high in over_users]) > 0.5
    assert np.mean([difference([a], [b]).verdict in WINS for a, b in pairs]) <= 0.1


def test_a_true_gain_of_a_hundredth_is_still_found():
    verdicts = [difference([run(2 * n)], [run(2 * n + 1, 0.01)]).verdict for n in range(60)]
    assert verdicts.count("B is better") >= 54


def test_a_gain_on_the_best_seller_alone_is_not_taken_for_a_seeds():
    a = run(0)
    b = scored(a.per_user * np.where(FEW_ITEMS == 1, 1.8, 1), FEW_ITEMS)
    assert difference([a], [b]).verdict == "B is better"


def test_items_that_move_together_are_one_piece_of_evidence():
    a = run(0)
    slightly, greatly = (scored(a.per_user * factor, FEW_ITEMS) for factor in (1.15, 2))
    assert difference([a], [slightly]).verdict == "B is better"
    assert difference([as_one_item(a)], [as_one_item(slightly)]).verdict == "no clear difference"
    assert difference([as_one_item(a)], [as_one_item(greatly)]).verdict == "B is better"


def test_where_many_items_share_the_score_the_seed_costs_little():
    found = difference([run(0, bought=MANY_ITEMS)], [run(1, 0.002, MANY_ITEMS)])
    assert found.seed_error < found.user_error
    assert found.verdict == "B is better"


def test_more_seeds_find_a_gain_that_one_run_a_side_cannot():
    a, b = [run(n) for n in range(8)], [run(n, 0.004) for n in range(8, 16)]
    singly = [difference([x], [y]).verdict for x, y in zip(a, b, strict=True)]
    assert singly.count("B is better") <= 4
    assert difference(a, b).verdict == "B is better"


def test_with_six_runs_the_seeds_interval_is_students():
    a, b = [0.10, 0.12, 0.11], [0.13, 0.16, 0.12]
    found = difference(*([scored(np.full(50, value)) for value in side] for side in (a, b)))
    assert (found.low, found.high) == pytest.approx(stats.ttest_ind(b, a).confidence_interval())


def test_the_advice_names_the_luck_that_hides_the_gain():
    base = run(0)
    seed_noise = np.where(FEW_ITEMS == 1, 1.1, 1)
    by_seed = difference([base], [scored(base.per_user * seed_noise, FEW_ITEMS)])
    assert "three values of --seed" in advice_if_unclear(by_seed, runs=2, folds=0)
    by_users = difference([scored(np.arange(20) % 2)], [scored(np.arange(20) % 3 / 2)])
    assert "which users were scored" in advice_if_unclear(by_users, runs=2, folds=0)


def test_folds_that_agree_add_up_and_folds_that_disagree_do_not():
    def fold(gain):
        return difference([scored(np.zeros(100))], [scored(gain + np.tile([-0.1, 0.1], 50))])

    assert fold(0.015).verdict == "no clear difference"
    assert mean_difference([fold(0.015)] * 4).verdict == "B is better"
    mixed = mean_difference([fold(0.2), fold(-0.1), fold(-0.01)])
    assert (mixed.difference, mixed.verdict) == (pytest.approx(0.03), "no clear difference")
    assert mean_difference([fold(0.03), fold(0.04), fold(0.8)]).verdict == "B is better"


def test_a_score_is_shared_out_among_the_items_that_earned_it():
    prediction = IdLists.from_dict({"u": "a x b", "v": "b", "stranger": "a"})
    truth = IdLists.from_dict({"u": "a b", "v": "b"})
    earned = score_each_list(prediction, truth, AveragePrecision(3)).per_item
    # u scores 5/6, split 3 to 1 between places 1 and 3. v scores 1.
    assert earned.to_dict() == pytest.approx({"a": 5 / 16, "x": 0, "b": 5 / 48 + 1 / 2})
