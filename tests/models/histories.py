"""Small histories to fit generators on."""

from dataclasses import replace
from itertools import product

import numpy as np
import pandas as pd
from scipy import sparse

from shortlist.competition.clocks import NoOrder, Steps, Window
from shortlist.competition.entities import Category, Entities
from shortlist.competition.history import History, Roles
from shortlist.competition.requests import Requests
from shortlist.competition.side_spec import SideTableSpec
from shortlist.competition.side_tables import SideTable
from shortlist.competition.table import Events, Table, no_ids, undated
from shortlist.competition.text import text_index

WINDOW = Window(100, 110)
TOPICS = {
    "guitar": ["guitar", "chord", "melody", "rhythm", "song", "scale"],
    "python": ["python", "code", "function", "variable", "loop", "test"],
    "baking": ["baking", "bread", "flour", "oven", "yeast", "cake"],
}
# In `market`: items nobody has bought, one not yet created, and two users who never bought.
UNSOLD, FUTURE, NEWCOMER, STRANGER = [27, 28], 29, 80, 81


def category(rows):
    values = text_index(sorted({value for row in rows for value in row}))
    members = np.array([values.isin(row) for row in rows], np.float32)
    return Category(values, sparse.csr_array(members.reshape(len(rows), len(values))))


def entities(count, categories=None, text=None, **facts):
    return replace(
        Entities.bare(text_index([f"{number:04}" for number in range(count)])),
        listed=np.ones(count, bool),
        categories={name: category(rows) for name, rows in (categories or {}).items()},
        text={name: text_index(cells) for name, cells in (text or {}).items()},
        **facts,
    )


def history_of(purchases, users, items, clock=WINDOW, **more):
    """From (user, item, time) triples."""
    user, item, time = np.array(sorted(purchases, key=lambda row: row[2])).reshape(-1, 3).T
    events = Events(user.astype(np.int32), item.astype(np.int32), time.astype(float))
    return History(events, users, items, clock, **more)


def in_steps(users, items, *, ordered=True, **more):
    """From each user's steps, the oldest first. A step is an item, or a basket's list of them."""
    rows = [
        (user, item, order)
        for user, steps in enumerate(users)
        for order, step in enumerate(steps)
        for item in np.atleast_1d(step)
    ]
    user, item, order = np.array(rows, np.int32).reshape(-1, 3).T
    events = Events(user, item, np.full(len(rows), np.nan), order=order.astype(float))
    clock = Steps() if ordered else NoOrder()
    return History(events, entities(len(users)), entities(items), clock, **more)


def with_events(history, **columns):
    return replace(history, events=replace(history.events, **columns))


def market(repeats=False):
    """80 buyers, who mostly keep to one of three topics, and 30 items."""
    rng = np.random.default_rng(0)
    names = list(TOPICS)
    purchases = [
        (user, item, rng.uniform(70, 100))
        for user in range(80)
        for item in [*(3 * rng.integers(9, size=rng.integers(1, 6)) + user % 3), rng.integers(27)]
    ]
    topics = [names[item % 3] for item in range(30)]
    items = entities(
        30,
        {"topic": [[topic] for topic in topics]},
        {"about": [" ".join(rng.choice(TOPICS[topic], 8)) for topic in topics]},
        numbers={"price": rng.choice([0, 10, 200, np.nan], 30)},
        created=np.where(np.arange(30) == FUTURE, 120.0, 60.0),
    )
    profiles = {
        "likes": [[names[user % 3], names[rng.integers(3)]] for user in range(81)] + [[]],
        "job": [[f"job{rng.integers(4)}"] if user % 5 else [] for user in range(81)] + [[]],
    }
    roles = Roles(price="price", meant_for="about", interests="likes")
    return history_of(purchases, entities(82, profiles), items, repeats=repeats, roles=roles)


def shop(purchases, users, items, repeats=False):
    """Everyone and everything is described alike, so only `purchases` tell them apart."""
    people = entities(users, {"likes": [["guitar"]] * users})
    things = entities(items, text={"about": ["guitar chord melody"] * items})
    return history_of(purchases, people, things, repeats=repeats, roles=Roles(interests="likes"))


def with_context(history):
    """Each event answers a request for its item's topic."""
    asked = history.events.categories | {"topic": history.events.item % 3}
    return replace(
        with_events(history, categories=asked),
        event_values=history.event_values | {"topic": text_index(list(TOPICS))},
        roles=replace(history.roles, has_context=True, request_categories=("topic",)),
    )


def with_timed_steps(history):
    """Requests for a next step, with times of their own. One that gives none sees every event."""
    return replace(history, clock=Steps(), roles=replace(history.roles, request_time=True))


def with_bios(history):
    """Each user's text names what they like, and their ids make the texts differ."""
    users = history.users
    likes = [users.categories_of(row).partition(";")[0][7:] for row in range(len(users))]
    bios = [like and f"{like} {id_}" for like, id_ in zip(likes, users.ids, strict=True)]
    return replace(history, users=replace(users, text={"bio": text_index(bios)}))


def side_table(name, history, rows, *, friends=False, **keys):
    """From (user, item or friend) pairs, or triples with a time. Numbers stand for their ids."""
    user, other, *time = zip(*rows, strict=True)

    def ids(values, known):
        cells = text_index([v if isinstance(v, str) else known.ids[v] for v in values])
        return pd.Categorical(cells)

    user, other = ids(user, history.users), ids(other, history.users if friends else history.items)
    keys |= {"friend" if friends else "item": "other", "time": "time" if time else None}
    when = np.array(time[0], float) if time else undated(len(user))
    links = Table(user, no_ids(len(user)), when, categories={"other": other})
    spec = SideTableSpec(file=name, user="user", **keys)
    return SideTable(name, spec, links if friends else Table(user, other, when))


def with_tables(history, *tables):
    return replace(history, side_tables={table.name: table for table in tables})


def with_wishes_and_friends(history):
    """All but the stranger are friends, and wish for every item or, the newcomer, the last few."""
    known = history.users.ids[history.users.listed].drop(f"{STRANGER:04}", errors="ignore")
    pairs = product(known, range(len(history.items)))
    wished = [(user, item) for user, item in pairs if int(user) < NEWCOMER or item > 20]
    wishes = side_table("wishes", history, wished)
    pals = side_table("pals", history, product(known, known), friends=True)
    return with_tables(history, wishes, pals)


def answer(generator, users):
    """Where requests have a context, each user asks for the topic that they keep to."""
    if not generator.reads_context:
        return generator.scores(users)
    topics = np.array([int(id_) % 3 for id_ in generator.history.users.ids[users]], np.int32)
    return generator.answer(Requests(users, categories={"topic": topics}))


def propose(generator, users, n):
    if not generator.reads_context:
        return generator.propose(users, n)
    return answer(generator, users).best(n, generator.history.barred(users)).items


def table(generator, users=None):
    """(users, items) all of a fitted generator's scores."""
    height, width = generator.history.shape
    users = np.arange(height) if users is None else np.asarray(users)
    scores = answer(generator, users).at(*np.indices((len(users), width)).reshape(2, -1))
    return scores.reshape(len(users), width)
