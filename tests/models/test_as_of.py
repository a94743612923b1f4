"""The generators that follow the clock."""

from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from shortlist.competition.clocks import Steps
from shortlist.competition.table import Table, concat
from tests.models.histories import entities, history_of, side_table, table, with_tables

NAN = np.nan


def sessions(log, prefixes, users=12, items=12, **more):
    """From (user, item, time) triples."""
    history = history_of(log, entities(users), entities(items), Steps(), **more)
    user, item, time = np.array(sorted(prefixes, key=lambda row: row[2])).T
    events = concat([history.events, Table(user, item, 1.0 * time)])
    return replace(history, events=events, prefix_events=len(prefixes))


def test_trending_weighs_each_row_by_the_rows_since_up_to_its_limit(fit):
    log = [(0, item, time) for time, item in enumerate(np.repeat([0, 1, 2, 3], [100, 100, 100, 5]))]
    source = fit("trending", sessions(log, [(1, 3, 305)], items=4), rows=100)
    each = 1 / (30 + np.arange(105))
    weights = np.array([100 / (30 + 155), each[5:].sum(), each[:5].sum()])
    assert_allclose(table(source, [1])[0], [NAN, *weights / weights.sum() * 29 / 30], rtol=1e-5)


@pytest.mark.parametrize(("allowed", "proposed"), [(None, [0, 2]), (False, [0])])
def test_an_item_that_first_appears_in_the_test_trends_if_the_rules_allow(fit, allowed, proposed):
    history = sessions([(0, 0, 1)], [(1, 2, 5), (2, 1, 6), (3, 3, 7)], learn_from_test=allowed)
    assert np.flatnonzero(table(fit("trending", history), [2])[0] > 0).tolist() == proposed


def test_a_table_that_has_stopped_has_less_say_in_what_trends(fit):
    history = sessions([(0, 0, 1), (0, 0, 2)], [(1, 0, 9)], items=3)
    views = side_table("views", history, [(2, 1, 1), (2, 1, 8), (2, 2, 9)])
    assert_allclose(table(fit("trending", with_tables(history, views)), [1]), [[1 / 8, 7 / 8, NAN]])


def test_recent_covisit_follows_the_latest_moves_from_the_last_items(fit):
    log = [(0, 0, 1), (0, 1, 2), (1, 0, 3), (1, 2, 4), (2, 3, 5), (2, 1, 6)]
    history = sessions(log, [(3, 3, 7), (3, 0, 8)], items=4)
    to_1, to_2, from_3 = 1 / (1 + np.array([6, 4, 2]) / 1000)
    from_last = np.array([to_1, to_2]) / (to_1 + to_2 + 1)
    expected = [NAN, from_last[0] + from_3 / (from_3 + 1) / 2, from_last[1], NAN]
    assert_allclose(table(fit("recent-covisit", history), [3])[0], expected, rtol=1e-6)
    latest = table(fit("recent-covisit", history, moves=1), [3])[0]
    assert_allclose(latest[1:3], [from_3 / (from_3 + 1) / 2, to_2 / (to_2 + 1)], rtol=1e-6)


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize(
    ("name", "settings"), [("trending", {"rows": 100}), ("recent-covisit", {})]
)
def test_no_row_at_or_after_a_request_changes_its_scores(fit, name, settings, seed):
    rng = np.random.default_rng(seed)

    def drawn(count, users, times):
        return rng.integers(*zip(users, (0, 12), times, strict=True), (count, 3)).tolist()

    log, earlier = drawn(400, (0, 5), (0, 10)), [*drawn(30, (5, 10), (10, 20)), (10, 3, 20)]
    first, second = (
        table(fit(name, sessions(log, earlier + later), **settings), [10])
        for later in ([], drawn(40, (5, 10), (20, 22)))
    )
    assert np.isfinite(first).any()
    assert_array_equal(first, second)
