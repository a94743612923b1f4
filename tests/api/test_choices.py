"""What the user brings is used, and what can't matter is said or left out."""

import pandas as pd
import pytest

import shortlist
from tests.api.shops import DAY, PAIR, QUICK, VALIDATION_START, competition_of, lists
from tests.contests import CONTESTS

NEW = [900, 901]


@pytest.fixture
def with_new_users(orders):
    """Two first buy in the validation window, and two more are in the sample alone."""
    late = orders[:2].assign(customer=[800, 801], product=[7, 8], at=VALIDATION_START + DAY)
    orders = pd.concat([orders, late])
    sample = pd.DataFrame({"customer": [*orders.customer.unique(), *NEW], "prediction": ""})
    return competition_of(orders, frames={"sample": sample})


def wishes(history):
    index = pd.MultiIndex.from_tuples([(800, 50), (801, 51), (900, 60), (901, 61)], names=PAIR)
    return pd.Series(1.0, index)


def test_a_generators_rows_for_users_without_a_history_reach_their_lists(with_new_users):
    run = shortlist.run(with_new_users, generators=wishes, model="wishes")
    test, validation = lists(run.predictions()), lists(run.predictions(split="validation"))
    assert [test[user][0] for user in NEW] == [60, 61]
    assert [validation[user][0] for user in (800, 801)] == [50, 51]


def test_features_describe_users_without_a_history_by_their_ids(with_new_users):
    def age(history):
        return pd.Series({900: 30, 901: 40}).rename_axis("customer")

    def number(history, candidates):
        return candidates.customer

    table = shortlist.training_table(
        with_new_users, folds=1, settings=QUICK, features=[age, number]
    )
    rows = table.test().groupby("customer")[["age", "number"]].mean()
    assert rows.dropna().to_dict("list") == {"age": [30, 40], "number": NEW}


def test_a_leak_of_new_users_labels_is_flagged(orders):
    late = orders[orders["at"] >= VALIDATION_START]
    sample = pd.DataFrame({"customer": orders.customer.unique(), "prediction": ""})
    orders = pd.concat([orders, late.assign(customer=late.customer + 1000)])

    def peek(history):
        return orders[orders.customer >= 1000].groupby(PAIR).size()

    shop = competition_of(orders, frames={"sample": sample})
    table = shortlist.training_table(shop, folds=1, settings=QUICK, features=peek)
    assert table.leaks == ["peek"]


def test_a_pool_without_a_true_item_is_remarked_on(orders, shop):
    found = shortlist.run(shop, settings=QUICK, validate_only=True)
    assert not any("no true item" in line for line in found.track("next").caveats)
    orders.loc[orders["at"] >= VALIDATION_START, "product"] += 1000
    lost = shortlist.run(competition_of(orders), settings=QUICK, validate_only=True)
    assert any("no true item" in line for line in lost.track("next").caveats)


def test_features_csv_has_the_tables_names_and_no_control_or_formula(shop, tmp_path):
    def odd(history):
        """=1+1"""
        sales = history.groupby("product").size()
        return pd.DataFrame(dict.fromkeys(["a\x1b[2J", "a\x07[2J", "@b\u202e"], sales))

    shortlist.training_table(shop, folds=1, settings=QUICK, features=odd).write(tmp_path)
    meanings = pd.read_csv(tmp_path / "features.csv", index_col=0).meaning
    assert meanings[-3:].to_dict() == dict.fromkeys(["a [2J", "feature.a [2J", "'@b "], "'=1+1")
    assert {*meanings.index} < {*pd.read_parquet(tmp_path / "test.parquet")}


def test_ablation_leaves_out_a_family_without_columns(shop):
    settings = QUICK | {"features": ["repeats", "occasion"]}
    found = shortlist.ablate(shop, only="features", folds=1, settings=settings)
    assert found.index.tolist() == [("features", "repeats")]


def test_ablation_leaves_out_what_serves_none_of_the_scored_users():
    settings = {"sources": ["rp3beta", "context"], "features": ["activity", "sales"]}
    found = shortlist.ablate(
        CONTESTS["airbnb"]().load(), folds=1, effort="quick", settings=settings
    )
    assert {*found.index} == {("sources", "context"), ("features", "sales")}
