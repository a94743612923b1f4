"""Every command weighs a fold's rows alike, and passes on what the score can't tell."""

import json

import pytest

import shortlist
from tests.runs.shop import TEST_USERS, VALIDATION_USERS, write_lists


@pytest.fixture
def lopsided(shop):
    """Half of the validation users have one event, and a tenth of the test's. The rest have more.

    So an even user counts 0.2, and an odd one 1.8.
    """
    with (shop.data / "train.csv").open("a") as train:
        train.write("u60,old\nu61,old\n")
    write_lists(shop.data / "sample.csv", [*VALIDATION_USERS[1:36:2], "u60", "u61"], "c")
    return shop


def ask(cli, *arguments):
    result = cli(*arguments, "--json")
    assert result.status == 0, result.err
    return json.loads(result.out)


def test_labels_tell_each_users_weight(lopsided):
    labels = shortlist.load(lopsided.data).labels(weights=True)
    assert labels.weight.tolist() == pytest.approx([0.2, 1.8] * 20)


def test_a_score_and_a_search_follow_the_weights(lopsided, cli, tmp_path):
    # With even weights the first would lead, by 1/2 to 1/6.
    even, odd = lopsided.run("a", "c", test=None), lopsided.run("c", "c d new", test=None)
    (compared,) = ask(cli, "compare", even.id, odd.id)["tracks"]
    assert (compared["overall"]["a"], compared["overall"]["b"]) == pytest.approx((0.1, 0.3))
    assert compared["segments"]["history of 1"]["a"] == pytest.approx(1)
    rivals = lopsided.run("a c", "d new", test=None), lopsided.run("c a", "new d", test=None)
    blend = ask(cli, "blend", *(run.id for run in rivals))["tracks"]["next"]
    assert blend["value"] == pytest.approx(0.1 / 2 + 0.9)


def test_score_compare_and_blend_find_the_weighed_score_of_a_run(lopsided, cli):
    run = shortlist.run(shortlist.load(lopsided.data), model="popularity", out=lopsided.out)
    # Even users get `a` first, and odd ones can't get `new` before the unsold `c`, `d` and `e`.
    assert (value := run.scores["next"]["popularity"]) == pytest.approx(0.1)
    file, other = run.validation(), lopsided.run(test=None)
    found = (
        ask(cli, "score", "--prediction", file, "--data", lopsided.data)["value"],
        ask(cli, "compare", run.id, other.id)["tracks"][0]["overall"]["a"],
        ask(cli, "blend", run.id, other.id, "--weights", "1,0")["tracks"]["next"]["value"],
    )
    assert found == pytest.approx([value] * 3, abs=1e-12)


def test_a_run_from_before_the_weights_is_scored_again_with_them(lopsided, cli):
    unrecorded = {"labels": None, "adjusted": False, "validation_users": 40}
    old = lopsided.run("a", "c", score=0.5, test=None, track=unrecorded)
    new = lopsided.run("c", "new", score=0.9, test=None, track={"validation_users": 40})
    overall = ask(cli, "compare", old.id, new.id)["tracks"][0]["overall"]
    assert (overall["a"], overall["b"]) == pytest.approx((0.1, 0.9))
    assert cli("runs").out.count("40 validation users") == 2


@pytest.mark.slow
def test_caveats_go_wherever_a_score_does(shop, cli, tmp_path):
    caveat = "the score leaves out 17% of the test"  # 8 new users beside 40 known ones
    a, b, data = shop.run(), shop.run(), ("--data", shop.data)
    pair = (
        f"{write_lists(tmp_path / 'test.csv', TEST_USERS, 'c')},"
        f"{write_lists(tmp_path / 'val.csv', VALIDATION_USERS, 'c')}"
    )
    for command in [
        ("runs",),
        ("compare", a.id, b.id),
        ("blend", a.id, b.id, "--weights", "1,1"),
        ("submit", pair, *data),
        ("score", "--prediction", a.validation("next"), *data),
        ("track", "next", *data, "--model", "popularity"),
        ("backtest", "next", *data, "--model", "popularity", "--folds", 1),
    ]:
        result = cli(*command)
        assert caveat in result.out + result.err, command
        assert caveat in cli(*command, "--json").out, command
    assert caveat in repr(shortlist.open_run(out=shop.out))
    cli("report", a.id)
    assert caveat in (shop.out / "report.html").read_text(encoding="utf-8")
