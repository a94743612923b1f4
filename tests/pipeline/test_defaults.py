"""What a run does unasked, and that nothing which is asked for is passed over."""

import json

import numpy as np
import pandas as pd
import pytest

from shortlist.competition.load import load_competition
from shortlist.pipeline.efforts import EFFORTS
from tests.pipeline.contests import (
    log_for,
    numbered,
    planted_log,
    tables_for,
    write_contest,
)
from tests.tiers import slow_but

QUICKLY = "--validate-only", "--set", "ranker.windows=1"
# The ranker can then learn only from the features under test.
NO_SOURCES = "--set", "sources=[]", "--set", "pool.demand_multiple=20"


def record(run):
    return json.loads((run.path / "run.json").read_text())["tracks"]["next"]


@pytest.mark.slow
def test_the_default_recipe_has_the_four_classic_methods_where_the_data_feeds_them(
    demo, cli, tmp_path
):
    outcome = cli("track", "seen-course", "--data", demo, "--out", tmp_path, *QUICKLY, "--json")
    assert {"als", "bpr", "naive-bayes", "word2vec"} < json.loads(outcome.out)["scores"][
        "seen-course"
    ].keys()


@pytest.mark.parametrize("effort", slow_but(EFFORTS, "default"))
def test_every_effort_finds_the_planted_answer(effort, cli, tmp_path):
    data = write_contest(tmp_path / "data", "windows", planted_log("windows"))
    options = "--data", data, "--out", tmp_path, "--effort", effort, *QUICKLY, "--json"
    scores = json.loads(cli("track", "all", *options).out)["scores"]["next"]
    assert scores["blend"] > 0.9


@pytest.mark.slow
@pytest.mark.parametrize("repeats", [True, False])
def test_repeats_left_out_follows_the_history_and_says_so(repeats, track, tmp_path):
    log = log_for("windows")
    log = log if repeats else log.drop_duplicates(["user", "item"])
    left_out, stated = (
        track(write_contest(tmp_path / name, "windows", log, keys), "--model", "popularity")
        for name, keys in {"a": {}, "b": {"tracks.next.repeats": repeats}}.items()
    )
    assert f"so repeats = {str(repeats).lower()}" in left_out.err
    assert "so repeats" not in stated.err
    assert left_out.files("validation") == stated.files("validation")


def test_an_undated_log_full_of_repeats_is_ranked_as_well_as_repurchase_alone(track, tmp_path):
    rng = np.random.default_rng(0)
    # Every round holds a user's three staples. The first two also hold any one item.
    log = planted_log("undated-splits")
    staples = np.array([rng.permutation(200)[:3] for _ in range(120)])
    log["item"] = staples[log.user.str[1:].astype(int), log.step % 3]
    stray = log.step.isin([3, 7])
    log["item"] = log.item.mask(stray, rng.integers(200, size=len(log)))
    data = write_contest(tmp_path / "data", "undated-splits", log.astype({"item": str}))
    scores = track(data, *QUICKLY).scores["next"]
    assert min(scores["blend"], scores["ranker"], scores["repurchase"]) > 0.9


def test_skip_empty_false_counts_the_users_who_bought_nothing_as_zero(track, tmp_path):
    log = log_for("windows")
    buyers_only, everyone = (
        track(write_contest(tmp_path / name, "windows", log, keys), "--model", "popularity")
        for name, keys in {"a": {}, "b": {"tracks.next.skip_empty": False}}.items()
    )
    late = log.day >= "2024-02-20"
    known = set(log.user[~late])  # as all of the test's users are
    share = len(known & set(log.user[late])) / len(known)
    assert share < 1
    assert everyone.scores["next"]["popularity"] == pytest.approx(
        share * buyers_only.scores["next"]["popularity"]
    )


def test_a_declared_rating_reaches_the_ranker(track, tmp_path):
    log = log_for("last")
    # Odd items are rated poorly, and the ranker's labels hold none of them.
    last = log.step == log.groupby("user").step.transform("max") - 1
    log.loc[last, "item"] = (log.item[last].astype(int) // 2 * 2).map("{:03}".format)
    log["stars"] = np.where(log.item.astype(int) % 2, 1, 5)
    data = write_contest(tmp_path / "data", "last", log, {"events.rating": "stars"})
    run = track(data, *QUICKLY, *NO_SOURCES, "--set", "features=ratings")
    assert record(run)["importance"]["mean_rating"] > 0.3


@pytest.mark.slow
def test_a_users_text_lifts_the_score(track, tmp_path):
    log = log_for("windows")
    users = pd.DataFrame({"user": sorted(set(log.user))})
    likes = np.array(["tea", "jam", "books", "shoes", "music", "plants"])
    users["bio"] = "fond of " + likes[users.user.str[1:].astype(int) % 6].astype(object)
    scores = []
    for text in [], ["bio"]:
        keys = {"users": {"file": "users.csv", "id": "user", "text": text}}
        data = write_contest(tmp_path / f"{len(text)}", "windows", log, keys, {"users.csv": users})
        run = track(data, *QUICKLY, *NO_SOURCES, "--set", "features=segments")
        scores.append(run.scores["next"]["blend"])
    assert scores[1] > 1.5 * scores[0]


@pytest.mark.slow
def test_created_comes_from_a_date_column_and_keeps_a_later_item_out_of_the_lists(track, tmp_path):
    log = log_for("windows", items=12)
    items = pd.DataFrame({"item": ["later", "soon", *sorted(set(log.item))], "added": "2023-12-01"})
    items.loc[:1, "added"] = ["2024-03-11", "2024-03-10"]
    users = pd.DataFrame({"user": sorted(set(log.user)), "joined": "2023-12-31"})
    keys = {
        "items": {"file": "items.csv", "id": "item", "created": "added"},
        "users": {"file": "users.csv", "id": "user", "created": "joined"},
        "tracks.next.k": 20,
    }
    data = write_contest(
        tmp_path / "data", "windows", log, keys, {"items.csv": items, "users.csv": users}
    )
    run = track(data, "--set", "ranker.windows=1")
    for name, expected in {"validation/next": set(), "next": {"soon"}}.items():
        assert set(run.lists(name)["u001"]) - set(log.item) == expected
    assert set(load_competition(data).users.created) == {19_722}  # days from 1970 to 2023-12-31


@pytest.mark.slow
@pytest.mark.parametrize("holdout", ["session", "dated-session"])
@pytest.mark.parametrize("learn_from_test", [False, True])
def test_one_test_session_affects_another_only_if_the_rules_allow_it(
    holdout, learn_from_test, track, tmp_path
):
    log = log_for(holdout)
    openings = tables_for(holdout, log)["openings.csv"]
    watched = sorted(set(openings.user))[:30]
    changed = openings.assign(item=openings.item.where(openings.user.isin(watched), "059"))
    lists = []
    for name, table in {"a": openings, "b": changed}.items():
        keys = {"holdout.learn_from_test": learn_from_test}
        data = write_contest(tmp_path / name, holdout, log, keys, {"openings.csv": table})
        lists.append(track(data, "--set", "ranker.windows=1").lists("next"))
    same = {user for user in lists[0] if lists[0][user] == lists[1][user]}
    assert len(same) < len(lists[0])
    assert (set(watched) <= same) != learn_from_test


@pytest.mark.slow
def test_under_a_random_holdout_times_change_no_byte(track, tmp_path):
    log = log_for("random")
    runs = [
        track(write_contest(tmp_path / name, "random", table, keys), "--set", "ranker.windows=1")
        for name, table, keys in [
            ("undated", log, {}),
            ("dated", log, {"events.time": "day"}),
            ("backwards", log.assign(day=log.day.to_numpy()[::-1]), {"events.time": "day"}),
        ]
    ]
    assert runs[0].files() == runs[1].files() == runs[2].files()


@pytest.mark.slow
def test_a_catalogue_far_beyond_the_best_sellers_is_served(cli, tmp_path):
    # 1,200 sets of four items. Each user has all of one set, and no item has over three buyers.
    # A set's three buyers each end on another item, so every hidden one is known from the others.
    rows = [
        (f"u{user}", f"s{user // 3}-{(user + step) % 4}")
        for user in range(3600)
        for step in range(4)
    ]
    log = numbered(pd.DataFrame(rows, columns=["user", "item"]).assign(day="2024-01-01"))
    data = write_contest(tmp_path / "data", "last", log)
    options = "--data", data, "--out", tmp_path, *QUICKLY, "--set", "ranker.trees=10", "--json"
    scores = json.loads(cli("track", "all", *options).out)["scores"]["next"]
    assert scores["blend"] > 0.97
