"""Search spaces: each model's built-in one, and the user's own.

In both, a pair is a range and a list holds choices.
"""

import json
from collections.abc import Iterator, Mapping
from typing import Any, Self

from optuna.distributions import (
    BaseDistribution,
    CategoricalDistribution,
    FloatDistribution,
    IntDistribution,
)
from pydantic import StrictFloat, StrictInt, model_validator

from shortlist.competition.errors import InputError
from shortlist.competition.options import Options
from shortlist.competition.table_specs import require

_RECENCY = {"half_life": (0.2, 16.0)}
_FACTORS = _RECENCY | {"factors": (8, 256)}
_CONTENT = {
    "category_weight": (0.0, 4.0),
    "interest_weight": (0.0, 4.0),
    "sharpness": (1.0, 16.0),
    "demand_weight": (0.0, 2.0),
}

SPACES: dict[str, dict[str, Any]] = {
    "popularity": _RECENCY,
    "repurchase": _RECENCY | {"demand_weight": (0.0, 1.0)},
    "item-knn": _RECENCY
    | {
        "measure": ["probability", "cosine", "jaccard", "pearson"],
        "neighbours": (10, 500),
        "shrink": (0.0, 100.0),
        "history_half_life": (0.5, 32.0),
    },
    "covisit": {
        "history_half_life": (0.3, 16.0),
        "reach": (1, 20),
        "backward": (0.0, 1.0),
        "alpha": (0.0, 1.0),
        "beta": (0.0, 0.8),
    },
    "rp3beta": {
        "history_half_life": (0.3, 32.0),
        "neighbours": (20, 500),
        "alpha": (0.0, 1.5),
        "beta": (0.0, 0.8),
    },
    "two-hops": {"history_half_life": (0.3, 32.0), "fan_out": (5, 100)},
    "side-rows": {"history_half_life": (0.3, 32.0), "history_rows": (20, 1000)},
    "side-walk": {"neighbours": (20, 500), "alpha": (0.0, 1.5), "beta": (0.0, 0.8)},
    "friends": _RECENCY,
    "text-knn": {"neighbours": (5, 200)},
    "encoder": {"neighbours": (5, 200)},
    "trending": {"rows": (200, 20_000)},
    "recent-covisit": {"moves": (30, 1000)},
    "session-knn": {"neighbours": (20, 500), "sharpness": (1.0, 4.0)},
    "attributes": {"sharpness": (0.5, 8.0), "beta": (0.0, 1.0)},
    "item2vec": {"history_half_life": (0.3, 32.0), "factors": (16, 256)},
    "user-knn": _RECENCY
    | {
        "measure": ["cosine", "jaccard"],
        "neighbours": (20, 1000),
        "profile_weight": (0.0, 1.0),
    },
    "ease": _RECENCY | {"regularization": (10.0, 20_000.0)},
    "svd": _FACTORS,
    "als": _FACTORS | {"regularization": (0.05, 30.0), "alpha": (1.0, 100.0)},
    "bpr": _FACTORS
    | {
        "regularization": (1e-4, 0.3),
        "learning_rate": (0.02, 0.3),
        "demand_weight": (0.0, 2.0),
    },
    "lightgcn": {"factors": (16, 256), "layers": (1, 4), "temperature": (0.05, 0.5)},
    "naive-bayes": _RECENCY | {"smoothing": (5.0, 5000.0)},
    "word2vec": _CONTENT | {"keywords": (5, 100)},
    "keybert": _CONTENT,
    "two-tower": {
        "epochs": (1, 8),
        "learning_rate": (2e-4, 0.01),
        "dropout": (0.0, 0.6),
    },
    "transformer": {
        "epochs": (2, 12),
        "learning_rate": (0.002, 0.02),
        "dropout": (0.0, 0.6),
        "sharpness": (8.0, 20.0),
    },
    "context": {"chains": (1, 6)},
    "classifier": {"units": (16, 256), "epochs": (2, 24), "learning_rate": (0.002, 0.05)},
    "ranker": {
        "trees": (30, 400),
        "leaves": (4, 96),
        "learning_rate": (0.03, 0.3),
        "min_leaf": (20, 1000),
        "feature_fraction": (0.2, 1.0),
        "l2": (1.0, 1000.0),
    },
    "demand": {"windows": (2, 32), "l2": (10.0, 5000.0)},
}
FORMS = "a list of choices, or a range such as {low = 4, high = 64}"


class Range(Options):
    low: StrictInt | StrictFloat
    high: StrictInt | StrictFloat
    log: bool | None = None  # by default, unless it starts at 0

    @model_validator(mode="after")
    def _in_order(self) -> Self:
        require(self.low < self.high, "low must be below high.")
        require(self.low > 0 or not self.log, "a log scale must start above 0.")
        return self

    def distribution(self, whole: bool) -> BaseDistribution:
        log = self.low > 0 if self.log is None else self.log
        if whole and isinstance(self.low, int) and isinstance(self.high, int):
            return IntDistribution(self.low, self.high, log=log)
        return FloatDistribution(self.low, self.high, log=log)


def entries(space: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    """Each dotted key with its range or choices, however the tables are nested."""
    for key, value in space.items():
        if isinstance(value, Mapping) and value.keys().isdisjoint(Range.model_fields):
            yield from entries(value, f"{prefix}{key}.")
        else:
            yield f"{prefix}{key}", value


def distribution_of(key: str, values: Any, whole: bool) -> BaseDistribution:
    """`whole` is false for a setting that takes fractions, even between two whole numbers."""
    if isinstance(values, tuple) and len(values) == 2:
        values = {"low": values[0], "high": values[1]}
    if isinstance(values, Mapping):
        return Range.parse(values, f"the space: {key}").distribution(whole)
    if not isinstance(values, list | tuple | range) or not values or None in values:
        raise InputError(f"the space: {key} is {values!r:.80}, but must be {FORMS}.")
    try:
        # Optuna stores only plain values, and a choice may be a list, so each is held as JSON.
        return CategoricalDistribution([*dict.fromkeys(map(json.dumps, values))])
    except TypeError as error:
        raise InputError(f"the space: {key}: {error}.") from None
