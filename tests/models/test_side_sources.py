"""The generators that read side tables."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from shortlist.competition.clocks import NoOrder
from shortlist.competition.entities import Entities
from shortlist.competition.history import Roles
from shortlist.competition.requests import Requests
from tests.models.histories import entities, history_of, propose, side_table, table, with_tables

NAN = np.nan
SOURCES = "side-rows", "side-walk", "friends"


def log(purchases, users=4, items=4, **more):
    users = entities(users) if isinstance(users, int) else users
    items = entities(items) if isinstance(items, int) else items
    return history_of(purchases, users, items, NoOrder(), **more)


def timed(purchases, **more):
    return log(purchases, roles=Roles(has_context=True, request_time=True), **more)


def scores_at(generator, user, moment, part=None):
    scores = generator.answer(Requests(np.array([user]), time=np.array([float(moment)])))
    items = np.arange(len(generator.history.items))
    pairs = np.zeros_like(items), items
    return scores.parts_at(*pairs)[part] if part else scores.at(*pairs)


def test_each_table_is_a_part_and_has_an_equal_say(fit):
    history = log([(0, 0, 1)])
    tags = side_table("tags", history, [(1, 2), (1, 2), (1, 2), (1, 3)])
    source = fit("side-rows", with_tables(history, tags, side_table("wishes", history, [(1, 3)])))
    assert_allclose(scores_at(source, 1, 0, "tags_table"), [NAN, NAN, 3, 1])
    assert_allclose(scores_at(source, 1, 0, "wishes_table"), [NAN, NAN, NAN, 1])
    assert_allclose(table(source, [1]), [[NAN, NAN, 0.75, 1.25]])


def test_a_request_sees_only_earlier_rows_and_recent_ones_weigh_more(fit):
    history = timed([(0, 0, 1)])
    views = side_table("views", history, [(1, 0, 3), (1, 1, 4), (1, 2, 5), (1, 3, 6)])
    source = fit("side-rows", with_tables(history, views), history_half_life=1)
    assert_allclose(scores_at(source, 1, 3, "views_table"), [NAN] * 4)
    assert_allclose(scores_at(source, 1, 6, "views_table"), [1 / 3, 1 / 2, 1, NAN])


def test_a_row_with_a_time_proposes_an_item_that_nothing_else_lists(fit):
    history = timed([(0, 0, 1)], items=Entities.bare(entities(2).ids))
    source = fit("side-rows", with_tables(history, side_table("views", history, [(1, 1, 3)])))
    assert_allclose([scores_at(source, 1, day) for day in (3, 4)], [[NAN, NAN], [NAN, 1]])


def test_a_heavy_user_keeps_their_latest_or_most_repeated_rows(fit):
    history = timed([(0, 0, 1)])
    views = side_table("views", history, [(1, 3, 3), (1, 0, 4), (1, 1, 5), (1, 2, 6)])
    tags = side_table("tags", history, [(1, 0), (1, 0), (1, 1), (1, 2), (1, 2), (1, 3)])
    source = fit("side-rows", with_tables(history, views, tags), history_rows=2)
    assert np.flatnonzero(scores_at(source, 1, 6, "views_table") > 0).tolist() == [0, 1]
    assert np.flatnonzero(scores_at(source, 1, 6, "tags_table") > 0).tolist() == [0, 2]


def test_rows_keyed_by_categories_reach_their_users_and_best_sellers(fit):
    users = entities(3, {"city": [["Oslo"], ["Oslo"], ["Rome"]]})
    items = entities(3, {"brand": [["a"], ["a"], ["b"]]})
    history = log([(2, 0, 1), (0, 0, 1)], users, items)
    keys = {"user_category": "city", "item_category": "brand"}
    source = fit(
        "side-rows", with_tables(history, side_table("ads", history, [("Oslo", "a")], **keys))
    )
    assert_allclose(table(source), [[0.75, 0.25, NAN], [0.75, 0.25, NAN], [NAN] * 3])


@pytest.mark.parametrize(("rows", "keys"), [([2, 3], {}), (["a", "b"], {"item_category": "brand"})])
def test_a_user_with_no_event_gets_what_users_with_like_rows_took(fit, rows, keys):
    history = log([(0, 0, 1), (1, 1, 1)], items=entities(4, {"brand": [[], [], ["a"], ["b"]]}))
    tags = side_table("tags", history, [(user, rows[user % 2]) for user in range(4)], **keys)
    source = fit("side-walk", with_tables(history, tags))
    assert propose(source, np.array([2, 3]), 2).tolist() == [[0, -1], [1, -1]]


def test_the_walk_learns_from_the_latest_users_rows_up_to_its_limit(fit):
    history = log([(0, 0, 1), (1, 1, 2)], items=5)
    tags = side_table("tags", history, [(0, 2), (1, 3), (1, 4), (2, 2), (3, 3)])
    source = fit("side-walk", with_tables(history, tags), max_events=2)
    assert propose(source, np.array([2, 3]), 1).tolist() == [[-1], [1]]


def test_an_item_scores_the_share_of_the_friends_who_took_it(fit):
    history = log([(1, 0, 1), (1, 0, 2), (1, 1, 1), (2, 0, 1), (3, 2, 1)])
    pals = side_table("pals", history, [(0, 1), (0, 2)], friends=True)
    source = fit("friends", with_tables(history, pals))
    assert_allclose(scores_at(source, 0, 0, "pals_table"), [1, 0.5, NAN, NAN])


@pytest.mark.parametrize("name", SOURCES)
def test_no_row_at_or_after_a_request_changes_its_scores(fit, name):
    rng = np.random.default_rng(0)

    def drawn(count, start, end, among=12):
        return rng.integers([0, 0, start], [among, among, end], (count, 3)).tolist()

    def scores(rows):
        views, pals = (side_table(n, history, rows, friends=n == "pals") for n in ("views", "pals"))
        source = fit(name, with_tables(history, views, pals))
        return np.array([scores_at(source, user, 20) for user in range(15)])

    history, earlier = timed(drawn(40, 0, 10), users=15, items=15), drawn(60, 0, 20)
    assert np.isfinite(scores(earlier)).any()
    assert_array_equal(scores(earlier + drawn(60, 20, 23, among=15)), scores(earlier))


@pytest.mark.parametrize(("day", "proposed"), [(4, 0), (5, -1)])
def test_the_walk_learns_nothing_from_rows_since_a_users_last_event(fit, day, proposed):
    history = timed([(0, 0, 5), (1, 1, 9)])
    views = side_table("views", history, [(0, 2, day), (3, 2, 1)])
    source = fit("side-walk", with_tables(history, views))
    assert propose(source, np.array([3]), 1).tolist() == [[proposed]]


@pytest.mark.parametrize("name", SOURCES)
def test_tables_that_a_fold_has_no_rows_of_give_no_scores(fit, name):
    history = log([(0, 0, 1)])
    tables = (side_table(n, history, [(0, 1, 5)], friends=n == "pals") for n in ("views", "pals"))
    emptied = with_tables(history, *(one.before(0.0) for one in tables))
    assert np.isnan(table(fit(name, emptied))).all()
