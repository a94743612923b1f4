import numpy as np
import pytest
from scipy import sparse

from shortlist.competition.history import Roles
from shortlist.ensembles.demand import DemandSettings, Sales, forecast_demand
from tests.models.histories import FUTURE, UNSOLD, entities, history_of, in_steps, market


@pytest.mark.parametrize(("repeats", "buyers", "eligible"), [(False, 0, 1), (True, 1, 2)])
def test_an_owner_is_no_possible_buyer_unless_items_repeat(repeats, buyers, eligible):
    items = entities(4, created=np.array([0, 0, 0, 110.0]))
    history = history_of([(0, 0, 80), (1, 1, 80)], entities(3), items, repeats=repeats)
    sales = Sales.of(history, np.arange(2), sparse.csr_array([[buyers, 0, 1, 0], [0, 0, 1, 0]]))
    assert sales.buyers.tolist() == [buyers, 0, 2, 0]
    assert sales.eligible.tolist() == [eligible, eligible, 2, 0]


def test_rates_follow_many_sales_and_the_forecast_where_there_are_none():
    sales = Sales(np.array([9000, 1000, 0]), np.array([100_000, 100_000, 0]))
    assert sales.rates(np.array([1.0, 1, 3])) == pytest.approx([0.09, 0.01, 0.15], rel=0.02)


@pytest.mark.parametrize("windows", [0, 4])
def test_an_unsold_item_has_demand_and_one_not_yet_created_has_none(windows):
    for demand in forecast_demand(market(), DemandSettings(windows=windows), 0).values():
        assert demand[FUTURE] == 0
        assert (demand[UNSOLD] > 0).all()
        assert np.isfinite(demand).all()


def test_with_no_history_every_item_is_as_likely():
    forecasts = forecast_demand(history_of([], entities(1), entities(4)), DemandSettings(), 0)
    assert forecasts["seen"].tolist() == forecasts["unseen"].tolist() == [0.25] * 4


def test_the_forecast_learns_that_items_sell_at_launch_and_then_fade():
    rng, created = np.random.default_rng(0), np.arange(-60.0, 110)
    age = np.arange(110) - created[:, None]
    daily = np.where(age >= 0, 30 * np.exp(-age / 5) + 0.05, 0)
    sales = rng.poisson(daily[:, :100])
    item, day = (np.repeat(axis, sales.ravel()) for axis in np.indices(sales.shape).reshape(2, -1))
    log = list(zip(range(len(item)), item, day + 0.5, strict=True))
    history = history_of(log, entities(len(item)), entities(len(created), created=created))
    truth = daily[:, 100:].sum(axis=1) / daily[:, 100:].sum()

    learned, plain = (
        forecast_demand(history, settings, 0)["unseen"]
        for settings in (DemandSettings(), DemandSettings(windows=0))
    )
    assert learned.sum() == pytest.approx(1)  # every buyer bought one item
    assert np.abs(learned - truth).sum() < 0.5 * np.abs(plain - truth).sum()
    assert learned[created == 102] > 3 * learned[created == 85]
    assert plain[created == 102] < plain[created == 85]


def test_one_window_in_which_the_best_sellers_fell_does_not_overturn_recent_sales():
    first_half = np.arange(600) < 300
    daily = np.where(first_half[:, None] == (np.arange(20) < 10), 4, 1)
    item, day = (np.repeat(axis, daily.ravel()) for axis in np.indices(daily.shape).reshape(2, -1))
    log = zip(range(len(item)), item, day + 80.5, strict=True)
    history = history_of(log, entities(len(item)), entities(600))
    demand = forecast_demand(history, DemandSettings(), 0)["unseen"]
    assert demand[~first_half].min() > 2 * demand[first_half].max()


def test_the_forecast_learns_what_a_category_of_the_users_says_of_the_coming_window():
    """Every ten days other items are on show, and the user knows which."""
    shown = np.random.default_rng(0).random((11, 200)) < 0.2
    daily = np.where(shown[:10].repeat(10, axis=0), 3, 1)
    day, item = (np.repeat(axis, daily.ravel()) for axis in np.indices(daily.shape).reshape(2, -1))
    log = zip(range(len(item)), item, day + 0.5, strict=True)
    history = history_of(log, entities(len(item)), entities(200))

    def own(then):
        return {"place__category": np.where(shown[round(then.window.start / 10)], 17.0, 99.0)}

    demand = forecast_demand(history, DemandSettings(), 0, own)["unseen"]
    assert demand[shown[10]].mean() > 1.5 * demand[~shown[10]].mean()


def test_without_a_calendar_demand_is_each_items_buyers_plus_one():
    history = in_steps([[0, 0, 1], [0]], items=3)
    assert forecast_demand(history, DemandSettings(), 0)["seen"].tolist() == [3 / 6, 2 / 6, 1 / 6]


def crowd():
    """600 users buy 30 items for 60 days, the first items most."""
    rng = np.random.default_rng(0)
    items = (30 * rng.random(4000) ** 2).astype(int)
    return list(zip(rng.integers(600, size=4000), items, rng.uniform(40, 100, 4000), strict=True))


@pytest.mark.parametrize("repeats", [False, True])
@pytest.mark.parametrize("items", [range(25, 30), range(30)], ids=["five items", "every item"])
def test_a_bot_does_not_move_the_forecast(items, repeats):
    bot = [(600, item, day) for item in items for day in np.linspace(93, 99.9, 400)]
    clean, flooded = (
        forecast_demand(
            history_of(log, entities(601), entities(30), repeats=repeats), DemandSettings(), 0
        )["seen"]
        for log in (crowd(), crowd() + bot)
    )
    assert flooded == pytest.approx(clean, rel=0.05)


def test_with_free_launches_a_new_free_item_starts_from_the_sales_of_other_free_items():
    # Item 0 is free and sells, item 1 costs and barely does. Then a new one of each, and a free
    # one that is there already, and so is being held back.
    price, created = np.array([0, 9, 0, 9, 0.0]), np.array([0, 0, 105, 105, 90.0])
    items = entities(5, numbers={"price": price}, created=created)
    log = [(user, int(user < 2), 99) for user in range(100)]
    history = history_of(log, entities(100), items, roles=Roles("price"))
    plain, ruled = (
        forecast_demand(history, DemandSettings(windows=0, **rule), 0)["unseen"]
        for rule in ({}, {"free_launches": True})
    )
    assert plain[2] == plain[3] == plain[4]
    assert ruled[2] > 3 * ruled[3] == 3 * ruled[4]


def test_with_time_in_making_the_forecast_learns_that_long_productions_sell_more():
    created = np.arange(-60.0, 110).repeat(2)
    long_made = np.arange(len(created)) % 2 == 1
    # Both come out so long after their sales that the date alone hardly tells them apart.
    published = created + np.where(long_made, 60, 25)
    age = np.arange(100) - created[:, None]
    sales = np.where((age >= 0) & (age < 2), np.where(long_made, 20, 2)[:, None], 0)
    item, day = (np.repeat(axis, sales.ravel()) for axis in np.indices(sales.shape).reshape(2, -1))
    items = entities(len(created), created=created, dates={"published": published})
    history = history_of(zip(range(len(item)), item, day, strict=True), entities(len(item)), items)

    def long_against_short(**rule):
        demand = forecast_demand(history, DemandSettings(**rule), 0)["unseen"] * (created >= 100)
        return demand[long_made].sum() / demand[~long_made].sum()

    assert 3 * long_against_short() < long_against_short(time_in_making=True) < 11
