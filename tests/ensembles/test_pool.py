"""The candidates of a block of requests, and the training rows that are drawn from them."""

from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from scipy import sparse

from shortlist.competition.requests import Requests
from shortlist.ensembles.examples import Examples, Sample, Sampler
from shortlist.ensembles.pool import Pool, PoolSettings
from shortlist.features.feature import Pairs
from shortlist.models.generator import Generator
from shortlist.models.scores import SparseScores
from tests.models.histories import entities, history_of

DEMAND = np.array([0.5, 0.2, 0.1, 0.05, 0.02, 0.01])


class Fixed(Generator):
    name = "fixed"
    fusion_weight = 5.0

    def learn(self, history):
        self.table = sparse.csr_array([[0, 0, 0, 2, 8, 4.0], [0] * 6])

    def scores(self, users):
        return SparseScores(self.table[users])


def pool_of(size=10):
    history = history_of([], entities(2), entities(6))
    settings = PoolSettings(by_source=2, demand_multiple=1, size=size)
    return Pool(history, DEMAND, [Fixed().fit(history)], settings, depth=1)


def listed(pairs):
    return list(zip(pairs.user, pairs.item, strict=True))


def test_the_pool_leaves_out_owned_and_unavailable_items():
    items = entities(4, created=np.array([0, 0, 0, 200.0]))
    history = history_of([(0, 0, 1), (0, 1, 1), (0, 2, 1), (1, 2, 1)], entities(3), items)
    pool = Pool(history, np.array([0.1, 0.2, 0.3, 0.4]), [], PoolSettings(demand_multiple=1), 2)
    assert listed(pool.gather(Requests(np.arange(3))).pairs) == [(1, 0), (1, 1), (2, 1), (2, 2)]


@pytest.mark.parametrize(("size", "items"), [(10, [0, 4, 5]), (2, [4, 5]), (1, [4])])
def test_a_full_pool_keeps_what_the_trusted_sources_put_first(size, items):
    pairs = pool_of(size).gather(Requests(np.arange(2))).pairs
    assert listed(pairs) == [*((0, item) for item in items), (1, 0)]


def test_given_candidates_are_the_pool_whatever_the_sources_think():
    allowed = sparse.csr_array([[0, 1, 0, 1, 0, 0.0], [0] * 6])
    candidates = pool_of(1).gather(Requests(np.arange(2), allowed=allowed))
    assert listed(candidates.pairs) == [(0, 1), (0, 3)]
    assert candidates.proposals["fixed"].items.tolist() == [[3, -1], [-1, -1]]


def test_a_score_is_also_given_against_the_users_best_and_is_nan_where_unknown():
    columns = pool_of().columns(pool_of().gather(Requests(np.arange(2))))
    assert_array_equal(columns["fixed"], [np.nan, 8, 4, np.nan])
    assert_array_equal(columns["fixed_relative"], [np.nan, 1, 0.5, np.nan])


@pytest.mark.parametrize(("keep_misses", "misses"), [(False, []), (True, [(1, 0)])])
def test_a_query_with_no_true_candidate_gives_rows_only_if_asked(keep_misses, misses):
    truth = sparse.csr_array([[0, 1, 0, 0, 0, 1.0], [0, 0, 1, 0, 0, 0]])
    sampler = Sampler(pool_of(), np.zeros(6), 100, 0, keep_misses, seed=0)
    sample = sampler((Requests(np.arange(2)), truth))
    assert listed(sample.pairs) == [(0, 0), (0, 4), (0, 5), *misses]
    assert (sample.labels.nonzero()[0].tolist(), sample.missed) == ([2], 2)


def test_samples_are_stacked_by_column_name_with_their_queries_kept_apart():
    pairs = Pairs(Requests(np.arange(2)), np.array([0, 1]), np.array([3, 4]))
    columns, both = {"a": [1, 2], "b": [3, 4]}, np.arange(2)
    first = Sample(pairs, np.array([1, 0]), np.zeros(2), columns, 1, np.zeros(2), pairs, both)
    examples = Examples.of([first, replace(first, columns={"c": [5, 6], "a": [7, 8]})])
    nan = np.nan
    assert_array_equal(examples.matrix.T, [[1, 2, 7, 8], [3, 4, nan, nan], [nan, nan, 5, 6]])
    assert (examples.query.tolist(), examples.missed) == ([0, 1, 2, 3], 0.5)


@pytest.mark.parametrize(("quota", "items"), [(3, [3, 4, 5]), (1, [4]), (0, [0])])
def test_a_quota_is_what_a_source_gives_whatever_the_size(quota, items):
    pool = pool_of(size=1)
    pool = replace(pool, settings=pool.settings.model_copy(update={"quotas": {"fixed": quota}}))
    assert listed(pool.gather(Requests(np.arange(2))).pairs) == [*((0, i) for i in items), (1, 0)]


@pytest.mark.parametrize(("repeats", "items"), [(True, [0, 3, 5]), (False, [0])])
def test_all_repeats_stay_in_a_full_pool_if_they_may_be_listed(repeats, items):
    history = history_of([(0, 3, 1), (0, 5, 1)], entities(2), entities(6)).with_repeats(repeats)
    settings = PoolSettings(demand_multiple=1, size=1, keep_repeats=True)
    pairs = Pool(history, DEMAND, [], settings, depth=1).gather(Requests(np.arange(2))).pairs
    assert listed(pairs) == [*((0, item) for item in items), (1, 0)]


@pytest.mark.parametrize(("point_in_time", "items"), [(False, [0]), (True, [0, 4])])
def test_a_point_in_time_source_keeps_its_top_k_when_outvoted(point_in_time, items):
    pool = replace(pool_of(), settings=PoolSettings(size=1), depth=1)
    weak = type("Weak", (Fixed,), {"fusion_weight": 0.01, "point_in_time": point_in_time})
    pool = replace(pool, sources=[weak().fit(pool.history)])
    assert pool.gather(Requests(np.arange(1))).pairs.item.tolist() == items
