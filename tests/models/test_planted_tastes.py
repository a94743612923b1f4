"""On synthetic data whose users have tastes, each model must find them."""

from dataclasses import replace

import numpy as np
import pytest
from shortlist.competition.windows import fold_before

from shortlist.competition.indexing import history_for
from shortlist.competition.load import load_competition
from shortlist.competition.simulated.hahow import write_demo
from shortlist.models.scores import best_columns
from tests.models.histories import table

neural = pytest.mark.neural
CHINESE_ENCODER = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"


@pytest.fixture(scope="module")
def fold(tmp_path_factory):
    """The demo's validation window."""
    folder = tmp_path_factory.mktemp("demo")
    write_demo(folder)
    history = history_for(load_competition(folder), "test", repeats=False, seed=0)
    return fold_before(history, history.window.days)


def mean_reciprocal_rank(fit, name, history, users, labels, items=slice(None)):
    settings = {"encoder": CHINESE_ENCODER} if name in ("keybert", "two-tower") else {}
    scores = table(fit(name, history, **settings), users)
    scores[history.bought[users].nonzero()] = np.nan
    top, labels = best_columns(scores[:, items], 50), labels[users].toarray()[:, items]
    hits = (np.take_along_axis(labels, top, axis=1) > 0) & (top >= 0)
    return (hits / np.arange(1, 51)).max(axis=1)[labels.any(axis=1)].mean()


@pytest.mark.parametrize(
    "name",
    ["als", "bpr", "item-knn", "ease", "user-knn", "svd", pytest.param("two-tower", marks=neural)],
)
def test_purchases_beat_popularity(fit, fold, name):
    setting = fold.history, fold.buyers("seen"), fold.labels
    baseline = mean_reciprocal_rank(fit, "popularity", *setting)
    assert mean_reciprocal_rank(fit, name, *setting) > 1.3 * baseline


@pytest.mark.parametrize(
    "name", ["naive-bayes", "user-knn", "word2vec", pytest.param("two-tower", marks=neural)]
)
def test_profiles_beat_popularity_for_unseen_users(fit, fold, name):
    users = fold.buyers("unseen")
    interests = fold.history.users.categories[fold.history.roles.interests]
    users = users[interests.members[users].sum(axis=1) > 0]
    baseline = mean_reciprocal_rank(fit, "popularity", fold.history, users, fold.labels)
    assert mean_reciprocal_rank(fit, name, fold.history, users, fold.labels) > 1.3 * baseline


@pytest.mark.parametrize(
    "name",
    ["word2vec", pytest.param("keybert", marks=neural), pytest.param("two-tower", marks=neural)],
)
def test_true_texts_beat_shuffled_ones_on_new_courses(fit, fold, name):
    # Categories go, so that the text alone has to tell what a course is about.
    items = replace(fold.history.items, categories={})
    order = np.random.default_rng(0).permutation(len(items))
    shuffled = replace(items, text={column: text[order] for column, text in items.text.items()})
    new = np.flatnonzero(fold.history.available & (fold.history.buyers == 0))
    true, false = (
        mean_reciprocal_rank(
            fit, name, replace(fold.history, items=version), fold.buyers("seen"), fold.labels, new
        )
        for version in (items, shuffled)
    )
    assert true > 1.2 * false
