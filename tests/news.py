"""Synthetic news, whose articles are each read for a few hours, as three kinds of competition."""

import numpy as np
import pandas as pd

import shortlist

HOUR = 3600
TEST_START, END = 8 * 24 * HOUR, 9 * 24 * HOUR
KINDS = "sessions", "impressions", "rows"


def articles(rng, time):
    """An article comes out each hour, and the newer it is, the more it is read."""
    return time // HOUR + 20 - rng.geometric(0.35, len(time)).clip(max=19)


def visits(rng, count):
    time = np.sort(rng.choice(END - HOUR, count, replace=False))
    user = rng.integers(time * 60 // END + 60)  # so that new ones keep coming
    device = rng.choice(["phone", "desk"], count)
    return pd.DataFrame({"id": np.arange(count), "user": user, "time": time, "device": device})


def frames_of(kind, seed=0):
    """`train`, `test` and `views`, and the test's true pairs."""
    rng = np.random.default_rng(seed)
    rows, views = visits(rng, 2000), visits(rng, 3000)[["user", "time"]]
    if kind == "sessions":
        rows = rows.loc[rows.index.repeat(3)].assign(step=np.tile([0, 1, 2], len(rows)))
        rows = rows.assign(user=rows.id, began=rows.time, time=rows.time + 60 * rows.step)
        views = rows[["user", "time"]].assign(time=rows.time - 20)
    rows = rows.assign(item=articles(rng, rows.time.to_numpy()), clicked=1)
    views = views.assign(item=articles(rng, views.time.to_numpy()))
    if kind == "impressions":
        others = rows.loc[rows.index.repeat(5)].assign(clicked=0)
        others["item"] = others.time // HOUR + rng.integers(20, size=len(others))
        rows = pd.concat([rows, others]).drop_duplicates(["id", "item"]).sort_values(["id", "item"])
    train = rows[rows.time < TEST_START]
    test = rows[rows.get("began", rows.time) >= TEST_START]
    truth = test[(test.clicked == 1) & (test.get("step", 2) == 2)][["id", "item"]]
    test = test.drop(columns=["clicked", "item"] if kind == "rows" else "clicked")
    test = test[test.step < 2] if kind == "sessions" else test
    return {"train": train, "test": test, "views": views}, truth


def competition_of(kind, frames, views_by=("user", "item"), **holdout):
    clock = {"time": "time", "time_unit": "s"}
    events = {"file": "train", "user": "user", "item": "item", **clock}
    views = {"file": "views", **clock} | {key: key for key in views_by}
    if kind == "sessions":
        holdout |= {"take": "session", "test": "test"}
    else:
        holdout |= {"take": "rows", "test": "test", "id": "id"}
        events |= {"categories": ["device"]} | ({"taken": "clicked"} if kind != "rows" else {})
    keys = {
        "events": events,
        "holdout": holdout,
        "tables": {"views": views} if "views" in frames else {},
        "tracks": {"main": {"users": "sample", "k": 5, "repeats": True}},
    }
    sample = pd.DataFrame({"id": frames["test"].id.unique(), "items": ""})
    return shortlist.from_frames(keys, frames | {"sample": sample})
