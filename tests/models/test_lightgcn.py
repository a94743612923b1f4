"""LightGCN's smoothing and gradient, and where it is a default."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import sparse
from scipy.special import logsumexp

import shortlist
from shortlist.models.lightgcn import Graph
from shortlist.pipeline.settings_layers import parse_settings
from tests.models.histories import NEWCOMER, market, propose

BOUGHT = np.array([[1, 1, 0, 0], [0, 1, 1, 1], [0, 0, 0, 1.0]])


def test_the_gradient_is_that_of_the_loss():
    edges = BOUGHT / np.sqrt(np.outer(BOUGHT.sum(axis=1), BOUGHT.sum(axis=0)))
    adjacency = np.block([[np.zeros((3, 3)), edges], [edges.T, np.zeros((4, 4))]])
    negatives, temperature = np.array([3, 0]), 0.3

    def loss(weights):
        vectors = (np.eye(7) + adjacency + adjacency @ adjacency) @ weights
        vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
        cosines = vectors[:3] @ vectors[3:].T
        others = temperature * logsumexp(cosines[:, negatives] / temperature, axis=1)
        return (BOUGHT * (others[:, None] - cosines)).sum()

    weights = np.random.default_rng(0).normal(size=(7, 2))
    nudges = 1e-6 * np.eye(14).reshape(14, 7, 2)
    slopes = [(loss(weights + nudge) - loss(weights - nudge)) / 2e-6 for nudge in nudges]
    found = Graph(sparse.csr_array(BOUGHT), 2).gradient(weights, negatives, temperature)
    assert_allclose(found.ravel(), slopes, atol=1e-5)


@pytest.mark.parametrize("max_events", [1000, 200])
def test_users_get_their_own_topic_in_the_training_sample_or_out_of_it(fit, max_events):
    users = np.arange(NEWCOMER)
    first = propose(fit("lightgcn", market(), max_events=max_events), users, 1)[:, 0]
    assert np.mean(first % 3 == users % 3) > 0.55


@pytest.mark.parametrize(
    ("skew", "holdout", "is_default"),
    [
        (1, {"take": "random", "share": 0.2}, True),
        (8, {"take": "random", "share": 0.2}, False),
        (1, {"take": "last"}, False),
    ],
)
def test_it_is_a_default_for_random_pairs_without_best_sellers(skew, holdout, is_default):
    items = (50 * np.random.default_rng(0).random(600) ** skew).astype(int)
    log = pd.DataFrame({"user": np.arange(600) // 6, "item": items, "step": np.arange(600)})
    events = {"file": "log", "user": "user", "item": "item", "order": "step"}
    competition = shortlist.from_frames({"events": events, "holdout": holdout}, {"log": log})
    assert ("lightgcn" in parse_settings(competition=competition).sources) == is_default
