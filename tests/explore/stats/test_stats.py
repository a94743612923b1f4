import json
from collections import Counter
from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from matplotlib.image import imread
from scipy import sparse

import shortlist
from benchmarks.simulators.instacart import write_instacart
from benchmarks.simulators.otto import write_otto
from benchmarks.simulators.plain import write_last, write_random, write_sessions
from shortlist.competition.simulated.hahow import write_demo
from shortlist.explore.stats.itemsets import frequent_sets


def described(cli, folder, *arguments):
    result = cli("stats", "--data", folder, "--json", *arguments)
    assert result.status == 0, result.err
    return json.loads(result.out)


def row_of(rows, name):
    return next(row for row in rows if name in row.values())


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize("n", [1, 4, 1000])
def test_frequent_sets_are_those_found_by_counting_every_set(seed, n):
    rng = np.random.default_rng(seed)
    table = rng.random((80, 12)) < rng.random(12) * rng.random((80, 1))
    ids = pd.Index(list("abcdefghijkl"))
    found = frequent_sets(sparse.csr_array(table), ids, n)
    for size in 1, 2, 3:
        counts = Counter(group for row in table for group in combinations(ids[row], size))
        ours = found[found["ids"].map(len) == size]
        expected = [count for _, count in counts.most_common(n) if count > 1 or size == 1]
        assert list(ours["users"]) == [counts[tuple(group)] for group in ours["ids"]] == expected
    np.testing.assert_allclose(found["support"], found["users"] / table.any(axis=1).sum())


def test_a_small_rated_log_is_described_as_by_hand(cli, folder_of):
    events = {"user": list("aaabbc"), "item": list("xxyxzx"), "rating": [4, 4, 5, 2, 1, 3]}
    found = described(cli, folder_of(events, {"x": "Amp"}))
    sizes = {"events": 6, "pairs": 5, "users": 3, "items": 3, "sparsity": pytest.approx(4 / 9)}
    assert found["sizes"] == [sizes | {"listed_users": None, "listed_items": 1}]
    assert found["ratings"] == [{"ratings": 5, "mean": 3, "variance": 2, "min": 1, "max": 5}]
    assert found["frequent_items"][0] == {"ids": ["x"], "titles": ["Amp"], "users": 3, "support": 1}
    assert [(row["item"], row["ratings"]) for row in found["most_rated"][:2]] == [
        ("x", 3),
        ("y", 1),
    ]
    assert found["best_rated"][0]["damped_mean"] == pytest.approx((5 + 10 * 3) / 11)
    assert {row["score"] for row in found["history_scores"]} == {"popularity", "sum", "max"}


def test_new_items_are_counted_in_inner_windows_and_in_validation(cli, folder_of):
    days = [f"2020-01-{day:02}" for day in (1, 2, 3, 4, 4, 5, 6, 6, 6, 6)]
    events = {"user": list("ababbabccc"), "item": list("xxxyyyzzzx"), "time": days}
    folder = folder_of(events, more='[windows]\ndays = 2\n[tracks.t]\nusers = "sample.csv"\nk = 3')
    (folder / "sample.csv").write_text("user,items\na,x\nq,x\n")
    found = described(cli, folder)
    assert found["new_items"] == [
        {"window": "2020-01-03 to 2020-01-04", "purchases": 2, "new_items": 1, "share": 0.5},
        {"window": "t validation", "purchases": 4, "new_items": 1, "share": 0.5},
    ]
    assert [(row["split"], row["users"], row["seen"], row["max"]) for row in found["lists"]] == [
        ("train", 2, 2, 2),
        ("t validation", 3, 2, 2),
        ("t test", 2, 1, None),
    ]


def test_a_dated_log_without_windows_is_cut_at_its_last_tenth(cli, folder_of):
    days = pd.date_range("2020-01-01", periods=20)
    found = described(
        cli, folder_of({"user": range(20), "item": list("x" * 19 + "y"), "time": days})
    )
    assert [(row["purchases"], row["share"]) for row in found["new_items"]] == [(2, 0.5)]


@pytest.mark.slow
def test_the_demo_is_described_as_its_own_files_have_it(cli, tmp_path):
    write_demo(tmp_path, users=600, courses=30)
    found = described(cli, tmp_path)

    def read(name):
        return pd.read_csv(tmp_path / f"{name}.csv", dtype="str", index_col=0)

    groups = read("train_group")["subgroup"].dropna().str.split()
    top = found["frequent_subgroup"][0]
    assert top["support"] == pytest.approx(groups.explode().value_counts().max() / len(groups))
    assert row_of(found["lists"], "train by subgroup")["empty"] == len(read("train")) - len(groups)

    sold, later = (read(name)["course_id"].str.split().explode() for name in ("train", "val_seen"))
    share = row_of(found["new_items"], "seen-course validation")["share"]
    assert share == pytest.approx(1 - later.isin(sold).mean())

    blank = read("users")["gender"].isna()[read("test_unseen").index].mean()
    assert row_of(found["missing_users"], "gender")["unseen-course test"] == pytest.approx(blank)
    assert "The same by subgroup" in cli("stats", "--data", tmp_path).out


def test_blank_cells_of_the_events_are_counted(cli, folder_of):
    folder = folder_of({"user": list("abcd"), "item": "x"}, more='numbers = ["price"]')
    (folder / "events.csv").write_text("user,item,price\na,x,1\nb,x,\nc,x,0\nd,x,2\n")
    assert described(cli, folder)["missing_events"] == [{"column": "price", "log": 0.25}]


def test_a_single_event_can_be_described(cli, folder_of):
    found = described(cli, folder_of({"user": ["a"], "item": ["x"], "time": ["2020-01-01"]}))
    assert list(found) == ["sizes", "steps", "lists", "frequent_items"]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("dropped", "extra"), [([], {"ratings", "mean-rating-by-count"}), (["rating"], set())]
)
def test_plots_of_ratings_are_drawn_only_if_there_are_any(cli, folder_of, events, dropped, extra):
    folder = folder_of(events.dropna().drop(columns=dropped), {"i13": "投資 $\\broken$"})
    described(cli, folder, "--plots", folder / "new" / "plots")
    files = list((folder / "new" / "plots").iterdir())
    assert {file.stem for file in files} == {"events-per-item", "events-per-user"} | extra
    for file in files:
        red, _, blue, _ = imread(file).T
        assert (blue > red + 0.1).any(), "the data is the only thing drawn in blue"


def test_kinds_and_baskets_are_counted(cli, folder_of):
    kinds = ["click", "click", "buy", "click", "click"]
    events = {"user": list("aaaab"), "item": list("xyxzw"), "order": [1, 1, 2, 2, 7], "kind": kinds}
    found = described(cli, folder_of(events))
    assert found["kinds"] == [
        {"kind": "click", "events": 4, "share": 0.8, "users": 2, "items": 4},
        {"kind": "buy", "events": 1, "share": 0.2, "users": 1, "items": 1},
    ]
    assert found["steps"] == [
        {"steps": 3, "steps_per_user": 1.5, "events_per_step": 5 / 3, "repeat_share": 0.2}
    ]
    assert "recency" in {row["score"] for row in found["history_scores"]}


def test_test_openings_are_set_beside_whole_sessions(cli, folder_of):
    events = {"user": list("aaabb"), "item": list("xyzxy"), "order": [1, 2, 3, 1, 2]}
    folder = folder_of(events, more='[holdout]\ntake = "session"\ntest = "test.csv"')
    (folder / "test.csv").write_text("user,item,order\nc,x,1\nd,x,1\nd,w,2\ne,y,1\n")
    rows = described(cli, folder)["openings"]
    assert [(row["sessions"], row["median"], row["max"], row["new_share"]) for row in rows] == [
        (2, 2, 3, 0),
        (3, 1, 2, 0.25),
    ]


def test_given_candidates_are_described(cli, folder_of):
    track = '[tracks.t]\nusers = "given.csv"\nk = 2\ncandidates = "given.csv"'
    holdout = '[holdout]\ntake = "random"\nshare = 0.5\n'
    folder = folder_of({"user": list("aab"), "item": list("xyz")}, more=holdout + track)
    (folder / "given.csv").write_text("user,items\na,x z w\nq,x w\n")
    (row,) = described(cli, folder)["candidates"]
    assert (row["rows"], row["items"], row["mean"]) == (2, 3, 2.5)
    assert (row["new_share"], row["owned_share"]) == (0.4, 0.2)


@pytest.mark.parametrize("write", [write_last, write_random, write_sessions])
def test_every_holdout_is_described_and_has_similar_items(cli, tmp_path, write):
    write(tmp_path, events=3000)
    found = described(cli, tmp_path)
    assert [row["split"] for row in found["lists"]] == ["train", "next validation", "next test"]
    assert found["new_items"][-1]["window"] == "next validation"
    best_seller = pd.read_csv(tmp_path / "events.csv")["item"].mode()[0]
    assert len(json.loads(cli("similar", best_seller, "--data", tmp_path, "--json").out)) == 10


def test_each_target_is_described_apart_and_a_session_counts_once(cli, tmp_path):
    write_otto(tmp_path, sessions=400, items=200, events=6000)
    rows = {row["split"]: row for row in described(cli, tmp_path)["lists"]}
    assert rows["sessions test"]["users"] == rows["sessions test"]["seen"] == 400 // 8
    assert rows["sessions validation, clicks"]["max"] == 1
    assert rows["sessions validation, carts"]["max"] > 1


def test_an_order_without_reorders_is_an_empty_list_of_its_user(cli, tmp_path):
    write_instacart(tmp_path, users=400, items=3000, lines=16_000, test_orders=20)
    orders = pd.read_csv(tmp_path / "orders.csv")
    lines = pd.concat(map(pd.read_csv, tmp_path.glob("order_products__*"))).merge(orders)
    last = lines[lines.order_number == lines.groupby("user_id").order_number.transform("max")]
    reorders = last.groupby("user_id").reordered.sum()
    _, validation, test = described(cli, tmp_path)["lists"]
    assert validation["empty"] == (reorders == 0).sum() > 0
    assert validation["mean"] == pytest.approx(reorders.mean())
    assert (test["users"], test["seen"]) == (20, 20)


def test_python_gets_each_table_by_name(folder_of):
    competition = shortlist.load(folder_of({"user": list("aabc"), "item": list("xyxx")}))
    best = shortlist.stats(competition, n=1)["frequent_items"]
    assert list(best["ids"].iloc[0]) == ["x"]
    assert best.attrs["heading"].startswith("Most bought")
    with pytest.raises(shortlist.InputError, match="n is 0"):
        shortlist.stats(competition, n=0)
