"""Names for the arrays that travel between packages, and helpers for those of row numbers."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Ints: TypeAlias = NDArray[np.integer[Any]]
Floats: TypeAlias = NDArray[np.floating[Any]]
Bools: TypeAlias = NDArray[np.bool_]

# Fills the end of a row of item numbers that is shorter than its array is wide.
NO_ITEM = -1


def occurring(numbers: Ints, size: int) -> Bools:
    """(size,) which of the numbers below `size` are among `numbers`."""
    occurs = np.zeros(size, bool)
    occurs[numbers] = True
    return occurs


def slots_of(lengths: Ints) -> Ints:
    """0, 1, ... up to each length in turn."""
    return np.arange(lengths.sum()) - np.repeat(np.cumsum(lengths) - lengths, lengths)


def places(group: Ints) -> Ints:
    """(values,) each value's position within its group (`cumcount`), for an ascending `group`."""
    return slots_of(np.bincount(group))


def changes(values: NDArray[Any]) -> Bools:
    """Which entries differ from the one before. The first does."""
    differs = np.ones(len(values), bool)
    differs[1:] = values[1:] != values[:-1]
    return differs
