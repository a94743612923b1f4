from functools import cache

import pytest

import shortlist
from tests.requests.contests import CONTESTS


@pytest.fixture(scope="session")
def played(tmp_path_factory):
    """A contest by its name, and its one quick run, for the tests that change neither."""

    @cache
    def play(name):
        folder, contest = tmp_path_factory.mktemp(name), CONTESTS[name]()
        competition = shortlist.load(contest.write(folder / "data"))
        return contest, shortlist.run(competition, out=folder / "out", effort="quick")

    return play
