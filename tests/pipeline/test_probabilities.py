"""Probabilities are right for the test's pairs, on synthetic data whose true rates are known."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit
from sklearn.metrics import f1_score, log_loss

import shortlist

SMALL = {"sources": ["item-knn"], "ranker": {"trees": 40, "min_leaf": 40}, "demand.windows": 2}
EVENTS = {"file": "train", "user": "user", "item": "item"}
USERS, ITEMS = 4000, 12


def purchases(holdout, metric, asked="everyone", length=ITEMS, with_answers=False, **track):
    """In each of six weeks a fifth of the users shop. The last week is the test."""
    rng = np.random.default_rng(0)
    shops = rng.random((6, USERS, 1)) < 0.2
    week, user, item = np.nonzero(
        shops & (rng.random((6, USERS, ITEMS)) < 1.5 / (3 + np.arange(ITEMS)))
    )
    day = pd.Timestamp("2024-01-01") + pd.to_timedelta(
        7 * week + rng.integers(7, size=len(week)), "D"
    )
    log, hidden = pd.DataFrame({"user": user, "item": item, "day": day}), week == 5
    cut, track["repeats"] = {"windows": {"days": 7}}, holdout != "random"
    if holdout == "random":
        log = log.drop_duplicates(["user", "item"])
        hidden, cut = rng.random(len(log)) < 0.1, {"holdout": {"take": "random", "share": 0.1}}
    train, test = log[~hidden], log[hidden]
    users = train.user.unique()
    users = {
        "everyone": users,
        "some": users[users % 4 == 0],
        "active": np.intersect1d(users, test.user),
    }[asked]
    turn = rng.random((USERS, ITEMS))
    turn[test.user, test.item] -= with_answers
    lists = turn[users].argsort()[:, :length]
    pairs = pd.DataFrame({"user": users.repeat(length), "item": lists.ravel()})
    if holdout == "random":
        pairs = pairs[~among(pairs, train)]
    spec = {
        "events": EVENTS | ({} if holdout == "random" else {"time": "day"}),
        "tracks": {"main": {"users": "sample", "metric": metric, **track}},
    }
    frames = {"train": train, "sample": pairs.assign(target=0.5)}
    return shortlist.from_frames(spec | cut, frames), among(pairs, test)


def among(pairs, log):
    return (pairs.user * ITEMS + pairs.item).isin(log.user * ITEMS + log.item).to_numpy()


def impressions(metric, kept=1.0, **track):
    """Most lists have no click. Training has only the share `kept` of the negatives."""
    rng = np.random.default_rng(0)
    user = np.arange(6000).repeat(6)
    item = rng.random((6000, ITEMS)).argsort()[:, :6].ravel()
    rows = pd.DataFrame({"id": np.arange(len(user)), "user": user, "item": item})
    rows["target"] = (rng.random(len(user)) < expit(item / 3 - 5)).astype(int)
    train, test = rows[user % 3 > 0], rows[user % 3 == 0]
    train = train[(train.target == 1) | (rng.random(len(train)) < kept)]
    spec = {
        "events": EVENTS | {"taken": "target"},
        "holdout": {"take": "rows", "test": "test", "id": "id"},
        "tracks": {"main": {"users": "sample", "metric": metric, **track}},
    }
    frames = {
        "train": train,
        "test": test.drop(columns="target"),
        "sample": test[["id"]].assign(target=0),
    }
    return shortlist.from_frames(spec, frames), test.target.to_numpy()


def played(competition, folder):
    run = shortlist.run(competition, out=folder, effort="quick", settings=SMALL)
    return run, pd.read_csv(run.submission()).target, run.scores["main"]["blend"]


@pytest.mark.parametrize(
    ("holdout", "options"),
    [
        ("windows", {}),
        ("windows", {"length": 4}),
        ("windows", {"length": 6, "with_answers": True}),
        pytest.param("windows", {"asked": "active"}, marks=pytest.mark.slow),
        pytest.param("windows", {"asked": "some", "skip_empty": False}, marks=pytest.mark.slow),
        pytest.param("random", {}, marks=pytest.mark.slow),
        pytest.param("shown", {}, marks=pytest.mark.slow),
    ],
)
def test_the_mean_probability_and_the_validation_loss_are_the_tests(holdout, options, tmp_path):
    shown = holdout == "shown"
    competition, true = (
        impressions("logloss") if shown else purchases(holdout, "logloss", **options)
    )
    _, given, validation = played(competition, tmp_path)
    assert given.mean() == pytest.approx(true.mean(), rel=0.2)
    assert validation == pytest.approx(log_loss(true, given), rel=0.2)


@pytest.mark.slow
def test_inactive_users_count_in_the_f1_over_pairs(tmp_path):
    competition, true = purchases("windows", "f1")
    _, given, validation = played(competition, tmp_path)
    assert validation == pytest.approx(f1_score(true, given), abs=0.03)


@pytest.mark.parametrize("metric", ["logloss", pytest.param("f1", marks=pytest.mark.slow)])
def test_a_declared_share_of_positives_undoes_the_sampling_of_negatives(metric, tmp_path):
    rates = expit(np.arange(ITEMS) / 3 - 5)
    competition, true = impressions(metric, kept=0.2, positive_share=rates.mean())
    run, given, validation = played(competition, tmp_path)
    score = (log_loss if metric == "logloss" else f1_score)(true, given)
    assert validation == pytest.approx(score, rel=0.05 if metric == "logloss" else 0.2)
    assert shortlist.score(run.validation(), competition) == pytest.approx(validation, rel=1e-4)
    if metric == "logloss":
        assert given.mean() == pytest.approx(rates.mean(), rel=1e-3)
        assert given.nlargest(len(given) // ITEMS).mean() == pytest.approx(rates[-1], rel=0.2)


@pytest.mark.parametrize("metric", ["auc", "map"])
def test_a_share_of_positives_is_refused_where_only_the_order_counts(metric, tmp_path):
    with pytest.raises(shortlist.InputError, match=r"tracks\.main\.positive_share .* can't change"):
        played(impressions(metric, positive_share=0.1)[0], tmp_path)
