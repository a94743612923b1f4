"""The order of a file's rows earns nothing, and ties and long lists score as in scikit-learn."""

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import ndcg_score, roc_auc_score

import shortlist
from shortlist.submissions.read import read_predictions

USERS, ITEMS = 300, 10
FORMS = {
    "scores": lambda table: table,
    "ranks": lambda table: table.drop(columns="score").assign(rank=1),
    "both": lambda table: table.assign(rank=1),
    "pairs": lambda table: pd.DataFrame(
        {"id": table.user + " X " + table.item, "target": table.score}
    ),
    "mapping": lambda table: {
        user: dict(zip(rows.item, rows.score, strict=True)) for user, rows in table.groupby("user")
    },
}


def table_of(scores):
    users, items = np.indices(scores.shape).reshape(2, -1)
    ids = {"user": [f"u{n}" for n in users], "item": [f"i{n}" for n in items]}
    return pd.DataFrame(ids).assign(score=scores.ravel())


@pytest.mark.parametrize("form", FORMS)
def test_a_constant_score_earns_what_chance_does_wherever_the_true_item_is_written(form):
    table = table_of(np.full((USERS, ITEMS), 0.5))
    truth = table.groupby("user").head(1)[["user", "item"]]
    first, last = (
        shortlist.score(FORMS[form](rows), truth, k=ITEMS) for rows in (table, table[::-1])
    )
    assert first == last == pytest.approx(np.mean(1 / np.arange(1, ITEMS + 1)), abs=0.05)


def test_breaking_ties_never_moves_an_id_past_another_score():
    scores = np.random.default_rng(0).integers(4, size=(20, ITEMS)) / 4
    for user, items in read_predictions(table_of(scores)).to_dict().items():
        own = scores[int(user[1:])]
        assert own[[int(item[1:]) for item in items]].tolist() == sorted(own, reverse=True)


@pytest.mark.parametrize("k", [1, 3, ITEMS])
def test_ndcg_and_list_auc_average_ties_as_scikit_learn_does(k):
    random = np.random.default_rng(1)
    scores, true = random.integers(3, size=(40, ITEMS)) / 4, random.random((40, ITEMS)) < 0.3
    true[:, 0], true[:, 1] = True, False
    table = table_of(scores)
    truth = table[true.ravel()][["user", "item"]]
    ndcg, auc = (shortlist.score(table, truth, k, metric=name) for name in ("ndcg", "list-auc"))
    assert ndcg == pytest.approx(ndcg_score(true, scores, k=k))
    assert auc == pytest.approx(np.mean([*map(roc_auc_score, true, scores)]))


@pytest.mark.parametrize("metric", ["map", "ndcg", "list-auc"])
def test_a_rank_beside_equal_scores_orders_them(metric):
    table = table_of(np.full((5, ITEMS), 0.5))
    table["rank"] = ITEMS - table.groupby("user").cumcount()
    truth = table[table["rank"] == 1][["user", "item"]]
    assert shortlist.score(table, truth, metric=metric) == 1


def test_list_auc_goes_through_a_list_of_any_length():
    table = table_of(-np.arange(4000.0)[None])
    found = shortlist.score(table, table[::2][["user", "item"]], metric="list-auc")
    assert found == pytest.approx(roc_auc_score(np.arange(4000) % 2 == 0, table.score))


def test_list_auc_leaves_out_lists_of_one_class():
    lists = dict.fromkeys(["mixed", "all", "none"], "a b c")
    truth = {"mixed": "b", "all": "a b c", "none": ""}
    assert shortlist.score(lists, truth, metric="list-auc") == 1 / 2


@pytest.mark.parametrize("metric", ["auc", "list-auc"])
@pytest.mark.parametrize("label", [0, 1])
def test_an_auc_of_one_class_is_no_number(metric, label):
    table = table_of(np.array([[0.1, 0.7], [0.4, 0.2]]))
    with pytest.raises(shortlist.InputError, match="AUC is undefined"):
        shortlist.score(table, table.assign(score=label), metric=metric)
