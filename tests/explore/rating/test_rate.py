import json

import numpy as np
import pandas as pd
import pytest

import shortlist
from shortlist.explore.choices import RatingModel
from shortlist.explore.rating import baseline, factors, neighbours
from shortlist.explore.rating.evaluate import fit, predict_one
from shortlist.explore.rating.ratings import Ratings

LEARNERS = ["user-knn", "item-knn", "svd"]


def as_ratings(table):
    user, item = np.nonzero(~np.isnan(table))
    return Ratings(user, item, table[user, item], table.shape)


def as_events(table):
    ratings = as_ratings(table)
    return pd.DataFrame({"user": ratings.user, "item": ratings.item, "rating": ratings.value})


def everywhere(predict, shape):
    return predict(*np.indices(shape).reshape(2, -1)).reshape(shape)


def tastes(users, items, density=0.4):
    """Synthetic stars from three tastes. Users and items have no offsets to learn."""
    rng = np.random.default_rng(0)
    liking = rng.normal(size=(users, 3)) @ rng.normal(size=(3, items)) * 0.6
    stars = np.clip(np.round(3 + liking + rng.normal(0, 0.4, liking.shape)), 1, 5)
    return np.where(rng.random(stars.shape) < density, stars, np.nan)


def brute_neighbours(table, k, pool):
    known = np.nan_to_num(table)
    allowed = np.argsort(np.isnan(table).sum(axis=1), kind="stable")[:pool]
    expected = np.zeros(table.shape)
    for row, column in np.ndindex(table.shape):
        votes = []
        for other in allowed[~np.isnan(table[allowed, column])]:
            lengths = np.linalg.norm(known[row]) * np.linalg.norm(known[other])
            votes.append((known[row] @ known[other] / (lengths or 1), table[other, column]))
        votes = [vote for vote in sorted(votes, reverse=True)[:k] if vote[0] > 0]
        total = sum(weight * value for weight, value in votes)
        expected[row, column] = total / (neighbours.DAMPING + sum(weight for weight, _ in votes))
    return expected


@pytest.mark.parametrize("pool", [6, 100])
def test_neighbour_predictions_agree_with_plain_loops(pool, monkeypatch):
    monkeypatch.setattr(neighbours, "NEIGHBOURS", 3)
    monkeypatch.setattr(neighbours, "POOL", pool)
    monkeypatch.setattr(neighbours, "_CHUNK_CELLS", 200)
    table = tastes(20, 15, 0.6) - np.random.default_rng(1).normal(3, 0.2, (20, 15))
    table[4], table[:, 7] = np.nan, np.nan
    by_user = everywhere(neighbours.fit_user_knn(as_ratings(table)), table.shape)
    by_item = everywhere(neighbours.fit_item_knn(as_ratings(table)), table.shape)
    np.testing.assert_allclose(by_user, brute_neighbours(table, 3, pool), atol=1e-5)
    np.testing.assert_allclose(by_item, brute_neighbours(table.T, 3, pool).T, atol=1e-5)


def test_the_baseline_is_the_ridge_regression_on_users_and_items():
    ratings = as_ratings(tastes(20, 15))
    design = np.hstack([np.eye(20)[ratings.user], np.eye(15)[ratings.item]])
    gram, mean = design.T @ design + baseline.DAMPING * np.eye(35), ratings.value.mean()
    expected = mean + design @ np.linalg.solve(gram, design.T @ (ratings.value - mean))
    found = baseline.fit_baseline(ratings)(ratings.user, ratings.item)
    np.testing.assert_allclose(found, expected, atol=1e-6)


def test_factors_converge_to_imputation_by_a_shrunken_svd(monkeypatch):
    monkeypatch.setattr(factors, "SWEEPS", 300)
    table, penalty = tastes(20, 15, 0.7) - 3, 3
    users, items = (np.sum(~np.isnan(table), axis) + 1 for axis in (1, 0))
    weights = np.outer(users / users.mean(), items / items.mean()) ** 0.25
    expected = np.zeros(table.shape)
    for _ in range(300):
        filled = expected * weights + np.nan_to_num(table - expected) / weights / 2
        u, s, vt = np.linalg.svd(filled, full_matrices=False)
        expected = u * np.maximum(s - penalty * np.nanstd(table) / 2, 0) @ vt / weights
    found = everywhere(factors.factorise(as_ratings(table), penalty, seed=0), table.shape)
    assert np.abs(expected).max() > 1
    np.testing.assert_allclose(found, expected, atol=0.01)


def test_every_model_clearly_beats_the_mean_on_dense_ratings(cli, folder_of):
    errors = json.loads(cli("rate", "--data", folder_of(as_events(tastes(200, 120))), "--json").out)
    assert list(errors) == ["mean", *LEARNERS]
    for model in LEARNERS:
        assert errors[model]["rmse"] < 0.85 * errors["mean"]["rmse"]
        assert errors[model] == pytest.approx(
            {"rmse": errors[model]["mse"] ** 0.5, "mse": errors[model]["rmse"] ** 2}
        )


def test_no_model_beats_the_mean_on_noise_even_if_every_event_is_repeated(cli, folder_of):
    events = as_events(tastes(100, 60))
    events["rating"] = np.random.default_rng(0).permutation(events["rating"])
    errors = json.loads(cli("rate", "--data", folder_of(pd.concat([events] * 2)), "--json").out)
    assert min(errors[model]["rmse"] for model in LEARNERS) > 0.99 * errors["mean"]["rmse"]


def test_the_split_follows_the_seed_and_not_the_order_of_the_file(cli, folder_of):
    events = as_events(tastes(30, 20))
    first = cli("rate", "--data", folder_of(events), "--json").out
    assert cli("rate", "--data", folder_of(events[::-1]), "--json").out == first
    assert cli("rate", "--data", folder_of(events), "--json", "--seed", 1).out != first


def test_a_quarter_is_held_out():
    train, held_out = as_ratings(np.arange(40.0).reshape(5, 8)).split(seed=0)
    assert len(held_out) == 10
    assert sorted([*train.value, *held_out.value]) == list(range(40))


@pytest.mark.parametrize("model", RatingModel)
def test_a_missing_rating_is_not_a_zero(model):
    table = tastes(30, 20)
    low, high = (everywhere(fit(model, as_ratings(table + up), 0), (30, 20)) for up in (-3, 100))
    np.testing.assert_allclose(low + 103, high, atol=1e-4)


def test_predictions_stay_on_the_scale():
    table = np.ones((60, 60))
    table[:5], table[:, :5], table[0, 0] = 5, 5, np.nan
    assert baseline.fit_baseline(as_ratings(table))(0, 0) > 5
    assert predict_one(RatingModel.ITEM_KNN, as_ratings(table), 0, 0, seed=0) == 5


def test_one_rating_is_predicted_without_reading_it(cli, folder_of):
    events = {"user": list("aabbc"), "item": list("xyxyx"), "rating": [5, 1, 2, 0, 5]}
    folder = folder_of(events, {"x": "Amp"})
    result = cli("rate", "--data", folder, "--user", "a", "--item", "amp", "--json")
    assert json.loads(result.out)["mean"]["prediction"] == (1 + 2 + 0 + 5) / 4
    assert "gave this item 5" in result.err


@pytest.mark.parametrize(
    ("ratings", "arguments", "advice"),
    [
        (None, [], 'Add rating = "COLUMN"'),
        ([1, 2, 3], [], "rates 3 pairs"),
        ([1, 2, 3, 4], ["--user", "a"], "both --user and --item"),
        ([1, 2, 3, 4], ["--user", "q", "--item", "x"], "no event of user 'q'"),
        ([1, 2, 3, 4], ["--user", "a", "--item", "q"], "no item has the id or title 'q'"),
    ],
)
def test_bad_input_gets_advice(cli, folder_of, ratings, arguments, advice):
    events = pd.DataFrame({"user": list("aabb"), "item": list("xyxy")})
    if ratings:
        events = events[: len(ratings)].assign(rating=ratings)
    result = cli("rate", "--data", folder_of(events), *arguments)
    assert (result.status, result.out) == (2, "")
    assert advice in result.err


@pytest.mark.filterwarnings("error")
def test_four_equal_ratings_are_predicted_exactly(cli, folder_of):
    folder = folder_of({"user": list("abcd"), "item": list("wxyz"), "rating": 0})
    found = json.loads(cli("rate", "--data", folder, "--user", "a", "--item", "w", "--json").out)
    assert list(found.values()) == [{"rmse": 0, "mse": 0, "prediction": 0}] * 4


def test_python_gets_a_row_for_each_model_and_may_give_integer_ids(folder_of):
    competition = shortlist.load(folder_of(as_events(np.full((6, 5), 4.0))))
    rated = shortlist.rate(competition, "mean", user=1, item=2)
    assert rated.prediction.to_dict() == {"mean": pytest.approx(4)}
    assert rated.attrs["ratings"] == 30
