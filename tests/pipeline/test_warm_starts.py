"""A generator that starts from its fit on the next older fold."""

from dataclasses import replace

import pytest

from shortlist.competition.load import load_competition
from shortlist.execution.cache import Cache
from shortlist.models.popularity import Popularity
from shortlist.models.registry import GENERATORS
from shortlist.pipeline.job import Job
from shortlist.pipeline.models import fit_generator
from shortlist.pipeline.recipe import Recipe
from shortlist.pipeline.settings_layers import parse_settings
from tests.pipeline.contests import write_contest


class Tally(Popularity):
    """Notes the size of each history that its fit rests on."""

    starts_warm = True
    worth_caching = True
    sizes = ()

    def start_from(self, older):
        self.sizes = older.sizes

    def learn(self, history):
        self.sizes = len(history.events), *self.sizes


@pytest.fixture
def competition(tmp_path, monkeypatch):
    monkeypatch.setitem(GENERATORS, "popularity", Tally)
    return load_competition(write_contest(tmp_path / "data", "last"))


def sizes(competition, history, cache):
    job = Job(competition, Recipe(parse_settings({"sources": ["popularity"]})), Cache(cache))
    return fit_generator(job, history, "popularity").sizes


@pytest.mark.parametrize("order", [(0, 1, 3), (3, 1, 0)])
def test_a_fit_rests_on_the_older_folds_whatever_was_fitted_before(competition, tmp_path, order):
    holdout = competition.holdout()
    histories = [holdout.history, *(holdout.nth_cut(number).history for number in range(5))]
    for number in order:
        expected = tuple(len(history.events) for history in histories[number:])
        assert sizes(competition, histories[number], tmp_path / "cache") == expected


def test_the_cache_tells_a_warm_fit_from_one_that_started_from_nothing(competition, tmp_path):
    history = competition.holdout().nth_cut(3).history
    copy = replace(history, events=replace(history.events))
    assert copy.fingerprint == history.fingerprint
    assert len(sizes(competition, history, tmp_path / "cache")) == 2
    assert len(sizes(competition, copy, tmp_path / "cache")) == 1
