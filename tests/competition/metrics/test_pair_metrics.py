"""What every metric of pairs must do, and each one against scikit-learn."""

from dataclasses import replace

import numpy as np
import pytest
from sklearn.metrics import f1_score, log_loss, roc_auc_score

from shortlist.competition.errors import InputError
from shortlist.competition.lists import IdLists
from shortlist.competition.metrics.metric import PAIRS
from shortlist.competition.metrics.registry import METRICS
from shortlist.competition.metrics.scoring import score_each_list
from shortlist.outputs.registry import output_for
from shortlist.runs.comparing.luck import difference
from shortlist.runs.comparing.segments import score_parts
from shortlist.store.intervals import interval

ORACLES = {"logloss": log_loss, "auc": roc_auc_score, "pair-f1": f1_score}

every_metric = pytest.mark.parametrize("name", [n for n in METRICS if METRICS[n].output == PAIRS])


def draw(seed, rows=60):
    """Pairs whose probabilities tie often, the truth, and (pairs,) which are true."""
    random = np.random.default_rng(seed)
    pairs = IdLists.from_dict({n: random.permutation(9)[: 2 + n % 5] for n in range(rows)})
    scores = random.integers(1, 10, len(pairs.codes)) / 10
    true = random.random(len(scores)) < scores
    return replace(pairs, scores=scores), pairs.keep(true), true


def score(name, prediction, truth):
    return output_for(METRICS[name](1)).score(prediction, truth, skip_empty=True)


@every_metric
@pytest.mark.parametrize("weighed", [False, True])
def test_agrees_with_scikit_learn_and_counts_rows_with_no_true_item(name, weighed):
    prediction, truth, true = draw(0)
    weights = 1 + weighed * np.arange(len(truth)) % 3
    assert (truth.lengths == 0).any()
    submitted = METRICS[name](1).submitted(prediction.scores)
    expected = ORACLES[name](true, submitted, sample_weight=weights[prediction.rows])
    shuffled = prediction.take(np.arange(len(truth))[::-1])
    result = score(name, shuffled, replace(truth, weights=weights if weighed else None))
    assert result.value == pytest.approx(expected)
    assert [result.per_user.mean(), result.per_item.sum()] == pytest.approx([expected] * 2)


@every_metric
def test_the_interval_is_as_wide_as_the_scores_of_other_draws_spread(name):
    results = [score(name, *draw(seed)[:2]) for seed in range(60)]
    low, high = np.mean([interval(result.per_user) for result in results], axis=0)
    assert (high - low) / 4 == pytest.approx(np.std([one.value for one in results]), rel=0.3)


@pytest.mark.parametrize("name", ["logloss", "auc"])
def test_leaving_out_hard_pairs_or_rows_is_never_better(name):
    prediction, truth, true = draw(1)
    whole, gain = score(name, prediction, truth).value, METRICS[name].gain
    surprises = true & (prediction.scores < 0.4)
    assert gain(score(name, prediction.keep(~surprises), truth).value) < gain(whole)
    buyers = prediction.take(np.flatnonzero(truth.lengths))
    assert gain(score(name, buyers, truth).value) < gain(whole)


def test_f1_counts_a_true_pair_that_is_left_out_and_a_false_one_for_a_row():
    truth = IdLists.from_dict({"u": "a b", "v": ""})
    only_a = replace(IdLists.from_dict({"u": "a"}), scores=np.ones(1))
    assert score("pair-f1", only_a, truth).value == f1_score([1, 1, 0], [1, 0, 1])


@every_metric
def test_the_better_prediction_wins_a_comparison(name):
    good, truth, _ = draw(2, rows=300)
    bad = replace(good, scores=1 - good.scores)
    a, b = ([score(name, lists, truth)] for lists in (bad, good))
    assert (difference(a, b).verdict, difference(b, a).verdict) == ("B is better", "A is better")


@every_metric
def test_lists_are_refused_and_the_label_has_no_k(name):
    _, truth, _ = draw(3)
    assert "@" not in str(METRICS[name](5))
    with pytest.raises(InputError, match="needs a number for each pair"):
        score(name, truth, truth)


def test_log_loss_clips_certainty_as_scikit_learn_does_and_refuses_more():
    pairs, truth = IdLists.from_dict({"u": "a b c"}), IdLists.from_dict({"u": "a c"})
    certain = replace(pairs, scores=np.array([0.0, 1, 1]))
    assert score("logloss", certain, truth).value == pytest.approx(log_loss([1, 0, 1], [0.0, 1, 1]))
    with pytest.raises(InputError, match=r"gives 1\.5 to 'u' and 'b'"):
        score("logloss", replace(pairs, scores=np.array([0, 1.5, 1])), truth)


def test_list_auc_is_the_mean_of_each_lists_auc():
    lists, truth, true = draw(4)
    by_row = np.split(true, lists.offsets[1:-1])
    mixed = [row for row, labels in enumerate(by_row) if 0 < labels.sum() < len(labels)]
    expected = [roc_auc_score(by_row[row], -np.arange(len(by_row[row]))) for row in mixed]
    result = score_each_list(lists, truth.take(np.array(mixed)), METRICS["list-auc"](9))
    assert result.per_user == pytest.approx(expected)


def test_a_segment_of_one_class_has_no_auc_and_the_others_keep_theirs():
    pairs = replace(IdLists.from_dict({"u": "a b", "v": "a b"}), scores=np.array([0.9, 0.1] * 2))
    parts = {"mixed": IdLists.from_dict({"u": "a"}), "false": IdLists.from_dict({"v": ""})}
    found = score_parts(pairs, parts, METRICS["auc"](1))
    assert {name: one.value for name, one in found.items()} == {"mixed": 1}


def test_runs_that_leave_out_different_lists_are_still_compared():
    truth = IdLists.from_dict({"u": "a", "v": "a"})
    lists = {"u": "a", "v": "b a"}, {"u": "a b", "v": "b a"}
    a, b = ([score("list-auc", IdLists.from_dict(one), truth)] for one in lists)
    assert (difference(a, b).a, difference(a, b).b) == (0, 1 / 2)
