import json

import pytest

import shortlist
from tests.runs.shop import folds


def test_lists_the_best_first_and_the_unscored_last(shop, cli):
    middle, unscored, best, worst = (shop.run(score=score) for score in (0.5, None, 0.7, 0.2))
    rows = json.loads(cli("runs", "--json").out)
    assert [row["id"] for row in rows] == [best.id, middle.id, worst.id, unscored.id]
    assert [row["value"] for row in rows] == [0.7, 0.5, 0.2, None]


def test_runs_on_other_data_get_a_table_of_their_own(shop, cli):
    low = shop.run(score=0.2)
    other = shop.run(score=0.5, fingerprint="f" * 32, track={"labels": "others"})
    high = shop.run(score=0.7)
    first, second = cli("runs").out.strip().split("\n\n")
    assert "data ffffffff" in first
    assert [run.id in first for run in (other, low, high)] == [True, False, False]
    assert second.index(high.id) < second.index(low.id)


def test_shows_the_settings_that_set_a_run_apart(shop, cli):
    shop.run(score=0.2)
    shop.run(score=0.3, seed=5)
    shop.run(score=0.4, settings={"als": {"factors": 64}})
    rows = json.loads(cli("runs", "--json").out)
    assert [row["changes"] for row in rows] == [["als.factors=64"], ["seed=5"], []]


def test_a_later_note_replaces_the_first_and_leaves_the_record_alone(shop, cli):
    run = shop.run(note="first thought")
    record = (run.path / "run.json").read_bytes()
    assert "first thought" in cli("runs").out
    assert cli("runs", "latest", "--note", "[bold]最好[/bold]").status == 0
    assert "[bold]最好[/bold]" in cli("runs").out
    assert "first thought" not in cli("runs").out
    assert (run.path / "run.json").read_bytes() == record


def test_a_note_needs_a_run_and_a_track_must_exist(shop, cli):
    shop.run()
    assert cli("runs", "--note", "which?").status == 2
    assert "Did you mean 'next'?" in cli("runs", "--track", "nxt").err


def test_an_empty_history_is_no_error(shop, cli):
    assert (cli("runs").status, json.loads(cli("runs", "--json").out)) == (0, [])


def test_a_damaged_upload_does_not_hide_its_run(shop, cli):
    run = shop.run()
    (run.path / "uploads").mkdir()
    (run.path / "uploads" / "1.json").write_text("{")
    result = cli("runs")
    assert run.id in result.out
    assert "1.json" in result.err


def changes(cli):
    return [row["changes"] for row in json.loads(cli("runs", "--json").out)]


def test_a_list_shows_only_what_it_adds_and_drops(shop, cli):
    for score, features in (0.2, "a b c"), (0.3, "a b c mine"), (0.4, "a c x y"):
        shop.run(score=score, settings={"features": features.split()})
    assert changes(cli) == [["features+=x,y", "features-=b"], ["features+=mine"], []]


def test_of_lists_that_all_differ_the_one_between_the_others_is_the_usual(shop, cli):
    for score, sources in (0.1, ["als"]), (0.2, ["als", "bpr"]), (0.3, ["als", "bpr", "svd"]):
        shop.run(score=score, settings={"sources": sources})
    assert changes(cli) == [["sources+=svd"], [], ["sources-=bpr"]]


def test_settings_that_older_runs_lack_are_no_difference(shop, cli):
    old = {"ranker": {"trees": 5}, "blend": {"weights": {}}}
    new = old | {"ranker": {"trees": 5, "objective": "binary"}, "graph": {"hops": 2}}
    weighted = new | {"graph": {"hops": 3}, "blend": {"weights": {"ease": 1}}}
    for score, settings in enumerate([old, old, old, new, weighted], 1):
        shop.run(score=score / 10, settings=settings)
    assert changes(cli) == [["blend.weights.ease=1", "graph.hops=3"], [], [], [], []]


def test_other_metrics_and_other_users_get_tables_of_their_own(shop, cli):
    shop.run(track={"validation_users": 40})
    shop.run(track={"validation_users": 30})
    shop.run(track={"validation_users": 40, "metric": "ndcg"})
    shop.run(score=None)
    rows = json.loads(cli("runs", "--json").out)
    boards = [(row["metric"], row["users"]) for row in rows]
    assert boards == [("map", 40), ("map", 30), ("map", 30), ("ndcg", 40)]
    assert (rows[-1]["value"], "ndcg" in rows[-1]) == (0.75, False)
    tables = cli("runs").out.strip().split("\n\n")
    assert ["MAP@3" in table for table in tables] == [True, True, False]


def test_a_run_that_leaks_is_flagged_and_listed_below_the_honest_ones(shop, cli):
    leaky, honest = shop.run(score=0.8, track={"leaks": ["my count"]}), shop.run(score=0.2)
    out = cli("runs").out
    assert out.index(honest.id) < out.index(leaky.id)
    assert f"{leaky.id}: Leakage: 'my count'" in out


def test_a_backtest_shows_its_folds_with_their_mean_and_spread(shop, cli):
    shop.run(kind="backtest", track={"folds": folds(July=0.75, June=0.5, May=0.25)})
    lines = [" ".join(line.split()) for line in cli("runs").out.strip().splitlines()]
    assert lines[-3] == "run mean spread July June May"
    assert lines[-1].endswith(" 0.5000 0.2500 0.7500 0.5000 0.2500")


def test_the_seeds_of_a_recipe_stay_together_and_are_ranked_by_their_mean(shop, cli):
    low, high = shop.run(score=0.2), shop.run(score=0.6, seed=1)
    other = shop.run(score=0.5, seed=2, settings={"als": {"factors": 64}})
    repeat = shop.run(score=0.3)
    rows = json.loads(cli("runs", "--json").out)
    assert [row["id"] for row in rows] == [other.id, high.id, low.id, repeat.id]
    group = {
        "runs": [high.id, low.id],
        "mean": pytest.approx(0.4),
        "spread": pytest.approx(0.08**0.5),
    }
    assert [row["seeds"] for row in rows] == [None, group, group, None]
    assert "mean of 2 seeds als 0.4000 spread 0.2828" in " ".join(cli("runs").out.split())
    assert shortlist.list_runs().seeds_mean.tolist() == pytest.approx([0.5, 0.4, 0.4, 0.3])


def test_own_models_differ_in_their_parameters(shop, cli):
    for score, depth in (0.2, 2), (0.3, 8):
        model = {"type": "xgboost.XGBRanker", "parameters": {"max_depth": depth, "eta": 0.1}}
        shop.run(score=score, own={"XGB": model}, seed=depth)
    assert changes(cli) == [["seed=8", "XGB.max_depth=8"], ["XGB.max_depth=2"]]
    assert "mean of" not in cli("runs").out


def test_the_list_fits_a_terminal_and_loses_nothing(shop, cli, monkeypatch):
    note, names = "a long thought " * 9, [f"feature_{n}" for n in range(12)]
    dated = {f"2024-0{n}-01 to 2024-0{n}-28": 0.5 for n in range(1, 6)}
    runs = [
        shop.run(settings={"features": []}, track={"model": "als", "tuned": True}),
        *(
            shop.run(settings={"features": []}, seed=n, track={"folds": folds(**dated)})
            for n in (1, 2)
        ),
        shop.run(settings={"features": names}, note=note),
    ]
    monkeypatch.setenv("COLUMNS", "80")
    monkeypatch.setattr("shortlist.cli.terminal._PlainStream.isatty", lambda _: True, raising=False)
    out = cli("runs").out
    assert max(len(line) for line in out.splitlines() if not line.startswith("Note")) <= 80
    assert all(run.id in out for run in runs)
    assert note.replace(" ", "") in (packed := "".join(out.split()))
    assert f"features+={','.join(names)}" in packed


def test_a_pipe_gets_no_endless_line(shop, cli):
    shop.run(settings={"features": []})
    run = shop.run(settings={"features": [f"feature_{n}" for n in range(30)]}, note="so " * 90)
    out = cli("runs").out
    assert max(map(len, out.splitlines())) <= 100
    assert (run.id in out, "feature_29" in "".join(out.split())) == (True, True)
