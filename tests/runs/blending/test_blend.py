import json
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import shortlist
from shortlist.store.folder import find_run, list_runs
from tests.runs.shop import TEST_USERS, VALIDATION_USERS, lists_in, write_lists

pytestmark = pytest.mark.slow


@pytest.fixture
def blended(shop, cli):
    def blend(*arguments):
        result = cli("blend", *arguments)
        assert result.status == 0, result.err
        return find_run(shop.out, "latest"), result

    return blend


@pytest.mark.parametrize(("weights", "expected"), [("1,1", "d c e"), ("9,1", "c d e")])
def test_fuses_by_weighted_rank(shop, blended, weights, expected):
    # At 1,1: d has 1/5 + 1/4, c 1/4 + 1/6. At 9,1: c has 9/4 + 1/6, d 9/5 + 1/4.
    a, b = shop.run(test="c d e"), shop.run(test="d e c")
    run, _ = blended(a.id, b.id, "--weights", weights)
    assert lists_in(run.submission("next")) == dict.fromkeys(TEST_USERS, expected)
    assert (run.record.kind, run.track("next").tuned) == ("blend", False)
    assert run.scores["next"] == {a.id: 0.75, b.id: 0.75, "blend": 0.75}


def test_a_search_favours_the_better_member_and_is_labelled_tuned_everywhere(shop, cli, blended):
    poor, good = shop.run("c d e", "c d e"), shop.run("a c d", "new c d", test="e d c")
    run, result = blended(poor.id, good.id)
    assert run.track("next").weights == {"all": {poor.id: 0, good.id: 1}}
    assert run.scores["next"]["blend"] == 1
    assert set(lists_in(run.submission("next")).values()) == {"e d c"}
    assert "tuned" in result.out
    assert "blend (tuned)" in cli("runs").out
    assert "B (tuned)" in cli("compare", poor.id, run.id).out
    again, _ = blended(run.id, poor.id, "--weights", "1,1")
    assert again.track("next").tuned


def test_no_users_label_reaches_the_weights_of_their_own_list(shop, blended, tmp_path):
    # Each member is right for half of the users, so one user's label could tip the balance.
    members = [
        f"{write_lists(tmp_path / f'{n}.csv', TEST_USERS, ids)},"
        f"{write_lists(tmp_path / f'{n}-val.csv', VALIDATION_USERS, ids)}"
        for n, ids in enumerate(["c d", "d c"])
    ]
    truth = write_lists(shop.data / "truth.csv", VALIDATION_USERS, "c", "d")
    options = "--data", shop.data, "--track", "next"
    even, _ = blended(*members, *options)
    truth.write_text(truth.read_text().replace("u00,c", "u00,d"))
    tipped, _ = blended(*members, *options)
    assert tipped.track("next").weights != even.track("next").weights
    lists = [lists_in(run.validation("next")) for run in (even, tipped)]
    assert lists[0]["u00"] == lists[1]["u00"]
    places = [lists[1][user].split().index(item) for user, item in lists_in(truth).items()]
    assert tipped.scores["next"]["blend"] == pytest.approx(np.mean(1 / (np.array(places) + 1)))


def test_a_teammates_file_loses_what_can_earn_nothing(shop, blended, tmp_path):
    mate = write_lists(tmp_path / "mate.csv", TEST_USERS[:-1], "old ghost e")
    run, result = blended(shop.run(test="c d e").id, mate, "--weights", "0,1")
    lists = lists_in(run.submission("next"))
    assert (lists["u20"], lists["u58"], lists["u59"]) == ("e c d", "old e c", "c d e")
    assert "'ghost'" in result.err
    assert "lacks 1 of 40 users" in result.err
    assert run.track("next").score is None


def test_a_user_whom_no_member_lists_gets_the_favourites_they_do_not_own(shop, blended, tmp_path):
    a = write_lists(tmp_path / "a.csv", TEST_USERS[1:], "old c d")
    b = write_lists(tmp_path / "b.csv", TEST_USERS[1:], "old d e")
    run, _ = blended(a, b, "--weights", "1,1", "--data", shop.data, "--track", "next")
    assert lists_in(run.submission("next"))[TEST_USERS[0]] == "d c e"


def test_a_file_is_paired_with_its_namesake_in_a_validation_folder(shop, blended, tmp_path):
    mate = write_lists(tmp_path / "mate" / "mine.csv", TEST_USERS, "e")
    write_lists(tmp_path / "mate" / "validation" / "mine.csv", VALIDATION_USERS, "a", "new")
    run, _ = blended(shop.run().id, mate)
    assert run.scores["next"][str(mate)] == 1


def test_the_block_size_changes_nothing(shop, blended, monkeypatch):
    members = shop.run("a c", "d", test="old c").id, shop.run("d a", "new", test="e").id
    whole, _ = blended(*members)
    monkeypatch.setattr("shortlist.outputs.fusion.BLOCK_SLOTS", 20)
    pieces, _ = blended(*members)
    assert lists_in(whole.submission("next")) == lists_in(pieces.submission("next"))
    assert lists_in(whole.validation("next")) == lists_in(pieces.validation("next"))


def test_runs_that_only_validated_give_a_blend_with_no_submission(shop, cli):
    result = cli("blend", shop.run(test=None).id, shop.run().id, "--json")
    track = json.loads(result.out)["tracks"]["next"]
    assert (track["value"], track["submission"]) == (0.75, None)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("latest", "two or more"),
        ("latest latest", "two or more different"),
        ("latest test.csv", "no validation predictions for test.csv"),
        ("latest test.csv --weights 1", "needs 2 numbers"),
        ("latest test.csv --weights 1,x", "must be numbers"),
        ("latest test.csv --weights 2,-1", "none below 0"),
        ("latest test.csv --weights 0,0", "at least one above"),
        ("latest test.csv --weights 1,nan", "finite"),
        ("latest val.csv,test.csv", "looks like a submission"),
        ("latest test.csv,gone.csv", "gone.csv"),
        ("latest val.csv --weights 1,1", "or for validation?"),
        ("latest blank.csv --weights 1,1", "gives none of the users an item"),
        ("latest alien.csv --weights 1,1", "ids are unknown"),
    ],
)
def test_bad_input_is_refused_and_leaves_no_run(shop, cli, tmp_path, arguments, message):
    run = shop.run()
    write_lists(tmp_path / "test.csv", TEST_USERS, "c")
    write_lists(tmp_path / "val.csv", VALIDATION_USERS, "c")
    write_lists(tmp_path / "blank.csv", TEST_USERS, "")
    write_lists(tmp_path / "alien.csv", TEST_USERS, "x y")
    result = cli("blend", *arguments.split())
    assert (result.status, message in result.err) == (2, True), result.err
    assert list_runs(shop.out) == [run]
    assert len(list((shop.out / "runs").iterdir())) == 1


def write_scores(path, users, **scores):
    """Every user gets the same scores."""
    rows = [f"{user},{item},{score}\n" for user in users for item, score in scores.items()]
    path.write_text("user,item,score\n" + "".join(rows))
    return path


def test_tables_of_scores_are_fused_by_score_whatever_their_scale(shop, blended, tmp_path):
    # Scaled from 0 to 1, c has 1 + 0, d 0.9 + 0.9, e 0 + 1 and new 0.8 + 0.8. By place, the two
    # firsts would have come before new.
    a = write_scores(tmp_path / "a.csv", TEST_USERS, c=1, d=0.9, new=0.8, e=0)
    b = write_scores(tmp_path / "b.csv", TEST_USERS, e=500, d=400, new=300, c=-500)
    run, _ = blended(a, b, "--weights", "11,10", "--data", shop.data, "--track", "next")
    assert lists_in(run.submission("next"))["u59"] == "d new c"


def test_a_weaker_model_gets_weight_where_an_even_blend_gains(shop, blended, tmp_path):
    # Both models see each user's true item through noise of their own.
    random, users, items = np.random.default_rng(0), [f"v{n}" for n in range(1500)], 40
    true = random.integers(items, size=len(users))
    with (shop.data / "items.csv").open("a") as catalogue:
        catalogue.writelines(f"i{n},\n" for n in range(items))
    pd.DataFrame({"user": users, "items": [f"i{n}" for n in true]}).to_csv(
        shop.data / "truth.csv", index=False
    )
    members = []
    for name, signal in ("strong", 1.6), ("weak", 1.3):
        scores = random.normal(size=(len(users), items)) + signal * np.eye(items)[true]
        table = pd.DataFrame(scores, users, [f"i{n}" for n in range(items)]).stack()
        table.rename_axis(["user", "item"]).rename("score").to_csv(tmp_path / f"{name}.csv")
        test = write_scores(tmp_path / f"{name}-test.csv", TEST_USERS, i0=1, i1=2, i2=3)
        members.append(f"{test},{tmp_path / f'{name}.csv'}")
    run, _ = blended(*members, "--data", shop.data, "--track", "next")
    strong, weak, blend = run.scores["next"].values()
    assert weak < strong < blend - 0.05
    assert min(run.track("next").weights["all"].values()) >= 0.25


def test_submit_makes_a_scored_run_of_the_best_items_that_can_count(shop, cli, tmp_path):
    test = write_scores(tmp_path / "test.csv", TEST_USERS, c=0.1, old=0.9, e=0.5, d=0.3)
    validation = write_scores(tmp_path / "val.csv", VALIDATION_USERS, old=3, new=1, a=2)
    result = json.loads(cli("submit", f"{test},{validation}", "--data", shop.data, "--json").out)
    lists = lists_in(result["submission"])
    # u20 owns `old` and u59 doesn't. Without what they own, every validation user's first is right.
    assert (lists["u20"], lists["u59"], result["value"]) == ("e d c", "old e d", 1)
    assert cli("check", result["submission"], "--data", shop.data).status == 0


def test_the_tracks_metric_scores_a_blend(shop, cli):
    shop.write(metric="recall")
    result = cli("blend", shop.run("c a").id, shop.run("d a").id, "--weights", "1,1", "--json")
    track = json.loads(result.out)["tracks"]["next"]
    assert (track["metric"], track["value"]) == ("recall", 1)
    assert "map" not in track


@pytest.mark.parametrize(("weights", "expected"), [("1,0", "c"), ("1,1", "c d"), ("1,9", "d c e")])
def test_an_f1_list_is_as_long_as_the_members_mean_and_never_padded(
    shop, blended, weights, expected
):
    shop.write(metric="f1")
    run, _ = blended(shop.run(test="c").id, shop.run(test="d c e").id, "--weights", weights)
    assert set(lists_in(run.submission("next")).values()) == {expected}


def test_an_f1_search_prefers_the_member_that_stops_in_time(shop, blended):
    shop.write(metric="f1")
    long, short = shop.run("a c d", "new c d"), shop.run("a", "new")
    assert blended(long.id, short.id)[0].scores["next"] == {long.id: 0.5, short.id: 1, "blend": 1}


@pytest.mark.parametrize(
    ("scores", "expected"), [({"c": 0.9, "d": 0.8, "e": 0.1}, "c d"), ({"c": 0.05}, "None")]
)
def test_probabilities_are_cut_where_the_expected_f1_is_highest(
    shop, cli, tmp_path, scores, expected
):
    shop.write(metric="f1", none="None")
    file = write_scores(tmp_path / "p.csv", TEST_USERS, **scores)
    result = json.loads(cli("submit", file, "--data", shop.data, "--json").out)
    assert set(lists_in(result["submission"]).values()) == {expected}
    file = write_scores(tmp_path / "p.csv", TEST_USERS, c=4.2)
    assert "give probabilities" in cli("submit", file, "--data", shop.data).err


def test_a_blend_lists_only_given_candidates_and_tops_up_from_them(shop, blended, tmp_path):
    write_lists(shop.data / "offered.csv", TEST_USERS, "new d", "c e new d")
    shop.write(candidates="offered.csv")
    a, b = (
        write_lists(tmp_path / f"{n}.csv", TEST_USERS, ids) for n, ids in enumerate(["c", "c e"])
    )
    run, _ = blended(a, b, "--weights", "1,1", "--data", shop.data, "--track", "next")
    lists = lists_in(run.submission("next"))
    assert (lists["u20"], lists["u21"]) == ("d new", "c e d")


def test_a_blend_leaks_if_a_member_with_weight_does(shop, blended):
    members = shop.run().id, shop.run(track={"leaks": ["my count"]}).id
    assert blended(*members, "--weights", "1,0")[0].track("next").leaks == []
    run, result = blended(*members, "--weights", "1,1")
    assert (run.track("next").leaks, "Leakage" in result.out) == (["my count"], True)


def test_runs_made_from_dataframes_are_blended_on_the_competition_given(shop):
    members = [shop.run("a", "c", data=None), shop.run("c", "new", data=None)]
    ids, data = [member.id for member in members], shortlist.load(shop.data)
    run = shortlist.blend(ids, [1, 0], competition=data, out=shop.out)
    assert run.scores["next"]["blend"] == 0.75


def test_nothing_is_written_into_a_teammates_folder(shop, tmp_path):
    theirs = replace(shop, out=tmp_path / "theirs")
    a, b = (shortlist.open_run(theirs.run(test=listed).path) for listed in ("c d e", "e d c"))
    before = sorted(theirs.out.rglob("*"))
    assert shortlist.write_report(a) == shop.out / "report.html"
    assert shortlist.blend([a, b], [1, 1]).out == shop.out
    mine = replace(shop, out=tmp_path / "mine")
    own = shortlist.open_run(mine.run().id, out=mine.out)
    assert shortlist.blend([a, own], [1, 1]).out == mine.out
    assert sorted(theirs.out.rglob("*")) == before


def test_explain_takes_the_latest_run_though_it_is_a_blend(shop, cli):
    first, second = shop.run(test="e d c"), shop.run(test="c d e")
    assert cli("blend", first.id, second.id, "--weights", "1,0").status == 0
    result = cli("explain", "u08", "--json")
    assert [one["item"] for one in json.loads(result.out)["suggestions"]] == ["e", "d", "c"]
    assert f"is a blend of files ({first.id}, {second.id})" in result.err


def test_the_order_of_tied_rows_changes_no_submission(shop, cli, tmp_path):
    rows, made = [f"{user},{item},0.5\n" for user in TEST_USERS for item in "cde"], []
    for order in rows, rows[::-1]:
        (file := tmp_path / "tied.csv").write_text("user,item,score\n" + "".join(order))
        result = json.loads(cli("submit", file, "--data", shop.data, "--json").out)
        made.append(lists_in(result["submission"]))
    assert made[0] == made[1]
    assert len({*made[0].values()}) > 1


@pytest.mark.parametrize(("keys", "kept"), [({}, True), ({"repeats": False}, False)])
def test_a_rare_repeat_comes_after_new_items_unless_the_track_rules_it_out(keys, kept, tmp_path):
    log = pd.DataFrame({"user": np.repeat(range(40), 4), "step": np.tile(range(4), 40)})
    log["item"] = log.user + log.step
    log.loc[0, "item"] = 1  # the only repeat
    spec = {
        "events": {"file": "log", "user": "user", "item": "item", "order": "step"},
        "holdout": {"take": "last"},
        "tracks": {"next": {"users": "sample", "k": 2, **keys}},
    }
    sample = pd.DataFrame({"user": [5], "items": ""})
    data = shortlist.from_frames(spec, {"log": log, "sample": sample})
    run = shortlist.submit({5: [6, 20]}, data, out=tmp_path)
    assert run.predictions().item.tolist() == ([20, 6] if kept else [20])
