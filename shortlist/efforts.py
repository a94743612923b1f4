"""`--effort`: named bundles of settings, from a first file in seconds to all that helps."""

from typing import Any, Literal, TypeAlias

Effort: TypeAlias = Literal["quick", "default", "best"]

DEFAULT_SOURCES = [
    *("repurchase", "covisit", "rp3beta", "two-hops", "attributes", "item2vec"),
    *("ease", "als", "bpr", "naive-bayes", "word2vec"),
]
DEFAULT_RANKERS = ["binary", "lambdarank"]

EFFORTS: dict[Effort, dict[str, Any]] = {
    "quick": {
        "sources": ["repurchase", "covisit", "rp3beta", "naive-bayes"],
        "rankers": ["binary"],
        "pool": {"by_source": 30, "size": 50},
        "ranker": {"windows": 1, "positives": 9000, "negatives": 7, "patience": 0.4},
        "demand": {"windows": 6},
        "blend": {"users": 500},
    },
    "default": {},
    "best": {
        "sources": [*DEFAULT_SOURCES, "item-knn", "svd"],
        "pool": {"by_source": 120, "size": 260},
        "ranker": {"positives": 120_000, "patience": 2.0},
        "blend": {"users": 4000},
    },
}
