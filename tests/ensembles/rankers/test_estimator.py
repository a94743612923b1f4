"""Models of the user's, on a planted table."""

from dataclasses import replace

import numpy as np
import pytest
from catboost import CatBoost, CatBoostClassifier, CatBoostRanker
from lightgbm import LGBMClassifier, LGBMRanker, LGBMRegressor, early_stopping
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from shortlist.ensembles.rankers.estimator import Estimator
from tests.ensembles.rankers.test_contract import hit_rate, planted, table

MANY = 2000
LIGHTGBM = {"n_estimators": MANY, "early_stopping_rounds": 3, "n_jobs": 1}
XGBOOST = LIGHTGBM | {"max_depth": 2}
CATBOOST = {"iterations": MANY, "early_stopping_rounds": 3, "learning_rate": 0.3, "thread_count": 1}


def xgboost():
    return pytest.importorskip("xgboost")


def by_callback(**options):
    callback = xgboost().callback.EarlyStopping(rounds=3, **options)
    return XGBOOST | {"early_stopping_rounds": None, "callbacks": [callback]}


def fitted(model, examples, **parameters):
    kind = type("Own", (Estimator,), {"name": "own", "template": model})
    return kind.given(kind.Parameters.parse(parameters, "test"))(k=5).fit(examples)


def trees_of(model):
    if hasattr(model, "steps"):
        return trees_of(model[-1])
    if hasattr(model, "get_booster"):
        return model.get_booster().num_boosted_rounds()
    return model.tree_count_ if isinstance(model, CatBoost) else model.n_estimators_


STOPPING = {
    "lightgbm ranker": lambda: LGBMRanker(**LIGHTGBM),
    "lightgbm classifier": lambda: LGBMClassifier(**LIGHTGBM),
    "lightgbm ranking regressor": lambda: LGBMRegressor(objective="lambdarank", **LIGHTGBM),
    "pipeline": lambda: make_pipeline(StandardScaler(), LGBMClassifier(**LIGHTGBM)),
    "xgboost ranker": lambda: xgboost().XGBRanker(**XGBOOST),
    "xgboost classifier": lambda: xgboost().XGBClassifier(**XGBOOST),
    "xgboost ranking regressor": lambda: xgboost().XGBRegressor(
        objective="rank:pairwise", **XGBOOST
    ),
    "lightgbm callback": lambda: LGBMClassifier(
        n_estimators=MANY, n_jobs=1, callbacks=[early_stopping(3, verbose=False)]
    ),
    "xgboost callback": lambda: xgboost().XGBClassifier(**by_callback()),
    "xgboost ranker's callback": lambda: xgboost().XGBRanker(**by_callback()),
    "catboost eval_fraction": lambda: CatBoostClassifier(eval_fraction=0.2, **CATBOOST),
    "catboost ranker's eval_fraction": lambda: CatBoostRanker(eval_fraction=0.2, **CATBOOST),
    "catboost ranker": lambda: CatBoostRanker(**CATBOOST),
    "catboost with weights": lambda: CatBoostClassifier(class_weights=[1, 5], **CATBOOST),
    "catboost from a mapping": lambda: CatBoost(CATBOOST | {"loss_function": "PairLogit"}),
}


@pytest.mark.filterwarnings("ignore:invalid value", "ignore:X does not have valid")
@pytest.mark.parametrize("name", STOPPING)
def test_a_model_that_asks_to_stop_early_does_and_has_learned(name, capfd):
    ranker = fitted(STOPPING[name](), planted())
    assert trees_of(ranker.model) < MANY / 10
    assert hit_rate(ranker, planted(1)) > 0.5  # by chance, 0.1
    assert capfd.readouterr().out == ""


@pytest.mark.parametrize(
    ("parameters", "metric"),
    [
        (lambda: XGBOOST, "ndcg@5"),
        (lambda: XGBOOST | {"objective": "rank:map"}, "map@5"),
        (lambda: XGBOOST | {"eval_metric": "ndcg@2"}, "ndcg@2"),
        (by_callback, "ndcg@5"),
        (lambda: by_callback(metric_name="map@3"), "map@3"),
    ],
)
def test_an_xgboost_ranker_stops_by_the_top_k_unless_it_names_a_metric(parameters, metric):
    ranker = fitted(xgboost().XGBRanker(**parameters()), planted())
    assert [*ranker.model.evals_result()["validation_0"]] == [metric]


@pytest.mark.parametrize("objective", ["binary:logitraw", "binary:logistic", "binary:hinge"])
def test_an_xgboost_classifier_scores_by_its_margin(objective):
    examples = planted()
    ranker = fitted(xgboost().XGBClassifier(objective=objective, n_jobs=1), examples)
    booster = ranker.model.get_booster()
    rows = xgboost().DMatrix(examples.matrix, feature_names=booster.feature_names)
    margins = booster.predict(rows, output_margin=True)
    assert margins.min() < 0 < 1 < margins.max()
    np.testing.assert_allclose(ranker.predict(examples.matrix), margins, rtol=1e-5)


def logistic_loss(labels, scores):
    chances = 1 / (1 + np.exp(-scores))
    return chances - labels, chances * (1 - chances)


@pytest.mark.parametrize(
    "parameters", [{"objective": logistic_loss}, {"objective": "multiclass", "num_class": 2}]
)
def test_a_lightgbm_classifier_ranks_with_any_objective(parameters):
    ranker = fitted(LGBMClassifier(n_estimators=20, n_jobs=1, **parameters), planted())
    assert hit_rate(ranker, planted(1)) > 0.5  # by chance, 0.1


class Derived(LGBMClassifier):
    pass


@pytest.mark.parametrize("kind", [LGBMClassifier, Derived])
def test_a_lightgbm_models_gains_are_the_sums_over_its_splits(kind):
    ranker = fitted(kind(n_estimators=10, n_jobs=1), planted())
    booster = ranker.model.booster_
    sums = booster.trees_to_dataframe().groupby("split_feature").split_gain.sum()
    expected = sums.reindex(booster.feature_name(), fill_value=0)
    np.testing.assert_allclose(ranker.gains(), expected, rtol=1e-4)


def test_an_xgboost_models_gains_are_shares_of_the_sums_over_its_splits():
    ranker = fitted(xgboost().XGBClassifier(n_estimators=10, n_jobs=1), planted())
    booster = ranker.model.get_booster()
    sums = booster.trees_to_dataframe().groupby("Feature").Gain.sum()
    expected = sums.reindex(booster.feature_names, fill_value=0)
    np.testing.assert_allclose(ranker.gains(), expected / expected.sum(), rtol=1e-4)


def test_a_held_out_user_has_no_row_among_the_others_and_strangers_count_singly():
    examples = planted()
    examples = replace(examples, user=np.where(examples.query < 200, examples.query % 20, -1))
    rest, held_out = examples.split(0.25)
    assert len(rest) + len(held_out) == len(examples)
    assert set(rest.user) & set(held_out.user) == {-1}
    assert not set(rest.query) & set(held_out.query)


def test_a_request_with_more_rows_than_lightgbm_allows_is_ranked():
    signal = np.random.default_rng(0).random(12_000)
    examples = table({"signal": signal}, signal > 0.99, np.zeros(len(signal), int))
    ranker = fitted(LGBMRanker(n_estimators=3, n_jobs=1), examples)
    assert examples.labels[ranker.predict(examples.matrix).argmax()]


def test_reasons_of_a_linear_model_follow_its_weights():
    a, b = np.random.default_rng(0).random((2, 200))
    examples = table({"a": a, "b": b, "idle": np.ones(200)}, 2 * a - b, np.arange(200) // 10)
    ranker = fitted(LinearRegression(), replace(examples, labels=(2 * a - b > 0.5) * 1.0))
    moves, weights = ranker.reasons(examples.matrix), ranker.model.coef_[:2]
    expected = (
        (examples.matrix[1:, :2] - examples.matrix[0, :2]) * weights * [1 / a.std(), 1 / b.std()]
    )
    np.testing.assert_allclose(moves[1:, :2] - moves[0, :2], expected, atol=0.02)
    assert not moves[:, 2].any()


@pytest.mark.filterwarnings("ignore:invalid value")
@pytest.mark.parametrize("key", ["C", "logisticregression__C"])
def test_a_parameter_reaches_the_last_step_and_spares_the_users_model(key):
    model = make_pipeline(StandardScaler(), LogisticRegression())
    assert fitted(model, planted(), **{key: 0.5}).model[-1].C == 0.5
    assert model[-1].C == 1
