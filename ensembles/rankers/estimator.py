"""Any scikit-learn-style ranker, classifier or regressor, as a ranker.

It gets no `init_score`, so its scores order candidates but aren't calibrated log-odds.
"""

import logging
import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd
from pydantic import ConfigDict, model_validator

from shortlist.competition.arrays import Floats, Ints
from shortlist.competition.errors import InputError, suggest
from shortlist.competition.metrics.metric import GAINS
from shortlist.competition.openmp import safe_openmp
from shortlist.competition.options import Options
from shortlist.ensembles.examples import Examples
from shortlist.ensembles.rankers.libraries import (
    fresh_copy,
    group_arguments,
    is_classifier,
    last_step,
    parameters_of,
    raw_scores,
    stop_by_top_k,
    stopping_arguments,
    stops_early,
    take_callbacks,
    total_gains,
    transformed,
    weight_arguments,
)
from shortlist.ensembles.rankers.ranker import Ranker

# LightGBM or XGBoost refuses these in a feature's name.
REFUSED_MARKS = r'[\[\]{}<,:"\s]'
# Standardised values are clipped here.
MAX_Z_SCORE = 10
# The share of the users that is held out for early stopping.
HELD_OUT = 0.1

logger = logging.getLogger("shortlist")


class ModelParameters(Options):
    """Overrides of a model's parameters, by its library's names. The library checks the values."""

    model_config = ConfigDict(extra="allow")
    known: ClassVar[dict[str, Any]] = {}  # the model's parameters, as the user set them

    @model_validator(mode="before")
    @classmethod
    def _refuse_unknown_keys(cls, values: Any) -> Any:
        for key in values if isinstance(values, Mapping) else ():
            if key not in cls.known:
                hint = suggest(str(key), cls.known)
                raise ValueError(f"unknown key {key!r}. {hint} Or give the model a {key} first.")
        return values


class Estimator(Ranker):
    """A subclass sets `template`, which is cloned for each fit and never changed."""

    template: ClassVar[Any]
    parameters: ClassVar[Any] = ModelParameters()

    def __init_subclass__(cls) -> None:
        if "template" in vars(cls):
            fields = {"known": parameters_of(cls.template), "__module__": __name__}
            cls.Parameters = type("Parameters", (ModelParameters,), fields)

    @safe_openmp()
    def learn(self, examples: Examples) -> None:
        self.imputer: Imputer | None = None
        try:
            try:
                self._fit(examples)
            except ValueError:
                # Only a fit shows whether a model accepts NaN: scikit-learn's tags are wrong for a
                # Pipeline that imputes, and other models have none. Any other error recurs below.
                self.imputer = Imputer.of(examples.matrix)
                self._fit(examples)
        except Exception as error:
            raise InputError(f"{self.name} raised {type(error).__name__}: {error}") from error

    @safe_openmp()
    def predict(self, matrix: Floats) -> Floats:
        return raw_scores(self.model, self._table(matrix))

    def gains(self) -> Floats | None:
        last, gains = last_step(self.model)[1], total_gains(self.model)
        if gains is None and self.imputer:
            gains = getattr(last, "coef_", None)  # comparable, as the columns are standardised
        source_features = (
            self.imputer.source_features if self.imputer else np.arange(len(self.names))
        )
        if gains is None or np.size(gains) != len(source_features):
            return None
        return np.bincount(source_features, np.abs(np.ravel(gains))).astype(float)

    def _fit(self, examples: Examples) -> None:
        self.model = model = fresh_copy(self.template, dict(self.parameters), self.seed)
        examples, held_out = self._split(examples) if stops_early(model) else (examples, None)
        table, (labels, weights) = self._table(examples.matrix), _targets(model, examples, examples)
        arguments = group_arguments(model, examples.query) | take_callbacks(model) | weights
        if held_out:
            stop_by_top_k(model, self.k)
            rows = transformed(model, table, labels, self._table(held_out.matrix))
            truth, _ = _targets(model, held_out, examples)
            arguments |= stopping_arguments(model, rows, truth, held_out.query, self.k)
        prefix = last_step(model)[0]
        model.fit(table, labels, **{prefix + name: value for name, value in arguments.items()})
        # The rows to predict may hold NaN even if these had none.
        self.predict(np.full((1, len(self.names)), np.nan, np.float32))

    def _split(self, examples: Examples) -> tuple[Examples, Examples]:
        parts = examples.split(HELD_OUT, self.seed)
        if all(part.has_positives for part in parts):
            return parts
        logger.warning("%s has too few users to hold any out, and stops by them all", self.name)
        return examples, examples

    def _table(self, matrix: Floats) -> pd.DataFrame:
        names = [re.sub(REFUSED_MARKS, "_", name) for name in self.names]
        if self.imputer:
            names += [f"{names[column]}_unknown" for column in self.imputer.with_nan]
            matrix = self.imputer.apply(matrix)
        return pd.DataFrame(matrix, columns=names)


def _targets(model: Any, rows: Examples, training: Examples) -> tuple[Any, dict[str, Floats]]:
    """What the model is to predict for the `rows`, and their weights as an argument of `fit`.

    With grades, a ranker gets those, and a regressor their gains. A classifier learns whether a
    row's gain is above the `training` mean, weighted by the distance from it.
    """
    if not training.is_graded or group_arguments(model, rows.query):
        return rows.labels.astype(np.int32), {}
    gain = GAINS[training.grade_gain]
    gains = gain(rows.labels) / gain(training.labels).max()
    if not is_classifier(model):
        return gains, {}
    distance = np.abs(gains - (mean := training.gains.mean()))
    return (gains > mean).astype(np.int32), weight_arguments(model, distance / distance.mean())


@dataclass(frozen=True)
class Imputer:
    """For a model that refuses NaN: standardised columns, with 0 for what is unknown.

    Missingness is informative, so each column with NaNs also gets a 0/1 indicator column.
    """

    means: Floats  # (features,)
    stds: Floats  # (features,)
    with_nan: Ints  # the features that had unknown values

    @classmethod
    def of(cls, matrix: Floats) -> Self:
        table = pd.DataFrame(matrix.astype(np.float64))
        means, stds = table.mean().fillna(0).to_numpy(), table.std().to_numpy()
        return cls(means, np.where(stds > 0, stds, 1), np.flatnonzero(table.isna().any()))

    @property
    def source_features(self) -> Ints:
        """The feature behind each column of the result."""
        return np.append(np.arange(len(self.means)), self.with_nan)

    def apply(self, matrix: Floats) -> Floats:
        standard = ((matrix - self.means) / self.stds).clip(-MAX_Z_SCORE, MAX_Z_SCORE)
        return np.hstack([np.nan_to_num(standard), np.isnan(matrix[:, self.with_nan])], dtype="f4")


def is_estimator(thing: object) -> bool:
    scores = any(hasattr(thing, way) for way in ("predict", "predict_proba", "decision_function"))
    return hasattr(thing, "fit") and scores and not isinstance(thing, type)


def estimator_name(estimator: Any) -> str:
    return type(last_step(estimator)[1]).__name__
