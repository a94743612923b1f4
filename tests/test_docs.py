"""The examples in the docs run as they are written."""

import json
import re
import shlex
from pathlib import Path

import pytest

from shortlist.settings import parse_settings

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
GUIDE_BLOCKS = 3  # of python.md


def blocks(page, language):
    text = (ROOT / "docs" / page).read_text(encoding="utf-8")
    return re.findall(rf"^```{language}\n(.*?)^```", text, re.MULTILINE | re.DOTALL)


def commands(page):
    return [shlex.split(line)[1:] for block in blocks(page, "sh") for line in block.splitlines()]


@pytest.fixture(autouse=True)
def empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_the_tutorial_goes_from_the_demo_to_a_checked_file(cli):
    outputs = {}
    for words in commands("tutorial.md"):
        runs = sorted(path.name for path in Path("out/runs").glob("[!.]*"))
        outcome = cli(*(word.replace("FIRST", runs[0]) if runs else word for word in words))
        assert outcome.status == 0, outcome.err
        outputs[words[0]] = outcome.out
    assert "blend.weights.ease=1" in outputs["runs"]
    assert "A is better" in outputs["compare"]
    assert Path("out/report.html").exists()
    assert list(outputs)[-1] == "check"


def test_the_python_guide_is_the_example_notebook_and_under_40_lines():
    """CI executes the notebook."""
    notebook = json.loads((ROOT / "examples" / "online-retail.ipynb").read_text(encoding="utf-8"))
    cells = [cell for cell in notebook["cells"] if cell["cell_type"] == "code"]
    code = [line.rstrip("\n") for cell in cells for line in cell["source"]]
    assert code == "".join(blocks("python.md", "python")[:GUIDE_BLOCKS]).splitlines()
    assert len(code) < 40
    assert not any(cell["outputs"] for cell in cells)


def test_the_python_examples_run_in_order():
    names = {}
    for block in blocks("python.md", "python")[GUIDE_BLOCKS:]:
        exec(block, names)
    assert {"newest", "ranker", "blend"} <= names["run"].scores["next"].keys()
    assert "name_length" in names["run"].record.settings["features"]


def test_the_guide_shows_the_draft_that_init_writes_and_it_runs(cli):
    (shown,) = blocks("own-competition.md", "toml")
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
    assert {cli(*words).status for words in commands("own-competition.md")} == {0}
    assert Path("shop/competition.toml").read_text() == shown
    assert len(list(Path("out/runs").glob("*/main.csv"))) == 2


def test_the_settings_page_gives_every_default_of_the_ensemble():
    page = (ROOT / "docs" / "settings.md").read_text(encoding="utf-8")
    settings = parse_settings({}).as_dict()
    for table in ("pool", "demand", "ranker", "blend"):
        for key, value in settings[table].items():
            assert f"| `{table}.{key}` | {f'{value:g}' if value != {} else 'learned'} |" in page


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_to_files(page):
    targets = re.findall(r"\]\((?!https:|#)([^)#]+)", page.read_text(encoding="utf-8"))
    assert [target for target in targets if not (page.parent / target).exists()] == []
