"""Which settings are searched for each model, and over what ranges."""

from typing import Any

from optuna.distributions import (
    BaseDistribution,
    CategoricalDistribution,
    FloatDistribution,
    IntDistribution,
)


def _between(low: float, high: float) -> BaseDistribution:
    """On a log scale unless it starts at 0, and in whole numbers if the ends are."""
    if isinstance(low, int) and isinstance(high, int):
        return IntDistribution(low, high, log=low > 0)
    return FloatDistribution(low, high, log=low > 0)


def _one_of(*choices: Any) -> BaseDistribution:
    return CategoricalDistribution(choices)


_RECENCY = {"half_life": _between(0.2, 16.0)}
_FACTORS = _RECENCY | {"factors": _between(4, 128)}
_CONTENT = {
    "category_weight": _between(0.0, 4.0),
    "interest_weight": _between(0.0, 4.0),
    "sharpness": _between(1.0, 16.0),
    "demand_weight": _between(0.0, 2.0),
}

SPACES: dict[str, dict[str, BaseDistribution]] = {
    "popularity": _RECENCY,
    "repurchase": _RECENCY | {"demand_weight": _between(0.0, 1.0)},
    "item-knn": _RECENCY
    | {
        "measure": _one_of("probability", "cosine", "jaccard", "pearson"),
        "neighbours": _between(10, 500),
        "shrink": _between(0.0, 100.0),
        "history_half_life": _between(0.5, 32.0),
    },
    "covisit": {
        "history_half_life": _between(0.3, 16.0),
        "reach": _between(1, 20),
        "backward": _between(0.0, 1.0),
        "alpha": _between(0.0, 1.0),
        "beta": _between(0.0, 0.8),
    },
    "rp3beta": {
        "history_half_life": _between(0.3, 32.0),
        "neighbours": _between(20, 500),
        "alpha": _between(0.0, 1.5),
        "beta": _between(0.0, 0.8),
    },
    "two-hops": {"history_half_life": _between(0.3, 32.0), "fan_out": _between(5, 100)},
    "attributes": {"sharpness": _between(0.5, 8.0), "beta": _between(0.0, 1.0)},
    "item2vec": {"history_half_life": _between(0.3, 32.0), "factors": _between(16, 256)},
    "user-knn": _RECENCY
    | {
        "measure": _one_of("cosine", "jaccard"),
        "neighbours": _between(20, 1000),
        "profile_weight": _between(0.0, 1.0),
    },
    "ease": _RECENCY | {"regularization": _between(10.0, 20_000.0)},
    "svd": _FACTORS,
    "als": _FACTORS | {"regularization": _between(0.05, 30.0), "alpha": _between(1.0, 100.0)},
    "bpr": _FACTORS
    | {
        "regularization": _between(1e-4, 0.3),
        "learning_rate": _between(0.005, 0.2),
        "demand_weight": _between(0.0, 2.0),
    },
    "naive-bayes": _RECENCY | {"smoothing": _between(5.0, 5000.0)},
    "word2vec": _CONTENT | {"keywords": _between(5, 100)},
    "keybert": _CONTENT,
    "two-tower": {
        "epochs": _between(1, 8),
        "learning_rate": _between(2e-4, 0.01),
        "dropout": _between(0.0, 0.6),
    },
    "ranker": {
        "trees": _between(30, 400),
        "leaves": _between(4, 96),
        "learning_rate": _between(0.03, 0.3),
        "min_leaf": _between(20, 1000),
        "feature_fraction": _between(0.2, 1.0),
        "l2": _between(1.0, 1000.0),
    },
    "demand": {"windows": _between(2, 32), "l2": _between(10.0, 5000.0)},
}
