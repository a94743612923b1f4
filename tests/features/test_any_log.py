"""The families that need no tables, and the views of a user, by hand."""

from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose

from shortlist.features.activity import Activity
from shortlist.features.ratings import Ratings
from shortlist.features.repeats import Repeats
from shortlist.features.request_facts import RequestFacts
from shortlist.features.sales import ItemSales
from shortlist.features.views import views_of
from tests.features.grids import every_pair
from tests.models.histories import entities, history_of, in_steps, with_events

nan = np.nan


def baskets(**columns):
    """User 0 has item 0, then 1, then both 0 and 2. User 1 has item 0, and user 2 nothing."""
    history = in_steps([[0, 1, [0, 2]], [0], []], items=4, repeats=True)
    history = replace(history, kinds=("click", "order") if "kind" in columns else ())
    return with_events(history, **columns)


def assert_columns(found, expected):
    for name, values in expected.items():
        assert_allclose(found[name], values, rtol=1e-5, err_msg=name)


def of_users(family, history):
    return {name: column[:, 0] for name, column in every_pair(family, history).items()}


def of_first_user(family, history, **context):
    return {name: column[0] for name, column in every_pair(family, history, **context).items()}


def test_activity_counts_a_users_events_steps_and_kinds():
    history = baskets(kind=np.array([0, 0, 1, 1, 0]), time=np.array([10, 12, 17, 17, 30.0]))
    two, one = np.log1p([2, 1])  # buyers
    expected = {
        "user_events": [4, 1, 0],
        "user_steps": [3, 1, nan],
        "user_variety": [3 / 4, 1, 0],
        "user_popularity": [(two + one) / 2, two, nan],
        "popularity_gap": [(two - one) / 2, 0, nan],
        "last_step_size": [2, 1, 0],
        "last_popularity": [(two + one) / 2, two, nan],
        "last_kind": [1, 0, nan],
        "user_order_share": [0.5, 0, nan],
        "user_days_active": [7, 0, nan],
    }
    assert_columns(of_users(Activity, history), expected)


def test_on_a_calendar_a_step_is_a_day_and_a_user_is_idle_until_the_window():
    history = history_of([(0, 0, 90.25), (0, 1, 90.5), (0, 1, 96)], entities(1), entities(2))
    assert_columns(of_users(Activity, history), {"user_steps": [2], "user_days_idle": [4]})


def test_sales_are_set_against_the_average_item():
    found = of_first_user(ItemSales, baskets())
    expected = {"buyers": [2, 1, 1, 0], "buyer_activity": np.log(4) * np.array([2 / 3, 1, 1, nan])}
    assert_columns(found, expected)


def test_an_items_share_of_a_kind_or_of_last_steps_is_set_against_that_of_all_events():
    history = in_steps([[0, 1]] * 1000, items=3, kinds=("click", "order"))
    history = with_events(history, kind=np.tile([0, 0, 0, 1], 500))
    found = of_first_user(ItemSales, history)
    assert found["share_of_order"] == pytest.approx([0, 2, 1], abs=0.02)
    assert found["share_of_click"] == pytest.approx([4 / 3, 2 / 3, 1], abs=0.02)
    assert found["share_1_steps"] == pytest.approx([0, 2, 1], abs=0.02)


def test_on_a_calendar_sales_are_counted_over_spans_of_windows():
    log = [(0, 0, 65), (1, 0, 91), (2, 0, 92), (0, 1, 99)]
    found = of_first_user(ItemSales, history_of(log, entities(3), entities(3)))
    expected = {
        "sales_0.25_windows": [0, 2, 0],
        "sales_1_windows": [4 / 3, 2 / 3, 0],
        "sales_4_windows": [1.5, 0.5, 0],
        "days_since_first_sale": [35, 1, nan],
        "days_since_last_sale": [8, 1, nan],
    }
    assert_columns(found, expected)


def test_ratings_are_averaged_without_the_missing_ones():
    history = baskets(rating=np.array([5, 1, nan, 2, 4]))
    expected = {"user_rating": [8 / 3, 4, nan], "last_rating": [2, 4, nan]}
    assert_columns(of_users(Ratings, history), expected)
    # Each item also has three ratings at the mean of all, which is 3.
    assert_columns(of_first_user(Ratings, history), {"mean_rating": [18 / 5, 10 / 4, 11 / 4, 3]})


def test_repeats_are_counted_in_steps_by_kind_and_with_the_users_own_numbers():
    numbers = {"paid": np.array([2, 7, 4, nan, 100])}
    history = baskets(kind=np.array([1, 0, 0, 1, 0]), numbers=numbers)
    expected = {
        "times_bought": [2, 1, 1, nan],
        "visits_since_bought": [0, 1, 0, nan],
        "visits_between_purchases": [2, nan, nan, nan],
        "times_order": [1, nan, 1, nan],
        "visits_since_order": [2, nan, 0, nan],
        "own_paid": [3, 7, nan, nan],
    }
    assert_columns(of_first_user(Repeats, history), expected)


def test_an_items_rates_of_repeats_and_of_return_follow_its_buyers():
    found = of_first_user(Repeats, in_steps([[[0, 1], 0, 2]] * 1000, items=3, repeats=True))
    assert found["item_repeat_rate"] == pytest.approx([0.5, 0, 0], abs=0.01)
    # Item 2 had no chance of a return, so it gets the rate of the others.
    assert found["item_return_rate"] == pytest.approx([0.5, 0, 0.25], abs=0.01)


def test_the_coming_basket_is_set_against_those_that_held_the_item():
    history = baskets(numbers={"gap": np.array([nan, 3, 5, 5, 9])})
    expected = {
        "coming_gap": [2] * 4,
        "coming_gap_gap": [2 - 4] * 4,
        "coming_gap_distance": [3, 1, 3, nan],
        "coming_gap_since": [2, 5 + 2, 2, nan],
        "coming_gap_overdue": [2 / (3 + 5), nan, nan, nan],
    }
    assert_columns(of_first_user(RequestFacts, history, gap=np.array([2, 0, 0.0])), expected)


def test_a_user_is_seen_by_all_their_items_the_last_ones_and_the_liked():
    views = views_of(baskets(rating=np.array([5, 1, nan, 3, 4])), np.array([0]))
    found = {name: view.toarray()[0].tolist() for name, view in views.items()}
    recent = found.pop("recent")
    assert found == {
        "all": [1, 1, 1, 0],
        "last": [1, 0, 1, 0],
        "previous": [0, 1, 0, 0],
        "liked": [1, 0, 1, 0],
    }
    decay = recent[1]
    assert 0 < decay < 1
    assert recent == pytest.approx([1 + decay**2, decay, 1, 0])


def test_without_an_order_no_view_has_a_last_item():
    assert not {"last", "previous", "recent"} & {
        *views_of(in_steps([[0, 1]], 2, ordered=False), np.arange(1))
    }
