import numpy as np
import pytest

from shortlist.features.candidate_columns import take_rates
from shortlist.features.feature import Pairs
from shortlist.features.shown import Shown
from tests.contests import ROWS, SHOWN, Contest, rules, shown_lists, with_a_test


def test_a_candidates_number_gets_its_gap_and_its_rank_but_the_requests_gets_neither():
    table = shown_lists().assign(price=np.random.default_rng(0).random(1440).round(2))
    table["nights"] = table.index // 4 % 5
    events = f"{SHOWN}; numbers = ['price', 'nights']"
    competition = Contest(rules(events, f"{ROWS}; id = 'list'"), *with_a_test(table)).load()
    test = competition.folds(competition.track("main")).to_predict(None)
    pairs = Pairs(test.requests, *test.candidates.nonzero())
    found = Shown().fit(test.history).columns(pairs)

    prices = table.set_index(["list", "item"]).price
    prices = prices[[*zip(test.ids[pairs.row], test.history.items.ids[pairs.item], strict=True)]]
    by_list = prices.groupby("list")
    assert found["shown_price_in_list"] == pytest.approx(
        prices - by_list.transform("mean"), abs=1e-6
    )
    assert found["shown_price_rank_in_list"] == pytest.approx((by_list.rank() - 0.5) / 4)
    assert [name for name in found if "nights" in name] == ["shown_nights"]


def test_rates_that_differ_only_by_chance_are_one_rate():
    shown = np.random.default_rng(0).integers(20, 60, 300)
    rates = take_rates(np.random.default_rng(1).binomial(shown, 0.125), shown)
    assert np.unique(rates) == pytest.approx([0.125], abs=0.01)


def test_real_rates_are_recovered_and_values_share_them():
    rng, shown = np.random.default_rng(0), np.full(300, 200)
    true = rng.uniform(0.05, 0.5, 300)
    rates = take_rates(rng.binomial(shown, true), shown)
    assert np.abs(rates - true).mean() < 0.03
    assert len(np.unique(rates)) < 40
