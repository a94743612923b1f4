import inspect
import json
import pickle
import subprocess
import sys
import tomllib
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import shortlist
import shortlist.api
from shortlist import api
from tests.pipeline.contests import write_contest
from tests.pipeline.logs import read_lists


def constant_generator(item):
    class Mine(shortlist.Generator):
        name = "mine"
        serves_new_users = True

        def learn(self, history):
            self.items = self.store.fetch("mine", (), lambda: history.items.ids.get_indexer([item]))

        def scores(self, users):
            return shortlist.DenseScores(self.items, np.ones((len(users), 1)))

    return Mine


def test_the_package_exports_the_api():
    assert all(getattr(shortlist, name) is getattr(api, name) for name in shortlist.__all__)


@pytest.mark.slow
def test_an_own_generator_is_never_served_stale(shop, tmp_path):
    competition = shortlist.load(shop)
    for item in ("007", "011"):
        settings = {"blend.weights": {"mine": 1}, "ranker.windows": 1}
        run = shortlist.run(
            competition, out=tmp_path, generators=[constant_generator(item)], settings=settings
        )
        assert {items[0] for items in read_lists(run.submission("next")).values()} == {item}


def test_an_own_feature_reaches_the_ranker(shop, tmp_path):
    class SameKind(shortlist.Feature):
        name = "same-kind"

        def learn(self, history):
            self.user = np.array([int(id_[1:] or 0) % 6 for id_ in history.users.ids])
            self.item = history.items.ids.astype(int).to_numpy() % 6

        def columns(self, pairs):
            return {"my kind: [yes, no]": self.user[pairs.user] == self.item[pairs.item]}

    settings = {"features": ["same-kind"], "sources": [], "ranker.feature_fraction": 1}
    settings |= {"ranker.windows": 1, "ranker.trees": 10}
    run = shortlist.run(shortlist.load(shop), out=tmp_path, features=[SameKind], settings=settings)
    assert run.record.tracks["next"].importance["my kind: [yes, no]"] > 0.5


@pytest.mark.parametrize("verb", ["run", "backtest", "tune", "ablate", "training_table"])
def test_recipe_options_show_in_a_signature_and_a_misspelt_one_is_refused(verb):
    function = getattr(shortlist, verb)
    shown = inspect.signature(function).parameters
    assert (shown["effort"].default, shown["seed"].default) == ("default", 0)
    with pytest.raises(shortlist.InputError, match=f"`{verb}` has no option 'efort'.*'effort'"):
        function(None, efort="quick")


def test_a_taken_name_is_refused(shop, tmp_path):
    clash = type("Clash", (constant_generator("007"),), {"name": "als"})
    with pytest.raises(shortlist.InputError, match="'als' is taken"):
        shortlist.run(shortlist.load(shop), out=tmp_path, generators=[clash])


@pytest.mark.parametrize("arguments", [{"seed": -1}, {"seed": "1"}, {"tracks": []}])
def test_a_bad_argument_is_refused(arguments, shop, tmp_path):
    with pytest.raises(shortlist.InputError, match=r"seed is (-1|'1')|no track is named"):
        shortlist.run(shortlist.load(shop), out=tmp_path, **arguments)


def test_an_argument_of_the_wrong_kind_or_without_effect_is_refused(shop, tmp_path):
    competition = shortlist.load(shop)
    calls = {
        "folds is 2.5": lambda: shortlist.backtest(competition, folds=2.5, out=tmp_path),
        "folds is 0": lambda: shortlist.training_table(competition, folds=0, out=tmp_path),
        "fold is 'validation'": lambda: competition.history("validation"),
        "fold is -1": lambda: competition.labels(fold=-1),
        "use `from_frames`": lambda: shortlist.load(competition.history()),
        "need a competition": lambda: shortlist.score({1: [2]}, {1: [2]}, fold=1),
    }
    for message, call in calls.items():
        with pytest.raises(shortlist.InputError, match=message):
            call()


@pytest.mark.parametrize("holdout", ["splits", "session"])
def test_an_own_holdout_is_refused_where_it_would_miss_a_files_events(holdout, tmp_path):
    class Nothing(shortlist.Holdout):
        def cut(self, history, number):
            return None

    with pytest.raises(shortlist.InputError, match=f"`holdout=` can't go with .*{holdout}"):
        shortlist.load(write_contest(tmp_path / "data", holdout), holdout=Nothing)


def test_score_joins_a_mapping_with_a_file(tmp_path):
    (tmp_path / "truth.csv").write_text("user,items\nb,3\na,1 2\n")
    assert shortlist.score({"a": [1, 1, 2]}, tmp_path / "truth.csv") == pytest.approx(5 / 12)


def test_score_takes_a_series_and_refuses_a_list():
    lists = pd.Series({"a": [2, 1], "b": [3]})
    assert shortlist.score(lists, {"a": [1], "b": [3]}) == 0.75
    with pytest.raises(shortlist.InputError, match="the prediction is a list"):
        shortlist.score(lists.tolist(), lists)


def test_score_reads_ids_as_pandas_gives_them():
    truth = pd.Series({1.0: 51.0, 2.0: np.nan})
    assert shortlist.score({1: [3, 51], 2: [3]}, truth) == 0.25


@pytest.mark.slow
def test_commands_find_the_data_of_a_run_made_in_python(shop, cli, tmp_path):
    shortlist.run(shortlist.load(shop), out=tmp_path, model="popularity")
    assert cli("explain", "u001", "--out", tmp_path).status == 0
    mine = {"generators": [constant_generator("007")], "model": "mine"}
    shortlist.run(shortlist.load(shop), out=tmp_path, **mine)
    assert "used your own 'mine'" in cli("explain", "u001", "--out", tmp_path).err


@pytest.mark.slow
def test_a_users_own_modules_and_ours_keep_out_of_each_others_way(tmp_path):
    (tmp_path / "features.py").write_text("MINE = 1")
    (tmp_path / "models").mkdir()
    (tmp_path / "models" / "net.py").write_text("MINE = 2")
    code = "import shortlist; shortlist.run; import features, models.net; print(models.net.MINE)"
    assert subprocess.check_output([sys.executable, "-c", code], cwd=tmp_path).strip() == b"2"


def test_the_package_lists_the_whole_api():
    assert dir(shortlist) == sorted(shortlist.__all__)


def test_the_command_names_its_release(cli):
    project = tomllib.loads((Path(__file__).parents[2] / "pyproject.toml").read_text("utf-8"))
    assert cli("--version").out == f"shortlist {project['project']['version']}\n"


def test_help_loads_no_heavy_library():
    code = "import sys, shortlist.cli; print({'numpy', 'pandas', 'pydantic'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"


def test_listing_runs_loads_no_array_library(played):
    _, run = played("expedia")
    code = """import atexit, sys, shortlist.cli
atexit.register(lambda: print({'numpy', 'pandas'} & set(sys.modules)))
shortlist.cli.main()"""
    printed = subprocess.check_output([sys.executable, "-c", code, "runs", "--out", run.out])
    assert run.id.encode() in printed
    assert printed.split()[-1] == b"set()"


def test_a_score_is_a_float_that_says_what_was_scored():
    score = shortlist.score({"a": [1], "c": [1]}, {"a": [1], "b": [2]}, k=3)
    assert (json.dumps(score), repr(score), score + 1) == ("0.5", "0.5", 1.5)
    kept = pickle.loads(pickle.dumps(score))
    assert (kept, str(kept.metric), kept.users, kept.missing, kept.extra) == (0.5, "MAP@3", 2, 1, 1)


def test_a_comparison_on_a_file_of_labels_is_a_frame_with_details(tmp_path):
    for name, item in {"truth": 1, "wrong": 9, "right": 1}.items():
        (tmp_path / f"{name}.csv").write_text(f"user,items\na,{item}\nb,2\n")
    a, b = tmp_path / "wrong.csv", tmp_path / "right.csv"
    table = shortlist.compare(a, b, truth=tmp_path / "truth.csv")
    assert table.loc[("validation", "all"), ["a", "b"]].tolist() == [0.5, 1]
    assert (table.details.a, table.details.tracks[0].overall.difference) == ([str(a)], 0.5)
    table.to_parquet(tmp_path / "table.parquet")
    assert pd.read_parquet(tmp_path / "table.parquet").difference.tolist() == [0.5]
