"""The training sample: a history's latest events, which bounds the cost of a fit on a long log."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from pydantic import PositiveFloat, PositiveInt
from scipy import sparse

from shortlist.competition.arrays import Floats, Ints, changes
from shortlist.competition.history import PROFILE_EVENTS, History
from shortlist.competition.options import Options
from shortlist.features.matrix.sparse import rows_of

# Sparse models learn from this many of the latest events by default.
SPARSE_EVENTS = 10_000_000


class SampleSettings(Options):
    recent: bool = True
    """`false` ignores `half_life`."""
    half_life: PositiveFloat = 1.0
    """In training, an event this many windows old counts half. Needs a calendar."""
    max_items: PositiveInt | None = None
    """Propose only from this many recent best sellers.

    `als`, `bpr`, `svd`, `item2vec` and `word2vec` still score other sources' candidates.
    """
    max_events: PositiveInt = 2_000_000
    """Train on only this many of the latest events. All users are still served."""


@dataclass(frozen=True)
class LatestPurchases:
    """The latest purchases of some items. Every user in it has at least one."""

    users: Ints  # (users,) ascending
    items: Ints  # (items,)
    weights: sparse.csr_array  # (users, items) float32 in (0, 1]: the latest purchase's recency

    @classmethod
    def of(cls, history: History, settings: SampleSettings, items: Ints | None = None) -> Self:
        """Over `items`: by default all that have sold, the best sellers first."""
        if items is None:
            items = history.best_sellers()
        half_life = settings.half_life if settings.recent else np.inf
        weights = latest_purchases(history, half_life, settings.max_events)[:, items]
        users = np.flatnonzero(np.diff(weights.indptr))
        return cls(users, items, weights[users].sorted_indices())

    @property
    def bought(self) -> sparse.csr_array:
        """(users, items) ones."""
        return self.weights.sign()

    def freshness(self) -> Floats:
        """(items,) the mean recency weight of each item's purchases, smoothed towards 1."""
        return (self.weights.sum(axis=0) + 1) / (self.bought.sum(axis=0) + 1)


def latest_purchases(history: History, half_life: float, limit: int) -> sparse.csr_array:
    """(users, items) recency weights of the last `limit` events, without bots'.

    A pair gets the weight of its latest purchase.
    """
    events, own = history.events, latest_human_events(history, limit)
    starts = np.append(0, np.cumsum(np.bincount(events.user[own], minlength=len(history.users))))
    # Each user's events by item, so that those of one pair are together.
    by_pair = sparse.csr_array((own, events.item[own], starts.astype(np.int32)), history.shape)
    by_pair.sort_indices()
    firsts = np.flatnonzero(changes(by_pair.indices) | changes(rows_of(by_pair)))
    latest = np.maximum.reduceat(by_pair.data, firsts)
    weights = history.freshness(half_life, latest).astype(np.float32)
    pairs = events.user[latest], events.item[latest]
    return sparse.csr_array((weights, pairs), shape=history.shape)


def latest_human_events(history: History, limit: int) -> Ints:
    """Positions of the last `limit` events, by user: none of a bot, `PROFILE_EVENTS` at most."""
    sequences, count = history.sequences, len(history.events)
    oldest = (sequences.starts[1:] - PROFILE_EVENTS).astype(np.int32)
    first_kept = np.repeat(np.where(history.not_bot, oldest, count), sequences.lengths)
    kept = (np.arange(count, dtype=np.int32) >= first_kept) & (sequences.event >= count - limit)
    return sequences.event[kept]
