from functools import partial

import numpy as np
import pandas as pd
import polars as pl
import pytest

import shortlist
from tests.api.shops import DAY, PAIR, QUICK, VALIDATION_START, competition_of, lists, sessions_of
from tests.contests import CONTESTS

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
        (lambda h, candidates: candidates["product"][1:], "rows for .* candidates"),
        (lambda h, candidates: candidates.price, "my_feature raised AttributeError"),
        (
            lambda h, candidates: candidates.groupby("product").customer.transform("size"),
            "left out",
        ),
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


def test_a_function_of_the_candidates_may_answer_in_any_order_or_form(shop, orders):
    def array(history, candidates):
        return (candidates.customer * candidates["product"]).to_numpy()

    def shuffled(history, candidates):
        return (candidates.customer * candidates["product"]).sample(frac=1, random_state=0)

    def inner(history, candidates):
        return candidates.merge(history.groupby(PAIR, as_index=False).agg(spent=("paid", "sum")))

    def age(history, candidates):
        return candidates.cutoff - candidates["product"].map(history.groupby("product")["at"].min())

    def learned_once(history):
        top = history.groupby("product").paid.max()
        return lambda candidates: top.loc[candidates["product"]]

    rows = table_with(shop, array, shuffled, inner, age, learned_once).validation()
    known = orders[orders["at"] < VALIDATION_START]
    items = known.groupby("product").agg(first=("at", "min"), top=("paid", "max"))
    expected = rows[PAIR].join(known.groupby(PAIR).paid.sum(), on=PAIR).join(items, on="product")
    for name in "array", "shuffled":
        np.testing.assert_array_equal(rows[name], rows.customer * rows["product"])
    np.testing.assert_allclose(rows.spent, expected.paid)
    np.testing.assert_allclose(rows.age, (VALIDATION_START - expected["first"]) / DAY, rtol=1e-6)
    np.testing.assert_allclose(rows.learned_once, expected.top)


def test_the_candidates_of_a_request_hold_its_context(tmp_path):
    competition = shortlist.load(CONTESTS["expedia"]().write(tmp_path / "data"))
    seen = []

    def look(history, candidates):
        seen.append(candidates)
        return np.zeros(len(candidates))

    shortlist.training_table(competition, folds=1, effort="quick", features=look).test()
    test = pd.read_csv(tmp_path / "data" / "test.csv")
    context = seen[-1].columns[4:].tolist()
    assert context
    assert len(seen[-1].merge(test[context].drop_duplicates())) == len(seen[-1])


def test_results_by_attributes_equal_a_merge_with_pandas(orders):
    products = pd.DataFrame({"product": range(120), "kind": np.arange(120) % 6})
    tags = products.assign(tags=[f"t{n % 2},u{n % 3}" for n in range(120)])
    customers = pd.DataFrame({"customer": range(300), "town": list("abc") * 100})
    tables = {
        "items": {
            "file": "items",
            "id": "product",
            "categories": ["kind", "tags"],
            "list_separator": ",",
        },
        "users": {"file": "users", "id": "customer", "categories": ["town"]},
    }
    shop = competition_of(orders, frames={"items": tags, "users": customers}, tables=tables)

    def of_kind(history):
        return history.merge(products).groupby(["customer", "kind"]).size()

    def in_town(history):
        both = history.merge(products).merge(customers)
        return both.groupby(["town", "kind"], as_index=False).agg(in_town=("paid", "sum"))

    def by_tag(history):
        return pd.Series({"t0": 1, "t1": 3, "u0": 7}).rename_axis("tags")

    rows = table_with(shop, of_kind, in_town, by_tag).test()
    keys = rows[PAIR].merge(products, how="left").merge(customers, how="left")
    expected = keys.join(of_kind(orders).rename("n"), on=["customer", "kind"])
    np.testing.assert_array_equal(rows.of_kind, expected.n)
    np.testing.assert_allclose(rows.in_town, keys.merge(in_town(orders), how="left").in_town)
    first = 1 + 2 * (rows["product"] % 2)
    np.testing.assert_array_equal(
        rows.by_tag, first.where(rows["product"] % 3 > 0, (first + 7) / 2)
    )


def test_a_category_has_one_code_in_every_fold_whatever_else_is_there(orders):
    orders.loc[orders["at"] >= VALIDATION_START + 8 * DAY, "channel"] = "app"
    shop = competition_of(orders)

    def latest(history):
        return history.groupby("customer").channel.last()

    table, named = table_with(shop, latest), []
    for fold in 0, None:
        rows = table.fold(fold)
        named.append(rows.assign(channel=rows.customer.map(latest(shop.history(fold)))))
    codes = pd.concat(named)[["channel", "latest__category"]].dropna().drop_duplicates()
    assert sorted(codes.channel) == ["app", "shop", "web"]
    assert codes.latest__category.is_unique


def test_an_items_true_future_sales_lift_the_forecast_and_stay_out_of_other_runs(orders, run):
    """Every ten days other products are the best sellers, which no history can foresee."""
    period = (orders["at"] - pd.Timestamp("2024-01-01")).dt.days // 10
    rng = np.random.default_rng(0)
    places = (120 * rng.random(len(orders)) ** 4).astype(int)
    orders["product"] = np.array([rng.permutation(120) for _ in range(6)])[period, places]
    shop = competition_of(orders)

    def future(history, cutoff):
        return orders[orders["at"].between(cutoff, cutoff + 10 * DAY)].groupby("product").size()

    def scores(out, **more):
        return run(shop, validate_only=True, out=out, **more).scores["next"]

    planted, after, alone = scores("out", features=future), scores("out"), scores("other")
    assert after == alone
    assert planted["demand"] > 0.25 > 0.1 > alone["demand"]
    assert planted["ranker"] > 0.25 > 0.1 > alone["ranker"]


@pytest.mark.parametrize("form", ["columns", "arrays"])
def test_a_table_of_vectors_proposes_the_items_nearest_to_the_users(shop, orders, form):
    vectors = pd.DataFrame(np.eye(6)[np.arange(120) % 6]).rename_axis("product")[::-1]
    if form == "arrays":
        vectors = pd.DataFrame({"product": vectors.index, "vector": [*vectors.to_numpy()]})
    made = shortlist.run(shop, generators=vectors, model="vectors").predictions()
    assert (made["product"] % 6 == made.customer % 6).mean() > 0.9  # by chance, one in six


def test_vectors_join_the_sources_and_a_table_of_anything_else_is_refused(orders, run):
    vectors = pd.DataFrame(np.eye(6)[np.arange(100) % 6]).rename_axis("product")
    scores = run(generators={"picture": vectors}, validate_only=True).scores["next"]
    assert scores["picture"] > 2 * scores["demand"]
    for table, message in [
        (orders.groupby(PAIR).size(), "only if it holds a vector"),
        (vectors.assign(title="a"), "'title' holds no numbers"),
        (vectors.where(vectors > 0), "no whole vector for product 0"),
        (pd.concat([vectors, vectors[3:4]]), "several rows for product 3"),
        (vectors.rename("x{}".format), "none of its items is known"),
    ]:
        with pytest.raises(shortlist.InputError, match=message):
            run(generators=table)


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

    def sales(history, candidates):
        return candidates["product"].map(history["product"].value_counts())

    def fair(history, candidates, openings):
        return sales(history, candidates) + candidates.customer.map(
            openings.customer.value_counts()
        )

    competition, train, _ = sessions_of(orders)
    for function in taste, sales:
        with pytest.raises(shortlist.InputError, match=r"other test sessions.*history, openings"):
            table_with(competition, function)
    rows = table_with(competition, fair).test()
    np.testing.assert_array_equal(rows.fair, sales(train, rows) + 3)
