"""Any scikit-learn-style ranker, classifier or regressor, as a ranker.

It learns from the features alone, with no offsets, so its scores order candidates but aren't odds.
"""

import inspect
import re
from copy import deepcopy
from dataclasses import dataclass
from importlib.util import find_spec
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd
from scipy.special import logit

from shortlist.competition.arrays import Floats, Ints
from shortlist.competition.errors import InputError
from shortlist.ensembles.examples import Examples
from shortlist.ensembles.rankers.ranker import Ranker

# Keeps the log-odds of a probability of 0 or 1 finite.
LEAST_PROBABILITY = 1e-7
# LightGBM or XGBoost refuses these in a feature's name.
REFUSED_MARKS = r'[\[\]{}<,:"\s]'
# In standard deviations.
WIDEST_VALUE = 10


class Estimator(Ranker):
    """A subclass sets `template`, which is cloned for each fit and never changed."""

    template: ClassVar[Any]

    def learn(self, examples: Examples) -> None:
        self.filler: Filler | None = None
        try:
            try:
                self._fit(examples)
            except ValueError:
                # Only a trial tells whether a model takes NaN: scikit-learn's tags are wrong for a
                # Pipeline that imputes, and other models have none. Any other fault recurs here.
                self.filler = Filler.of(examples.matrix)
                self._fit(examples)
        except Exception as error:
            raise InputError(f"{self.name} raised {type(error).__name__}: {error}") from error

    def predict(self, matrix: Floats) -> Floats:
        model, table = self.model, self._table(matrix)
        if hasattr(model, "decision_function"):
            return np.ravel(model.decision_function(table))
        if hasattr(model, "predict_proba"):
            chance = np.asarray(model.predict_proba(table), np.float64)[:, -1]
            return logit(chance.clip(LEAST_PROBABILITY, 1 - LEAST_PROBABILITY))
        return np.ravel(model.predict(table))

    def gains(self) -> Floats | None:
        last = _last_step(self.model)[1]
        gains = getattr(last, "feature_importances_", None)
        if gains is None and self.filler:
            gains = getattr(last, "coef_", None)  # comparable, as the columns are standardised
        owners = self.filler.owners if self.filler else np.arange(len(self.names))
        if gains is None or np.size(gains) != len(owners):
            return None
        return np.bincount(owners, np.abs(np.ravel(gains))).astype(float)

    def _fit(self, examples: Examples) -> None:
        self.model = _fresh(self.template, self.seed)
        prefix, last = _last_step(self.model)
        accepted = inspect.signature(last.fit).parameters
        forms = {"group": examples.sizes, "group_id": examples.query, "qid": examples.query}
        groups = [(prefix + name, form) for name, form in forms.items() if name in accepted]
        labels = examples.labels.astype(np.int32)
        self.model.fit(self._table(examples.matrix), labels, **dict(groups[:1]))
        # The rows to predict may hold NaN even if these had none.
        self.predict(np.full((1, len(self.names)), np.nan, np.float32))

    def _table(self, matrix: Floats) -> pd.DataFrame:
        names = [re.sub(REFUSED_MARKS, "_", name) for name in self.names]
        if self.filler:
            names += [f"{names[column]}_unknown" for column in self.filler.marked]
            matrix = self.filler.apply(matrix)
        return pd.DataFrame(matrix, columns=names)


@dataclass(frozen=True)
class Filler:
    """For a model that refuses NaN: standardised columns, with 0 for what is unknown.

    That a value is unknown says a lot, so each column that has such values gets a 0/1 column too.
    """

    means: Floats  # (features,)
    spreads: Floats  # (features,)
    marked: Ints  # the features that had unknown values

    @classmethod
    def of(cls, matrix: Floats) -> Self:
        table = pd.DataFrame(matrix.astype(np.float64))
        means, spreads = table.mean().fillna(0).to_numpy(), table.std().to_numpy()
        return cls(means, np.where(spreads > 0, spreads, 1), np.flatnonzero(table.isna().any()))

    @property
    def owners(self) -> Ints:
        """The feature behind each column of the result."""
        return np.append(np.arange(len(self.means)), self.marked)

    def apply(self, matrix: Floats) -> Floats:
        standard = ((matrix - self.means) / self.spreads).clip(-WIDEST_VALUE, WIDEST_VALUE)
        return np.hstack([np.nan_to_num(standard), np.isnan(matrix[:, self.marked])], dtype="f4")


def is_estimator(thing: object) -> bool:
    scores = any(hasattr(thing, way) for way in ("predict", "predict_proba", "decision_function"))
    return hasattr(thing, "fit") and scores and not isinstance(thing, type)


def estimator_name(estimator: Any) -> str:
    return type(_last_step(estimator)[1]).__name__


def _last_step(model: Any) -> tuple[str, Any]:
    """The model at the end of a Pipeline, and what leads to it in the name of a parameter."""
    if not isinstance(getattr(model, "steps", None), list):
        return "", model
    name, step = model.steps[-1]
    prefix, last = _last_step(step)
    return f"{name}__{prefix}", last


def _fresh(template: Any, seed: int) -> Any:
    """An unfitted copy. Whatever its owner left open is set to be repeatable and quiet."""
    if find_spec("sklearn"):
        from sklearn.base import clone

        model = clone(template, safe=False)
    else:
        model = deepcopy(template)
    if not hasattr(model, "set_params"):
        return model
    unseeded = (key for key, value in model.get_params().items() if value is None)
    model.set_params(**{key: seed for key in unseeded if key.endswith("random_state")})
    last = _last_step(model)[1]
    # Each entry is one parameter: its value, and all the names that the library has for it.
    defaults: dict[str, list[tuple[Any, list[str]]]] = {
        "lightgbm": [(-1, ["verbose", "verbosity"])],
        "catboost": [
            (seed, ["random_seed", "random_state"]),
            (False, ["verbose", "silent", "logging_level", "verbose_eval"]),
            (False, ["allow_writing_files", "train_dir"]),
        ],
    }
    for value, names in defaults.get(type(last).__module__.partition(".")[0], []):
        if last.get_params().keys().isdisjoint(names):
            last.set_params(**{names[0]: value})
    return model
