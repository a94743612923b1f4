from dataclasses import dataclass
from functools import cache

import pytest

import shortlist
from shortlist.cli import main
from tests.contests import CONTESTS


@dataclass(frozen=True)
class Outcome:
    status: int
    out: str
    err: str


@pytest.fixture
def cli(capsys):
    """Run a command in this process, as `cli("score", "--truth", path)`."""

    def run(*arguments):
        capsys.readouterr()
        with pytest.raises(SystemExit) as stop:
            main([str(argument) for argument in arguments])
        return Outcome(stop.value.code or 0, *capsys.readouterr())

    return run


@pytest.fixture(scope="session")
def played(tmp_path_factory):
    """A contest by its name, and its one quick run, for the tests that change neither."""

    @cache
    def play(name):
        folder, contest = tmp_path_factory.mktemp(name), CONTESTS[name]()
        competition = shortlist.load(contest.write(folder / "data"))
        return contest, shortlist.run(competition, out=folder / "out", effort="quick")

    return play
