from collections import Counter

import numpy as np
import pytest
from scipy import sparse

from shortlist.competition.metrics.average_precision import AveragePrecision
from shortlist.ensembles.blend import Ranking, fill, fuse, search_weights


def random_lists(seed, *widths):
    """With gaps and repeated ids, as a teammate's file may have."""
    rng = np.random.default_rng(seed)
    return [rng.integers(-1, 9, (40, width)).astype(np.int32) for width in widths]


def padded(items, k):
    return (items + [-1] * k)[:k]


def by_place(*lists):
    return [Ranking.by_place(top) for top in lists]


@pytest.mark.parametrize("k", [1, 4, 1000])
@pytest.mark.parametrize("weights", [(1, 1, 1), (0.61, 0, 0.17), (0, 0, 0)])
def test_fusing_agrees_with_adding_up_each_items_best_places(weights, k):
    lists = random_lists(0, 3, 6, 5)
    for row, found in enumerate(fuse(by_place(*lists), weights, k).tolist()):
        votes = Counter()
        for top, weight in zip(lists, weights, strict=True):
            for item in set(top[row].tolist()) - {-1}:
                votes[item] += weight / (4 + top[row].tolist().index(item))
        best = sorted((+votes).values(), reverse=True)[:k]
        assert found == padded([*dict.fromkeys(found[: len(best)])], k)
        assert [votes[item] for item in found[: len(best)]] == pytest.approx(best)


def test_items_with_equal_votes_come_in_the_order_of_their_ids():
    assert fuse(by_place(np.array([[7, 2]]), np.array([[2, 7]])), [1, 1], 2).tolist() == [[2, 7]]


def test_scores_are_scaled_to_run_from_one_down_to_zero():
    ranking = Ranking.by_score(np.array([[5, 6, 7, -1]]), np.array([[10, 9, -10, -99.0]]))
    assert ranking.values[0, :3] == pytest.approx([1, 0.95, 0], abs=0.002)


@pytest.mark.parametrize(("weights", "expected"), [((1, 1), [1, 0, 2]), ((1, 9), [2, 1, 0])])
def test_a_close_second_in_both_lists_beats_the_first_of_either(weights, expected):
    first = Ranking.by_score(np.array([[0, 1, 2]]), np.array([[100, 90, 0.0]]))
    second = Ranking.by_score(np.array([[2, 1, 0]]), np.array([[-1, -2, -5.0]]))
    # Scaled, items 0, 1 and 2 get 1, 0.9 and 0 from the first, and 0, 0.75 and 1 from the second.
    assert fuse([first, second], weights, 3).tolist() == [expected]


@pytest.mark.parametrize("scores", [[3, 3, 3], [9, 1, 1], [1e30, 1, 0]])
def test_one_member_alone_keeps_its_order_and_its_last_item(scores):
    ranking = Ranking.by_score(np.array([[8, 5, 2, -1]]), np.array([[*scores, np.nan]]))
    assert fuse([ranking], [1], 4).tolist() == [[8, 5, 2, -1]]


@pytest.mark.parametrize("k", [1, 4, 1000])
@pytest.mark.parametrize("width", [0, 2, 6])
def test_filling_keeps_the_order_and_drops_gaps_and_repeats(width, k):
    first, rest = random_lists(1, width, 5)
    assert fill(first, rest, k).tolist() == [
        padded([item for item in dict.fromkeys(row) if item != -1], k)
        for row in np.hstack([first, rest]).tolist()
    ]


def ones_at(items):
    return sparse.csr_array(np.eye(300, dtype=np.float32)[items])


@pytest.mark.parametrize("start", [None, [1, 0]])
def test_the_search_gives_weight_to_the_member_that_is_right_about_many_items(start):
    bought = np.arange(100)
    wrong, right = np.tile([250, 251], (100, 1)), np.column_stack([bought, bought + 100])
    weights = search_weights([by_place(wrong, right)], ones_at(bought), AveragePrecision(2), start)
    assert sum(weights) == pytest.approx(1, abs=1e-3)
    assert fuse(by_place(wrong, right), weights, 2)[:, 0].tolist() == bought.tolist()


def test_the_search_does_not_chase_one_lucky_item():
    usual, lucky = np.tile([1, 2], (100, 1)), np.tile([0, 3], (100, 1))
    assert search_weights(
        [by_place(usual, lucky)], ones_at(np.zeros(100, int)), AveragePrecision(2), start=[1, 0]
    ) == [1, 0]


def test_a_member_that_narrowly_beats_the_start_gets_half_the_weight():
    # Of 100 users with an item each, the start finds the first 49 and the member the other 51.
    bought = np.arange(100)
    start, member = (np.where(hit, bought, 100)[:, None] for hit in (bought < 49, bought >= 49))
    truth = sparse.csr_array(np.eye(100, 101))
    weights = search_weights([by_place(start, member)], truth, AveragePrecision(1), start=[1, 0])
    assert weights == [0.5, 0.5]


def test_the_search_stays_at_its_start_when_nobody_bought():
    assert search_weights(
        [by_place(*random_lists(3, 2, 2))],
        sparse.csr_array((40, 9)),
        AveragePrecision(2),
        start=[0, 1],
    ) == [0, 1]


def noisy_members(seed, *noises):
    """The true item of each of 600 users, and members that see it through more or less noise."""
    rng = np.random.default_rng(seed)
    bought = rng.integers(300, size=600)
    rankings = []
    for noise in noises:
        scores = np.eye(300)[bought] + noise * rng.normal(size=(600, 300))
        top = np.argsort(-scores, axis=1)[:, :20]
        rankings.append(Ranking.by_score(top, np.take_along_axis(scores, top, axis=1)))
    return bought, rankings


def reciprocal_rank(top, bought):
    return ((top[:, :5] == bought[:, None]) / np.arange(1, 6)).sum(axis=1).mean()


@pytest.mark.parametrize("start", [None, [0, 1, 0], [1, 1, 1]])
@pytest.mark.parametrize("noises", [(0.3, 9, 9), (0.35, 0.5, 2), (0.4, 0.4, 0.4)])
def test_on_new_users_the_blend_is_never_clearly_worse_than_its_best_member(noises, start):
    bought, rankings = noisy_members(0, *noises)
    weights = search_weights([rankings], ones_at(bought), AveragePrecision(5), start)
    bought, rankings = noisy_members(1, *noises)
    best = max(reciprocal_rank(ranking.items, bought) for ranking in rankings)
    assert reciprocal_rank(fuse(rankings, weights, 5), bought) > 0.95 * best


def test_members_that_err_apart_blend_to_more_than_any_of_them():
    bought, rankings = noisy_members(0, 0.4, 0.4, 0.4)
    weights = search_weights([rankings], ones_at(bought), AveragePrecision(5), [1, 0, 0])
    bought, rankings = noisy_members(1, 0.4, 0.4, 0.4)
    best = max(reciprocal_rank(ranking.items, bought) for ranking in rankings)
    assert reciprocal_rank(fuse(rankings, weights, 5), bought) > 1.2 * best


def test_the_search_finds_the_same_weights_in_blocks_as_in_one():
    bought, rankings = noisy_members(0, 0.4, 0.4, 0.4)
    blocks = [
        [Ranking(one.items[rows], one.values[rows]) for one in rankings]
        for rows in np.split(np.arange(600), [7, 250])
    ]
    whole, apart = (
        search_weights(own, ones_at(bought), AveragePrecision(5), [1, 0, 0])
        for own in ([rankings], blocks)
    )
    assert whole == apart != [1, 0, 0]
