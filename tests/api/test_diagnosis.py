"""Why users are missed, checked against pandas on the shop's own frames."""

import json
from functools import partial

import numpy as np
import pandas as pd
import pytest
from sklearn.dummy import DummyClassifier

import shortlist
from tests.api.shops import PAIR, QUICK, VALIDATION_START, competition_of, draw_orders
from tests.pipeline.logs import draw_log, write_log

pytestmark = pytest.mark.slow

# The product 500 first sells in the validation window, and has no row in any table.
ORDERS = draw_orders(events=3000)
ORDERS.loc[(ORDERS["at"] >= VALIDATION_START) & (ORDERS.index % 20 == 0), "product"] = 500
BEFORE, AFTER = ORDERS[ORDERS["at"] < VALIDATION_START], ORDERS[ORDERS["at"] >= VALIDATION_START]
TRUTH = AFTER[PAIR].drop_duplicates()
SMALL_POOL = {"sources": ["repurchase"], "pool.size": 12, "pool.by_source": 8}


def holds(table, pairs):
    return pd.MultiIndex.from_frame(pairs[PAIR]).isin(pd.MultiIndex.from_frame(table[PAIR]))


def map_at_5(listed, truth):
    as_lists = [rows.groupby("customer")["product"].agg(list).to_dict() for rows in (listed, truth)]
    return shortlist.score(
        {user: as_lists[0].get(user, []) for user in as_lists[1]}, as_lists[1], k=5
    )


@pytest.fixture(scope="module")
def options(tmp_path_factory):
    return {"effort": "quick", "settings": QUICK | SMALL_POOL, "out": tmp_path_factory.mktemp("o")}


@pytest.fixture(scope="module")
def made(options):
    return shortlist.run(competition_of(ORDERS), validate_only=True, **options)


@pytest.fixture(scope="module")
def pool(made, options):
    return shortlist.training_table(made.competition(), folds=1, **options).validation()


@pytest.fixture(scope="module")
def listed(made):
    return made.predictions(split="validation")


def test_true_items_are_counted_by_kind_in_the_pool_and_the_list(made, pool, listed):
    sold = np.where(TRUTH["product"].isin(BEFORE["product"]), "new to the user", "never sold")
    kinds = TRUTH.assign(pooled=holds(pool, TRUTH), listed=holds(listed, TRUTH)).groupby(
        np.where(holds(BEFORE, TRUTH), "repeat", sold)
    )
    found = made.misses().drop("all")
    assert found.true_items.to_dict() == kinds.size().to_dict()
    assert len(found) == 3
    for stage in "pooled", "listed":
        assert found[stage].to_dict() == pytest.approx(kinds[stage].mean().to_dict())
    hits = kinds.listed.sum()
    assert found.share_of_hits.to_dict() == pytest.approx((hits / hits.sum()).to_dict())


def test_a_perfect_ranker_lists_the_pools_true_items(made, pool):
    perfect = map_at_5(pool[pool.label == 1], TRUTH)
    assert made.sources().perfect["pool"] == pytest.approx(perfect)
    assert f"would score <b>{perfect:.4f}" in shortlist.write_report(made).read_text("utf-8")


def test_what_only_one_of_two_sources_finds_is_what_the_other_lacks(made):
    sources, either = made.sources(), made.misses().proposed["all"]
    assert sources.only["repurchase"] == pytest.approx(either - sources.recall["demand"])
    assert sources.only["demand"] == pytest.approx(either - sources.recall["repurchase"])
    assert 0 < sources.only["repurchase"] < sources.recall["repurchase"]


def test_under_f1_a_source_scores_as_it_does_alone_and_nothing_is_no_item(options):
    track = {"repeats": True, "metric": "f1", "only_repeats": True, "none": "None"}
    run = partial(shortlist.run, competition_of(ORDERS, track=track), validate_only=True, **options)
    together, alone = run(), run(model="repurchase")
    for model in "repurchase", "popularity":
        assert together.scores["next"][model] == alone.scores["next"][model]
    assert together.misses().true_items.to_dict() == dict.fromkeys(
        ["repeat", "all"], holds(BEFORE, TRUTH).sum()
    )
    pool = together.sources().loc["pool"]
    assert (pool.recall, pool.perfect) == pytest.approx((1, 1))
    new = TRUTH[~holds(BEFORE, TRUTH) & (TRUTH["product"] != 500)].iloc[0]
    traced = shortlist.why_not(together, new.customer, new["product"], split="validation")
    assert "only repeats" in traced.why[0]


def test_segments_by_a_series_of_users_or_items_or_by_a_column_of_the_events(made, listed):
    clubs = pd.Series(["a", "b", None] * 100, name="club")
    cheap = pd.Series(np.arange(120) < 30, pd.RangeIndex(120, name="product"), name="cheap")
    found = made.segments(by=[clubs, cheap, "channel"])
    parts = {
        "club: b": TRUTH[TRUTH.customer % 3 == 1],
        "club: (unknown)": TRUTH[TRUTH.customer % 3 == 2],
        "cheap: True": TRUTH[TRUTH["product"] < 30],
        "cheap: (unknown)": TRUTH[TRUTH["product"] == 500],
        "channel: web": AFTER[AFTER.channel == "web"][PAIR].drop_duplicates(),
    }
    for name, truth in parts.items():
        assert found.users[name] == truth.customer.nunique()
        assert found.score[name] == pytest.approx(map_at_5(listed, truth))
    repeats = map_at_5(listed, TRUTH[holds(BEFORE, TRUTH)])
    assert made.segments().score["repeats"] == pytest.approx(repeats)


def test_numbers_go_into_quarters_and_rare_values_together(made):
    users = np.sort(TRUTH.customer.unique())[:200]
    quarters = made.segments(by=pd.Series(np.arange(200) / 2, users, name="x")).users
    names = ["x: 0 to 24.5", "x: 25 to 49.5", "x: 50 to 74.5", "x: 75 to 99.5"]
    assert quarters.drop("x: (unknown)").to_dict() == dict.fromkeys(names, 50)
    towns = pd.Series(["small"] * 20 + ["large"] * 171 + [*"abcdefghi"], users, name="town")
    counts = [("town: large", 171), ("town: small", 20), ("town: (other)", 9)]
    assert [*made.segments(by=towns).users.items()][:3] == counts


@pytest.mark.parametrize(
    ("by", "message"),
    [
        ("chanel", "Did you mean 'channel'"),
        (pd.Series({"nobody": 1}), "no value for any validation user"),
        (ORDERS, "a Series by 'customer' or by 'product'"),
    ],
)
def test_a_column_that_cannot_be_used_is_refused(made, by, message):
    for use in (
        made.segments,
        partial(shortlist.compare, made, made),
        partial(shortlist.write_report, made),
    ):
        with pytest.raises(shortlist.InputError, match=message):
            use(by=by)


def test_between_backtests_a_segment_covers_every_fold(made, options):
    data, out = made.competition(), options["out"]
    a, b = (
        shortlist.backtest(data, model=m, folds=2, out=out) for m in ("popularity", "repurchase")
    )
    found = shortlist.compare(a, b, by=pd.Series([0, 1] * 150, name="odd")).loc["next"]
    scores, users = [], 0
    for fold in 0, 1:
        labels, listed = (
            data.labels(fold=fold, weights=True),
            b.predictions(split="validation", fold=fold),
        )
        odd = labels[labels.customer % 2 == 1]
        alike = [rows for _, rows in odd.groupby("weight")]
        weights = [rows.customer.nunique() * rows.weight.iloc[0] for rows in alike]
        scores.append(np.average([map_at_5(listed, rows) for rows in alike], weights=weights))
        users += odd.customer.nunique()
    assert (found.users["odd: 1"], found.b["odd: 1"]) == (users, pytest.approx(np.mean(scores)))


def test_every_item_has_the_stage_that_the_pool_and_the_list_give_it(made, pool, listed):
    user = TRUTH[holds(listed, TRUTH)].customer.mode()[0]
    products = sorted({*ORDERS["product"]})
    found = shortlist.why_not(made, user, products, split="validation").set_index("product")
    top, pooled = (set(rows[rows.customer == user]["product"]) for rows in (listed, pool))
    stages = found.groupby("stage").groups
    assert (set(stages["listed"]), set(stages["ranked too low"])) == (top, pooled - top)
    assert (found.proposed_by[stages["cut from the pool"]] != "").all()
    assert (found.proposed_by[stages["not proposed"]] == "").all()
    assert "no table or earlier event" in found.why[500]

    low = found.loc[stages["ranked too low"]]
    assert low.place.tolist() == list(range(6, 13))
    assert low.probability.is_monotonic_decreasing
    assert low.why.iloc[-1].startswith("#12 of 12 candidates; behind the last listed by")

    true = set(TRUTH[TRUTH.customer == user]["product"])
    assert set(found.index[found.true]) == set(shortlist.why_not(made, user)["product"]) == true
    explained = shortlist.explain(made, user)
    assert set(explained["product"][explained.true]) == true & top


def test_the_commands_name_a_rule_mark_the_hits_and_take_a_column(cli, tmp_path):
    log = draw_log()
    data = write_log(tmp_path / "data", log, items=sorted({*log.item}), repeats=False)
    run = shortlist.run(shortlist.load(data), model="item-knn", validate_only=True)
    hits = run.predictions(split="validation").merge(run.competition().labels())
    user = hits.user[0]
    owned = log.item[(log.user == user) & (log.day < "2024-02-20")].iloc[0]
    (traced,) = json.loads(cli("explain", user, "--item", owned, "--json").out)["traced"]
    assert (traced["stage"], "has it already" in traced["why"]) == ("not allowed", True)
    shown, count = cli("explain", user).out, (hits.user == user).sum()
    assert (shown.count("✓"), f"True items: {count} listed" in shown) == (count, True)
    assert "no item has the id or title 'x'" in cli("explain", user, "--item", "x").err
    with pytest.raises(shortlist.InputError, match="aren't known"):
        shortlist.why_not(run, user, split="test")
    every = shortlist.why_not(run, user, {*log.item})
    places = every.place.dropna().tolist()
    assert places == list(range(1, len(places) + 1))
    assert len(places) > 20

    assert "kind: 3" in cli("compare", run.id, run.id, "--by", "kind").out
    assert "--truth lacks" in cli("compare", "a", "b", "--truth", "c", "--by", "kind").err
    cli("report", "--by", "items.kind")
    assert "Scores by items.kind" in (run.out / "report.html").read_text("utf-8")


def test_ablation_finds_the_part_that_carries_the_score_without_the_validation_fold(options):
    def club(history):
        """What the user's own sixth of the customers buy."""
        sales = history.groupby([history.customer % 6, "product"]).size()
        return pd.concat({user: sales[user % 6] for user in range(300)}, names=PAIR)

    def constant(history):
        return history.groupby("product").size() * 0

    settings = {"sources": ["rp3beta"], "blend.weights": {"club": 1}}
    recipe = options | {"settings": QUICK | settings, "generators": club, "features": constant}
    found = shortlist.ablate(competition_of(ORDERS), folds=1, **recipe)
    # Nothing else has a way into a blend of that one source.
    assert found.verdict.to_dict() == {("sources", "club"): "helps"}
    shuffled = ORDERS.assign(product=ORDERS["product"].mask(ORDERS["at"] >= VALIDATION_START, 7))
    assert shortlist.ablate(competition_of(shuffled), folds=1, **recipe).equals(found)


def test_each_of_several_rankers_is_dropped_along_with_its_given_weight(made, options):
    rankers = {"first": "binary", "blind": DummyClassifier()}
    settings = options["settings"] | {"blend.weights": {"ranker": 1, "blind": 0.001}}
    recipe = options | {"settings": settings, "rankers": rankers}
    found = shortlist.ablate(made.competition(), only="rankers", folds=1, **recipe).loc["rankers"]
    assert set(found.index) == {"binary", "blind"}
    assert found.verdict["blind"] != "helps"


def test_the_ablate_command_drops_only_the_parts_named_as_a_backtest_would(cli, tmp_path):
    data = write_log(tmp_path / "data", draw_log(events=1500))
    small = (
        "--data",
        data,
        "--effort",
        "quick",
        "--set",
        "features=sales",
        "--set",
        "ranker.trees=5",
    )
    both, one = (("--set", f"sources={names}") for names in ("repurchase,rp3beta", "rp3beta"))
    found = json.loads(cli("ablate", "repurchase", "--folds", 1, *small, *both, "--json").out)
    (loss,) = found["losses"]
    backtest = json.loads(cli("backtest", "all", "--folds", 2, *small, *one, "--json").out)
    assert loss["without"] == pytest.approx([*backtest["folds"]["next"].values()][1]["blend"])
    assert loss["loss"] == pytest.approx(found["value"] - loss["without"])
    assert f"{loss['loss']:+.4f}" in cli("ablate", "repurchase", "--folds", 1, *small, *both).out
    assert "no part 'als'" in cli("ablate", "als", *small).err
