import json
from statistics import fmean, stdev

import pytest

import shortlist
from tests.pipeline.logs import draw_log, write_log

ALS = "--model", "als", "--set", "als={factors=2, iterations=1}"
SETTINGS = {"als.factors": 2, "als.iterations": 1}


def test_each_seed_is_a_stored_run_and_the_same_as_that_seed_alone(shop, cli, tmp_path):
    options = "track", "all", "--data", shop, "--out", tmp_path, "--json", *ALS
    made = json.loads(cli(*options, "--seed", 4, "--seeds", 3).out)
    runs = [shortlist.open_run(one["run"], out=tmp_path) for one in made["runs"]]
    assert [run.record.seed for run in runs] == [4, 5, 6]
    scores = [run.scores["next"]["als"] for run in runs]
    assert made["mean"]["next"]["als"] == pytest.approx(fmean(scores))
    assert made["spread"]["next"]["als"] == pytest.approx(stdev(scores))
    assert stdev(scores) > 0
    assert json.loads(cli(*options, "--seed", 5).out)["scores"] == runs[1].scores


def test_a_backtests_seeds_are_summed_up_by_their_means_over_the_folds(shop, cli, tmp_path):
    options = {"model": "als", "settings": SETTINGS, "folds": 2, "out": tmp_path}
    runs = shortlist.backtest(shortlist.load(shop), seeds=2, **options)
    means = [run.track("next").backtest.mean for run in runs]
    expected = [*means, fmean(means), stdev(means)]
    assert runs.summary().loc["next", "als"].tolist() == pytest.approx(expected)
    assert f"MAP@5 {fmean(means):.4f} ± {stdev(means):.4f}" in repr(runs)
    assert shortlist.compare(runs, runs[0]).a.iloc[0] == pytest.approx(fmean(means))

    options = "--data", shop, "--out", tmp_path, "--folds", 2, "--seeds", 2
    printed = cli("backtest", "all", *options, *ALS).out.split()
    assert printed[printed.index("als") + 1 :][:4] == [f"{value:.4f}" for value in expected]


def test_seeds_need_no_score_and_a_bad_count_makes_no_run(cli, tmp_path):
    data = write_log(tmp_path / "short", draw_log(days=5, events=200))
    options = "track", "all", "--data", data, "--out", tmp_path, "--model", "popularity"
    assert cli(*options, "--seeds", 2, "--seed", 2**31 - 1).status == 2
    assert shortlist.list_runs(tmp_path).empty
    assert cli(*options, "--seeds", 2).out.count("next.csv") == 2
    runs = shortlist.run(shortlist.load(data), model="popularity", seeds=1, out=tmp_path)
    assert "no score" in runs._repr_html_()
