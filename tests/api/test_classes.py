"""Generators and features of the user's own, written as classes."""

import numpy as np
import pandas as pd
import pytest

import shortlist
from tests.pipeline.logs import read_lists

SPEC = {
    "events": {"file": "orders", "user": "user", "item": "item", "time": "day"},
    "windows": {"days": 7},
    "tracks": {"next": {"users": "sample", "k": 5, "repeats": True}},
}


class Newest(shortlist.Generator):
    name = "newest"

    class Settings(shortlist.Options):
        half_life: float = 0.5

    def learn(self, history):
        self.weights = history.matrix(history.events, history.recency(self.settings.half_life))

    def scores(self, users):
        return shortlist.SparseScores(self.weights[users])


class NameLength(shortlist.Feature):
    name = "name_length"

    def learn(self, history):
        assert history.window.end - history.window.start == history.window.days == 7
        assert history.bought.shape == (len(history.users.ids), len(history.available))
        self.lengths = history.items.ids.str.len().to_numpy()

    def columns(self, pairs):
        return {"name_length": self.lengths[pairs.item]}


@pytest.fixture
def orders():
    rng = np.random.default_rng(0)
    user = rng.integers(100, size=3000)
    day = pd.Timestamp("2024-01-01") + pd.to_timedelta(rng.integers(70, size=3000), "D")
    item = 10 * (user % 5) + rng.integers(12, size=3000)
    return pd.DataFrame({"user": user, "item": item, "day": day})


@pytest.fixture
def competition(orders):
    sample = pd.DataFrame({"user": range(100), "items": ""})
    return shortlist.from_frames(SPEC, {"orders": orders, "sample": sample})


def test_a_run_with_own_classes_scores_as_its_validation_file_does(competition, orders):
    settings = {"ranker.trees": 10, "ranker": {"windows": 1}, "sources": ["ease"]}
    run = shortlist.run(
        competition, "next", settings=settings, generators=[Newest], features=[NameLength]
    )
    truth = orders[orders.day >= "2024-03-04"].groupby("user").item.agg(list).to_dict()
    score = shortlist.score(run.validation("next"), truth, k=5)
    assert score == pytest.approx(run.scores["next"]["blend"])
    assert run.submission("next").parent == run.path


def test_an_own_generator_runs_alone_with_its_own_settings(competition, orders):
    settings = {"newest.half_life": 2}
    run = shortlist.run(competition, generators=[Newest], model="newest", settings=settings)
    weeks_ago = (orders.day.max() - orders.day).dt.days / 7
    weights = (0.5 ** (weeks_ago / 2)).groupby([orders.user, orders.item]).sum()
    for user, items in read_lists(run.submission("next")).items():
        own = weights[int(user)]
        assert own[int(items[0])] == pytest.approx(own.max())
