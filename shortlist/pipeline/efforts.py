"""The defaults that depend on the log's size, and the settings of each `--effort`."""

import math
from typing import Any, Literal, TypeAlias

Effort: TypeAlias = Literal["quick", "default", "best"]

DEFAULT_SOURCES = [
    *("repurchase", "covisit", "rp3beta", "two-hops", "session-knn", "attributes", "item2vec"),
    *("ease", "svd", "als", "bpr", "naive-bayes", "word2vec", "context", "classifier"),
    *("text-match", "text-knn", "side-rows", "side-walk", "friends"),
    *("trending", "recent-covisit"),
]
DEFAULT_RANKERS = ["binary", "listnet"]

# Between these two numbers of events, each default below moves to its value in LARGE_LOG.
SLIDE_EVENTS = 500_000, 20_000_000
LARGE_LOG: dict[str, float] = {
    "trial.least_gain": 0.025,
    "pool.by_source": 30,
    "pool.base_size": 45,
    "ranker.positives": 30_000,
    "ranker.patience": 0.7,
    "covisit.reach": 4,
    "attributes.history_events": 10,
    "session-knn.holders": 100,
    "session-knn.neighbours": 50,
    **{f"{name}.max_events": 700_000 for name in ("als", "bpr", "svd")},
    **{f"{name}.max_events": 6_000_000 for name in ("covisit", "rp3beta")},
    **{f"{name}.max_events": 3_000_000 for name in ("two-hops", "session-knn", "item2vec")},
    **{f"{name}.neighbours": 40 for name in ("covisit", "rp3beta", "two-hops", "ease")},
    **{f"{name}.history_events": 40 for name in ("covisit", "rp3beta", "two-hops", "session-knn")},
}

# Where the training rows are requests like the test's, their context matters most. Item-to-item
# sources add little, and a small pool has enough recall.
LABELLED_ROWS: dict[str, Any] = {
    "sources": [name for name in DEFAULT_SOURCES if name not in ("two-hops", "item2vec", "svd")],
    "pool": {"by_source": 30, "base_size": 44},
    "ranker": {"positives": 25_000, "negatives": 8},
}
# Under NDCG with a column of grades, lambdarank validated better than `binary`, on MQ2008 and on
# synthetic lists. Under list AUC it didn't.
GRADED_ROWS: dict[str, Any] = {"rankers": ["lambdarank", "listnet"]}

# Where random pairs are hidden from a log without best sellers, neighbours in the graph are all the
# signal. `lightgcn` knows little of popularity, and added nothing on logs that have best sellers.
FLAT_LOG: dict[str, Any] = {"sources": [*DEFAULT_SOURCES, "lightgcn"]}
# Such a log's effective catalogue is at least this share of its items. With more events than this,
# `lightgcn` would take minutes.
FLAT_SHARE, FLAT_EVENTS = 0.6, 150_000

EFFORTS: dict[Effort, dict[str, Any]] = {
    "quick": {
        "sources": [
            *("repurchase", "covisit", "rp3beta", "naive-bayes", "context"),
            *("text-match", "text-knn", "side-rows", "friends"),
            *("trending", "recent-covisit"),
        ],
        "rankers": ["binary"],
        "trial": {"least_gain": 0},
        "pool": {"by_source": 30, "base_size": 25},
        "ranker": {"windows": 3, "positives": 9000, "negatives": 7, "patience": 0.4},
        "blend": {"users": 500},
    },
    "default": {},
    "best": {
        "sources+": [*DEFAULT_SOURCES, "item-knn"],
        "trial": {"least_gain": 0, "sizes": True},
        "pool": {"by_source": 120, "base_size": 210},
        "ranker": {"positives": 70_000, "negatives": 16, "patience": 1.8},
        "covisit": {"neighbours": 200},
        "rp3beta": {"neighbours": 200},
        "item2vec": {"factors": 192},
        "ease": {"inputs": 2000, "neighbours": 400},
    },
}

MEMORY = "hardware.memory_gb"
# The most events and positives that `best` trains on, for each gigabyte of that setting.
EVENTS_PER_GB, POSITIVES_PER_GB = 1_000_000, 6000
# `best` samples one positive for this many events of the log.
EVENTS_PER_POSITIVE = 50
UPDATES_PER_EVENT = 4  # of BPR
LEARNING_FROM_EVENTS = [key for key in (*LARGE_LOG, "ease.max_events") if "max_events" in key]


def defaults_for_size(events: int, defaults: dict[str, Any]) -> dict[str, float]:
    """Interpolate geometrically from `defaults` to LARGE_LOG, by the log of the event count."""
    small, large = SLIDE_EVENTS
    way = min(math.log(max(events, small) / small, large / small), 1)
    values = {key: defaults[key] * (end / defaults[key]) ** way for key, end in LARGE_LOG.items()}
    return {
        key: round(value) if isinstance(defaults[key], int) else round(value, 4)
        for key, value in values.items()
    }


def limits_for_memory(events: int, settings: dict[str, Any]) -> dict[str, int]:
    """The limits that `best` raises to use more of a large log, by dotted key."""
    gigabytes = settings[MEMORY]
    most = dict.fromkeys(LEARNING_FROM_EVENTS, min(events, EVENTS_PER_GB * gigabytes))
    most["bpr.max_updates"] = UPDATES_PER_EVENT * most["bpr.max_events"]
    most["ranker.positives"] = min(events // EVENTS_PER_POSITIVE, POSITIVES_PER_GB * gigabytes)
    return {key: value for key, value in most.items() if value > settings[key]}
