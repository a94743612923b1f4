"""The rating to expect before tastes are compared.

baseline(u, i) = mean + offset(u) + offset(i)
"""

import numpy as np

from shortlist.competition.arrays import Floats, Ints
from shortlist.explore.rating.ratings import RatingPredictor, Ratings

# An offset counts this many made-up ratings of no deviation, so one or two real ones say little.
DAMPING = 10
ROUNDS = 10


def fit_baseline(train: Ratings) -> RatingPredictor:
    mean, (users, items) = train.value.mean(), train.shape
    user_offset: Floats = np.zeros(users)
    for _ in range(ROUNDS):
        item_offset = offsets(train.item, train.value - mean - user_offset[train.user], items)
        user_offset = offsets(train.user, train.value - mean - item_offset[train.item], users)
    return lambda user, item: mean + user_offset[user] + item_offset[item]


def offsets(owner: Ints, deviation: Floats, owners: int) -> Floats:
    """(owners,) the damped mean of each one's deviations."""
    return np.bincount(owner, deviation, owners) / (np.bincount(owner, minlength=owners) + DAMPING)
