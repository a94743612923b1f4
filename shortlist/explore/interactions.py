"""Who has which item: a log with its repeats folded into one entry for each user and item."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd
from scipy import sparse

from shortlist.competition.arrays import Floats, Ints
from shortlist.competition.competition import Competition
from shortlist.competition.entities import Entities
from shortlist.competition.table import Log


@dataclass(frozen=True)
class Interactions:
    """Distinct pairs, sorted by user and then item. Every user and item is in at least one."""

    users: pd.Index
    items: Entities
    user: Ints  # (pairs,)
    item: Ints  # (pairs,)
    rating: Floats  # (pairs,) the latest one given; NaN if there is none
    position: Floats | None  # (pairs,) of the latest event among its user's; None without order

    @classmethod
    def of(cls, competition: Competition) -> Self:
        log = competition.log
        users, items = log.user.remove_unused_categories(), log.item.remove_unused_categories()
        width = len(items.categories)
        keys = users.codes.astype(np.int64) * width + items.codes
        pairs, pair = np.unique(keys, return_inverse=True)
        position = positions(log)
        return cls(
            users.categories,
            competition.items.reindex(items.categories),
            user=pairs // width,
            item=pairs % width,
            rating=_latest_ratings(log, pair, len(pairs)),
            position=None if position is None else _latest(pair, position, len(pairs)),
        )

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.users), len(self.items)

    @cached_property
    def rated(self) -> Ints:
        """The pairs that have a rating."""
        return np.flatnonzero(~np.isnan(self.rating))

    @cached_property
    def bought(self) -> sparse.csr_array:
        """(users, items) ones."""
        return self.matrix(np.ones(len(self.user)))

    @cached_property
    def buyers(self) -> Ints:
        """(items,) how many users have each."""
        return np.bincount(self.item)

    def matrix(self, values: Floats) -> sparse.csr_array:
        """(users, items) holding one of `values` for each pair."""
        return sparse.csr_array((values, (self.user, self.item)), shape=self.shape)


def positions(log: Log) -> Floats | None:
    """(events,) what puts a user's events in order: the order column, or else the time."""
    return log.time if log.order is None and log.dated else log.order


def _latest_ratings(log: Log, pair: Ints, pairs: int) -> Floats:
    """Ratings that can't be put in order are averaged, so the order of the rows has no say."""
    ratings = np.full(pairs, np.nan)
    if log.rating is None:
        return ratings
    rated, position = ~np.isnan(log.rating), positions(log)
    pair, rating = pair[rated], log.rating[rated]
    if position is not None:
        is_latest = position[rated] == _latest(pair, position[rated], pairs)[pair]
        pair, rating = pair[is_latest], rating[is_latest]
    counts = np.bincount(pair, minlength=pairs)
    return np.divide(np.bincount(pair, rating, pairs), counts, out=ratings, where=counts > 0)


def _latest(pair: Ints, position: Floats, pairs: int) -> Floats:
    latest = np.full(pairs, -np.inf)
    np.maximum.at(latest, pair, position)
    return latest
