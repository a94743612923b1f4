"""Visits to a store of any size: sequences of items whose neighbours tell of each other.

The items stand in short aisles. A visitor takes items from one aisle, moves on to the next or jumps
elsewhere, and sometimes goes back to an item. Co-visitation can learn the aisles and their order.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import numpy as np

from shortlist.competition.arrays import Bools, Floats, Ints, slots_of
from shortlist.competition.simulated.shelves import Urns

AISLE_ITEMS = 20
TRAIN_SESSIONS_PER_TEST = 8  # as in OTTO's files
BLOCK_EVENTS = 1_000_000  # held in memory at once
ACTIVITY_SPREAD = 1.1  # of the logarithm of a visit's expected length
MAX_ACTIVITY = 45  # times the median, which keeps OTTO's longest sessions near its 500 events


@dataclass(frozen=True)
class Browsing:
    """The chances of what a visitor does at each step. Otherwise they stay in the aisle."""

    move_on: float
    jump: float
    go_back: float


@dataclass(frozen=True)
class Runs:
    """Consecutive runs of entries, such as the events of each visit. None is empty."""

    lengths: Ints  # (runs,)

    @cached_property
    def owner(self) -> Ints:
        """(entries,) the run that each is in."""
        return np.repeat(np.arange(len(self.lengths)), self.lengths)

    @cached_property
    def place(self) -> Ints:
        """(entries,) how many entries of its run come before each."""
        return slots_of(self.lengths)

    def running_total(self, values: Floats) -> Floats:
        """(entries,) the sum of the values before each entry in its run."""
        before = np.cumsum(values) - values
        return before - before[np.arange(len(values)) - self.place]


class Assortment:
    """Items numbered from 0 at random. With a `skew` of 0 all sell equally, and at 1 few do."""

    def __init__(self, rng: np.random.Generator, items: int, skew: float) -> None:
        self._aisles = -(-items // AISLE_ITEMS)
        self._shelved = rng.permutation(items)  # the items, aisle after aisle
        self._entrances = Urns(rng.lognormal(0, 1.5 * skew, (1, self._aisles)))
        appeal = np.arange(1, AISLE_ITEMS + 1) ** -float(skew)
        self._chances_in_aisle = appeal / appeal.sum()

    @property
    def aisle_of(self) -> Ints:
        """(items,)"""
        return np.argsort(self._shelved) // AISLE_ITEMS

    def browse(self, rng: np.random.Generator, visits: Runs, habits: Browsing) -> Ints:
        """(entries,) the item of each event."""
        count = len(visits.place)
        enters = (visits.place == 0) | (rng.random(count) < habits.jump)
        strolls = Runs(np.diff(np.flatnonzero(enters), append=count))
        entrance = self._entrances.draw(rng, np.zeros(len(strolls.lengths), int))
        moved = strolls.running_total(1.0 * (rng.random(count) < habits.move_on)).astype(int)
        aisle = (entrance[strolls.owner] + moved) % self._aisles
        spot = aisle * AISLE_ITEMS + rng.choice(AISLE_ITEMS, count, p=self._chances_in_aisle)
        item = self._shelved[spot % len(self._shelved)]

        steps_back = np.minimum(rng.geometric(0.5, count), visits.place)
        return item[np.arange(count) - steps_back * (rng.random(count) < habits.go_back)]


def draw_visits(
    rng: np.random.Generator, visits: int, events: int, shortest: int
) -> Iterator[tuple[int, Runs]]:
    """Blocks of visits of very unequal length, each with the number of its first visit."""
    blocks = min(-(-events // BLOCK_EVENTS), visits)
    for first, stop in pairwise(visits * block // blocks for block in range(blocks + 1)):
        share = events * stop // visits - events * first // visits
        activity = rng.lognormal(0, ACTIVITY_SPREAD, stop - first).clip(max=MAX_ACTIVITY)
        yield first, share_out(rng, share, activity, shortest)


def share_out(rng: np.random.Generator, entries: int, weights: Floats, shortest: int) -> Runs:
    """One run for each weight, with `entries` in all."""
    spare = entries - shortest * len(weights)
    return Runs(shortest + rng.multinomial(spare, weights / weights.sum()))


def cut_at_random(rng: np.random.Generator, visits: Runs) -> tuple[Runs, Bools]:
    """The first 1 to n − 1 events of each visit, and which events those are."""
    openings = Runs(rng.integers(1, visits.lengths))
    return openings, visits.place < openings.lengths[visits.owner]
