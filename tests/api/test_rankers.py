import threading

import numpy as np
import pytest
from catboost import CatBoost, CatBoostClassifier, CatBoostRanker
from lightgbm import LGBMClassifier, LGBMRanker
from sklearn.ensemble import HistGradientBoostingClassifier, RandomForestClassifier
from sklearn.linear_model import LogisticRegression, Ridge, RidgeClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import shortlist
from shortlist.api.recipes import RecipeOptions
from shortlist.runs.tuning.plan import Plan
from tests.api.shops import PAIR, QUICK, competition_of
from tests.tiers import slow_but

TREES = {"n_estimators": 20, "n_jobs": 1}
SMALL_CATBOOST = {"iterations": 20, "depth": 3, "thread_count": 1}


def xgboost_ranker():
    return pytest.importorskip("xgboost").XGBRanker(max_depth=2, **TREES)


def xgboost_with_a_callback():
    xgboost = pytest.importorskip("xgboost")
    callbacks = [xgboost.callback.EarlyStopping(rounds=5)]
    return xgboost.XGBClassifier(objective="binary:logitraw", callbacks=callbacks, **TREES)


MODELS = {
    "xgboost with a callback": xgboost_with_a_callback,
    "lightgbm ranker": lambda: LGBMRanker(num_leaves=4, **TREES),
    "lightgbm classifier": lambda: LGBMClassifier(num_leaves=4, **TREES),
    "xgboost ranker": xgboost_ranker,
    "catboost ranker": lambda: CatBoostRanker(iterations=20, depth=3, thread_count=1),
    "catboost classifier": lambda: CatBoostClassifier(20, 0.1, depth=3, thread_count=1),
    "catboost from a mapping": lambda: CatBoost(SMALL_CATBOOST | {"loss_function": "YetiRank"}),
    "histograms": lambda: HistGradientBoostingClassifier(max_iter=20, max_leaf_nodes=4),
    "forest": lambda: RandomForestClassifier(min_samples_leaf=30, **TREES),
    "logistic": lambda: LogisticRegression(max_iter=500),
    "ridge classifier": RidgeClassifier,
    "regressor": Ridge,
    "pipeline": lambda: make_pipeline(StandardScaler(), LogisticRegression(max_iter=500)),
    "pipeline to a ranker": lambda: make_pipeline(StandardScaler(), LGBMRanker(**TREES)),
    "a name": lambda: "catboost",
}


@pytest.mark.slow
@pytest.mark.parametrize("name", slow_but(MODELS, "lightgbm ranker", "logistic", "regressor"))
def test_any_model_learns_to_rank_quietly(name, run, tmp_path, capfd):
    model = MODELS[name]()
    features = {"odd: [name]": lambda history: history.groupby(PAIR).paid.sum()}
    scores = run(rankers=model, features=features, validate_only=True).scores["next"]
    assert scores["ranker"] > 2 * scores["demand"]
    assert not hasattr(model, "n_features_in_") or not model.n_features_in_
    assert capfd.readouterr().out == ""
    assert [path.name for path in tmp_path.iterdir()] == ["out"]


@pytest.mark.slow
def test_models_stand_beside_the_built_in_ones_and_repeat_with_the_seed(run):
    rankers = ["binary", RandomForestClassifier(**TREES), RandomForestClassifier(**TREES)]
    first, second = (run(rankers=rankers, validate_only=True).scores["next"] for _ in range(2))
    assert {"ranker", "RandomForestClassifier", "RandomForestClassifier_2"} <= first.keys()
    assert first == second


@pytest.mark.slow
def test_a_models_parameters_are_tuned_and_come_back_as_settings(shop, run):
    stunted = LGBMClassifier(num_leaves=4, min_child_samples=100_000, **TREES)
    options = {"rankers": stunted, "settings": QUICK | {"blend.weights.ranker": 1}}
    space = {"min_child_samples": (5, 50)}
    tuned = shortlist.tune(shop, "LGBMClassifier", space=space, trials=2, effort="quick", **options)
    assert tuned.improved
    assert tuned.settings["LGBMClassifier.min_child_samples"] in range(5, 51)
    made = shortlist.run(shop, rankers=stunted, settings=tuned.file, validate_only=True)
    assert made.scores["next"]["ranker"] > 2 * made.scores["next"]["demand"]
    assert stunted.min_child_samples == 100_000


def test_parameters_that_a_model_would_ignore_are_refused(shop):
    model = LGBMRanker()
    with pytest.raises(shortlist.InputError, match="Did you mean 'num_leaves'"):
        shortlist.tune(shop, space={"LGBMRanker.num_leafs": (4, 8)}, rankers=model)
    with pytest.raises(shortlist.InputError, match="LGBMRanker doesn't read them"):
        shortlist.tune(shop, "ranker", rankers=model)
    with pytest.raises(shortlist.InputError, match="listnet doesn't read them"):
        shortlist.tune(shop, "ranker", rankers="listnet")


def test_a_ranker_whose_weight_is_tuned_joins_the_recipe(shop):
    space = {"blend.weights.ranker": [1], "blend.weights.lambdarank": [1]}
    plan = Plan.of(RecipeOptions().resolve(shop), None, space)
    assert "lambdarank" in plan.recipe(dict.fromkeys(space, "1")).settings.rankers


def test_a_model_that_fails_is_named(run):
    with pytest.raises(shortlist.InputError, match="LogisticRegression raised"):
        run(rankers=LogisticRegression(C=-1))
    with pytest.raises(shortlist.InputError, match="is no ranker"):
        run(rankers=[LogisticRegression])


def test_an_own_ranker_decides_the_order_by_its_parameters_and_gives_reasons(run):
    class ByColumn(shortlist.Ranker):
        name = "by-column"

        class Parameters(shortlist.Options):
            column: str = "votes"

        def learn(self, examples):
            self.column = examples.names.index(self.parameters.column)

        def predict(self, matrix):
            return matrix[:, self.column]

    settings = {"by-column.column": "demand", "blend.weights.ranker": 1}
    made = run(rankers=[ByColumn], settings=settings, validate_only=True)
    assert made.scores["next"]["ranker"] == pytest.approx(made.scores["next"]["demand"])
    user = made.predictions(split="validation").customer[0]
    moved_by = shortlist.explain(made, user, split="validation").moved_by
    assert moved_by.str.fullmatch(r"demand [-+][\d.]+").all()


class Precision(shortlist.Metric):
    name, title = "precision", "P"

    def worth(self, hits):
        return hits.total() / self.k


@pytest.mark.slow
def test_an_own_metric_scores_the_run(orders, run):
    shop = competition_of(orders, metric=Precision)
    made, labels = run(shop, validate_only=True), shop.labels()
    hits = made.predictions(split="validation").merge(labels)
    expected = len(hits) / 5 / labels.customer.nunique()
    assert made.scores["next"]["blend"] == pytest.approx(expected)
    assert shortlist.compare(made, run(shop, model="popularity")).a.iloc[0] == pytest.approx(
        expected
    )
    assert shortlist.write_report(made).is_file()


def test_an_own_holdout_cuts_the_folds(orders, run, shop):
    class LastThousand(shortlist.Holdout):
        def cut(self, history, number):
            hidden = np.arange(len(history.events)) >= len(history.events) - 1000
            return shortlist.Fold.hiding(f"thousand {number}", history, hidden)

    competition = competition_of(orders, holdout=LastThousand)
    latest = orders.nlargest(1000, "at")[PAIR].drop_duplicates()
    assert len(competition.labels().merge(latest)) == len(latest)
    made = run(competition, validate_only=True)
    assert made.record.tracks["next"].validation_users == latest.customer.nunique()
    with pytest.raises(shortlist.InputError, match="different data"):
        shortlist.compare(made, run(shop, model="popularity"))


@pytest.mark.slow
def test_own_code_gives_the_same_file_on_dask(run):
    lock = threading.Lock()

    def spend(history):
        with lock:
            return history.groupby(PAIR).paid.sum()

    class Locked(shortlist.Feature):
        name = "locked"

        def columns(self, pairs):
            with lock:
                return {"item": pairs.item}

    def parity(history, candidates):
        return (candidates["product"] % 2).astype("category")

    own = {
        "features": [spend, parity],
        "generators": spend,
        "rankers": LogisticRegression(max_iter=500),
    }
    assert run(workers=1, **own).submission().read_bytes() == run(**own).submission().read_bytes()
    with pytest.raises(shortlist.InputError, match="can't be sent to Dask's workers"):
        run(workers=1, features=Locked)
