"""The docs' examples run as they are written, and their reference tables match the code.

An `sh` block holds commands that are run here. A `shell` block holds those that need a real
competition or Kaggle, and only their options are checked.
"""

import json
import re
import shlex
import tomllib
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from pydantic import BaseModel

from shortlist.competition import spec, table_specs
from shortlist.competition.metrics.registry import METRICS
from shortlist.competition.side_spec import SideTableSpec
from shortlist.ensembles.rankers.registry import RANKERS
from shortlist.features.families import FAMILIES
from shortlist.models.registry import GENERATORS
from shortlist.pipeline.efforts import EFFORTS
from shortlist.pipeline.settings_layers import parse_settings
from shortlist.store.record import RunRecord, TrackRecord

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
COMMAND_PAGES = "commands.md", "diagnosis.md", "kaggle.md"
GUIDE_BLOCKS = 3  # of python.md


def read(page):
    return (ROOT / "docs" / page).read_text(encoding="utf-8")


def section(page, heading):
    """The text under a heading such as "## Title", up to the next of the same level."""
    level = heading.split()[0]
    return read(page).split(f"\n{heading}\n")[1].split(f"\n{level} ")[0]


def blocks(text, language):
    return re.findall(rf"^```{language}\n(.*?)^```", text, re.MULTILINE | re.DOTALL)


def commands(text, language="sh"):
    lines = [line for block in blocks(text, language) for line in block.splitlines()]
    return [shlex.split(line, comments=True)[1:] for line in lines if line.startswith("shortlist ")]


def missing(names, text):
    """Those that no `code span` of the text holds as a word."""
    words = set(re.findall(r"[\w-]+", " ".join(re.findall(r"`([^`\n]+)`", text))))
    return sorted(set(names) - words)


@pytest.fixture(autouse=True)
def empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


# The examples.


def follow(cli, page):
    """Run a page's commands on the demo, with real ids for its placeholders."""
    outputs = {}
    for words in commands(read(page)):
        line = shlex.join(words)
        if words != ["demo"]:
            ids = {
                "FIRST": min(path.name for path in Path("out/runs").glob("[!.]*")),
                "USER": pd.read_csv("out/demo-data/test_seen.csv").user_id[0],
                "ITEM": pd.read_csv("out/demo-data/train.csv").course_id[0].split()[0],
            }
            for placeholder, real in ids.items():
                line = line.replace(placeholder, real)
        outcome = cli(*shlex.split(line))
        assert outcome.status == 0, (line, outcome.err)
        outputs[words[0]] = outcome.out
    return outputs


@pytest.mark.slow
def test_the_tutorial_and_then_the_examples_of_the_commands_run_on_the_demo(cli):
    outputs = follow(cli, "tutorial.md")
    assert "blend.weights.ease=1" in outputs["runs"]
    assert "MAP@50: A is better" in outputs["compare"]
    assert re.search("new items.*A is better", outputs["compare"])
    assert Path("out/report.html").exists()
    assert "Kaggle would accept" in outputs["check"]

    assert {"track", "backtest", "blend", "table"} <= follow(cli, "commands.md").keys()
    assert "how far" in follow(cli, "diagnosis.md")["explain"]


@pytest.mark.slow
def test_the_guide_shows_the_draft_that_init_writes_and_it_runs(cli):
    guide = section("competition-file.md", "## Draft it with `init`")
    Path("shop").mkdir()
    orders = [
        f"2024-{1 + n % 4:02}-{1 + n % 27:02},c{n % 31},p{n * n % 17},{n % 5}" for n in range(900)
    ]
    for name, lines in {
        "orders": ["date,customer,product,discount", *orders],
        "products": ["product,name,brand", *(f"p{n},Soap no {n},b{n % 3}" for n in range(17))],
        "sample_submission": ["customer,prediction", *(f"c{n},p1 p2 p4 p8 p9" for n in range(35))],
    }.items():
        Path(f"shop/{name}.csv").write_text("\n".join(lines))
    assert {cli(*words).status for words in commands(guide)} == {0}
    assert [Path("shop/competition.toml").read_text()] == blocks(guide, "toml")
    assert len(list(Path("out/runs").glob("*/main.csv"))) == 2


def write_the_files_that_the_holdout_examples_name(folder):
    rng, size = np.random.default_rng(0), 1200
    customer, day = rng.integers(60, size=size), rng.integers(121, size=size)
    log = pd.DataFrame(
        {
            "customer": customer,
            "product": 10 * (customer % 4) + rng.integers(15, size=size),
            "bought_at": pd.Timestamp("2024-01-01") + pd.to_timedelta(day, "D"),
            "visit": day,
            "stars": rng.integers(1, 6, size=size),
        }
    )
    sessions = log.assign(session=customer, position=log.groupby("customer").cumcount())
    is_test = sessions.session >= 50
    customers = pd.DataFrame({"customer": range(60)})
    folder.mkdir()
    for name, table in {
        "purchases": log,
        "ratings": log,
        "sample_submission": customers.assign(prediction="1 2"),
        "may": customers.assign(prediction=customers.customer % 40),
        "target_users": customers,
        "train_sessions": sessions[~is_test],
        "test_sessions": sessions[is_test & (sessions.position < 3)],
        "test_session_ids": pd.DataFrame({"session": range(50, 60)}),
    }.items():
        table.to_csv(folder / f"{name}.csv", index=False)


@pytest.mark.slow
@pytest.mark.parametrize(
    "example",
    blocks(section("competition-file.md", "## An example for each holdout"), "toml"),
    ids=["windows", "splits", "last", "random", "session"],
)
def test_each_holdouts_example_gives_a_score_and_a_file(cli, example):
    write_the_files_that_the_holdout_examples_name(Path("data"))
    Path("data/competition.toml").write_text(example)
    outcome = cli("track", "all", "--data", "data", "--effort", "quick", "--json")
    assert outcome.status == 0, outcome.err
    result, (track,) = json.loads(outcome.out), tomllib.loads(example)["tracks"]
    assert result["scores"][track]["blend"] > 0
    assert Path(result["files"][track]).exists()


def test_the_example_of_a_settings_file_is_accepted():
    (example,) = blocks(read("methods.md"), "toml")
    assert parse_settings(tomllib.loads(example)).as_dict()["als"]["factors"] == 64


def test_the_python_guide_is_the_example_notebook_and_under_40_lines():
    """CI executes the notebook."""
    notebook = json.loads((ROOT / "examples" / "online-retail.ipynb").read_text(encoding="utf-8"))
    cells = [cell for cell in notebook["cells"] if cell["cell_type"] == "code"]
    code = [line.rstrip("\n") for cell in cells for line in cell["source"]]
    assert code == "".join(blocks(read("python.md"), "python")[:GUIDE_BLOCKS]).splitlines()
    assert len(code) < 40
    assert not any(cell["outputs"] for cell in cells)


@pytest.mark.slow
def test_the_python_examples_run_in_order():
    names = {}
    for block in blocks(read("python.md"), "python")[GUIDE_BLOCKS:]:
        exec(block, names)
    assert {"newest", "ranker", "blend"} <= names["run"].scores["next"].keys()
    assert "name_length" in names["run"].record.settings["features"]


# The reference.


def options_by_command(cli):
    names = re.findall(r"^  (\w+)  ", cli("--help").out.split("Commands:")[1], re.MULTILINE)
    return {name: set(re.findall(r"--[a-z-]+", cli(name, "--help").out)) for name in names}


def test_every_command_and_option_is_described(cli):
    options = options_by_command(cli)
    assert missing(options, read("commands.md").split("\n## ")[0]) == []
    described = re.findall(r"--[a-z-]+", "".join(map(read, COMMAND_PAGES)))
    assert set().union(*options.values()) - set(described) == set()


def test_the_commands_that_are_only_shown_have_real_options(cli):
    options = options_by_command(cli)
    for page in PAGES:
        for name, *words in commands(page.read_text(encoding="utf-8"), "shell"):
            assert {word for word in words if word.startswith("--")} <= options[name], page.name


@pytest.mark.parametrize(
    ("page", "heading", "names"),
    [
        ("methods.md", "### Effort", EFFORTS),
        ("methods.md", "## Rankers", RANKERS),
        ("methods.md", "## Generators", GENERATORS),
        ("methods.md", "## Features", FAMILIES),
        ("commands.md", "## score", METRICS),
        ("runs.md", "## run.json, format 1", RunRecord.model_fields | TrackRecord.model_fields),
    ],
)
def test_a_reference_table_leaves_nothing_out(page, heading, names):
    assert missing(names, section(page, heading)) == []


def test_every_key_of_the_competition_file_is_described():
    keys = {
        key
        for kind in (vars(spec) | vars(table_specs)).values()
        if isinstance(kind, type) and issubclass(kind, BaseModel)
        for key in kind.model_fields
    }
    keys |= {*SideTableSpec.model_fields}
    assert missing(keys, read("competition-keys.md") + read("side-tables.md")) == []


def anchors(page):
    """As GitHub makes them from the headings."""
    prose = re.sub(r"(?ms)^```.*?^```", "", page.read_text(encoding="utf-8"))
    headings = re.findall(r"^#+ (.*)", prose, re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_to_files_and_headings(page):
    broken = []
    for link in re.findall(r"\]\((?!https?:)([^)]+)", page.read_text(encoding="utf-8")):
        file, _, anchor = link.partition("#")
        target = page.parent / file if file else page
        if not target.exists() or (anchor and anchor not in anchors(target)):
            broken.append(link)
    assert broken == []
