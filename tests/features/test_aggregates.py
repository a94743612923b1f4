"""The aggregates, against a brute-force filter of each table for each pair."""

import re
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.stats import rankdata

from shortlist.competition.clocks import Steps
from shortlist.competition.history import Roles
from shortlist.competition.requests import Requests
from shortlist.competition.side_spec import SideTableSpec
from shortlist.competition.side_tables import SideTable
from shortlist.competition.table import NEGATIVES, TEST_IMPRESSIONS, Table, concat
from shortlist.features import aggregates, keyed_tables
from shortlist.features.aggregates import Aggregates
from shortlist.features.feature import Pairs
from tests.models.histories import entities, history_of

USERS, ITEMS, SPAN = 5, 6, 7
BRAND = np.arange(ITEMS) % 2


@pytest.fixture(autouse=True)
def short_spans(monkeypatch):
    for name in "SPANS", "LIFT_SPANS", "MEAN_SPANS":
        monkeypatch.setattr(aggregates, name, (SPAN,))


def drawn(seed, count=80, days=(0, 30)):
    """With many equal times, and gaps in the number."""
    rng = np.random.default_rng(seed)
    ids = {"user": rng.integers(USERS - 1, size=count), "item": rng.integers(ITEMS - 1, size=count)}
    stars, page = rng.choice([1, 2, 5, np.nan], count), rng.choice(["home", "cart"], count)
    return pd.DataFrame(
        ids | {"time": 1.0 * rng.integers(*days, count), "stars": stars, "page": page}
    )


def with_views(views, **more):
    items = entities(ITEMS, {"brand": [["ab"[brand]] for brand in BRAND]})
    roles = Roles(has_context=True, request_time=True)
    history = history_of([(0, 0, 1)], entities(USERS + 1), items, roles=roles, **more)
    keys = (pd.Categorical(e.ids[views[c]]) for c, e in [("user", history.users), ("item", items)])
    columns = {"stars": views.stars.to_numpy()}, {"page": pd.Categorical(views.page)}
    spec = SideTableSpec(
        file="views", user="user", item="item", time="time", numbers=["stars"], categories=["page"]
    )
    table = SideTable("views", spec, Table(*keys, views.time.to_numpy(), *columns))
    return replace(history, side_tables={"views": table})


def columns_at(history, moment, family=None):
    pairs = Pairs.of_all(np.arange(USERS), np.arange(ITEMS))
    pairs = replace(pairs, requests=Requests(pairs.users, time=np.full(USERS, float(moment))))
    return (family or Aggregates().fit(history)).columns(pairs)


def by_brute_force(name, views, user, item, moment, *, later):
    pattern = r"side_views_(user_item_brand|user_item|user|item)_(.+?)(?:_(last|next)_\d+)?"
    key, summary, span = re.fullmatch(pattern, name).groups()
    before, after = views[views.time < moment], views[views.time > moment]
    rows = views if later else before
    if span == "last":
        rows = before[before.time >= before.time.nlargest(SPAN).min()]
    if span == "next":
        rows = after[after.time <= after.time.nsmallest(SPAN).max()]

    def own(rows):
        same = rows.item == item if key != "user_item_brand" else BRAND[rows.item] == BRAND[item]
        return rows[((rows.user == user) | (key == "item")) & (same | (key == "user"))]

    chance = (rows.user == user).sum() * (BRAND[rows.item] == BRAND[item]).sum() / max(len(rows), 1)
    return {
        "count": len(own(rows)),
        "share": len(own(rows)) / max(len(rows), 1),
        "lift": np.log((len(own(rows)) + 1) / (chance + 1)),
        "stars_mean": own(rows).stars.mean(),
        "page_cart_mean": (own(rows).page == "cart").mean(),
        "page_home_mean": (own(rows).page == "home").mean(),
        "since_first": moment - own(before).time.min(),
        "since_last": moment - own(before).time.max(),
        "until_next": own(after).time.min() - moment,
        "until_last": own(views).time.max() - moment,
    }[summary]


@pytest.mark.slow
@pytest.mark.parametrize("later", [None, True])
@pytest.mark.parametrize("moment", [0, 13, 40])
def test_every_column_is_its_summary_of_the_rows_that_a_request_may_see(moment, later):
    views = drawn(0)
    columns = columns_at(with_views(views, learn_from_test=later), moment)
    names = [name for name in columns if name.startswith("side_views")]
    assert len(names) == (39 if later else 26)
    for name in names:
        pairs = [(0, 0), (1, 3), (3, 2), (2, ITEMS - 1), (USERS - 1, 1)]
        expected = [by_brute_force(name, views, *pair, moment, later=later) for pair in pairs]
        found = [columns[name][user * ITEMS + item] for user, item in pairs]
        assert_allclose(found, expected, rtol=1e-5, atol=1e-6, err_msg=name)


@pytest.mark.parametrize("seed", range(10))
def test_no_row_at_or_after_a_request_changes_a_column(seed):
    moment, earlier = 15, drawn(seed, days=(0, 15))
    first, second = (
        columns_at(with_views(pd.concat([earlier, drawn(own, own, (moment, 18))])), moment)
        for own in (1, 50 + seed)
    )
    np.testing.assert_equal(first, second)


def test_values_that_only_the_tests_days_have_choose_no_column():
    """Forty pages would leave the six commonest too few of the rows to be kinds."""
    history = with_views(earlier := drawn(0))
    later = drawn(1, days=(history.end, history.end + 5)).assign(page=[*map(str, range(40))] * 2)
    first = columns_at(history, history.end)
    assert "side_views_item_page_cart_mean" in first
    np.testing.assert_equal(first, columns_at(with_views(pd.concat([earlier, later])), history.end))


def test_a_wide_tables_later_numbers_get_one_column_each(monkeypatch):
    history = with_views(drawn(0))
    every = columns_at(history, 20)
    monkeypatch.setattr(keyed_tables, "MAX_NUMBERS", 0)
    history.release()
    stars = {name: column for name, column in columns_at(history, 20).items() if "stars" in name}
    name = "side_views_user_item_stars_mean"
    np.testing.assert_equal(stars, {name: every[name]})


def test_unused_columns_are_skipped_and_the_others_stay_as_they_were():
    history = with_views(drawn(0))
    family = Aggregates().fit(history)
    every = columns_at(history, 20, family)
    kept = [*every][::3]
    some = columns_at(history, 20, family.without(every.keys() - kept))
    np.testing.assert_equal(some, {name: every[name] for name in kept})


def test_a_column_says_its_table_keys_and_span():
    family = Aggregates().fit(with_views(drawn(0)))
    assert family.meaning("side_views_user_item_count_last_7") == (
        "the count of the rows for the user and the item in the table views, among its last 7 "
        "before the request"
    )


@pytest.mark.parametrize(
    ("allowed", "counts"), [(False, [1, 1, 0]), (None, [1, 1, 2]), (True, [1, 4, 2])]
)
def test_the_tests_impressions_count_as_the_rules_allow(allowed, counts):
    def shown(*rows):
        item, time = np.array(rows).T
        return Table(np.zeros(len(rows), int), item, 1.0 * time)

    test = shown((2, 5), (2, 6), (1, 7), (1, 8), (1, 9))
    history = with_views(drawn(0), learn_from_test=allowed)
    history = replace(history, tables={NEGATIVES: shown((1, 1)), TEST_IMPRESSIONS: test})
    columns = columns_at(history, 7)
    assert_array_equal(columns["impressions_user_item_count"][:3], counts)
    places = rankdata([*counts, 0, 0, 0])
    assert_allclose(columns["impressions_user_item_count_rank"][:ITEMS], (places - 0.5) / ITEMS)


def test_a_session_sees_the_prefixes_from_before_its_own_last_event():
    history = history_of([(0, 0, 1), (0, 1, 2)], entities(4), entities(3), Steps())
    prefixes = Table(np.array([1, 2, 1]), np.array([2, 1, 0]), np.array([3.0, 4, 4]))
    history = replace(history, events=concat([history.events, prefixes]), prefix_events=3)
    columns = Aggregates().fit(history).columns(Pairs.of_all(np.array([2]), np.arange(3)))
    assert_allclose(columns["log_item_share"], [1 / 3] * 3)
    assert_allclose(columns["log_item_since_last"], [3, 2, 1])
    assert_allclose(columns["log_last_item_item_lift"], [0, 0, 0])


def test_an_item_gets_the_mean_inverse_length_of_the_lists_that_it_was_shown_in():
    user, item, time = np.array(
        [(0, 1, 1), (1, 1, 1), (1, 2, 2), (1, 3, 2), (1, 1, 2), (1, 2, 9)]
    ).T
    history = replace(with_views(drawn(0)), tables={NEGATIVES: Table(user, item, 1.0 * time)})
    means = columns_at(history, 9)["impressions_item_inverse_list_length_mean"]
    assert_allclose(means[:5], [1 / 2, (1 / 2 + 1 + 1 / 3) / 3, 1 / 3, 1 / 3, np.nan], rtol=1e-6)
