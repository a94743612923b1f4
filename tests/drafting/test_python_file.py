"""Where the tables prove no TOML file, `init` leaves a Python file to complete."""

import ast
import re
import shlex
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from shortlist import init
from shortlist.competition.load import load_competition
from shortlist.drafting.examples import NOTES

ROOT = Path(__file__).parents[2]


@pytest.fixture
def orders(log, save, sample):
    """The items and the users are in different tables."""
    lines = log.assign(order_id=9000 + log.index // 3)
    save("lines.csv", lines[["order_id", "item"]])
    save("heads.csv", lines.drop_duplicates("order_id")[["order_id", "user", "time"]])
    sample()


def frames(file, data):
    """The tables that the file has read when it stops."""
    names = {}
    exec(compile(file.read_bytes(), file, "exec"), names)
    with pytest.raises(NotImplementedError) as stop:
        names["competition"](data)
    return {name: one for name, one in stop.traceback[-1].locals.items() if name != "data"}


def test_the_file_stops_until_it_is_completed_and_then_loads(cli, orders, data):
    command = shlex.split(cli("init", "--data", data).out.splitlines()[-1])
    file = data / "competition-data.py"
    text = file.read_text()
    assert "# 2,400 rows of 'order_id', 'item'" in text
    outcome = cli(*command[1:])
    assert (outcome.status, "yet to be completed" in outcome.err) == (2, True)
    text = re.sub(r"    raise .*\n", "", text)
    keys = ["lines.merge(heads)", '"user"', '"item"', '"random", "share": 0.2']
    for value in [*keys, "sample_submission", '"map"', "5"]:
        text = text.replace("...", value, 1)
    file.write_text(text)
    assert len(load_competition(data, str(file)).log) == 2400
    assert "exists already" in cli("init", "--data", data).err
    assert file.read_text() == text


def test_the_file_is_python_even_if_toml_was_asked_for(orders, data, tmp_path):
    assert init(data, tmp_path / "random.toml").file == tmp_path / "competition-random.py"


def test_each_table_is_read_as_it_is_written(data, tmp_path):
    table = pd.DataFrame({"code": ["007", "010", "007"], "size": [1.5, 2.5, 4.5]})
    table.to_csv(data / "tabs.dat", sep="\t", index=False)
    table.to_csv(data / "german.csv.gz", sep=";", decimal=",", index=False)
    table.to_csv(data / "wide.csv", encoding="utf-16", index=False)
    table.to_parquet(data / "typed.parquet")
    (data / "colons.dat").write_text("007::1.5\n010::2.5\n007::4.5\n")
    for name in "one", "two":
        (tmp_path / "inner").mkdir(exist_ok=True)
        table.to_csv(tmp_path / "inner" / f"{name}.csv", index=False)
    shutil.make_archive(data / "more", "zip", tmp_path / "inner")
    (data / "broken.csv").write_text("a,b\n1,2\n3,4,5\n6,7\n")
    np.savez(data / "vectors.npz", values=np.eye(2))
    read = frames(init(data, tmp_path / "mine.py").file, data)
    with read.pop("vectors") as vectors:
        assert vectors["values"].shape == (2, 2)
    assert [one.to_numpy().tolist() for one in read.values()] == [table.to_numpy().tolist()] * 7


def test_odd_names_stay_text(save, data, tmp_path):
    column = "coding: utf-7\rprint(1)\n'''\"\"\"{x}\\"
    names = ['a\'); print("2")\n#.csv', "import.csv", "data.csv", "pd.csv", "9.csv", "表.csv"]
    for name in names:
        save(name, {column: ["007", "008"], "n": [1, 2]})
    file = init(data, tmp_path / "mine.py", metric="'\nprint(3)").file
    used = {one.id for one in ast.walk(ast.parse(file.read_bytes())) if isinstance(one, ast.Name)}
    assert "print" not in used
    assert [list(one) for one in frames(file, data).values()] == [[column, "n"]] * len(names)


def test_snapshots_lead_to_santander(save, sample, data):
    has = pd.DataFrame(np.random.default_rng(0).integers(2, size=(400, 8))).add_prefix("p")
    save("train.csv", has.assign(user=np.arange(400) % 200 + 1))
    sample(lists="p1 p2")
    reason, example = init(data).to_complete
    assert ("several rows for a user" in reason, "santander.py" in example) == (True, True)


def test_a_sample_of_pairs_to_rate_is_not_taken_for_users(log, save, data):
    pairs = log[["user", "item", "stars"]].assign(ID=np.arange(2400)[::-1])
    save("train.csv", pairs[:2250])
    save("test.csv", pairs[2250:].drop(columns="stars"))
    save("sample_submission.csv", {"ID": pairs.ID[2250:], "stars": 3})
    assert "`shortlist rate`" in init(data).to_complete[0]


def test_an_unreadable_sample_is_known_by_the_folder_that_holds_only_it(log, save, data):
    save("behaviors.csv", log[["user", "item", "time"]])
    (data / "sample_pred").mkdir()
    (data / "sample_pred/prediction.txt").write_text("1 [1,2]\n2 [1,2,3,4]\n3 [1,2,3]\n")
    assert "prediction.txt seems to be the sample" in init(data).to_complete[0]


def test_a_draft_that_would_not_load_says_why(log, save, sample, data):
    log.loc[0, "time"] = log.time.max().replace(year=2032)
    save("orders.csv", log[["user", "item", "time"]])
    sample()
    assert "orders.csv" in init(data, days=7).to_complete[0]
    assert not list(data.glob("*.toml"))


def test_the_gallery_has_every_example_and_those_that_init_names():
    listed = set(re.findall(r"examples/([\w.-]+)", (ROOT / "docs/gallery.md").read_text("utf-8")))
    files = {file.name for file in (ROOT / "examples").iterdir() if file.suffix in (".py", ".toml")}
    assert NOTES.keys() <= listed == files
