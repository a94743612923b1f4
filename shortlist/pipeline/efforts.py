"""`--effort`: named bundles of settings, from a first file in seconds to all that helps."""

from typing import Any, Literal, TypeAlias

Effort: TypeAlias = Literal["quick", "default", "best"]

DEFAULT_SOURCES = [
    *("repurchase", "covisit", "rp3beta", "two-hops", "session-knn", "attributes", "item2vec"),
    *("ease", "als", "bpr", "naive-bayes", "word2vec", "context", "classifier"),
]
DEFAULT_RANKERS = ["binary", "lambdarank"]

# On a log of more events than this, the defaults do less for each user and learn from fewer events.
LARGE_LOG_EVENTS = 2_000_000
_COSTLY = "two-hops", "session-knn", "item2vec"
_FEWER_LINKS = {"neighbours": 40, "history_events": 40, "max_events": 6_000_000}
_FEWER_EVENTS = {"max_events": 700_000}
_SHORT_LIST = {"max_items": 1000}
LARGE_LOG: dict[str, Any] = {
    "sources": [name for name in DEFAULT_SOURCES if name not in _COSTLY],
    "rankers": ["binary"],
    "pool": {"by_source": 30, "size": 70, "views": ["last"]},
    "ranker": {"windows": 3, "positives": 30_000, "patience": 0.7},
    "covisit": _FEWER_LINKS | {"reach": 4},
    "rp3beta": _FEWER_LINKS,
    "attributes": {"history_events": 10},
    "als": _SHORT_LIST | _FEWER_EVENTS | {"iterations": 6},
    "bpr": _SHORT_LIST | _FEWER_EVENTS | {"max_updates": 5_000_000},
    **dict.fromkeys(["ease", "naive-bayes", "word2vec"], _SHORT_LIST),
}

# Where the training rows are requests like the test's, what is known of each says the most. Links
# between items add little, and a small pool holds the answer.
LABELLED_ROWS: dict[str, Any] = {
    "sources": [name for name in DEFAULT_SOURCES if name not in ("two-hops", "item2vec")],
    "pool": {"by_source": 30, "size": 50},
    "ranker": {"positives": 25_000, "negatives": 8},
}

EFFORTS: dict[Effort, dict[str, Any]] = {
    "quick": {
        "sources": ["repurchase", "covisit", "rp3beta", "naive-bayes", "context"],
        "rankers": ["binary"],
        "pool": {"by_source": 30, "size": 50},
        "ranker": {"windows": 1, "positives": 9000, "negatives": 7, "patience": 0.4},
        "blend": {"users": 500},
    },
    "default": {},
    "best": {
        "sources": [*DEFAULT_SOURCES, "item-knn"],
        "pool": {"by_source": 120, "size": 240},
        "ranker": {"positives": 70_000, "negatives": 16, "patience": 1.8},
        "covisit": {"neighbours": 200},
        "rp3beta": {"neighbours": 200},
        "item2vec": {"factors": 192},
        "als": {"factors": 64, "regularization": 0.5},
    },
}
