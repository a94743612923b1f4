import json

import numpy as np
import pandas as pd
import pytest

from benchmarks.simulators.h_and_m import write_shop
from tests.pipeline.contests import planted_log, write_contest
from tests.pipeline.logs import draw_log, log_of, read_lists, write_log

HAHOW = {
    "seen-course": "seen",
    "seen-subgroup": "seen_group",
    "unseen-course": "unseen",
    "unseen-subgroup": "unseen_group",
}


def mean_average_precision(predicted, truth, k):
    def one(items, true):
        hits = [place for place, item in enumerate(items[:k], 1) if item in true]
        return sum(n / place for n, place in enumerate(hits, 1)) / max(min(len(true), k), 1)

    return np.mean([one(predicted[user], set(true)) for user, true in truth.items()])


def test_writes_four_files_like_the_samples_and_scores_them_as_kaggle_would(demo, demo_run):
    run = demo_run
    assert json.loads((run.path / "scores.json").read_text()) == run.scores
    for name, stem in HAHOW.items():
        sample, truth = demo / f"test_{stem}.csv", read_lists(demo / f"val_{stem}.csv")
        assert run.files()[f"{name}.csv"].split(b"\n")[0] == sample.read_bytes().splitlines()[0]
        assert list(run.lists(name)) == list(read_lists(sample))
        scores = run.scores[name]
        expected = mean_average_precision(run.lists(f"validation/{name}"), truth, 50)
        assert scores["blend"] == pytest.approx(expected)
        assert min(scores["blend"], scores["ranker"]) > 1.3 * scores["popularity"]


def test_owned_courses_are_left_out_even_for_unseen_users_who_bought_in_validation(demo, demo_run):
    run, owned = demo_run, {}
    for name in ("train", "val_seen", "val_unseen"):
        for user, courses in read_lists(demo / f"{name}.csv").items():
            owned.setdefault(user, set()).update(courses)
    for name in ("seen-course", "unseen-course"):
        lists = run.lists(name)
        assert lists.keys() & owned.keys()
        assert not any(owned.get(user, set()) & set(items) for user, items in lists.items())


def test_owned_subgroups_may_be_recommended_again(demo, demo_run):
    owned = read_lists(demo / "train_group.csv")
    lists = demo_run.lists("validation/seen-subgroup")
    assert np.mean([groups[0] in owned[user] for user, groups in lists.items()]) > 0.2


@pytest.mark.slow
def test_submissions_are_written_without_validation_files(demo, track, cli):
    for path in demo.glob("val_*.csv"):
        path.unlink()
    run = track(demo)
    assert (len(run.files()), run.files("validation")) == (4, {})
    assert "seen-course gets no score" in run.err
    refused = cli("track", "all", "--data", demo, "--out", run.path / "x", "--validate-only")
    assert (refused.status, "no validation file" in refused.err) == (2, True)


@pytest.mark.slow
def test_ids_without_times_fall_back_to_a_random_holdout_and_say_so(demo, track):
    users = pd.read_csv(demo / "users.csv").user_id
    for path in demo.glob("*.csv"):
        table = pd.read_csv(path, dtype=str, keep_default_na=False)
        if "user_id" in table:
            table.assign(user_id="u" + table.user_id).to_csv(path, index=False)
    run = track(demo, "--validate-only", names=["seen-course"])
    assert f"u{users[0]}" in (demo / "users.csv").read_text()
    assert "a random 20% of the pairs" in run.err  # 61 days of validation after 243 of train
    assert run.scores["seen-course"]["blend"] > run.scores["seen-course"]["popularity"]


@pytest.mark.slow
def test_a_model_alone_counts_the_users_who_get_popularity(demo, track):
    run = track(demo, "--model", "ease", "--validate-only")
    record = json.loads((run.path / "run.json").read_text())["tracks"]
    assert record["seen-course"]["unserved_users"] == 0
    assert record["unseen-course"]["unserved_users"] == len(read_lists(demo / "val_unseen.csv"))
    assert run.scores["unseen-course"]["ease"] == run.scores["unseen-course"]["popularity"]
    assert run.scores["seen-subgroup"]["ease"] > run.scores["seen-subgroup"]["popularity"]


@pytest.mark.slow
def test_all_the_weight_on_one_source_gives_that_model_alone(demo, track):
    blend = track(demo, "--set", "sources=als", "--set", "blend.weights.als=1")
    assert blend.files() == track(demo, "--model", "als").files()


def test_a_source_that_the_data_cannot_feed_is_skipped_but_refused_alone(shop, track, cli):
    assert (
        "skipping word2vec, which needs item text"
        in track(shop, "--set", "sources=word2vec", "--validate-only").err
    )
    alone = cli("track", "next", "--data", shop, "--out", shop / "out", "--model", "word2vec")
    assert (alone.status, "word2vec needs item text" in alone.err) == (2, True)


@pytest.mark.slow
def test_bad_input_leaves_earlier_runs_untouched(demo, track, cli, tmp_path):
    out = tmp_path / "kept"
    first = track(demo, "--model", "popularity", out=out)
    files = first.files()
    with (demo / "train.csv").open("a") as file:
        file.write("nobody,nothing\n")
    outcome = cli("track", "all", "--data", demo, "--out", out)
    assert (outcome.status, "train.csv" in outcome.err, "nobody" in outcome.err) == (2, True, True)
    assert (list((out / "runs").iterdir()), first.files()) == ([first.path], files)


def test_a_misspelt_track_or_model_gets_the_nearest_name(shop, cli):
    assert "Did you mean 'next'" in cli("track", "nxt", "--data", shop, "--out", shop).err
    assert "Did you mean 'ease'" in cli("track", "all", "--data", shop, "--model", "eas").err


def test_a_dated_log_is_scored_on_the_known_users_who_bought_in_its_last_days(shop, track):
    log, run = draw_log(), track(shop)
    late = log.day >= "2024-02-20"
    known = log.user.isin(log.user[~late])  # as all of the test's users are
    truth = log[late & known].groupby("user").item.agg(set).to_dict()
    expected = mean_average_precision(run.lists("validation/next"), truth, 5)
    assert run.scores["next"]["blend"] == pytest.approx(expected)


@pytest.mark.slow
def test_the_h_and_m_preset_runs_on_synthetic_files_and_keeps_leading_zeros(tmp_path, track):
    write_shop(tmp_path / "hm", users=600, items=200, events=12_000, days=70)
    run = track(tmp_path / "hm")
    lists = run.lists("purchases")
    assert len(lists) == 600
    assert {(len(items), len(items[0]), items[0][0]) for items in lists.values()} == {(12, 10, "0")}
    assert run.scores["purchases"]["blend"] > run.scores["purchases"]["popularity"]


def test_a_log_with_no_inner_window_is_blended_with_fixed_weights(tmp_path, track):
    log = planted_log("windows")
    log, keys = log[log.day <= "2024-01-20"], {"tracks.next.repeats": True}
    run = track(write_contest(tmp_path / "short", "windows", log, keys))
    assert "so the sources are blended" in run.err
    assert run.scores["next"]["blend"] > 0.9


def test_a_log_shorter_than_its_window_gets_a_submission_and_the_reason_for_no_score(
    tmp_path, track
):
    run = track(write_log(tmp_path / "short", draw_log(days=6)))
    assert "needs purchases before" in run.err
    assert {len(items) for items in run.lists("next").values()} == {5}


@pytest.mark.slow
def test_inner_windows_with_no_purchases_are_passed_over(tmp_path, track):
    log = planted_log("windows")
    log = log[~log.day.between("2024-02-05", "2024-02-19")]
    assert track(write_contest(tmp_path / "gap", "windows", log)).scores["next"]["blend"] > 0.9


@pytest.mark.parametrize("options", [(), ("--model", "als"), ("--model", "popularity")])
def test_lists_hold_only_what_is_left_to_recommend(options, tmp_path, track):
    owns = {"two": ["007", "7"], "all": ["007", "7", "12e3", "NA", "z"], "one": ["z"]}
    log = log_of((day, user, item) for user in owns for day, item in enumerate(owns[user], 1))
    data = write_log(tmp_path / "tiny", log, users=[*owns, "new"], k=50, repeats=False)
    lists = track(data, *options).lists("next")
    assert sorted(lists["two"]) == ["12e3", "NA", "z"]
    assert lists["all"] == []
    assert sorted(lists["new"]) == sorted(owns["all"])


@pytest.mark.slow
def test_ties_do_not_follow_the_order_of_the_rows(tmp_path, track):
    log = log_of((day, f"u{n}", f"i{n}") for n in range(8) for day in (1, 12, 25))
    forward, backward = write_log(tmp_path / "a", log), write_log(tmp_path / "b", log[::-1])
    assert track(forward).files() == track(backward).files()


def test_an_item_id_with_a_space_is_refused_before_any_training(tmp_path, cli):
    data = write_log(tmp_path / "spaced", draw_log().replace({"item": {"001": "0 1"}}))
    outcome = cli("track", "all", "--data", data, "--out", tmp_path / "out")
    assert (outcome.status, "'0 1' holds a space" in outcome.err) == (2, True)
    assert not (tmp_path / "out").exists()


def test_a_mistyped_year_is_named_before_it_moves_every_window(cli, tmp_path):
    log = draw_log()
    log.loc[7, "day"] = "2042-01-05"
    outcome = cli("track", "all", "--data", write_log(tmp_path / "shop", log), "--out", tmp_path)
    assert outcome.status == 2
    assert "row 9" in outcome.err
    assert "only 1 of its rows" in outcome.err


@pytest.mark.slow
def test_a_dated_log_of_baskets_gives_what_a_row_for_each_item_does(track, tmp_path):
    log = draw_log().assign(paid=1)
    baskets = log.groupby(["day", "user", "paid", "channel"]).item.agg(" ".join).reset_index()
    spec = write_log(tmp_path / "baskets", baskets) / "competition.toml"
    spec.write_text(spec.read_text().replace("[events]", '[events]\nlist_separator = " "'))
    assert track(spec.parent).files() == track(write_log(tmp_path / "rows", log)).files()


def test_the_demo_is_never_taken_for_the_data_of_the_folder_it_was_run_in(demo, cli, tmp_path):
    (tmp_path / "mine" / "out").mkdir(parents=True)
    demo.rename(tmp_path / "mine" / "out" / "demo-data")
    outcome = cli("track", "all", "--data", tmp_path / "mine", "--out", tmp_path / "out")
    assert (outcome.status, "has no competition.toml" in outcome.err) == (2, True)


def test_a_weight_for_a_source_that_cannot_run_is_refused(cli, tmp_path):
    data = write_log(tmp_path / "shop", draw_log(), repeats=False)
    options = "--data", data, "--out", tmp_path, "--set", "blend.weights.repurchase=1"
    outcome = cli("track", "all", *options)
    assert (outcome.status, "repurchase needs repeats = true" in outcome.err) == (2, True)


def test_settings_for_a_generator_that_does_not_run_are_pointed_out(shop, track):
    options = "--set", "user-knn.neighbours=4", "--validate-only", "--model"
    assert "user-knn's settings do nothing" in track(shop, *options, "popularity").err
    assert "do nothing" not in track(shop, *options, "user-knn").err


def test_settings_for_groups_are_pointed_out_where_no_track_has_any(shop, track):
    run = track(shop, "--set", "groups.spread=1", "--validate-only", "--model", "popularity")
    assert "the `groups` settings do nothing" in run.err


def test_runs_with_another_k_are_not_ranked_together(track, cli, tmp_path):
    for k in (2, 20):
        data = write_log(tmp_path / f"k{k}", draw_log(), k=k)
        track(data, "--model", "popularity", out=tmp_path / "out")
    rows = json.loads(cli("runs", "--out", tmp_path / "out", "--json").out)
    assert [row["k"] for row in rows] == [2, 20]


@pytest.mark.parametrize(
    ("files", "message"),
    [
        (
            {"users": [f"x{n:03}" for n in range(1, 20)]},
            "sample.csv: none of its ids, such as 'x001'",
        ),
        ({"users": ["u001", "12,346"]}, "has thousands marks, as if it were a number"),
        ({"items": ["p1", "p2"]}, "items.csv: none of its ids, such as 'p1'"),
    ],
)
def test_a_file_whose_ids_are_written_another_way_is_refused(files, message, cli, tmp_path):
    data = write_log(tmp_path / "shop", draw_log(), **files)
    outcome = cli("track", "all", "--data", data, "--out", tmp_path)
    assert (outcome.status, message in outcome.err) == (2, True)


def test_zeros_lost_in_part_of_the_log_are_named(cli, tmp_path):
    log = draw_log()
    items = sorted(set(log.item))
    log.loc[2000:, "item"] = log.item[2000:].astype(int).astype(str)
    data = write_log(tmp_path / "shop", log, items=items)
    outcome = cli("track", "all", "--data", data, "--out", tmp_path)
    assert (outcome.status, "lost the leading zeros" in outcome.err) == (2, True)


def test_a_samples_placeholders_are_not_taken_for_validation_labels(demo, cli, tmp_path):
    (demo / "val_seen.csv").write_bytes((demo / "test_seen.csv").read_bytes())
    outcome = cli("track", "all", "--data", demo, "--out", tmp_path)
    assert (outcome.status, "every user has the same list" in outcome.err) == (2, True)


@pytest.mark.slow
@pytest.mark.parametrize("rule", ["groups.sharpness=1", "groups.spread=0"])
def test_hahows_rules_for_groups_reach_its_subgroup_lists(rule, demo, track, tmp_path):
    options = "--validate-only", "--set", "blend.weights.ranker=1"
    ruled, plain = (
        track(demo, *options, *more, names=["unseen-subgroup"], out=tmp_path / "out")
        for more in ([], ["--set", rule])
    )
    assert ruled.files("validation") != plain.files("validation")


@pytest.mark.slow
def test_a_log_of_two_windows_has_no_row_for_a_ranker_that_was_never_trained(tmp_path, track):
    run = track(
        write_log(tmp_path / "short", draw_log(days=20)), "--set", "rankers=binary,lambdarank"
    )
    assert not {"ranker", "binary", "lambdarank"} & run.scores["next"].keys()
    assert json.loads((run.path / "run.json").read_text())["tracks"]["next"]["importance"] == {}
