"""Whether a user's feature compares a request's candidates, as a rank within the list does.

Training keeps every positive and few negatives, so such a feature would give the labels away if it
saw only those. It gets whole lists instead. Any other is computed for the sample alone, which is
several times faster.
"""

from copy import copy

import numpy as np

from shortlist.features.feature import Columns, Feature, Pairs

# A feature is tried on this many lists of each fold.
TRIED_LISTS = 500


def with_whole_lists_if_needed(family: Feature, lists: Pairs) -> Feature:
    """With `reads_whole_lists` set if a value changes when half of the candidates are left out."""
    if family.reads_whole_lists or len(lists) == 0:
        return family
    lists = lists.take(lists.row <= np.unique(lists.row)[:TRIED_LISTS][-1])
    half = np.flatnonzero(np.random.default_rng(0).random(len(lists)) < 0.5)
    whole = {name: np.asarray(column)[half] for name, column in family.columns(lists).items()}
    if not changed_column(whole, family.columns(lists.take(half))):
        return family
    family = copy(family)
    family.reads_whole_lists = True
    return family


def changed_column(before: Columns, after: Columns) -> str | None:
    """The name of the first column that differs by more than rounding."""
    for name, values in before.items():
        if not np.allclose(values, after.get(name, np.nan), 1e-4, 1e-6, equal_nan=True):
            return name
    return None
