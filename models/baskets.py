"""Co-occurrence counts of items that are a few steps apart in a user's sequence.

A step is one event or basket.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import sparse

from shortlist.competition.arrays import Bools, Floats, Ints, changes
from shortlist.competition.history import History
from shortlist.features.matrix.nearest import nearest_in_rows
from shortlist.features.matrix.product import product
from shortlist.features.matrix.sparse import row_sums_at

# A basket of n items has n² pairs, so only the latest steps are used, up to this many pairs.
MAX_PAIRS = 100_000_000
# Larger baskets are skipped, as they say little about any pair of their items.
MAX_BASKET = 500
# The floor of a pair's time decay.
LEAST_CLOSENESS = 0.25


@dataclass(frozen=True)
class Baskets:
    """The steps of all users but bots, sorted by user and then by time.

    An item counts 1 / √size in its step. A link leads from a source item to a target item.
    """

    sources: sparse.csr_array  # (items, steps)
    targets: sparse.csr_array  # (steps, items)
    user: Ints  # (steps,)
    time: Floats  # (steps,)

    @classmethod
    def of(cls, history: History, max_events: int, half_life: float | None = None) -> Self:
        """With a `half_life`, a target is weighted by its recency and its kind of event."""
        events = history.events
        own, begins = _usable_events(history, max_events)
        starts = np.append(np.flatnonzero(begins), len(own)).astype(np.int32)
        sizes, shape = np.diff(starts), (len(starts) - 1, len(history.items))
        weights = np.repeat(sizes.astype(np.float32) ** -0.5, sizes)
        targets = sparse.csr_array((weights, events.item[own], starts), shape=shape)
        sources = targets.T.tocsr()
        if half_life is not None:
            targets.data *= history.kind_weights_of(own)
            targets.data *= history.freshness(half_life, own)
        sources.sum_duplicates()
        targets.sum_duplicates()
        firsts = own[begins]
        return cls(sources, targets, events.user[firsts], events.time[firsts])

    def damp(self, alpha: float, beta: float) -> None:
        """Divide sources by their item's count^alpha and targets by count^beta, in place."""
        steps = np.diff(self.sources.indptr)
        counts = steps.clip(1).astype(np.float32)
        self.sources.data *= np.repeat(counts**-alpha, steps)
        self.targets.data *= (counts**-beta)[self.targets.indices]

    def usual_pause(self) -> float | None:
        """The median days between a user's consecutive steps; None without times."""
        pauses = np.diff(self.time)
        pauses = pauses[(self.user[1:] == self.user[:-1]) & (pauses > 0)]
        return float(np.median(pauses, overwrite_input=True)) if len(pauses) else None

    def links(
        self, distances: Sequence[int], n: int, pause: float | None = None
    ) -> sparse.csr_array:
        """(items, items) each item's top `n` co-occurrences, at these `distances` in steps.

        A negative distance looks back. A pair's weight is 1 / distance, with a time decay whose
        half-life is `pause` days.
        """

        def rows(items: slice) -> sparse.csr_array:
            steps = self._shifted(self.sources[items], np.array(distances, np.int32), pause)
            return product(steps, self.targets)

        return nearest_in_rows(rows, self._pairs(distances), n)

    def _pairs(self, distances: Sequence[int]) -> Floats:
        """(items,) an estimate of the pairs that each item is the source of."""
        sizes, near = np.diff(self.targets.indptr), np.zeros(len(self.user), np.float32)
        for distance in distances:
            near += np.roll(sizes, -distance)
        return row_sums_at(self.sources, near)

    def _shifted(
        self, steps: sparse.csr_array, distances: Ints, pause: float | None
    ) -> sparse.csr_array:
        """For each entry of (rows, steps), the same user's steps at these distances from it."""
        here = steps.indices[:, None]
        there = (here + distances).clip(0, len(self.user) - 1)
        exists = (there - here == distances) & (self.user[there] == self.user[here])
        weights = exists * steps.data[:, None] / np.abs(distances).clip(1).astype(np.float32)
        if pause is not None:
            pauses = (np.abs(self.time[there] - self.time[here]) / pause).astype(np.float32)
            weights *= LEAST_CLOSENESS + (1 - LEAST_CLOSENESS) * np.exp2(-pauses)
        entries = weights.ravel(), there.ravel(), steps.indptr * len(distances)
        shifted = sparse.csr_array(entries, shape=steps.shape)
        shifted.eliminate_zeros()
        return shifted


def _usable_events(history: History, max_events: int) -> tuple[Ints, Bools]:
    """The latest events without bots', sorted by user, and whether each starts a step."""
    sequences, events = history.sequences, history.events
    recent = sequences.event >= len(events) - max_events
    own = sequences.event[recent]
    begins = changes(events.user[own]) | changes(sequences.steps_ago[recent])
    sizes = np.diff(np.flatnonzero(begins), append=len(own)).astype(np.int32)
    sizes = np.repeat(sizes, sizes)
    usable = history.not_bot[events.user[own]] & (sizes <= MAX_BASKET)
    if sizes.sum(where=usable) > MAX_PAIRS:
        pairs = np.zeros(len(events), np.int32)
        pairs[own] = sizes * usable
        within_limit = np.cumsum(pairs[::-1], dtype=np.int64)[::-1] <= MAX_PAIRS
        usable &= within_limit[own]
    return own[usable], changes(np.cumsum(begins, dtype=np.int32)[usable])
