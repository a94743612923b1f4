import json
import math

import pytest

import shortlist
from shortlist.competition.errors import InputError
from tests.runs.shop import TEST_USERS, TITLES, VALIDATION_USERS, write_lists

pytestmark = pytest.mark.slow


def compared(cli, *arguments):
    result = cli("compare", *arguments, "--json")
    assert result.status == 0, result.err
    (track,) = json.loads(result.out)["tracks"]
    return track


def test_finds_the_difference_and_where_it_comes_from(shop, cli):
    a, b = shop.run("a c d", "c d e"), shop.run("c a d", "new c d")
    result = compared(cli, a.id, b.id)
    # Even users fall from 1 to 1/2, and odd users rise from 0 to 1.
    overall = result["overall"]
    assert (overall["a"], overall["b"], overall["difference"]) == (0.5, 0.75, 0.25)
    # Every user's change is 0.75 from the mean, and Student's t for 40 users is 2.0227.
    assert overall["user_error"] == pytest.approx(0.75 / 39**0.5)
    margin = 2.0227 * math.hypot(overall["user_error"], overall["seed_error"])
    assert (overall["low"], overall["high"]) == pytest.approx((0.25 - margin, 0.25 + margin), 1e-2)
    assert {
        n: (s["users"], s["difference"], s["verdict"]) for n, s in result["segments"].items()
    } == {
        "history of 1": (20, -0.5, "A is better"),
        "history of 2 to 4": (20, 1, "B is better"),
        "known items": (20, -0.5, "A is better"),
        "new items": (20, 1, "B is better"),
    }


@pytest.mark.parametrize(
    ("even", "odd", "verdict"),
    [
        ("a c d", "new c d", "B is better"),
        ("c d e", "c d e", "A is better"),
        ("c d e", "new c d", "no clear difference"),
        ("a d e", "d e c", "no difference"),
    ],
)
def test_gives_a_plain_verdict(shop, cli, even, odd, verdict):
    a, b = shop.run("a c d", "c d e"), shop.run(even, odd)
    assert f"next, MAP@3: {verdict}\n" in cli("compare", a.id, b.id).out


def test_a_handful_of_users_gives_no_verdict(shop, cli, tmp_path):
    truth, a = (write_lists(tmp_path / f"{n}.csv", VALIDATION_USERS[:3], n) for n in "ca")
    assert compared(cli, a, truth, "--truth", truth)["overall"]["verdict"].startswith("too few")


def test_plain_files_are_joined_by_user_against_the_data_or_a_truth(shop, cli, tmp_path):
    a = write_lists(tmp_path / "a.csv", VALIDATION_USERS, "c a", "c d")
    b = write_lists(tmp_path / "b.csv", VALIDATION_USERS[::-1], "a", "c d new")
    for labels in ["--data", shop.data, "--track", "next"], ["--truth", shop.data / "truth.csv"]:
        overall = compared(cli, a, b, *labels)["overall"]
        assert (overall["a"], overall["b"]) == pytest.approx((1 / 4, 2 / 3))
    assert "Name it with --data" in cli("compare", a, b).err
    assert compared(cli, a, b, "--data", shop.data)["track"] == "next"


def test_a_run_lends_its_data_to_a_plain_file_whose_missing_users_score_0(shop, cli, tmp_path):
    partial = write_lists(tmp_path / "partial.csv", VALIDATION_USERS[:30], "a", "new")
    run = shop.run()
    assert compared(cli, run.id, partial)["overall"]["b"] == 0.75
    assert "lacks 10 validation users" in cli("compare", run.id, partial).err


def test_a_submission_is_refused_in_place_of_validation_predictions(shop, cli, tmp_path):
    run = shop.run()
    mate = write_lists(tmp_path / "mate.csv", TEST_USERS, "a")
    others = write_lists(tmp_path / "others.csv", TEST_USERS[15:], "a")
    for file in run.submission("next"), mate, others:
        result = cli("compare", run.id, file)
        assert (result.status, "a submission" in result.err) == (2, True)
    assert compared(cli, run.id, run.validation("next"))["overall"]["difference"] == 0


def test_runs_on_different_data_are_compared_only_on_data_that_is_named(shop, cli):
    a, b = shop.run(), shop.run(fingerprint="other", track={"labels": "others"})
    assert cli("compare", a.id, b.id).status == 2
    named = cli("compare", a.id, b.id, "--data", shop.data)
    assert (named.status, "different data" in named.err) == (0, True)


def test_runs_outlive_a_column_and_a_table_that_change_no_label(shop, cli):
    first = shop.run()
    items = shop.data / "items.csv"
    items.write_text("item,size\n" + "".join(f"{id_},1\n" for id_ in ["aaa", *TITLES]))
    spec = shop.data / "competition.toml"
    spec.write_text(spec.read_text().replace('title = "title"', 'numbers = ["size"]'))
    second = shop.run("c a d", seed=1)
    assert first.record.fingerprint != second.record.fingerprint
    assert cli("runs").out.count("next on shop") == 1
    for a, b in (first, second), (second, first):
        assert cli("compare", a.id, b.id).status == cli("blend", a.id, b.id).status == 0
    write_lists(shop.data / "truth.csv", VALIDATION_USERS, "c", "new")
    refused = cli("compare", first.id, second.id)
    assert (refused.status, "is not what run" in refused.err) == (2, True)


def test_says_what_is_missing(shop, cli):
    a, unscored = shop.run(), shop.run(score=None)
    assert "no validation predictions" in cli("compare", a.id, unscored.id).err
    assert "gone.csv: no such file" in cli("compare", a.id, "gone.csv").err
    assert "not a track of every run" in cli("compare", a.id, a.id, "--track", "last").err


def test_a_file_of_another_tracks_ids_gets_no_verdict(shop, cli, tmp_path):
    groups = write_lists(tmp_path / "groups.csv", VALIDATION_USERS, "51 59 71")
    outcome = cli("compare", shop.run().id, groups)
    assert (outcome.status, "ids are unknown, such as '51'" in outcome.err) == (2, True)


def test_the_tracks_metric_is_used_unless_another_is_named(shop, cli):
    shop.write(metric="recall")
    a, b = shop.run("c d a", "c d e"), shop.run("c a d", "c d new")
    truth = "--truth", shop.data / "truth.csv"
    for labels in (), truth:
        result = compared(cli, a.id, b.id, *labels)
        assert (result["metric"], result["overall"]["a"], result["overall"]["b"]) == (
            "recall",
            0.5,
            1,
        )
        overall = compared(cli, a.id, b.id, *labels, "--metric", "mrr")["overall"]
        assert (overall["a"], overall["b"]) == pytest.approx((1 / 6, 5 / 12))
    assert "next, recall@3:" in cli("compare", a.id, b.id).out
    assert "Did you mean 'ndcg'?" in cli("compare", a.id, b.id, "--metric", "ndgc").err


def test_several_seeds_a_side_are_averaged(shop, cli):
    a = [shop.run("a", "c", seed=0).id, shop.run("c a", "c", seed=1).id]
    b = [shop.run("a", "new", seed=0).id, shop.run("a", "c new", seed=1).id]
    overall = compared(cli, *a, "vs", *b)["overall"]
    assert (overall["a"], overall["b"]) == (0.375, 0.875)


def test_a_side_may_not_count_one_seed_twice(shop, cli):
    a, twin, b = shop.run().id, shop.run().id, shop.run(seed=1).id
    assert "have the same seed" in cli("compare", a, twin, "vs", b).err
    assert "on one side twice" in cli("compare", a, a, "vs", b).err
    assert "A1 A2 vs B1 B2" in cli("compare", a, twin, b).err
    assert "each side" in cli("compare", a, "vs").err


def test_says_what_would_tell_only_where_it_cannot(shop, cli):
    a = shop.run("a c d", "c d e").id
    assert "`backtest` both" in cli("compare", a, shop.run("c d e", "new c d").id).out
    assert compared(cli, a, shop.run("a c d", "new c d").id)["advice"] is None


def test_a_run_that_leaks_does_not_win_in_silence(shop, cli):
    a, b = shop.run("c", "c"), shop.run("a", "new", track={"leaks": ["my count"]})
    assert "B: Leakage: 'my count'" in cli("compare", a.id, b.id).out
    assert compared(cli, a.id, b.id)["leaks"] == {"B": ["my count"]}


def test_runs_made_from_dataframes_are_compared_on_the_competition_given(shop):
    a, b = shop.run("a", "c", data=None), shop.run("a", "new", data=None)
    sides, data = (a.id, b.id), shortlist.load(shop.data)
    (result,) = shortlist.compare(*sides, competition=data, out=shop.out).details.tracks
    assert result.overall.difference == 0.5
    with pytest.raises(InputError, match="made from DataFrames"):
        shortlist.compare(*sides, out=shop.out)


def test_runs_own_submissions_are_compared_on_labels_of_the_test(shop, cli, tmp_path):
    a, b = (shop.run(test=listed).submission("next") for listed in ("d c e", "c d e"))
    overall = compared(cli, a, b, "--truth", write_lists(tmp_path / "t.csv", TEST_USERS, "c"))
    assert (overall["overall"]["a"], overall["overall"]["b"]) == (1 / 2, 1)
    assert "another split or track" in cli("compare", a, b, "--truth", shop.data / "truth.csv").err
