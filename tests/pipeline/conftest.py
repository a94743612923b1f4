import io
import json
import shutil
from contextlib import redirect_stdout
from itertools import count
from pathlib import Path

import pytest

from shortlist.cli import main
from shortlist.competition.simulated.hahow import write_demo
from tests.pipeline.logs import SMALL, Made, draw_log, write_log


@pytest.fixture(scope="session")
def demo_original(tmp_path_factory):
    folder = tmp_path_factory.mktemp("demo")
    write_demo(folder, users=1500, courses=70)
    return folder


@pytest.fixture(scope="session")
def demo_run(demo_original, tmp_path_factory):
    """What `track(demo)` gives, for the tests that only read it."""
    options = "--data", str(demo_original), "--out", str(tmp_path_factory.mktemp("out"))
    with redirect_stdout(io.StringIO()) as printed, pytest.raises(SystemExit) as stop:
        main(["track", "all", *options, "--json", *SMALL])
    assert not stop.value.code
    result = json.loads(printed.getvalue())
    return Made(Path(result["folder"]), result["scores"], "")


@pytest.fixture
def demo(demo_original, tmp_path):
    """A synthetic folder in Hahow's layout that the test may change."""
    return shutil.copytree(demo_original, tmp_path / "demo")


@pytest.fixture
def shop(tmp_path):
    return write_log(tmp_path / "shop", draw_log())


@pytest.fixture
def track(cli, tmp_path):
    """Run `track` with small models, and by default with an empty cache."""
    numbers = count()

    def run(data, *options, names=("all",), out=None):
        out = out or tmp_path / f"out{next(numbers)}"
        outcome = cli("track", *names, "--data", data, "--out", out, "--json", *SMALL, *options)
        assert outcome.status == 0, outcome.err
        result = json.loads(outcome.out)
        return Made(Path(result["folder"]), result["scores"], outcome.err)

    return run
