from functools import partial

import numpy as np
import pandas as pd
import polars as pl
import pytest

import shortlist
from tests.api.shops import PAIR, QUICK, VALIDATION_START, competition_of, lists, sessions_of

pytestmark = pytest.mark.slow


def table_with(competition, *features):
    return shortlist.training_table(competition, folds=1, settings=QUICK, features=features)


def in_order(events):
    events = events.astype({"at": "datetime64[us]", "paid": float, "channel": object})
    return events.sort_values(["at", *PAIR], ignore_index=True)


def test_a_history_is_the_users_own_frame_cut_at_the_fold(orders):
    # A value that only later events have must not shift the names of the others.
    orders.loc[orders["at"] >= VALIDATION_START, "channel"] = "app"
    shop = competition_of(orders)
    pd.testing.assert_frame_equal(in_order(shop.history()), in_order(orders))
    earlier = orders[orders["at"] < VALIDATION_START]
    pd.testing.assert_frame_equal(in_order(shop.history(0)), in_order(earlier))


@pytest.mark.parametrize("kind", [int, float, str, "category", "Int32"])
def test_ids_merge_with_the_frame_that_they_came_from(orders, kind):
    orders = orders.astype(dict.fromkeys(PAIR, kind))
    labels = competition_of(orders).labels()
    later = orders[orders["at"] >= VALIDATION_START][PAIR].drop_duplicates()
    assert len(labels.merge(later)) == len(labels) == len(later)


def test_a_files_ids_are_integers_unless_that_would_change_one(orders, tmp_path):
    orders.assign(product=orders["product"].map("{:03}".format)).to_csv("orders.csv", index=False)
    (tmp_path / "competition.toml").write_text(
        '[events]\nfile = "orders.csv"\nuser = "customer"\nitem = "product"\ntime = "at"\n'
        "[windows]\ndays = 10"
    )
    history = shortlist.load(tmp_path).history()
    assert 7 in set(history.customer)
    assert "007" in set(history["product"])


def test_columns_by_user_item_and_pair_equal_a_merge_with_pandas(shop, orders):
    def spend(history):
        return history.groupby("customer").paid.sum()

    def prices(history):
        return history.groupby("product", as_index=False).agg(top=("paid", "max"))

    def by_pair(history):
        return history.groupby(PAIR[::-1]).agg({"paid": ["min"], "at": ["max"]})

    def in_polars(history):
        return pl.from_pandas(history).group_by("product").agg(n=pl.len())

    rows = table_with(shop, spend, prices, by_pair, in_polars).validation()
    known = orders[orders["at"] < VALIDATION_START]
    pairs = known.groupby(PAIR).agg(low=("paid", "min"), last=("at", "max"))
    pairs = rows[PAIR].join(pairs, on=PAIR)
    expected = {
        "spend": rows.customer.map(known.groupby("customer").paid.sum()),
        "top": rows["product"].map(known.groupby("product").paid.max()),
        "paid_min": pairs.low,
        "at_max": (VALIDATION_START - pairs["last"]) / pd.Timedelta(days=1),
        "n": rows["product"].map(known["product"].value_counts()),
    }
    for name, values in expected.items():
        np.testing.assert_allclose(rows[name], values, rtol=1e-6)


def test_lambdas_and_partials_get_names_and_docstrings(shop):
    def dear(history, above):
        """How often the item fetched a high price.

        More that isn't shown.
        """
        return history[history.paid > above].groupby("product").size()

    features = [lambda h: h["product"].value_counts(), lambda h: h.customer.value_counts()]
    table = table_with(shop, *features, partial(dear, above=2.5), partial(dear, above=99))
    assert table.features[-3:] == ["my_feature", "my_feature_2", "dear_above_2_5"]
    assert table.meanings["dear_above_2_5"] == "How often the item fetched a high price"


def test_a_function_that_changes_its_history_affects_no_other(shop, orders):
    def spoils(history):
        history.loc[:, "paid"] = 0
        return history.groupby("product").paid.sum()

    rows = table_with(shop, spoils, lambda h: h.groupby("product").paid.min()).test()
    assert (rows.my_feature == rows["product"].map(orders.groupby("product").paid.min())).all()


@pytest.mark.parametrize(
    ("function", "message"),
    [
        (lambda h: h.groupby("channel").size(), "by 'channel', but they must be by 'customer'"),
        (lambda h: h.groupby([*PAIR, "channel"]).size(), "and 'channel', but"),
        (lambda h: h.groupby("product").paid.transform("sum"), "an index without a name"),
        (lambda h: h.set_index("product").paid, "several rows for product"),
        (lambda h: h.groupby("product").channel.first(), "which is no number"),
        (lambda h: h.groupby("product").paid.agg(list), "which is no number"),
        (lambda h: h.groupby("product").price.sum(), "AttributeError.*customer, product, at"),
        (lambda h: 1 / 0, "my_feature raised ZeroDivisionError"),
        (lambda h: None, "returned None"),
        (lambda h: h[PAIR].drop_duplicates(), "only ids"),
        (lambda h: h.groupby("product").size().rename("x{}".format), "none of the ids"),
        (pd.Series([1.0]), "a table can't be a feature"),
    ],
)
def test_a_result_that_cant_be_used_is_refused_with_its_cause(shop, function, message):
    with pytest.raises(shortlist.InputError, match=message):
        table_with(shop, function)


@pytest.mark.parametrize("repeats", [True, False])
def test_a_generator_lists_its_best_items_whatever_their_sign(orders, repeats):
    def cheapest(history):
        return -1 - history.groupby("product").paid.mean()

    shop = competition_of(orders, track={"repeats": repeats})
    run = shortlist.run(shop, generators=cheapest, model="cheapest")
    order = orders.groupby("product").paid.mean().sort_values().index
    owned = set() if repeats else set(orders[orders.customer == 3]["product"])
    assert lists(run.predictions())[3] == [item for item in order if item not in owned][:5]


def test_a_generator_by_pair_can_rank_by_date(shop, orders):
    def oldest(history):
        return history.groupby(PAIR)["at"].min()

    run = shortlist.run(shop, generators=[oldest], model="oldest")
    own = orders[orders.customer == 3].sort_values("at")["product"].unique()
    assert lists(run.predictions())[3] == own[:5].tolist()


def test_openings_describe_their_own_session_and_teach_nothing(orders):
    competition, train, test = sessions_of(orders)

    def sales(history):
        return history.groupby("product").size()

    def length(history):
        return history.groupby("customer").size()

    def taste(history, openings):
        return openings["product"].map(sales(history)).groupby(openings.customer).mean()

    rows = table_with(competition, sales, length, taste).test()
    np.testing.assert_array_equal(rows.my_sales, rows["product"].map(sales(train)))
    np.testing.assert_array_equal(rows.length, rows.customer.map(length(test)))
    np.testing.assert_allclose(rows.taste, rows.customer.map(taste(train, test)), rtol=1e-6)


def test_a_function_that_lets_one_opening_teach_another_is_refused(orders):
    def taste(history):
        sales = history.groupby("product").paid.transform("size")
        return sales.groupby(history.customer).mean()

    with pytest.raises(shortlist.InputError, match=r"other test sessions.*f\(history, openings\)"):
        table_with(sessions_of(orders)[0], taste)
