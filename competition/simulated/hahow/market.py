"""Who buys what, and when.

A user's taste is two favourite courses and a price habit. Each basket opens with a course near a
favourite (by its teacher, in its subject or its group) or with any course, on a day drawn from that
course's life cycle. It is filled with courses near the first that are on sale that day.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from shortlist.competition.arrays import Floats, Ints
from shortlist.competition.simulated.hahow.calendar import (
    DAYS,
    TEST_START,
    VALIDATION_START,
    object_ids,
)
from shortlist.competition.simulated.hahow.catalogue import Catalogue
from shortlist.competition.simulated.shelves import Shelves, Urns

BUYER_SHARE = 0.65
THRIFTY_SHARE = 0.25
# To the thrifty, a course's appeal is multiplied by FAIR_PRICE / its price, or by FREE_PULL.
FAIR_PRICE, BARGAIN_PRICE, FREE_PULL = 1_000, 500, 6
SECOND_FAVOURITE_SHARE = 0.15  # of baskets
# Negative binomial (n, p), for Hahow's 2.3 purchases a user and its long tail.
MORE_BASKETS, MORE_COURSES_IN_BASKET = (0.8, 0.45), (0.9, 0.45)
# Days from sign-up to the first purchase.
IMPULSE_DELAY, USUAL_DELAY, LONGEST_DELAY = 0.01, 450, 2_000
USERS_PER_REISSUED_ID = 5_000
# The chances of staying with the teacher, the subject or the group, or of looking anywhere.
LOYALTY = (0.2, 0.4, 0.3, 0.1)


@dataclass(frozen=True)
class Market:
    user_ids: pd.Index
    subjects: Ints  # (users, 2) each user's first and second favourite
    purchases: pd.DataFrame  # user and course numbers, and day; in order of time


def simulate_market(rng: np.random.Generator, catalogue: Catalogue, users: int) -> Market:
    renown = np.sqrt(catalogue.appeal.sum(1))
    favourites = rng.choice(len(catalogue), (users, 2), p=renown / renown.sum())
    purchases = _purchases(rng, catalogue, favourites)
    ids = object_ids(rng, _sign_ups(rng, purchases, users))
    return Market(ids, catalogue.subject[favourites], purchases)


def _purchases(rng: np.random.Generator, catalogue: Catalogue, favourites: Ints) -> pd.DataFrame:
    users = len(favourites)
    shelves = Shelves(
        catalogue.teacher, catalogue.subject, catalogue.group, np.zeros(len(catalogue), int)
    )
    habit = (rng.random(users) < THRIFTY_SHARE).astype(int)
    thrift = np.where(
        catalogue.price == 0, FREE_PULL, FAIR_PRICE / np.maximum(catalogue.price, BARGAIN_PRICE)
    )
    appeal = np.stack([catalogue.appeal.T, catalogue.appeal.T * thrift])  # habits, days, courses

    buys = rng.random(users) < BUYER_SHARE
    baskets = buys * (1 + rng.negative_binomial(*MORE_BASKETS, users))
    user = np.repeat(np.arange(users), baskets)
    favourite = favourites[user, (rng.random(len(user)) < SECOND_FAVOURITE_SHARE).astype(int)]
    first = Urns(appeal.sum(1)).draw(rng, habit[user], shelves.around(rng, favourite, LOYALTY))
    day = Urns(catalogue.appeal).draw(rng, first)
    time = day + rng.random(len(day))

    more_courses = rng.negative_binomial(*MORE_COURSES_IN_BASKET, len(user))
    basket = np.repeat(np.arange(len(user)), more_courses)
    others = Urns(appeal.reshape(-1, len(catalogue))).draw(
        rng, (habit[user] * DAYS + day)[basket], shelves.around(rng, first[basket], LOYALTY)
    )
    purchases = pd.DataFrame(
        {
            "user": np.append(user, user[basket]),
            "course": np.append(first, others),
            "day": np.append(time, time[basket]),
        }
    )
    purchases = purchases.sort_values("day", kind="stable")
    return purchases.drop_duplicates(["user", "course"], ignore_index=True)


def _sign_ups(rng: np.random.Generator, purchases: pd.DataFrame, users: int) -> Floats:
    """Half of the buyers sign up on the day of their first purchase, the others long before."""
    first = purchases.groupby("user")["day"].min().reindex(range(users)).to_numpy()
    arrival = np.where(np.isnan(first), rng.uniform(0, DAYS, users), first)
    minutes_before = np.maximum(arrival - rng.exponential(IMPULSE_DELAY, users), np.floor(arrival))
    long_before = arrival - np.minimum(rng.exponential(USUAL_DELAY, users), LONGEST_DELAY)
    sign_up = np.where(rng.random(users) < 0.5, minutes_before, long_before)

    # As in Hahow's files, a few accounts are younger than the split in which they buy.
    reissued = np.flatnonzero(first < VALIDATION_START)[: 2 + users // USERS_PER_REISSUED_ID]
    sign_up[reissued] = rng.uniform(VALIDATION_START, TEST_START, len(reissued))
    return sign_up
