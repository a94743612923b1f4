"""A small synthetic dated log, and ways to read what a run made of it."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

# Options for a run whose models don't matter.
SMALL = [
    *("--set", "sources=repurchase,covisit,rp3beta,naive-bayes", "--set", "demand.windows=3"),
    *("--set", "ranker={trees=10, min_leaf=10, windows=2, learning_rate=0.3}"),
]
SPEC = """
[events]
file = "log.csv"
user = "user"
item = "item"
time = "day"
numbers = ["paid"]
categories = ["channel"]

[windows]
days = 10

[tracks.next]
users = "sample.csv"
k = {k}
repeats = {repeats}
"""
ITEMS = """
[items]
file = "items.csv"
id = "item"
categories = ["kind"]
"""


@dataclass(frozen=True)
class Made:
    """One run of the command line."""

    path: Path
    scores: dict
    err: str

    def files(self, folder=""):
        return {file.name: file.read_bytes() for file in (self.path / folder).glob("*.csv")}

    def lists(self, name):
        return read_lists(self.path / f"{name}.csv")


def read_lists(path):
    table = pd.read_csv(path, dtype=str, keep_default_na=False)
    return {user: items.split() for user, items in table.itertuples(index=False)}


def draw_log(days=60, users=150, items=60, events=4000, seed=0):
    """Each user mostly buys one of six kinds of item, and users arrive throughout."""
    rng = np.random.default_rng(seed)
    day = rng.integers(days, size=events)
    user = rng.integers(users * (0.5 + day / (2 * days)))
    kind = np.where(rng.random(events) < 0.8, user % 6, rng.integers(6, size=events))
    item = kind + 6 * (items // 6 * rng.random(events) ** 2).astype(int)
    return pd.DataFrame(
        {
            "day": (np.datetime64("2024-01-01") + day.astype("timedelta64[D]")).astype(str),
            "user": [f"u{number:03}" for number in user],
            "item": [f"{number:03}" for number in item],
            "paid": item + 1.5,
            "channel": np.where(user % 2, "web", "shop"),
        }
    )


def log_of(purchases):
    """From (day of January 2024, user, item)."""
    rows = [(f"2024-01-{day:02}", user, item, 1, "web") for day, user, item in purchases]
    return pd.DataFrame(rows, columns=["day", "user", "item", "paid", "channel"])


def write_log(folder, log, *, users=None, items=None, k=5, repeats=True):
    folder.mkdir(parents=True)
    log.to_csv(folder / "log.csv", index=False)
    users = sorted(set(log.user)) if users is None else users
    pd.DataFrame({"user": users, "items": "x"}).to_csv(folder / "sample.csv", index=False)
    spec = SPEC.format(k=k, repeats=str(repeats).lower())
    if items is not None:
        table = pd.DataFrame(
            {"item": items, "kind": [len(item) + ord(item[-1]) % 3 for item in items]}
        )
        table.to_csv(folder / "items.csv", index=False)
        spec += ITEMS
    (folder / "competition.toml").write_text(spec)
    return folder
