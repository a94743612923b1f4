import numpy as np
import pandas as pd
import pytest
from scipy import sparse

from shortlist.competition.errors import InputError
from shortlist.competition.lists import IdLists
from shortlist.competition.metrics import scoring
from shortlist.competition.metrics.average_precision import AveragePrecision
from shortlist.competition.metrics.scoring import score_each_list


def score(prediction, truth, k=50, **options):
    return score_each_list(
        IdLists.from_dict(prediction), IdLists.from_dict(truth), AveragePrecision(k), **options
    )


@pytest.mark.parametrize("seed", range(60))
def test_map_agrees_with_ml_metrics_whatever_the_row_order(seed):
    ml_metrics = pytest.importorskip("ml_metrics")
    rng, items = np.random.default_rng(seed), list("abcdefgh")
    users, k = range(1 + seed % 8), 1 + seed % 12
    predictions = [rng.choice(items, rng.integers(11)).tolist() for _ in users]
    truths = [rng.permutation(items)[: rng.integers(1, 9)].tolist() for _ in users]
    result = score(dict(reversed(list(enumerate(predictions)))), dict(enumerate(truths)), k)
    assert result.value == pytest.approx(ml_metrics.mapk(truths, predictions, k))


@pytest.mark.parametrize(
    ("prediction", "truth", "expected"),
    [
        ("1 1 2", "1 2", (1 + 2 / 3) / 2),
        ("a", "a a", 1),
        (range(50), range(60), 1),
        ("a", "a b c d", 1 / 4),
        ("7 12e3 NA 007", "007", 1 / 4),
        ("", "a", 0),
    ],
)
def test_small_cases_match_a_hand_calculation(prediction, truth, expected):
    assert score({"u": prediction}, {"u": truth}).value == pytest.approx(expected)


@pytest.mark.parametrize(("skip_empty", "expected"), [(False, 1 / 3), (True, 1 / 2)])
def test_missing_extra_and_empty_users_are_counted(skip_empty, expected):
    prediction = {"right": "a", "empty": "a", "extra": "a"}
    result = score(prediction, {"right": "a", "empty": "", "missing": "a"}, skip_empty=skip_empty)
    assert (result.value, result.missing, result.extra, result.empty) == (expected, 1, 1, 1)


def test_users_keep_their_scores_across_blocks(monkeypatch):
    monkeypatch.setattr(scoring, "SLOTS_PER_BLOCK", 4)
    result = score({1: "a b", 2: "b a", 3: "b", 5: "a"}, dict.fromkeys([5, 4, 3, 2, 1], "a"))
    assert result.per_user.tolist() == [1, 0, 0, 0.5, 1]


def test_padding_earns_nothing_even_where_the_last_item_is_true():
    truth = sparse.csr_array(np.array([[0, 1, 1.0], [0, 0, 0]]))
    assert AveragePrecision(5).of_top(np.array([[-1, 1], [0, -1]]), truth).tolist() == [0.25, 0]
    assert AveragePrecision(5).of_top(np.zeros((2, 0), int), truth).tolist() == [0, 0]


@pytest.mark.parametrize(("truth", "k"), [({"u": "a"}, 0), ({"u": "a"}, 1001), ({}, 5)])
def test_a_bad_k_or_no_truth_is_refused(truth, k):
    with pytest.raises(InputError):
        score({"u": "a"}, truth, k)


def test_lists_convert_to_another_numbering():
    lists = IdLists.from_dict({"u": "c x a", "v": "a a"})
    users, ids = pd.Index(["v", "w", "u"]), pd.Index(["a", "b", "c"])
    top = lists.top(users, ids, 2)
    assert top.tolist() == [[0, 0], [-1, -1], [2, -1]]
    assert lists.matrix(users, ids).toarray().tolist() == [[1, 0, 0, 0], [0] * 4, [1, 0, 1, 1]]
    assert IdLists.from_top(users, top, ids).to_dict() == {"v": ["a", "a"], "w": [], "u": ["c"]}
