"""Adapters for the differences between scikit-learn, LightGBM, XGBoost and CatBoost models."""

import inspect
from copy import copy, deepcopy
from importlib import import_module
from importlib.util import find_spec
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import logit

from shortlist.competition.arrays import Floats, Ints
from shortlist.competition.openmp import runtimes_clash
from shortlist.ensembles.rankers.lambdarank import groups_of

LIBRARIES = "lightgbm", "xgboost", "catboost"
# By library, the argument with which a classifier's `predict` gives its raw scores.
RAW_SCORES = {"lightgbm": "raw_score", "xgboost": "output_margin"}
# Keeps the log-odds of a probability of 0 or 1 finite.
LEAST_PROBABILITY = 1e-7
# By library: the only class that takes groups, and how its ranking objectives' names begin.
RANKING = {
    "lightgbm": ("LGBMRanker", ("lambdarank", "rank_xendcg", "xendcg", "xe_ndcg")),
    "xgboost": ("XGBRanker", ("rank:",)),
}
# By library, the parameters that set how many OpenMP threads it starts.
THREADS = {
    "lightgbm": ("n_jobs", "num_threads", "num_thread", "nthread", "nthreads"),
    "xgboost": ("n_jobs", "nthread"),
}
# By library, the parameters that ask for early stopping.
STOPPING = {
    "lightgbm": (
        "early_stopping_round",
        "early_stopping_rounds",
        "early_stopping",
        "n_iter_no_change",
    ),
    "xgboost": ("early_stopping_rounds",),
    "catboost": ("early_stopping_rounds", "od_wait", "od_pval", "od_type", "use_best_model"),
}


def last_step(model: Any) -> tuple[str, Any]:
    """A Pipeline's last step, and the prefix of its parameters, such as `model__`."""
    if not _is_pipeline(model):
        return "", model
    name, step = model.steps[-1]
    prefix, last = last_step(step)
    return f"{name}__{prefix}", last


def parameters_of(model: Any) -> dict[str, Any]:
    """Every settable parameter. A Pipeline's last step's are also listed without their prefix."""
    last = last_step(model)[1]
    if not hasattr(last, "get_params"):
        return {}
    # CatBoost's `get_params` omits the parameters that weren't set.
    unset = inspect.signature(type(last)).parameters if _library(last) == "catboost" else {}
    return dict.fromkeys(unset) | model.get_params() | last.get_params()


def fresh_copy(template: Any, changes: dict[str, Any], seed: int) -> Any:
    """An unfitted copy with `changes`. It is seeded and silenced, unless the user set those."""
    model = _unfitted(template)
    if not hasattr(model, "set_params"):
        return model
    last = last_step(model)[1]
    for key, value in changes.items():
        (model if "__" in key else last).set_params(**{key: value})
    unseeded = (key for key, value in model.get_params().items() if value is None)
    model.set_params(**{key: seed for key in unseeded if key.endswith("random_state")})
    # Each entry is one parameter: its value, and all the names that the library has for it.
    defaults: dict[str, list[tuple[Any, list[str]]]] = {
        "lightgbm": [(-1, ["verbose", "verbosity"])],
        "catboost": [
            (seed, ["random_seed", "random_state"]),
            (False, ["verbose", "silent", "logging_level", "verbose_eval"]),
            (False, ["allow_writing_files", "train_dir"]),
        ],
    }
    for value, names in defaults.get(_library(last), []):
        if last.get_params().keys().isdisjoint(names):
            last.set_params(**{names[0]: value})
    if runtimes_clash() and (keys := THREADS.get(_library(last))):
        last.set_params(**{key: 1 for key in keys if key in last.get_params()})
    return _taking_groups(model)


def stops_early(model: Any) -> bool:
    """Whether the model asks for early stopping, and accepts a validation set."""
    last = last_step(model)[1]
    if "X_val" in _accepted(last):  # scikit-learn's histogram trees
        return getattr(last, "early_stopping", None) is True
    if (library := _library(last)) not in STOPPING:
        return False
    parameters = last.get_params()
    if parameters.get("eval_fraction"):  # CatBoost then holds out rows itself, and takes no others
        return False
    return any(map(parameters.get, STOPPING[library])) or bool(_stopping_callbacks(last))


def stop_by_top_k(model: Any, k: int) -> None:
    """Make an XGBoost ranker with no metric stop by the top k, and not its default of 32."""
    last = last_step(model)[1]
    if _library(last) != "xgboost" or "group" not in _accepted(last):
        return
    named = [callback.metric_name for callback in _stopping_callbacks(last) if callback.metric_name]
    if not last.eval_metric:
        usual = "map" if last.objective == "rank:map" else "ndcg"
        last.set_params(eval_metric=named or f"{usual}@{k}")


def take_callbacks(model: Any) -> dict[str, Any]:
    """For `fit`: a LightGBM model's callbacks, which it ignores among its parameters."""
    last = last_step(model)[1]
    if _library(last) != "lightgbm" or not (callbacks := last.get_params().get("callbacks")):
        return {}
    last.set_params(callbacks=None)
    return {"callbacks": callbacks}


def raw_scores(model: Any, table: pd.DataFrame) -> Floats:
    """Raw scores: log-odds for a classifier.

    Margins come first, as with some objectives `predict_proba` gives no probabilities.
    """
    raw = RAW_SCORES.get(_library(last_step(model)[1]))
    if raw and hasattr(model, "predict_proba"):
        scores = np.asarray(model.predict(table, **{raw: True}))
        # A multiclass objective gives a column for each class.
        return scores if scores.ndim == 1 else scores[:, 1] - scores[:, 0]
    if hasattr(model, "decision_function"):
        return np.ravel(model.decision_function(table))
    if hasattr(model, "predict_proba"):
        chance = np.asarray(model.predict_proba(table), np.float64)[:, -1]
        return logit(chance.clip(LEAST_PROBABILITY, 1 - LEAST_PROBABILITY))
    return np.ravel(model.predict(table))


def total_gains(model: Any) -> Floats | None:
    """The total gain of each column of the last step, if that is a tree model.

    By default `feature_importances_` counts splits in LightGBM, and is a mean gain in XGBoost.
    """
    last = last_step(model)[1]
    if _library(last) == "lightgbm":
        return last.booster_.feature_importance("gain")
    if _library(last) == "xgboost":
        if last.booster == "gblinear":
            return None
        last = copy(last)
        last.importance_type = "total_gain"
    gains: Any = getattr(last, "feature_importances_", None)
    return gains if np.ndim(gains) else None  # a CatBoost ranker gives array(None)


def group_arguments(model: Any, query: Ints) -> dict[str, Any]:
    """The group argument for `fit`, in the form that the model takes, if it takes one."""
    group = groups_of(query)
    forms = {"group": np.bincount(group), "group_id": group, "qid": group}
    accepted = _accepted(last_step(model)[1])
    return next(({name: form} for name, form in forms.items() if name in accepted), {})


def weight_arguments(model: Any, weights: Floats) -> dict[str, Floats]:
    """The rows' weights as an argument of `fit`, if the model takes any."""
    return {"sample_weight": weights} if "sample_weight" in _accepted(last_step(model)[1]) else {}


def is_classifier(model: Any) -> bool:
    return any(hasattr(last_step(model)[1], way) for way in ("predict_proba", "decision_function"))


def stopping_arguments(model: Any, table: Any, labels: Ints, query: Ints, k: int) -> dict[str, Any]:
    """The validation-set arguments for `fit`, in the form that the last step takes."""
    last, groups = last_step(model)[1], group_arguments(model, query)
    accepted = _accepted(last)
    if _library(last) == "catboost":
        return {"eval_set": import_module("catboost").Pool(table, labels, **groups)}
    if "X_val" in accepted:
        return {"X_val": table, "y_val": labels}
    arguments: dict[str, Any] = {"eval_set": [(table, labels)]}
    if "eval_X" in accepted:  # LightGBM from 4.7
        arguments = {"eval_X": table, "eval_y": labels}
    arguments |= {name: v for name, v in [("eval_at", [k]), ("verbose", False)] if name in accepted}
    return arguments | {f"eval_{name}": [form] for name, form in groups.items()}


def transformed(model: Any, train: pd.DataFrame, labels: Ints, other: pd.DataFrame) -> Any:
    """`other` after a Pipeline's transformers, which the Pipeline doesn't apply to `eval_set`."""
    if not _is_pipeline(model):
        return other
    if len(model.steps) > 1:
        head = _unfitted(model[:-1])
        train, other = head.fit_transform(train, labels), head.transform(other)
    return transformed(model.steps[-1][1], train, labels, other)


def _unfitted(model: Any) -> Any:
    if _is_pipeline(model):
        model = copy(model)
        model.steps = [(name, _unfitted(step)) for name, step in model.steps]
        return model
    if _library(model) == "catboost":
        # scikit-learn can't clone CatBoost({...}), nor a model with a list among its parameters.
        kind, parameters = type(model), deepcopy(model.get_params())
        generic = "params" in inspect.signature(kind).parameters
        return kind(parameters) if generic else kind(**parameters)
    if find_spec("sklearn"):
        return import_module("sklearn.base").clone(model, safe=False)
    return deepcopy(model)


def _taking_groups(model: Any) -> Any:
    """A regressor or classifier with a ranking objective becomes its library's ranker."""
    if _is_pipeline(model):
        name, step = model.steps[-1]
        model.steps[-1] = name, _taking_groups(step)
    elif (library := _library(model)) in RANKING and "group" not in _accepted(model):
        ranker, objectives = RANKING[library]
        if str(model.objective).startswith(objectives):
            return getattr(import_module(library), ranker)(**model.get_params())
    return model


def _stopping_callbacks(model: Any) -> list[Any]:
    kinds = {"lightgbm": "_EarlyStoppingCallback", "xgboost": "EarlyStopping"}
    if (library := _library(model)) not in kinds:
        return []
    kind = getattr(import_module(f"{library}.callback"), kinds[library])
    return [c for c in model.get_params().get("callbacks") or () if isinstance(c, kind)]


def _is_pipeline(model: Any) -> bool:
    return isinstance(getattr(model, "steps", None), list)


def _library(model: Any) -> str:
    """Which of `LIBRARIES` its class comes from or derives from, if any."""
    packages = (kind.__module__.partition(".")[0] for kind in type(model).__mro__)
    return next((package for package in packages if package in LIBRARIES), "")


def _accepted(model: Any) -> set[str]:
    return set(inspect.signature(model.fit).parameters)
