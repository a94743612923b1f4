"""Metrics on a graded truth, against scikit-learn, LightGBM and brute force."""

from itertools import combinations

import lightgbm
import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import ndcg_score

import shortlist
from shortlist.competition.errors import InputError

USERS, ITEMS = 40, 9


def table(seed, levels=1000, lowest=0):
    """A row for each pair, with a grade, and one of so many `levels` of score."""
    random = np.random.default_rng(seed)
    user, item = np.divmod(np.arange(USERS * ITEMS), ITEMS)
    grade = np.where(item == 0, 2, random.integers(lowest, 4, len(user)))
    score = random.permutation(len(user)) % levels
    rows = pd.DataFrame({"user": user, "item": item + 100, "grade": grade, "score": score})
    return rows.astype({"user": str, "item": str})


def scored(rows, metric, k=None):
    prediction, truth = rows.drop(columns="grade"), rows.drop(columns="score")
    return shortlist.score(prediction, truth, k, metric=metric)


@pytest.mark.parametrize("k", [1, 4, 20])
@pytest.mark.parametrize("levels", [3, 1000])
@pytest.mark.parametrize("metric", ["ndcg", "ndcg-linear"])
def test_both_gains_agree_with_scikit_learn_with_and_without_ties(metric, levels, k):
    rows = table(0, levels)
    grades, scores = (rows[name].to_numpy().reshape(USERS, ITEMS) for name in ("grade", "score"))
    gains = 2**grades - 1 if metric == "ndcg" else grades
    assert scored(rows, metric, k) == pytest.approx(ndcg_score(gains, scores, k=k))


@pytest.mark.parametrize(
    ("metric", "gains"), [("ndcg", {}), ("ndcg-linear", {"label_gain": [0, 1, 2, 3]})]
)
def test_both_gains_agree_with_lightgbm(metric, gains):
    rows = table(1)
    data = lightgbm.Dataset(
        rows[["score"]], rows.grade, group=[ITEMS] * USERS, init_score=rows.score
    )
    options = {"objective": "lambdarank", "eval_at": [4], "verbosity": -1, "num_threads": 1}
    ((_, _, expected, _),) = lightgbm.Booster(options | gains, data).eval_train()
    assert scored(rows, metric, 4) == pytest.approx(expected)


@pytest.mark.parametrize("lowest", [0, 1])
@pytest.mark.parametrize("levels", [3, 1000])
def test_list_auc_compares_every_pair_of_different_grades(levels, lowest):
    rows, expected = table(2, levels, lowest), []
    rows.loc[rows.user == "0", "grade"] = 2  # which has no AUC
    for _, own in rows.groupby("user"):
        pairs = combinations(sorted(zip(own.grade, own.score, strict=True)), 2)
        right = [(np.sign(b[1] - a[1]) + 1) / 2 for a, b in pairs if a[0] < b[0]]
        expected += [np.mean(right)] if right else []
    assert len(expected) == USERS - 1
    assert scored(rows, "list-auc") == pytest.approx(np.mean(expected))


@pytest.mark.parametrize("metric", ["map", "recall", "hit", "mrr", "pooled-recall", "auc"])
def test_other_metrics_count_any_grade_above_0_as_true(metric):
    rows = table(3)
    assert scored(rows, metric, 4) == scored(rows.assign(grade=rows.grade.clip(0, 1)), metric, 4)


@pytest.mark.parametrize(("metric", "expected"), [("ndcg", 0.6806), ("ndcg-linear", 0.7900)])
@pytest.mark.parametrize("form", ["grade", "relevance", "label", "mapping", "series"])
def test_the_worst_order_of_three_grades_in_any_form_of_truth(tmp_path, form, metric, expected):
    truth = tmp_path / "truth.csv"
    truth.write_text(f"id,item,{form}\nu,a,3\nu,b,2\nu,c,1\nu,d,0\n")
    if form == "mapping":
        truth = {"u": {"a": 3, "b": 2, "c": 1, "d": 0}, "v": []}
    elif form == "series":
        truth = pd.read_csv(truth, index_col=[0, 1])[form]
    found = shortlist.score({"u": "c b a"}, truth, 3, skip_empty=True, metric=metric)
    assert found == pytest.approx(expected, abs=5e-5)


@pytest.mark.parametrize(
    ("grades", "message"),
    [
        ("1 0 -1", "row 4: grade is -1, but grades start at 0"),
        ("1 high 0", "row 3: grade 'high' isn't a number"),
        ("1 2000 0", "a grade of 2000.*ndcg-linear"),
    ],
)
def test_bad_grades_are_refused_with_their_cause(tmp_path, grades, message):
    rows = [f"u,{item},{grade}" for item, grade in zip("abc", grades.split(), strict=True)]
    (tmp_path / "truth.csv").write_text("\n".join(["id,item,grade", *rows]))
    with pytest.raises(InputError, match=message):
        shortlist.score({"u": "c b a"}, tmp_path / "truth.csv", metric="ndcg")
