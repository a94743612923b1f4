"""What a fit may take from other folds: a warm start from an older one, and nothing later."""

from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from shortlist.competition.load import load_competition
from shortlist.execution.cache import Cache
from shortlist.models.popularity import Popularity
from shortlist.models.registry import GENERATORS
from shortlist.pipeline.job import Job
from shortlist.pipeline.models import fit_generator, fit_pool
from shortlist.pipeline.recipe import Recipe
from shortlist.pipeline.settings_layers import parse_settings
from tests.pipeline.contests import log_for, with_other_labels, write_contest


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


def test_a_later_folds_events_change_no_model_of_an_earlier_fold(tmp_path):
    def proposals(data):
        competition = load_competition(data)
        job = Job(competition, Recipe(parse_settings({})), Cache(tmp_path / "cache" / data.name))
        [track], found = competition.tracks.values(), []
        fold = next(competition.folds(track).training_folds(None))
        for history in (competition.holdout().history, fold.history):
            pool, users = fit_pool(job, history, fold.task, "seen"), np.flatnonzero(history.seen)
            found.append([pool.demand, *(source.propose(users, 20) for source in pool.sources)])
        return found

    data = write_contest(tmp_path / "data", "windows", log := log_for("windows"))
    other = write_contest(tmp_path / "other", "windows", with_other_labels("windows", log, data))
    (later, earlier), (other_later, other_earlier) = proposals(data), proposals(other)
    assert not any(map(np.array_equal, later, other_later))
    for one, another in zip(earlier, other_earlier, strict=True):
        assert_array_equal(one, another)
