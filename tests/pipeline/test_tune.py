import json
import sys
import tomllib
from pathlib import Path

import pytest

from shortlist.models.registry import GENERATORS
from shortlist.settings import parse_settings
from shortlist.tuning.spaces import SPACES
from tests.pipeline.logs import draw_log, write_log


@pytest.fixture
def tune(cli, tmp_path):
    def run(model, data, *options, out="out"):
        outcome = cli("tune", model, "--data", data, "--out", tmp_path / out, "--json", *options)
        assert outcome.status == 0, outcome.err
        return json.loads(outcome.out)

    return run


def test_improves_on_a_bad_start_and_writes_a_file_that_track_takes(shop, tune, track):
    result = tune("ease", shop, "--trials", "6", "--set", "ease.regularization=0.001")
    assert result["map"]["best"] > result["map"]["start"]
    assert tomllib.loads(Path(result["file"]).read_text()) == {"ease": result["best"]}
    run = track(shop, "--settings", result["file"], "--model", "ease")
    settings = json.loads((run.path / "run.json").read_text())["settings"]
    assert settings["ease"].items() >= result["best"].items()


def test_a_second_search_goes_on_from_the_first(shop, tune):
    first, second = (tune("item-knn", shop, "--trials", "3") for _ in range(2))
    assert (first["trials"], second["trials"]) == (3, 6)
    assert second["map"]["best"] >= first["map"]["best"]


def test_with_no_time_only_the_starting_settings_are_tried(shop, tune):
    result = tune("ranker", shop, "--seconds", "0")
    assert (result["trials"], result["best"]) == (1, {})


def test_the_validation_window_has_no_say(shop, tune, tmp_path):
    log = draw_log()
    log.loc[log.day >= "2024-02-20", "item"] = "000"
    other = write_log(tmp_path / "other", log)
    results = [tune("als", data, "--trials", "4", out=data.name + "-out") for data in (shop, other)]
    assert (results[0]["map"], results[0]["best"]) == (results[1]["map"], results[1]["best"])


def test_every_model_has_a_space_whose_ends_are_valid_settings():
    assert SPACES.keys() == {*GENERATORS, "ranker", "demand"}
    for model, space in SPACES.items():
        for key, values in space.items():
            for value in getattr(values, "choices", None) or (values.low, values.high):
                assert parse_settings({f"{model}.{key}": value}).as_dict()[model][key] == value


def test_refusals_name_their_cause(shop, cli, tmp_path, monkeypatch):
    short = write_log(tmp_path / "short", draw_log(days=20))
    assert "no inner window" in cli("tune", "als", "--data", short, "--out", tmp_path).err
    assert "Did you mean 'als'" in cli("tune", "alss", "--data", shop, "--out", tmp_path).err
    monkeypatch.setitem(sys.modules, "optuna", None)
    assert 'pip install ".[tune]"' in cli("tune", "als", "--data", shop).err
