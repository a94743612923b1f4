"""What every metric of lists must do, and each one against an outside library or brute force."""

import ir_measures
import numpy as np
import pandas as pd
import pytest

from shortlist.competition.errors import InputError
from shortlist.competition.lists import IdLists
from shortlist.competition.metrics.metric import PAIRS
from shortlist.competition.metrics.registry import METRICS
from shortlist.competition.metrics.scoring import score_each_list

ITEMS = [f"i{n}" for n in range(12)]
USERS = [f"u{n}" for n in range(60)]
OTTO_WEIGHTS = {"clicks": 0.1, "carts": 0.3, "orders": 0.6}

every_metric = pytest.mark.parametrize("name", [n for n in METRICS if METRICS[n].output != PAIRS])
cut_at_k = pytest.mark.parametrize("name", [n for n in METRICS if METRICS[n].at_k])
several_depths = pytest.mark.parametrize("k", [1, 3, 20])


def random_lists(seed, rows=USERS, shortest=1, longest=8):
    random = np.random.default_rng(seed)
    lengths = random.integers(shortest, longest + 1, len(rows))
    return {
        row: random.permutation(ITEMS)[:n].tolist() for row, n in zip(rows, lengths, strict=True)
    }


def score(name, prediction, truth, k=5, targets=None):
    metric = METRICS[name](k, targets)
    return score_each_list(IdLists.from_dict(prediction), IdLists.from_dict(truth), metric)


@cut_at_k
def test_the_truth_itself_scores_1_and_wrong_or_no_items_score_0(name):
    truth = random_lists(0, longest=5)
    assert score(name, truth, truth).value == pytest.approx(1)
    assert score(name, dict.fromkeys(USERS, "x y"), truth).value == 0
    assert score(name, dict.fromkeys(USERS, ""), truth).value == 0


@cut_at_k
def test_an_empty_truth_earns_nothing(name):
    result = score(name, {"u": "a", "v": "", "w": "a"}, {"u": "", "v": "", "w": "a"})
    assert result.per_user[:2].tolist() == [0, 0]


@cut_at_k
def test_slots_past_k_change_nothing(name):
    prediction, truth = random_lists(1), random_lists(2)
    cut = {user: items[:3] for user, items in prediction.items()}
    assert score(name, prediction, truth, 3).value == score(name, cut, truth, 3).value > 0


@every_metric
def test_a_repeated_id_is_worth_as_much_as_a_wrong_one(name):
    truth = {"u": "a b c"}
    assert score(name, {"u": "a a b"}, truth).value == score(name, {"u": "a x b"}, truth).value


@every_metric
def test_a_hit_is_never_worth_more_further_down(name):
    truth = {"u": "a b"}
    values = [score(name, {"u": ids}, truth).value for ids in ("a x y", "x a y", "x y a")]
    assert values == sorted(values, reverse=True)


@every_metric
def test_the_order_of_rows_and_of_true_items_changes_nothing(name):
    prediction, truth = random_lists(3), random_lists(4)
    backwards = {user: items[::-1] for user, items in reversed(truth.items())}
    expected = score(name, prediction, truth).value
    assert score(name, prediction, backwards).value == pytest.approx(expected)


@cut_at_k
def test_lists_in_memory_score_as_their_file_does(name):
    prediction, truth = random_lists(5, shortest=0), random_lists(6, shortest=0)
    users, ids, metric = pd.Index(USERS), pd.Index(ITEMS), METRICS[name](5)
    relevant = IdLists.from_dict(truth).matrix(users, ids)
    worth = metric.of_top(IdLists.from_dict(prediction).top(users, ids, 8), relevant)
    assert ((worth >= 0) & (worth <= 1 + 1e-12)).all()
    per_user = worth * metric.shares(users, np.diff(relevant.indptr))
    assert per_user == pytest.approx(score(name, prediction, truth).per_user)


@several_depths
@pytest.mark.parametrize(
    ("name", "measure"), [("ndcg", "nDCG"), ("recall", "R"), ("hit", "Success"), ("mrr", "RR")]
)
def test_agrees_with_ir_measures_for_every_user(name, measure, k):
    prediction, truth = random_lists(7), random_lists(8)
    labels = {user: dict.fromkeys(items, 1) for user, items in truth.items()}
    ranked = {
        user: {item: -float(place) for place, item in enumerate(items)}
        for user, items in prediction.items()
    }
    found = ir_measures.iter_calc([getattr(ir_measures, measure) @ k], labels, ranked)
    result = score(name, prediction, truth, k)
    ours = dict(zip(result.users, result.per_user, strict=True))
    assert ours == pytest.approx({row.query_id: row.value for row in found})


@several_depths
def test_f1_is_the_harmonic_mean_of_precision_and_recall(k):
    prediction, truth = random_lists(9, shortest=0), random_lists(10)
    expected = []
    for user in USERS:
        listed, true = set(prediction[user][:k]), set(truth[user])
        hits = len(listed & true)
        expected.append(2 / (len(listed) / hits + len(true) / hits) if hits else 0)
    assert score("f1", prediction, truth, k).per_user == pytest.approx(expected)


@several_depths
def test_pooled_recall_with_targets_is_ottos_score(k):
    rows = [f"{user}_{kind}" for user in USERS for kind in OTTO_WEIGHTS]
    prediction, truth = random_lists(11, rows[5:]), random_lists(12, rows, shortest=0)
    expected = 0
    for kind, weight in OTTO_WEIGHTS.items():
        own = [row for row in rows if row.endswith(kind)]
        hits = sum(len({*prediction.get(row, [])[:k]} & {*truth[row]}) for row in own)
        expected += weight * hits / sum(min(k, len(truth[row])) for row in own)
    result = score("pooled-recall", prediction, truth, k, OTTO_WEIGHTS)
    assert result.value == pytest.approx(expected)


def test_a_row_of_no_target_is_refused():
    with pytest.raises(InputError, match="'1_likes' ends in none of _clicks"):
        score("pooled-recall", {"1_likes": "a"}, {"1_likes": "a"}, targets=OTTO_WEIGHTS)
