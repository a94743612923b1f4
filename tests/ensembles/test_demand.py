import numpy as np
import pytest
from shortlist.competition.windows import fold_before

from shortlist.ensembles.demand import DemandSettings, Sales, forecast_demand
from tests.models.histories import FUTURE, UNSOLD, entities, history_of, market


@pytest.mark.parametrize(("repeats", "buyers", "eligible"), [(False, 0, 1), (True, 1, 2)])
def test_an_owner_is_no_possible_buyer_unless_items_repeat(repeats, buyers, eligible):
    log = [(0, 0, 80), (1, 1, 80), (0, 0, 95), (0, 2, 95), (1, 2, 95), (2, 2, 95)]
    items = entities(4, created=np.array([0, 0, 0, 100.0]))
    sales = Sales.of(fold_before(history_of(log, entities(3), items, repeats=repeats), 10), "seen")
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
