"""Random numbers from hashes of ids, so that no cut depends on a seed or on the order of rows."""

import numpy as np
import pandas as pd

from shortlist.competition.arrays import Floats, Ints

# Of k-fold cross-validation.
N_FOLDS = 5


def id_hashes(ids: pd.Index | list[str]) -> Ints:
    """(ids,) uint64, the same in every process."""
    return pd.util.hash_array(np.asarray(ids, object), categorize=False)


def uniform(number: int, *keys: Ints) -> Floats:
    """For each combination of `keys`, a draw from (0, 1). Each fold `number` has its own draws."""
    mixed = np.full(len(keys[0]), number + 1, np.int64).astype(np.uint64)
    for key in keys:
        mixed = pd.util.hash_array(pd.util.hash_array(mixed) ^ key.astype(np.uint64))
    return ((mixed >> np.uint64(12)) + 0.5) / 2.0**52


def part_of(ids: pd.Index) -> Ints:
    """(ids,) the number of the fold that hides each, in k-fold cross-validation."""
    return (uniform(0, id_hashes(ids)) * N_FOLDS).astype(int)
