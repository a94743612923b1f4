"""Models of the user's, on a planted table."""

from dataclasses import replace

import numpy as np
import pytest
from catboost import CatBoost, CatBoostClassifier, CatBoostRanker
from lightgbm import LGBMClassifier, LGBMRanker, LGBMRegressor
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from shortlist.ensembles.rankers.estimator import Estimator
from tests.ensembles.test_ranker_contract import hit_rate, planted, table

MANY = 2000
LIGHTGBM = {"n_estimators": MANY, "early_stopping_rounds": 3, "n_jobs": 1}
XGBOOST = LIGHTGBM | {"max_depth": 2}
CATBOOST = {"iterations": MANY, "early_stopping_rounds": 3, "learning_rate": 0.3, "thread_count": 1}


def xgboost():
    return pytest.importorskip("xgboost")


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
