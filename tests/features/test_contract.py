"""What every family of features must do, whatever it computes."""

from dataclasses import replace
from functools import cache

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from shortlist.competition.clocks import NoOrder, Steps, Window
from shortlist.competition.history import Roles
from shortlist.competition.requests import Requests
from shortlist.features.families import FAMILIES
from shortlist.features.feature import Pairs
from tests.features.grids import every_pair, rich_market, with_showings, with_side_tables
from tests.models.histories import NEWCOMER, UNSOLD, WINDOW, entities, history_of, with_events

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")
every_family = pytest.mark.parametrize("family", FAMILIES.values(), ids=FAMILIES)
# What each user's coming basket will cost.
PAID = np.arange(82.0) % 7
shared_market = cache(lambda: with_side_tables(with_showings(rich_market())))


@pytest.fixture(autouse=True)
def weak_matches(monkeypatch):
    """The market has too few users to prove that their likes match the items' topics."""
    monkeypatch.setattr("shortlist.features.matching.CHANCE", 0.05)


def families_on(*clocks):
    return [
        pytest.param(family, clock, id=f"{name}-{type(clock).__name__}")
        for name, family in FAMILIES.items()
        for clock in clocks
        if family.applies(replace(shared_market(), clock=clock))
    ]


on_every_clock = pytest.mark.parametrize(
    ("family", "clock"), families_on(WINDOW, Steps(), NoOrder())
)


@every_family
@pytest.mark.parametrize("start", [71, 90, 500])
def test_every_window_has_the_same_columns(family, start):
    history = shared_market()
    assert family.applies(history)
    other = every_pair(family, history.rewind(Window(start, start + 10)), paid=PAID)
    latest = list(every_pair(family, history, paid=PAID))
    # An earlier window may be too small to show which columns match.
    assert list(other) == [name for name in latest if name in other or family.name != "matches"]
    assert latest
    assert not any(np.isinf(column).any() for column in other.values())


@on_every_clock
def test_an_empty_history_gives_no_infinity_and_no_column_of_its_own(family, clock):
    history = replace(shared_market(), clock=clock)
    found = every_pair(family, replace(history, events=history.events.take(slice(0))), paid=PAID)
    assert found.keys() <= every_pair(family, history, paid=PAID).keys()
    assert not any(np.isinf(column).any() for column in found.values())


@on_every_clock
def test_a_pairs_features_do_not_depend_on_its_block(family, clock):
    history = replace(shared_market(), clock=clock)
    whole, fitted = every_pair(family, history, paid=PAID), family().fit(history)
    for block in [3], [81], [80, 7, 2], [81, 5, 81], [5, 5]:
        share = 1 if fitted.reads_whole_lists else 0.4
        row, item = np.nonzero(np.random.default_rng(0).random((len(block), 30)) < share)
        pairs = Pairs(
            Requests(np.array(block), {"paid": PAID[block]}, id=np.array(block)), row, item
        )
        for name, column in fitted.columns(pairs).items():
            assert_array_equal(column, whole[name][pairs.user, item], err_msg=name)


@on_every_clock
def test_a_block_without_candidates_gives_empty_columns(family, clock):
    pairs = Pairs(Requests(np.array([0]), {"paid": PAID[:1]}), np.arange(0), np.arange(0))
    columns = family().fit(replace(shared_market(), clock=clock)).columns(pairs)
    assert {len(column) for column in columns.values()} == {0}


@on_every_clock
def test_every_column_has_its_meaning_written_down(family, clock):
    columns = every_pair(family, replace(shared_market(), clock=clock), paid=PAID)
    fitted = family().fit(replace(shared_market(), clock=clock))
    assert [name for name in columns if not fitted.meaning(name)] == []


@pytest.mark.parametrize(("family", "clock"), families_on(NoOrder()))
def test_without_an_order_the_times_of_events_change_no_column(family, clock):
    history = replace(shared_market(), clock=clock)
    stretched = with_events(history, time=history.events.time**2)
    np.testing.assert_equal(*(every_pair(family, h, paid=PAID) for h in (history, stretched)))


@pytest.mark.parametrize(("family", "clock"), families_on(Steps()))
def test_a_private_opening_changes_no_column_of_another_user(family, clock):
    history = replace(shared_market(), clock=clock)
    known = len(history.events)

    def others_columns(*opening):
        events = history.events.take(np.r_[:known, : len(opening)])
        events.user[known:], events.item[known:], events.time[known:] = NEWCOMER, opening, 99
        opened = replace(history, events=events, prefix_events=len(opening), learn_from_test=False)
        return {name: c[:NEWCOMER] for name, c in every_pair(family, opened, paid=PAID).items()}

    np.testing.assert_equal(others_columns(0, 3), others_columns(1, 1, 4, UNSOLD[0]))


@every_family
def test_fitting_and_describing_leave_the_shared_history_as_it_was(family):
    used, fresh = (
        with_side_tables(with_showings(rich_market())),
        with_side_tables(with_showings(rich_market())),
    )
    every_pair(family, used, paid=PAID)
    assert used.fingerprint == fresh.fingerprint
    assert (used.bought != fresh.bought).nnz == 0
    assert_array_equal(used.sequences.steps_ago, fresh.sequences.steps_ago)
    assert_array_equal(used.recent_sales, fresh.recent_sales)


@every_family
@pytest.mark.parametrize("number", [0, -5, np.nan])
def test_one_item_and_blank_tables_give_no_infinity(family, number):
    numbers = {"n": np.full(2, number, float)}
    users = entities(2, {"likes": [[], []]}, numbers=numbers, created=np.array([5, np.nan]))
    items = entities(1, {"topic": [[]]}, {"about": [""]})
    items = replace(items, numbers={"price": np.full(1, number, float)})
    roles = Roles(price="price", interests="likes")
    history = history_of([(0, 0, 99)], users, items, repeats=True, roles=roles)
    history = with_showings(with_events(history, rating=np.full(1, number, float)))
    assert not any(np.isinf(column).any() for column in every_pair(family, history).values())
