"""On synthetic data whose users have tastes, each model must find them."""

from dataclasses import replace

import numpy as np
import pytest

from shortlist.competition.labels import labelled_fold
from shortlist.competition.load import load_competition
from shortlist.competition.simulated.hahow import write_demo
from shortlist.competition.task import Task
from tests.models.histories import table

neural = pytest.mark.neural
CHINESE_ENCODER = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"


@pytest.fixture(scope="module")
def fold(tmp_path_factory):
    """The demo's validation window."""
    folder = tmp_path_factory.mktemp("demo")
    write_demo(folder)
    return load_competition(folder).holdout().nth_cut(0)


def buyers(fold, audience):
    task = Task(50, repeats=False)
    labelled = labelled_fold(fold, task).for_training()
    return labelled.take(labelled.rows_of(audience))


def mean_reciprocal_rank(fit, name, history, buyers, items=slice(None)):
    settings = {"encoder": CHINESE_ENCODER} if name in ("keybert", "two-tower") else {}
    users = buyers.requests.users
    scores = table(fit(name, history, **settings), users)
    scores[history.bought[users].nonzero()] = np.nan
    scores, labels = scores[:, items], buyers.labels.toarray()[:, items]
    top = np.argsort(-scores, axis=1, kind="stable")[:, :50]
    hits = np.take_along_axis(labels * ~np.isnan(scores), top, axis=1)
    return (hits / np.arange(1, top.shape[1] + 1)).max(axis=1)[labels.any(axis=1)].mean()


@pytest.mark.parametrize(
    "name",
    [
        "als",
        "bpr",
        "item-knn",
        "ease",
        "user-knn",
        "svd",
        "rp3beta",
        "covisit",
        pytest.param("two-tower", marks=neural),
    ],
)
def test_purchases_beat_popularity(fit, fold, name):
    setting = fold.history, buyers(fold, "seen")
    baseline = mean_reciprocal_rank(fit, "popularity", *setting)
    assert mean_reciprocal_rank(fit, name, *setting) > 1.3 * baseline


@pytest.mark.parametrize(
    "name", ["naive-bayes", "user-knn", "word2vec", pytest.param("two-tower", marks=neural)]
)
def test_profiles_beat_popularity_for_unseen_users(fit, fold, name):
    unseen = buyers(fold, "unseen")
    interests = fold.history.users.categories[fold.history.roles.interests]
    unseen = unseen.take(np.flatnonzero(interests.members[unseen.requests.users].sum(axis=1)))
    baseline = mean_reciprocal_rank(fit, "popularity", fold.history, unseen)
    assert mean_reciprocal_rank(fit, name, fold.history, unseen) > 1.3 * baseline


@pytest.mark.slow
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
            fit, name, replace(fold.history, items=version), buyers(fold, "seen"), new
        )
        for version in (items, shuffled)
    )
    assert true > 1.2 * false
