"""Weighted draws of items near a given item: how a planted taste becomes a purchase."""

import numpy as np

from shortlist.competition.arrays import Floats, Ints


class Urns:
    """One urn of weighted columns for each row of a matrix. A draw takes logarithmic time."""

    def __init__(self, weights: Floats) -> None:
        self._width = weights.shape[1]
        self._edges = np.append(0, np.cumsum(weights, dtype=np.float64))

    def draw(
        self, rng: np.random.Generator, rows: Ints, within: tuple[Ints, Ints] | None = None
    ) -> Ints:
        """A column for each of `rows`, from the span [first, stop), which must hold some weight."""
        first, stop = within or (0, self._width)
        offset = rows.astype(np.int64) * self._width
        low, high = self._edges[offset + first], self._edges[offset + stop]
        points = np.minimum(rng.uniform(low, high), np.nextafter(high, 0))
        return np.searchsorted(self._edges, points, side="right") - 1 - offset


class Shelves:
    """Nested sets of items, such as a teacher's, a subject's and the whole shop's.

    Each level labels the items, which are numbered so that the labels ascend.
    """

    def __init__(self, *levels: Ints) -> None:
        self._first = np.stack([np.searchsorted(level, level, "left") for level in levels])
        self._stop = np.stack([np.searchsorted(level, level, "right") for level in levels])

    def around(
        self, rng: np.random.Generator, items: Ints, chances: tuple[float, ...]
    ) -> tuple[Ints, Ints]:
        """The span of a shelf that holds each item, at a level drawn with `chances`."""
        level = rng.choice(len(chances), len(items), p=chances)
        return self._first[level, items], self._stop[level, items]
