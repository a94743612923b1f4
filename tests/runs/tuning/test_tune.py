import json
import sys
import tomllib
from pathlib import Path

import pytest

import shortlist
from shortlist.models.registry import GENERATORS
from shortlist.pipeline.settings_layers import parse_settings
from shortlist.runs.tuning.spaces import SPACES
from tests.pipeline.logs import draw_log, log_of, write_log


@pytest.fixture
def tune(cli, tmp_path):
    def run(model, data, *options, out="out"):
        outcome = cli("tune", model, "--data", data, "--out", tmp_path / out, "--json", *options)
        assert outcome.status == 0, outcome.err
        return json.loads(outcome.out)

    return run


@pytest.mark.slow
def test_improves_on_a_bad_start_and_writes_a_file_that_track_takes(shop, tune, track):
    result = tune("ease", shop, "--trials", "6", "--set", "ease.regularization=0.001")
    assert result["value"]["best"] > result["value"]["start"]
    assert tomllib.loads(Path(result["file"]).read_text())["ease"] == result["best"]
    run = track(shop, "--settings", result["file"], "--effort", "quick")
    settings = json.loads((run.path / "run.json").read_text())["settings"]
    assert settings["ease"].items() >= result["best"].items()


@pytest.mark.slow
def test_a_second_search_goes_on_from_the_first(shop, tune):
    first, second = (tune("item-knn", shop, "--trials", "3") for _ in range(2))
    assert (first["trials"], second["trials"]) == (3, 6)
    assert second["value"]["best"] >= first["value"]["best"]


@pytest.mark.slow
def test_with_no_time_only_the_starting_settings_are_tried(shop, tune):
    result = tune("ranker", shop, "--seconds", "0", "--effort", "quick")
    assert (result["trials"], result["best"]) == (1, {})


@pytest.mark.slow
def test_the_validation_window_has_no_say(shop, tune, tmp_path):
    log = draw_log()
    log.loc[log.day >= "2024-02-20", "item"] = "000"
    other = write_log(tmp_path / "other", log)
    results = [tune("als", data, "--trials", "4", out=data.name + "-out") for data in (shop, other)]
    assert (results[0]["value"], results[0]["best"]) == (results[1]["value"], results[1]["best"])


def test_every_model_has_a_space_whose_ends_are_valid_settings():
    with_settings = [name for name, kind in GENERATORS.items() if kind.Settings.model_fields]
    assert SPACES.keys() == {*with_settings, "ranker", "demand"}
    for model, space in SPACES.items():
        for key, values in space.items():
            for value in values:
                assert parse_settings({f"{model}.{key}": value}).as_dict()[model][key] == value


def test_refusals_name_their_cause(shop, cli, tmp_path, monkeypatch):
    short = write_log(tmp_path / "short", draw_log(days=20))
    assert "no inner fold" in cli("tune", "als", "--data", short, "--out", tmp_path).err
    assert "Did you mean 'als'" in cli("tune", "alss", "--data", shop, "--out", tmp_path).err
    monkeypatch.setitem(sys.modules, "optuna", None)
    assert 'pip install ".[tune]"' in cli("tune", "als", "--data", shop).err


@pytest.mark.slow
def test_a_real_gain_is_suggested_with_the_ensemble_on(shop, cli, tmp_path):
    (space := tmp_path / "space.toml").write_text("svd.factors = [6]")
    options = "--space", space, "--set", "svd.factors=1", "--set", "sources-=svd", "--out", tmp_path
    outcome = cli("tune", "svd", "--data", shop, *options)
    option, file = outcome.out.splitlines()[-1].split()
    written = tomllib.loads(Path(file).read_text())
    assert (option, written["svd"]) == ("--settings", {"factors": 6})
    assert "svd" in parse_settings(written).sources


def test_a_gain_that_rests_on_one_user_is_taken_for_luck(tune, cli, tmp_path):
    # Only the user who has changed habits is served better by a shorter memory.
    steady = [(day, f"u{user}", f"i{user}") for user in range(30) for day in range(1, 32, 5)]
    changed = [(day, "ann", "old") for day in range(1, 6)] + [(9, "ann", "new"), (15, "ann", "new")]
    data = write_log(tmp_path / "shop", log_of(steady + changed))
    (space := tmp_path / "space.toml").write_text("half_life = [0.01, 0.02]")
    options = "--space", space, "--set", "repurchase.half_life=100"
    found = tune("repurchase", data, *options)
    assert found["value"]["best"] > found["value"]["start"]
    assert tomllib.loads(Path(found["file"]).read_text()) == {"repurchase": {"half_life": 100}}
    text = cli("tune", "repurchase", "--data", data, "--out", tmp_path / "out", *options).out
    assert "found nothing better than the start" in text
    assert "--settings" not in text


@pytest.mark.slow
def test_the_file_repeats_the_best_trial_under_the_competitions_settings(shop, tmp_path):
    file = shop / "competition.toml"
    rules = file.read_text().replace("k = 5", 'k = 5\nmetric = "ndcg"')
    file.write_text(rules + "[settings]\nranker.trees = 2\nranker.min_leaf = 5\npool.size = 6")
    competition = shortlist.load(shop)
    space = {"ranker": {"min_leaf": [100]}, "pool.size": (20, 40), "features": [["repeats"]]}
    tuned = shortlist.tune(competition, space=space, trials=3, effort="quick", out=tmp_path)
    run = shortlist.backtest(competition, settings=tuned.file, out=tmp_path)
    inner = run.record.tracks["next"].folds[1:]
    total = sum(fold.users * fold.scores["blend"].value for fold in inner)
    assert tuned.best_score == pytest.approx(total / sum(fold.users for fold in inner))
    assert tuned.trials["pool.size"][1:].between(20, 40).all()
    assert "NDCG@5" in repr(tuned)


@pytest.mark.slow
def test_no_warning_blames_the_user_for_a_default(shop, cli, tmp_path):
    options = "--data", shop, "--out", tmp_path, "--effort", "quick"
    assert "warning" not in cli("tune", "ranker", "--seconds", 0, *options).err
    assert cli("track", "all", "--validate-only", *options).status == 0
    assert "warning" not in cli("explain", "u001", "--out", tmp_path).err


@pytest.mark.slow
def test_a_search_ends_when_every_choice_has_been_tried(shop, tmp_path):
    space = {"measure": ["cosine", "jaccard"]}
    tuned = shortlist.tune(shortlist.load(shop), "item-knn", space=space, out=tmp_path)
    assert set(tuned.trials.measure[1:]) == {"cosine", "jaccard"}


@pytest.mark.parametrize(
    ("space", "message"),
    [
        ({"als.factor": (4, 8)}, "Did you mean 'factors'"),
        ({"als.factors": (0, 8)}, "als.factors"),
        ({"als.factors": (8, 4)}, "low must be below high"),
        ({"als.factors": 8}, "a list of choices"),
        ({"als.factors": {"low": 1, "hi": 3}}, "Did you mean 'high'"),
        ({}, "nothing to tune"),
    ],
)
def test_a_bad_space_is_refused_before_any_trial(space, message, shop, tmp_path):
    with pytest.raises(shortlist.InputError, match=message):
        shortlist.tune(shortlist.load(shop), space=space, out=tmp_path)
    assert not (tmp_path / "tuning").exists()
