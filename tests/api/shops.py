"""A small synthetic shop as DataFrames with integer ids, and a quick way to run it."""

import numpy as np
import pandas as pd

import shortlist

PAIR = ["customer", "product"]
VALIDATION_START = pd.Timestamp("2024-02-20")
DAY = pd.Timedelta(days=1)
QUICK = {
    "sources": ["repurchase", "rp3beta"],
    "features": ["repeats"],
    "ranker.trees": 20,
    "ranker.min_leaf": 10,
    "ranker.windows": 2,
    "demand.windows": 2,
}


def draw_orders(users=300, items=120, events=5000, seed=0):
    """Over 60 days, each customer mostly buys one of six kinds of product."""
    rng = np.random.default_rng(seed)
    user = rng.integers(users, size=events)
    kind = np.where(rng.random(events) < 0.8, user % 6, rng.integers(6, size=events))
    seconds = pd.to_timedelta(rng.integers(60 * 86_400, size=events), "s")
    return pd.DataFrame(
        {
            "customer": user,
            "product": kind + 6 * (items // 6 * rng.random(events) ** 2).astype(int),
            "at": pd.Timestamp("2024-01-01") + seconds,
            "paid": rng.integers(1, 40, size=events) / 4,
            "channel": rng.choice(["shop", "web"], events),
        }
    )


def competition_of(orders, hidden=None, track=None, frames=None, tables=None, **own):
    events = {"user": "customer", "item": "product", "time": "at"}
    spec = {
        "events": {"file": "orders", **events, "numbers": ["paid"], "categories": ["channel"]},
        **({"holdout": hidden} if hidden else {"windows": {"days": 10}}),
        "tracks": {"next": {"users": "sample", "k": 5, **(track or {"repeats": True})}},
        **(tables or {}),
    }
    sample = pd.DataFrame({"customer": orders.customer.unique(), "prediction": ""})
    return shortlist.from_frames(
        spec, {"orders": orders, "sample": sample, **(frames or {})}, **own
    )


def sessions_of(orders):
    """The customers from 250 on are test sessions, of which the first three events are given."""
    test = orders[orders.customer >= 250].sort_values("at").groupby("customer").head(3)
    train = orders[orders.customer < 250].assign(at=lambda rows: rows["at"] + rows.customer * DAY)
    sample = pd.DataFrame({"customer": test.customer.unique(), "prediction": ""})
    frames = {"test": test, "sample": sample}
    return competition_of(train, {"take": "session", "test": "test"}, frames=frames), train, test


def lists(predictions):
    return predictions.groupby("customer")["product"].agg(list).to_dict()
