"""Whole numbers that are codes, such as a destination's, and no amounts.

Events with the same code tend to have the same outcome, and those with the next code don't. An
amount, such as an age, says about as much of its neighbours as of itself.
"""

from collections.abc import Callable, Iterable
from dataclasses import replace

import numpy as np
import pandas as pd

from shortlist.competition.arrays import Bools, Floats, Ints
from shortlist.competition.entities import Category, Entities
from shortlist.competition.table import Events
from shortlist.competition.text import text_index

# Codes are judged on at most this many events.
MAX_EVENTS = 100_000
# Two values are a flag, which needs no encoding.
FEWEST_VALUES = 3
# An outcome must be this many times as common under its own value as under the neighbouring ones,
LEAST_LIFT = 1.1
# by this many standard errors.
LEAST_Z = 5.0
# A standard error needs this many independent owners.
FEWEST_OWNERS = 20


def with_codes(
    users: Entities, items: Entities, events: Events, negatives: Events | None, price: str | None
) -> tuple[Entities, Entities] | None:
    """With a category `NAME_code` for each number that is one, or None if none is.

    A user's code predicts the items that they take. An item's predicts who takes it, or how often
    it is taken when it is shown.
    """
    latest = events.take(slice(-MAX_EVENTS, None))

    def of_users(numbers: Floats) -> bool:
        return are_codes(numbers[latest.user], latest.item, latest.user)

    def of_items(numbers: Floats) -> bool:
        if are_codes(numbers[latest.item], latest.user, latest.item):
            return True
        if not negatives:
            return False
        shown = np.append(latest.item, negatives.item[-MAX_EVENTS:])
        some = np.random.default_rng(0).permutation(len(shown))
        shown, taken = shown[some], some < len(latest)
        return are_codes(numbers[shown], taken, shown, judged=taken)

    coded = (
        _with_categories(users, users.numbers, of_users),
        _with_categories(items, (name for name in items.numbers if name != price), of_items),
    )
    return None if coded[0] is users and coded[1] is items else coded


def _with_categories(
    table: Entities, names: Iterable[str], is_code: Callable[[Floats], bool]
) -> Entities:
    categories = {}
    for name in names:
        if name not in table.categories and is_code(table.numbers[name]):
            codes, distinct = pd.factorize(table.numbers[name])
            text = text_index([f"{number:.0f}" for number in distinct])
            labels = pd.Categorical(text).take(codes, allow_fill=True)
            categories[f"{name}_code"] = Category.of(np.arange(len(table)), labels, len(table))
    return replace(table, categories=categories | table.categories) if categories else table


def is_whole(numbers: Floats) -> bool:
    """Whether all that aren't NaN are whole."""
    return not (numbers > np.floor(numbers)).any()


def are_codes(
    numbers: Floats, outcomes: Ints | Bools, owners: Ints | None = None, judged: Bools | None = None
) -> bool:
    """Whether the (events,) numbers are whole, and predict the outcomes as only codes do.

    `owners` are the users or items that the numbers go with. One owner's events are alike whatever
    the number is, so an event is compared only with other owners'. Only `judged` events are scored.
    """
    if not is_whole(numbers):
        return False
    known = np.flatnonzero(~np.isnan(numbers))[-MAX_EVENTS:]
    distinct, value = np.unique(numbers[known], return_inverse=True)
    if len(distinct) < FEWEST_VALUES:
        return False
    outcome = pd.factorize(outcomes[known])[0]
    owner = known if owners is None else owners[known]
    owner = pd.factorize(owner.astype(np.int64) * len(distinct) + value)[0]
    # With spare places, so that the first and the last value have an empty neighbour.
    cell = outcome * (len(distinct) + 1) + value
    others = _counts(value, value) - _counts(owner, owner)
    own_cell = outcome * (int(owner.max()) + 1) + owner
    agreeing = _counts(cell, cell) - _counts(own_cell, own_cell)
    neighbours = _counts(value, value - 1) + _counts(value, value + 1)
    near = (_counts(cell, cell - 1) + _counts(cell, cell + 1)) / neighbours

    scored = (others > 0) & (True if judged is None else judged[known])
    if len(np.unique(owner[scored])) < FEWEST_OWNERS:
        return False
    same, near = agreeing[scored] / others[scored], near[scored]
    gains = same - near
    # Each pair of events is counted from both ends, which doubles the variance.
    error = np.sqrt(2 * (np.bincount(owner[scored], gains - gains.mean()) ** 2).sum())
    return bool(same.sum() > LEAST_LIFT * near.sum() and gains.sum() > LEAST_Z * error)


def _counts(keys: Ints, wanted: Ints) -> Ints:
    """(wanted,) how often each is among the keys."""
    codes, distinct = pd.factorize(keys)
    return np.append(np.bincount(codes), 0)[pd.Index(distinct).get_indexer(wanted)]
