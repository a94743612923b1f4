import json
import sys
from functools import partial
from pathlib import Path

import lightgbm
import pandas as pd
import pytest

import shortlist
from shortlist.execution.cache import Cache
from shortlist.store.code import OwnPart
from tests.api.shops import QUICK, draw_orders

SPEC = """
events = { file = "orders.csv", user = "customer", item = "product", time = "at" }
windows = { days = 10 }
tracks.next = { users = "sample.csv", k = 5, repeats = true }
"""
HELPER = """\
def count(history, keys):
    return history.groupby(keys).size()
"""
RECIPE = """\
from pathlib import Path

from counting import count
from lightgbm import LGBMRanker

Path(__file__).with_name("ran").touch()


def habit(history):
    return count(history, ["customer", "product"])


features = [habit]
rankers = [LGBMRanker(n_estimators=5, max_depth=2, n_jobs=1)]
"""
SMALL = [f"--set={key}={json.dumps(value)}" for key, value in QUICK.items()]


def write_shop(folder):
    orders = draw_orders(users=120, items=60, events=1500)
    (folder / "data").mkdir()
    orders.to_csv(folder / "data/orders.csv", index=False)
    sample = pd.DataFrame({"customer": orders.customer.unique(), "prediction": "1 2"})
    sample.to_csv(folder / "data/sample.csv", index=False)
    (folder / "data/competition.toml").write_text(SPEC)
    (folder / "counting.py").write_text(HELPER)
    (folder / "mine.py").write_text(RECIPE)


@pytest.fixture
def track(cli, tmp_path):
    write_shop(tmp_path)
    return partial(cli, "track", "next", "--data", "data", "--effort", "quick", *SMALL)


def test_a_run_keeps_its_recipe_with_the_parameters_and_versions(track):
    assert track("--recipe", "mine.py").status == 0
    run = shortlist.open_run()
    copies = {file.name: file.read_text() for file in (run.path / "recipe").iterdir()}
    assert copies == {"mine.py": RECIPE, "counting.py": HELPER}
    assert run.record["settings"]["rankers"] == ["LGBMRanker"]
    assert "habit" in run.record["settings"]["features"]
    assert run.record["own"]["LGBMRanker"]["parameters"]["max_depth"] == 2
    assert run.record["versions"]["lightgbm"] == lightgbm.__version__
    stored = json.loads((run.path / "run.json").read_text())
    assert {key: run.record[key] for key in stored} == stored
    assert "counting" not in sys.modules


@pytest.mark.slow
def test_code_from_python_is_described_too(run):
    import sklearn
    from sklearn.linear_model import LogisticRegression
    from sklearn.pipeline import make_pipeline

    def sales(history, days):
        return history.groupby("product").size() / days

    ranker = make_pipeline(LogisticRegression(C=0.5, max_iter=500))
    record = run(features=[partial(sales, days=7)], rankers=[ranker], validate_only=True).record
    assert record.own["LogisticRegression"].parameters["logisticregression__C"] == 0.5
    assert record.own["sales_days_7"].parameters == {"days": 7}
    assert "size() / days" in record.own["sales_days_7"].source
    assert record.versions["sklearn"] == sklearn.__version__


def test_a_table_is_described_by_a_hash_of_what_it_holds():
    tables = [pd.DataFrame({"product": [1, 2], "x": [0.5, x]}) for x in (1.0, 1.0, 2.0)]
    first, same, other = (OwnPart.of(table, in_recipe=False) for table in tables)
    assert first == same != other
    assert len(first.model_dump_json()) < 200


@pytest.mark.parametrize(
    ("file", "old", "new", "message"),
    [
        ("mine.py", "def habit(history):", "def habit(history)", "mine.py, line 9: expected ':'"),
        ("mine.py", "from lightgbm", "from lightgbn", "mine.py, line 4: ModuleNotFoundError"),
        ("mine.py", "[habit]", "[habbit]", "mine.py, line 13: NameError"),
        ("mine.py", "[habit]", "['habit']", "mine.py, line 13: 'habit' is a name"),
        ("mine.py", "[LGBM", "['binery', LGBM", "mine.py, line 14: rankers: unknown name"),
        ("mine.py", "features =", "FEATURES =", "line 13: 'FEATURES' is unused. Did you mean"),
        ("mine.py", "features =", "settings = {}\nfeatures =", "line 13: a recipe holds code"),
        ("mine.py", RECIPE, "x = 1", "mine.py sets none of features, generators, rankers"),
        ("mine.py", "count(history,", "count(history.oops,", "mine.py, line 10: habit raised"),
        ("counting.py", "keys).size", "keys + ['no']).size", "counting.py, line 2: habit raised"),
        ("counting.py", "def count", "1 / 0\ndef count", "counting.py, line 1: ZeroDivisionError"),
    ],
)
def test_a_mistake_names_its_file_and_line(track, file, old, new, message):
    Path(file).write_text(Path(file).read_text().replace(old, new))
    result = track("--recipe", "mine.py")
    assert result.status == 2
    assert result.err.count(message) == result.err.count("error:") == 1
    assert not list(Path("out/runs").glob("*"))


def test_a_mistake_in_a_class_names_its_line_too(track):
    lines = ["import shortlist", "class Mine(shortlist.Feature):", "  name = 'mine'"]
    lines += ["  def columns(self, pairs): return {'x': pairs.nothing}", "features = [Mine]"]
    Path("mine.py").write_text("\n".join(lines))
    assert "error: mine.py, line 4: AttributeError" in track("--recipe", "mine.py").err


@pytest.fixture
def teammates(track, tmp_path):
    """A run with a recipe, away from its original, whose code leaves a mark whenever it is run."""
    assert track("--recipe", "mine.py", "--out", "team").status == 0
    for name in "ran", "mine.py", "counting.py":
        Path(name).unlink()
    return shortlist.open_run(out="team")


@pytest.mark.slow
def test_a_teammates_code_and_cache_are_left_alone_unless_named(teammates, track, cli, monkeypatch):
    theirs, user = teammates.path, teammates.predictions().customer[0]
    files = {file: file.read_bytes() for file in theirs.rglob("*") if file.is_file()}
    assert {file.suffix for file in files} == {".csv", ".json", ".parquet", ".py"}
    read = Cache._read

    def own_only(cache, *key):
        assert "team" not in cache.folder.parts
        return read(cache, *key)

    monkeypatch.setattr(Cache, "_read", own_only)
    assert track("--model", "popularity").status == 0
    for command in (
        ["runs"],
        ["report"],
        ["compare", "latest"],
        ["alike", "latest"],
        ["blend", "latest"],
    ):
        assert cli(*command, theirs).status == 0
    shown, refused = cli("explain", user, "--run", theirs), cli("remake", theirs)
    copy = theirs / "recipe" / "mine.py"
    assert (shown.status, refused.status) == (0, 2)
    assert f"--recipe {copy}" in shown.err
    assert f"--recipe {copy}" in refused.err
    plain = shortlist.explain(theirs, user)
    assert not any(plain.proposed_by)
    assert not [*Path().rglob("ran")]

    reasoned = shortlist.explain(theirs, user, recipe=copy)
    assert reasoned["product"].tolist() == plain["product"].tolist()
    assert any(reasoned.proposed_by)
    assert Path("ran").exists()  # beside the original, as `__file__` is that
    assert files == {file: file.read_bytes() for file in theirs.rglob("*") if file.is_file()}


@pytest.mark.slow
def test_a_run_is_made_again_from_its_copy_or_what_differs_is_named(teammates, cli):
    copy = teammates.path / "recipe"
    same = json.loads(cli("remake", teammates.path, "--recipe", copy / "mine.py", "--json").out)
    assert (same["same"], same["causes"]) == (True, [])
    assert shortlist.open_run().submission().read_bytes() == teammates.submission().read_bytes()
    assert not Path("out/cache").exists()

    Path("counting.py").write_text(HELPER)
    Path("deep.py").write_text(RECIPE.replace("max_depth=2", "max_depth=8"))
    other = cli("remake", teammates.path, "--recipe", "deep.py")
    assert (other.status, "LGBMRanker.max_depth: 2, now 8" in other.out) == (1, True)
    assert "next.parquet: other bytes" in other.out
    assert "counting.py" not in other.out
    Path("deep.py").write_text(RECIPE.replace("[habit]", "[]"))
    assert "deep.py lacks 'habit'" in cli("remake", teammates.path, "--recipe", "deep.py").err


@pytest.mark.slow
def test_a_backtest_and_a_blend_are_made_again_and_an_edited_file_is_found(cli, tmp_path):
    write_shop(tmp_path)
    data = shortlist.load("data")
    first = shortlist.backtest(data, model="repurchase", folds=2, seed=3)
    assert shortlist.remake(first.id).same
    table = first.candidates(split="validation").assign(fold=0, label=0)
    table.to_parquet("fold-0.parquet")
    scored = cli("score", "--prediction", "fold-0.parquet", "--data", "data")
    assert float(scored.out.split()[-1]) == pytest.approx(first.scores["next"]["repurchase"])
    second = shortlist.run(data, model="popularity")
    second.candidates().assign(group=1).to_csv("test.csv", index=False)
    assert cli("blend", second.id, "test.csv,fold-0.parquet").status == 0
    assert cli("remake", "latest").status == 0

    file = first.validation(fold=1)
    file.write_text(file.read_text().replace(" ", "  ", 1))
    result = cli("remake", first.id)
    assert (result.status, "folds/1/next.csv: 1 of" in result.out) == (1, True)
