"""Users' steps as baskets of items, and the links between items that are a few steps apart."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import sparse

from shortlist.competition.arrays import Bools, Floats, Ints
from shortlist.competition.events import changes
from shortlist.competition.history import History
from shortlist.features.nearest import nearest_in_rows

# A basket's pairs grow as its square, so only the latest steps with this many pairs are used.
MAX_PAIRS = 100_000_000
# A basket of more items than this says next to nothing of any two of them.
MAX_BASKET = 500
# However long the pause between two steps, they keep this much of their weight.
LEAST_CLOSENESS = 0.25


@dataclass(frozen=True)
class Baskets:
    """The crowd's steps, each user's together and the oldest first."""

    items: sparse.csr_array  # (steps, items) 1 / √size for each item of the step
    weights: sparse.csr_array  # the same, times the kind's weight and the freshness
    user: Ints  # (steps,)
    time: Floats  # (steps,)

    @classmethod
    def of(cls, history: History, half_life: float, max_events: int) -> Self:
        events = history.events
        own, begins = _usable_events(history, max_events)
        starts = np.append(np.flatnonzero(begins), len(own)).astype(np.int32)
        sizes = np.diff(starts)
        damped = np.repeat(sizes.astype(np.float32) ** -0.5, sizes)
        weights = (damped * history.emphasis(own)).astype(np.float32)
        weights *= history.freshness(half_life, own)

        def matrix(values: Floats) -> sparse.csr_array:
            shape = len(sizes), len(history.items)
            made = sparse.csr_array((values, events.item[own], starts.copy()), shape=shape)
            made.sum_duplicates()
            return made

        firsts = own[begins]
        return cls(matrix(damped), matrix(weights), events.user[firsts], events.time[firsts])

    def usual_pause(self) -> float | None:
        """In days, the median from one of a user's steps to the next; None without times."""
        pauses = np.diff(self.time)
        pauses = pauses[(self.user[1:] == self.user[:-1]) & (pauses > 0)]
        return float(np.median(pauses, overwrite_input=True)) if len(pauses) else None

    def links(
        self,
        sources: sparse.csr_array,
        targets: sparse.csr_array,
        distances: Sequence[int],
        *,
        n: int,
        pause: float | None = None,
    ) -> sparse.csr_array:
        """(items, items) the `n` items that most often come these `distances` after each.

        `sources` is (items, steps) and `targets` (steps, items). A negative distance looks back.
        A pair counts 1 / distance, and is halved with every `pause` days between its steps.
        """
        sizes, items_near = np.diff(targets.indptr), np.zeros(len(self.user), np.float32)
        for distance in distances:
            items_near += np.roll(sizes, -distance)

        def rows(items: slice) -> sparse.csr_array:
            return self._shifted(sources[items], np.array(distances, np.int32), pause) @ targets

        return nearest_in_rows(rows, sources.sign() @ items_near, n)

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
    """The latest events of the crowd, user after user, and which of them begin a step."""
    sequences, events = history.sequences, history.events
    recent = sequences.event >= len(events) - max_events
    own = sequences.event[recent]
    begins = changes(events.user[own]) | changes(sequences.steps_ago[recent])
    sizes = np.diff(np.flatnonzero(begins), append=len(own)).astype(np.int32)
    sizes = np.repeat(sizes, sizes)
    usable = history.crowd[events.user[own]] & (sizes <= MAX_BASKET)
    if sizes.sum(where=usable) > MAX_PAIRS:
        pairs = np.zeros(len(events), np.int32)
        pairs[own] = sizes * usable
        within_limit = np.cumsum(pairs[::-1], dtype=np.int64)[::-1] <= MAX_PAIRS
        usable &= within_limit[own]
    return own[usable], changes(np.cumsum(begins, dtype=np.int32)[usable])
