import numpy as np
import pandas as pd
import pytest

import shortlist
from tests.api.shops import PAIR, QUICK, VALIDATION_START, competition_of, draw_orders, sessions_of

pytestmark = pytest.mark.slow

HOLDOUTS = {
    "window": {},
    "last": {"hidden": {"take": "last"}},
    "random": {"hidden": {"take": "random", "share": 0.2}, "track": {"repeats": False}},
    "only repeats": {"hidden": {"take": "last"}, "track": {"only_repeats": True}},
}


def leaks(run):
    return run.record.tracks["next"].leaks


@pytest.mark.parametrize("kind", [*HOLDOUTS, "session"])
def test_a_count_over_the_full_frame_is_flagged_and_the_historys_is_not(kind, orders, run, caplog):
    if kind == "session":
        competition, orders, _ = sessions_of(orders)
    else:
        competition = competition_of(orders, **HOLDOUTS[kind])
    features = {
        "full": lambda history: orders.groupby(PAIR).size(),
        "fair": lambda history: history.groupby(PAIR).size(),
    }
    made = run(competition, features=features, validate_only=True)
    assert leaks(made) == ["full"]
    assert "Leakage: 'full'" in caplog.text
    assert "Leakage: 'full'" in repr(made)


def test_a_leak_is_found_in_a_class_a_date_and_a_backtest(shop, orders):
    class Bought(shortlist.Feature):
        name = "bought"

        def columns(self, pairs):
            ids = self.history.users.ids[pairs.user], self.history.items.ids[pairs.item]
            whole = pd.MultiIndex.from_frame(orders[PAIR].astype(str))
            return {"ever": pd.MultiIndex.from_arrays(ids).isin(whole)}

    def last(history):
        return orders.groupby(PAIR)["at"].max()

    run = shortlist.backtest(shop, folds=1, effort="quick", settings=QUICK, features=[Bought, last])
    assert leaks(run) == ["bought", "last"]


@pytest.mark.parametrize("model", [None, "everything"])
def test_a_leak_in_a_generator_is_flagged_and_ranks_below_honest_runs(orders, run, model):
    def everything(history):
        return orders[orders["at"] > history["at"].max()].groupby(PAIR).size()

    honest, leaky = run(validate_only=True), run(generators=everything, model=model)
    assert leaky.record.tracks["next"].score.value > honest.scores["next"]["blend"]
    listed = shortlist.list_runs()
    assert listed[["run", "leaks"]].to_numpy().tolist() == [
        [honest.id, ""],
        [leaky.id, "everything"],
    ]


def test_a_feature_that_is_always_right_from_the_history_alone_is_not_flagged(run):
    """Each customer buys the product that is seven on from their last."""
    customer, step = np.divmod(np.arange(300 * 6), 6)
    orders = draw_orders(events=len(step)).assign(customer=customer)
    orders["product"] = (np.random.default_rng(0).integers(40, size=300)[customer] + 7 * step) % 40
    orders["at"] = pd.Timestamp("2024-01-01") + pd.to_timedelta(step, "D")

    def follows(history):
        last = history.groupby("customer", as_index=False)["product"].last()
        return last.assign(product=(last["product"] + 7) % 40, follows=1)

    competition = competition_of(orders, {"take": "last"})
    made = run(competition, features=follows, generators={"next-one": follows}, validate_only=True)
    assert made.scores["next"]["blend"] > 0.99
    assert leaks(made) == []


def test_a_useful_table_of_facts_is_neither_flagged_nor_refused(run):
    pairs = pd.MultiIndex.from_product([range(300), range(120)], names=PAIR).to_frame(index=False)
    facts = pairs.assign(same_kind=pairs.customer % 6 == pairs["product"] % 6)
    assert leaks(run(features=lambda history: facts, settings={"sources": []})) == []


@pytest.mark.parametrize("role", ["generators", "features"])
def test_scores_for_the_latest_folds_alone_are_kept_from_the_ranker(orders, run, role):
    scores = orders[orders["at"] < VALIDATION_START].groupby(PAIR).size()

    def outside(history):
        return (
            scores if history["at"].max() > VALIDATION_START - pd.Timedelta(days=1) else scores[:0]
        )

    with pytest.raises(shortlist.InputError, match=r"but for 0% of those in the folds.*Outside"):
        run(**{role: outside})
    assert shortlist.list_runs().empty


def test_scores_for_every_fold_but_not_the_test_are_refused(shop, run):
    histories = {len(shop.history(fold)): shop.history(fold) for fold in range(4)}
    by_fold = {size: events.groupby(PAIR).paid.sum() for size, events in histories.items()}

    def outside(history):
        return by_fold.get(len(history), pd.Series())

    assert "outside" in run(generators=outside, validate_only=True).scores["next"]
    with pytest.raises(shortlist.InputError, match="none of the users to predict for"):
        run(generators=outside)


def test_one_table_of_scores_for_every_fold_may_only_run_alone(orders, run):
    rng = np.random.default_rng(0)
    index = pd.MultiIndex.from_product([range(300), range(120)], names=PAIR)
    scores = pd.Series(rng.random(len(index)), index)
    with pytest.raises(shortlist.InputError, match="same scores whichever history"):
        run(generators={"outside": lambda history: scores})
    alone = run(generators={"outside": lambda history: scores}, model="outside")
    assert alone.predictions().query("customer == 0")["product"].iloc[0] == scores[0].idxmax()


def test_an_undated_side_table_is_not_outside_data_and_a_doubt_is_told_once(orders, run, caplog):
    rng = np.random.default_rng(1)
    wishes = draw_orders(seed=1)[PAIR]
    friends = pd.DataFrame({"customer": range(300), "friend": rng.permutation(300)})
    tables = {
        "wishes": {"file": "wishes", "user": "customer", "item": "product"},
        "friends": {"file": "friends", "user": "customer", "friend": "friend"},
    }
    frames = {"wishes": wishes, "friends": friends}
    shop = competition_of(orders, frames=frames, tables={"tables": tables})

    def wished(history, tables):
        return tables["wishes"].groupby(PAIR).size()

    def friends_wished(history, tables):
        theirs = tables["wishes"].rename(columns={"customer": "friend"})
        return tables["friends"].merge(theirs).groupby(PAIR).size()

    def outside(history):
        return wishes.groupby(PAIR).size()

    run(shop, features=[friends_wished, outside], generators=[wished], validate_only=True)
    assert "wished gives the same" not in caplog.text
    assert caplog.text.count("outside gives the same") == 1


def test_a_fixed_feature_from_a_model_that_saw_the_inner_folds_is_refused(orders, run):
    index = pd.MultiIndex.from_product([range(300), range(120)], names=PAIR)
    seen = orders[orders["at"] < VALIDATION_START].groupby(PAIR).size().reindex(index).notna()
    scores = seen + np.random.default_rng(0).normal(0, 0.8, len(index))
    with pytest.raises(shortlist.InputError, match="same scores whichever history"):
        run(features=lambda history: scores)
