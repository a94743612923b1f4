"""What every family of features must do, whatever it computes."""

from dataclasses import replace

import numpy as np
import pytest

from shortlist.competition.history import Roles, Window
from shortlist.features.families import FAMILIES
from shortlist.features.feature import Pairs
from tests.features.grids import every_pair, rich_market
from tests.models.histories import entities, history_of

pytestmark = [
    pytest.mark.parametrize("family", FAMILIES.values(), ids=FAMILIES),
    pytest.mark.filterwarnings("error::RuntimeWarning"),
]


@pytest.mark.parametrize("start", [60, 71, 90, 500])
def test_every_window_has_the_same_columns_even_one_with_no_history(family, start):
    history = rich_market()
    assert family.applies(history)
    other = every_pair(family, history.rewind(Window(start, start + 10)))
    assert list(other) == list(every_pair(family, history)) != []
    assert not any(np.isinf(column).any() for column in other.values())


@pytest.mark.parametrize("block", [[3], [81], [80, 7, 2], [81, 5, 81]])
def test_a_pairs_features_do_not_depend_on_its_block(family, block):
    history = rich_market()
    row, item = np.nonzero(np.random.default_rng(0).random((len(block), 30)) < 0.4)
    pairs = Pairs(np.array(block), row, item)
    whole = every_pair(family, history)
    for name, column in family().fit(history).columns(pairs).items():
        np.testing.assert_array_equal(column, whole[name][pairs.user, item], err_msg=name)


def test_a_block_without_candidates_gives_empty_columns(family):
    columns = family().fit(rich_market()).columns(Pairs(np.array([0]), np.arange(0), np.arange(0)))
    assert {len(column) for column in columns.values()} == {0}


def test_fitting_and_describing_leave_the_shared_history_as_it_was(family):
    used, fresh = rich_market(), rich_market()
    every_pair(family, used)
    assert used.fingerprint == fresh.fingerprint
    assert (used.bought != fresh.bought).nnz == (used.taste != fresh.taste).nnz == 0


@pytest.mark.parametrize("number", [0, -5, np.nan])
def test_one_item_and_blank_tables_give_no_infinity(family, number):
    numbers = {"n": np.full(2, number, float)}
    users = entities(2, {"likes": [[], []]}, numbers=numbers, created=np.array([5, np.nan]))
    items = entities(1, {"topic": [[]]}, {"about": [""]})
    items = replace(items, numbers={"price": np.full(1, number, float)})
    roles = Roles(price="price", interests="likes")
    history = history_of([(0, 0, 99)], users, items, repeats=True, roles=roles)
    assert not any(np.isinf(column).any() for column in every_pair(family, history).values())
