"""What scikit-learn, LightGBM, XGBoost and CatBoost each want of whoever fits their models."""

import inspect
from copy import copy, deepcopy
from importlib import import_module
from importlib.util import find_spec
from typing import Any

import numpy as np
import pandas as pd

from shortlist.competition.arrays import Ints
from shortlist.ensembles.rankers.lambdarank import groups_of

# By library: the only class that takes groups, and how its ranking objectives' names begin.
RANKING = {
    "lightgbm": ("LGBMRanker", ("lambdarank", "rank_xendcg", "xendcg", "xe_ndcg")),
    "xgboost": ("XGBRanker", ("rank:",)),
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
    """The model at the end of a Pipeline, and what leads to it in the name of a parameter."""
    if not _is_pipeline(model):
        return "", model
    name, step = model.steps[-1]
    prefix, last = last_step(step)
    return f"{name}__{prefix}", last


def parameters_of(model: Any) -> dict[str, Any]:
    """All that can be set. Those of a Pipeline's last step go by their own names too."""
    last = last_step(model)[1]
    if not hasattr(last, "get_params"):
        return {}
    # CatBoost tells only those that were given.
    unset = inspect.signature(type(last)).parameters if _library(last) == "catboost" else {}
    return dict.fromkeys(unset) | model.get_params() | last.get_params()


def fresh(template: Any, changes: dict[str, Any], seed: int) -> Any:
    """An unfitted copy. Whatever its owner left open is set to be repeatable and quiet."""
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
    return _taking_groups(model)


def stops_early(model: Any) -> bool:
    """Whether its parameters ask for that, and it can be given the rows to stop by."""
    last = last_step(model)[1]
    if "X_val" in _accepted(last):  # scikit-learn's histogram trees
        return getattr(last, "early_stopping", None) is True
    return any(last.get_params().get(key) for key in STOPPING.get(_library(last), ()))


def group_arguments(model: Any, query: Ints) -> dict[str, Any]:
    """For `fit`, if it takes groups. A request with more rows than LightGBM allows is several."""
    group = groups_of(query)
    forms = {"group": np.bincount(group), "group_id": group, "qid": group}
    accepted = _accepted(last_step(model)[1])
    return next(({name: form} for name, form in forms.items() if name in accepted), {})


def stopping_arguments(model: Any, table: Any, labels: Ints, query: Ints, k: int) -> dict[str, Any]:
    """For `fit`: the rows to stop by, as the model's last step is to see them."""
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
    """`other` as the last step would get it. A Pipeline hands `fit`'s arguments on as they are."""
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


def _is_pipeline(model: Any) -> bool:
    return isinstance(getattr(model, "steps", None), list)


def _library(model: Any) -> str:
    return type(model).__module__.partition(".")[0]


def _accepted(model: Any) -> set[str]:
    return set(inspect.signature(model.fit).parameters)
