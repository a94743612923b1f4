"""The commands that judge runs agree with `track` on each kind of competition. All synthetic."""

import json
from functools import partial

import pytest

import shortlist
from benchmarks.simulators.instacart import write_instacart
from benchmarks.simulators.otto import write_otto
from benchmarks.simulators.plain import write_last, write_random, write_sessions
from shortlist.store.folder import find_run
from tests.runs.shop import lists_in
from tests.tiers import slow_but

WRITERS = {
    "last": partial(write_last, events=3000),
    "random": partial(write_random, events=3000),
    "session": partial(write_sessions, events=3000),
    "targets": partial(write_otto, sessions=400, items=100, events=4000),
    "baskets": partial(write_instacart, users=120, items=100, lines=6000, test_orders=50),
}
MODELS = "popularity", "item-knn"


@pytest.fixture(scope="module", params=slow_but(WRITERS, "baskets"))
def folder(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp(request.param)
    WRITERS[request.param](folder / "data")
    return folder


@pytest.fixture(scope="module")
def runs(folder):
    competition = shortlist.load(folder / "data")
    return [shortlist.run(competition, out=folder / "out", model=model) for model in MODELS]


@pytest.fixture
def ask(cli, folder, monkeypatch):
    monkeypatch.chdir(folder)

    def run(*arguments):
        result = cli(*arguments, "--json")
        assert result.status == 0, result.err
        return json.loads(result.out)

    return run


def only_track(run):
    (track,) = run.record.tracks.items()
    return track


def test_score_and_compare_find_the_score_that_the_run_recorded(runs, ask):
    (name, first), (_, second) = map(only_track, runs)
    scored = ask("score", "--prediction", runs[1].validation(name), "--data", "data")
    assert scored["value"] == pytest.approx(second.score.value)
    overall = ask("compare", *(run.id for run in runs))["tracks"][0]["overall"]
    assert (overall["a"], overall["b"]) == pytest.approx((first.score.value, second.score.value))


def test_a_blend_of_one_members_weight_is_that_member(runs, ask):
    name, track = only_track(runs[1])
    blend = ask("blend", *(run.id for run in runs), "--weights", "0,1")["tracks"][name]
    assert blend["value"] == pytest.approx(track.score.value)
    assert lists_in(blend["submission"]) == lists_in(runs[1].submission(name))


def test_a_searched_blend_wastes_no_slot(runs, ask):
    (blend,) = ask("blend", *(run.id for run in runs))["tracks"].values()
    checked = ask("check", blend["submission"], "--data", "data")
    assert checked == {"ok": True, "errors": [], "warnings": []}


def test_the_report_names_the_metric_and_finds_the_histories(runs, ask, folder):
    ask("report", runs[1].id)
    page = (folder / "out" / "report.html").read_text(encoding="utf-8")
    assert only_track(runs[1])[1].metric_label in page
    assert "history of" in page
    assert "1970" not in page.partition('class="facts"')[2].partition("</dl>")[0]


@pytest.mark.slow
def test_two_backtests_are_compared_fold_by_fold(ask, folder):
    ids = [
        ask("backtest", "all", "--data", "data", "--model", m, "--folds", 2)["run"] for m in MODELS
    ]
    a, b = (only_track(find_run(folder / "out", run))[1].backtest for run in ids)
    (result,) = ask("compare", *ids)["tracks"]
    assert {name: fold["a"] for name, fold in result["folds"].items()} == pytest.approx(a.folds)
    assert result["overall"]["difference"] == pytest.approx(b.mean - a.mean)
    assert len(result["folds"]) == 2
    by_history = [part["users"] for name, part in result["segments"].items() if "history" in name]
    assert sum(by_history) == result["overall"]["users"]
