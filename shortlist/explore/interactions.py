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


@dataclass(frozen=True)
class Interactions:
    """Distinct pairs, sorted by user and then item. Every user and item is in at least one."""

    users: pd.Index
    items: Entities
    user: Ints  # (pairs,)
    item: Ints  # (pairs,)
    rating: Floats  # (pairs,) the latest one given; NaN if there is none
    time: Floats | None  # (pairs,) of the latest event

    @classmethod
    def of(cls, competition: Competition) -> Self:
        log = competition.log
        users, items = log.user.remove_unused_categories(), log.item.remove_unused_categories()
        width = len(items.categories)
        keys = users.codes.astype(np.int64) * width + items.codes
        pairs, pair = np.unique(keys, return_inverse=True)
        time = np.zeros(len(log)) if log.time is None else log.time
        rating = np.full(len(pairs), np.nan)
        if log.rating is not None:
            rated = np.flatnonzero(~np.isnan(log.rating))
            last = rated[time[rated] == _latest(pair[rated], time[rated], len(pairs))[pair[rated]]]
            # Ratings that time can't put in order are averaged, so the file's order has no say.
            counts = np.bincount(pair[last], minlength=len(pairs))
            totals = np.bincount(pair[last], log.rating[last], len(pairs))
            np.divide(totals, counts, out=rating, where=counts > 0)
        return cls(
            users.categories,
            competition.items.reindex(items.categories),
            user=pairs // width,
            item=pairs % width,
            rating=rating,
            time=None if log.time is None else _latest(pair, time, len(pairs)),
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


def _latest(pair: Ints, time: Floats, pairs: int) -> Floats:
    latest = np.full(pairs, -np.inf)
    np.maximum.at(latest, pair, time)
    return latest
