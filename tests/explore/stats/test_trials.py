import numpy as np
import pandas as pd
import pytest

from shortlist.explore.stats.trials import Trials, hold_trials


def shoppers(shelves):
    """600 users with 5 of 200 items each, all from one shelf."""
    rng, width = np.random.default_rng(0), 200 // shelves
    items = [user % shelves * width + rng.choice(width, 5, replace=False) for user in range(600)]
    return {"user": np.repeat(range(600), 5), "item": np.concatenate(items)}


def test_the_latest_item_is_withheld_and_the_rival_is_any_that_the_user_lacks(interactions_of):
    days = ["2020-01-03", "2020-01-01", "2020-01-02", *["2020-01-01"] * 3]
    data = interactions_of({"user": list("aaabcd"), "item": list("134025"), "time": days})
    draws = [Trials.draw(data, seed) for seed in range(30)]
    assert {(*draw.user, *draw.withheld, *draw.item) for draw in draws} == {(0, 1, 4, 3)}
    assert {draw.rival[0] for draw in draws} == {0, 2, 5}
    assert {draw.anchor[0] for draw in draws} == {0, 1}


@pytest.mark.slow
@pytest.mark.parametrize("measure", ["jaccard", "pearson-item-mean"])
def test_wins_agree_with_plain_loops(measure, events, interactions_of, brute_similarity):
    data = interactions_of(events)
    trials, ids = Trials.draw(data, seed=0), data.items.ids

    def brute_scores(trial, target):
        user = data.users[trials.user[trial]]
        rest = events[events["user"] == user].sort_values("time")["item"][-2::-1]
        others = events[events["user"] != user]
        values = pd.Series({item: brute_similarity(others, measure, target, item) for item in rest})
        return {
            "pair": values[ids[trials.item[trials.anchor[trial]]]],
            "sum": values.sum(min_count=1),
            "max": values.max(),
            "last": values.iloc[0],
            "recency": (values / 2 ** (np.arange(len(values)) / 3)).sum(min_count=1),
        }

    own, rival = (
        pd.DataFrame(brute_scores(*case) for case in enumerate(ids[targets]))
        for targets in (trials.withheld, trials.rival)
    )
    margin = (own - rival).round(9)
    closeness, scores = hold_trials(data, trials)
    found = pd.concat([closeness.assign(score="pair"), scores])
    found = found[found["measure"] == measure].set_index("score")
    assert found["trials"].to_dict() == margin.count().to_dict()
    assert found["wins"].to_dict() == pytest.approx(((margin > 0).sum() / margin.count()).to_dict())
    assert found["ties"].to_dict() == pytest.approx(
        ((margin == 0).sum() / margin.count()).to_dict()
    )


def test_random_lists_score_as_chance_and_planted_tastes_far_above(interactions_of):
    def aucs(shelves):
        data = interactions_of(shoppers(shelves))
        table = pd.concat(hold_trials(data, Trials.draw(data, seed=0)))
        return table.dropna(subset="measure")["auc"].to_numpy()

    np.testing.assert_allclose(aucs(1), 0.5, atol=0.06)
    assert aucs(20).min() > 0.9


def popularity_auc(data):
    scores = hold_trials(data, Trials.draw(data, seed=0))[1]
    return scores.set_index("score")["auc"]["popularity"]


@pytest.mark.parametrize("buyers", [1, 2, 5])
def test_popularity_scores_as_chance_where_all_items_sell_equally(interactions_of, buyers):
    events = {"user": np.arange(200 * buyers) // 2, "item": np.arange(200 * buyers) % 200}
    assert popularity_auc(interactions_of(events)) == 0.5


@pytest.mark.parametrize("items", [400, 3000, 30_000])
def test_popularity_scores_as_chance_where_items_are_bought_at_random(interactions_of, items):
    item = np.random.default_rng(0).integers(items, size=6000)
    data = interactions_of({"user": np.arange(6000) // 2, "item": item})
    assert popularity_auc(data) == pytest.approx(0.5, abs=0.025)


def test_popularity_scores_well_where_there_are_best_sellers(interactions_of):
    item = np.random.default_rng(0).zipf(1.5, 6000)
    assert popularity_auc(interactions_of({"user": np.arange(6000) // 3, "item": item})) > 0.85


def test_an_order_column_says_which_item_is_the_latest(interactions_of):
    events = {"user": list("aaabcd"), "item": list("134025"), "order": [3, 1, 2, 1, 1, 1]}
    trials = Trials.draw(interactions_of(events), seed=0)
    assert (*trials.withheld, *trials.item) == (1, 4, 3)
