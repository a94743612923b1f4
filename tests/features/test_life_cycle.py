from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose

from shortlist.competition.clocks import Window
from shortlist.competition.history import Roles
from shortlist.features.demand_terms import DemandTerms
from shortlist.features.life_cycle import launches, prices, sales_shares
from shortlist.features.timing import Timing
from tests.features.grids import every_pair, rich_market
from tests.models.histories import entities, history_of

STEADY = [(0, 0, day) for day in range(30, 100)]


def test_sales_shares_cover_the_days_up_to_the_last_purchase():
    log = [(0, 2, 69), (0, 0, 70), (0, 0, 75), (0, 1, 78), (0, 0, 79)]
    history = history_of(log, entities(1), entities(3))
    assert sales_shares(history, 1).tolist() == [0.75, 0.25, 0]
    assert sales_shares(history, 0.2).tolist() == [0.5, 0.5, 0]


def test_a_launch_is_where_sales_begin_in_earnest():
    campaign = [(0, 1, 40)] + [(0, 1, day) for day in range(80, 100)] * 10
    seldom = [(0, 2, 70), (0, 2, 90)]
    history = history_of(STEADY + campaign + seldom, entities(1), entities(4))
    assert_allclose(launches(history), [-np.inf, 80, -np.inf, np.nan])


def test_a_new_item_has_a_launch_however_seldom_it_sells():
    items = entities(2, created=np.array([0, 65.0]))
    assert launches(history_of([*STEADY, (0, 1, 70)], entities(1), items))[1] == 70


@pytest.mark.parametrize(
    ("listed", "expected"), [([0, 10, np.nan, 50], [0, 10, 10, 50]), ([np.nan] * 4, [1] * 4)]
)
def test_a_missing_price_is_the_median_and_not_free(listed, expected):
    items = entities(4, numbers={"price": np.array(listed)})
    assert prices(history_of([], entities(1), items, roles=Roles("price"))).tolist() == expected


@pytest.mark.filterwarnings("error::RuntimeWarning")
@pytest.mark.parametrize("start", [60, 71, 100])
@pytest.mark.parametrize("price", [[0], [5], [np.nan], [-5, 0, 7, np.nan]])
def test_the_outlook_has_the_same_finite_terms_whatever_the_window_and_prices(start, price):
    history = rich_market()
    items = replace(history.items, numbers={"price": np.resize(price, 30).astype(float)})
    rules = {"free_launches": True, "time_in_making": True}
    found = DemandTerms(replace(history, items=items).rewind(Window(start, start + 10)), **rules)
    terms = found.terms(np.arange(30))
    assert terms.shape == DemandTerms(history, **rules).terms(np.arange(30)).shape
    assert np.isfinite(terms).all()
    assert (found.base > 0).all()


def test_timing_counts_days_from_the_items_milestones_to_a_sign_up_in_the_window():
    users = entities(3, created=np.array([20, 104, np.nan]))
    items = entities(2, created=np.array([0, 75.0]), dates={"published": np.array([10, 102.0])})
    found = every_pair(Timing, history_of([*STEADY, (0, 1, 80)], users, items))
    assert_allclose(found["sign_up_day"][:, 0], [-80, 4, np.nan])
    assert_allclose(found["item_age_at_sign_up"], [[np.nan] * 2, [104, 29], [np.nan] * 2])
    assert_allclose(found["days_from_published_to_sign_up"][:, 1], [np.nan, 2, np.nan])
    assert_allclose(found["days_from_launch_to_sign_up"][:, 1], [-60, 24, np.nan])


def test_timing_notices_the_item_that_draws_sign_ups():
    created = np.r_[np.arange(60.0), np.full(40, 59.5)]
    log = [(user, 0, 90) for user in range(60)] + [(user, 1, 59.6) for user in range(60, 100)]
    found = every_pair(Timing, history_of(log, entities(100, created=created), entities(3)))
    usual, drawing, unsold = found["draws_sign_ups"][0]
    assert usual < unsold == pytest.approx(1)
    assert drawing > 1
