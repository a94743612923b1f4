from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from shortlist.competition.load import load_competition
from shortlist.competition.table import TRAIN
from shortlist.explore.interactions import Interactions


@pytest.fixture
def folder_of(tmp_path):
    """Write a competition from a frame with `user`, `item` and perhaps `rating` and `time`."""

    def write(events, titles=None, more=""):
        events = pd.DataFrame(events)
        events.to_csv(tmp_path / "events.csv", index=False)
        lines = ['[events]\nfile = "events.csv"', *(f'{name} = "{name}"' for name in events)]
        if titles:
            items = pd.DataFrame(titles.items(), columns=["id", "title"])
            items.to_csv(tmp_path / "items.csv", index=False)
            lines.append('[items]\nfile = "items.csv"\nid = "id"\ntitle = "title"')
        (tmp_path / "competition.toml").write_text("\n".join([*lines, more]))
        return tmp_path

    return write


@pytest.fixture
def interactions_of(folder_of):
    """The ratings are put in after loading, so that any may be missing."""

    def load(events):
        events = pd.DataFrame(events)
        loaded = load_competition(folder_of(events.drop(columns="rating", errors="ignore")), None)
        rating = events["rating"].to_numpy(float) if "rating" in events else None
        return Interactions.of(replace(loaded, tables={TRAIN: replace(loaded.log, rating=rating)}))

    return load


@pytest.fixture
def events():
    """Sparse dated ratings in tenths, of which some are 0, negative or missing."""
    rng = np.random.default_rng(0)
    user, item = np.nonzero(rng.random((40, 14)) < np.linspace(0.05, 0.6, 14))
    return pd.DataFrame(
        {
            "user": [f"u{number:02}" for number in user],
            "item": [f"i{number:02}" for number in item],
            "rating": rng.choice([-0.3, 0, 0.1, 0.7, 4.9, np.nan], len(user)),
            "time": pd.Timestamp("2020-01-01") + pd.to_timedelta(rng.permutation(len(user)), "D"),
        }
    )


@pytest.fixture
def brute_similarity():
    """The measures straight from their definitions."""

    def similarity(events, measure, a, b):
        x, y = (events[events["item"] == item].set_index("user") for item in (a, b))
        if measure == "jaccard":
            return len(set(x.index) & set(y.index)) / max(len(set(x.index) | set(y.index)), 1)
        x, y = (side.get("rating", pd.Series(1.0, side.index)).dropna() for side in (x, y))
        if measure == "cosine":
            return (x * y).sum() / (np.linalg.norm(x) * np.linalg.norm(y) or 1)
        if measure == "pearson":
            x, y = x.align(y, join="inner")
            return x.corr(y) if min(x.nunique(), y.nunique()) > 1 else np.nan
        x, y = (x - x.mean()).round(12).align((y - y.mean()).round(12), join="inner")
        return (x * y).sum() / (np.linalg.norm(x) * np.linalg.norm(y) or np.nan)

    return similarity
