"""Features laid out as (users, items) tables."""

from dataclasses import replace

import numpy as np
import pandas as pd

from shortlist.competition.requests import Requests
from shortlist.competition.side_spec import SideTableSpec
from shortlist.competition.side_tables import SideTable
from shortlist.competition.table import NEGATIVES, TEST_IMPRESSIONS, Table, no_ids, undated
from shortlist.competition.text import text_index
from shortlist.features.feature import Pairs
from tests.models.histories import market


def every_pair(family, history, **context):
    row, item = np.indices(history.shape).reshape(2, -1)
    users = np.arange(len(history.users))
    known = Requests(users, context, id=None if history.test_impressions is None else users)
    columns = family().fit(history).columns(Pairs(known, row, item))
    return {name: column.reshape(history.shape) for name, column in columns.items()}


def tastes(history):
    """(users, items) each user's events, halved with every four windows of age."""
    weights, events = np.zeros(history.shape), history.events
    emphasis = np.ones(len(events))
    if events.kind is not None:
        clicks, orders = np.bincount(events.kind[events.kind >= 0])
        emphasis[events.kind == 1] = np.sqrt(clicks / orders)
    np.add.at(weights, (events.user, events.item), emphasis * 0.5 ** ((100 - events.time) / 40))
    return weights


def rich_market():
    """With every kind of column that a family can use, and gaps in each."""
    history, rng = market(repeats=True), np.random.default_rng(1)
    count = len(history.events)
    events = replace(
        history.events,
        numbers={"paid": rng.choice([-1, 2, 5, np.nan], count)},
        categories={"channel": rng.integers(-1, 3, count)},
        rating=rng.choice([1, 4, 5, np.nan], count),
        kind=rng.choice([-1, 0, 0, 0, 1], count),
    )
    users = replace(
        history.users,
        created=np.append(rng.uniform(40, 110, 81), np.nan),
        numbers={"height": np.append(rng.integers(150, 200, 81), np.nan)},
    )
    items = replace(history.items, dates={"published": rng.choice([65, 104, np.nan], 30)})
    return replace(history, events=events, users=users, items=items, kinds=("click", "order"))


def with_showings(history):
    """Beside each event another item was ignored, and each user is now shown some, undated."""
    events, rng = history.events, np.random.default_rng(2)
    ignored, pending = (
        replace(events, item=rng.integers(len(history.items), size=len(events))) for _ in range(2)
    )
    pending = replace(pending, time=np.full(len(events), np.nan), request=events.user)
    values = {name: text_index(["a", "b", "c"]) for name in events.categories}
    ids = history.users.ids
    return replace(
        history,
        tables={NEGATIVES: ignored, TEST_IMPRESSIONS: pending},
        event_values=values,
        request_ids=ids,
    )


def with_side_tables(history):
    """Ratings of random pairs, and random friends."""
    rng = np.random.default_rng(3)
    user, friend = (pd.Categorical(rng.choice(history.users.ids[:-1], 200)) for _ in range(2))
    item = pd.Categorical(rng.choice(history.items.ids, 200))
    stars = SideTableSpec(file="stars", user="user", item="item", numbers=["stars"])
    pals = SideTableSpec(file="pals", user="user", friend="pal")
    tables = [
        SideTable("stars", stars, Table(user, item, undated(200), {"stars": rng.random(200)})),
        SideTable("pals", pals, Table(user, no_ids(200), undated(200), categories={"pal": friend})),
    ]
    return replace(history, side_tables={table.name: table for table in tables})
