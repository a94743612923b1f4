"""The columns of a feature family that depend only on the item."""

import numpy as np

from shortlist.features.feature import Columns, Feature, Pairs, as_matrix


def item_columns(feature: Feature) -> Columns:
    """(items,) the columns that vary by item, and are equal for the two most active users.

    An item that isn't available has NaN.
    """
    history = feature.history
    users = np.argsort(-np.bincount(history.events.user), kind="stable")[:2].astype(np.int32)
    items = np.flatnonzero(history.available).astype(np.int32)
    if history.seen.sum() < 2:
        return {}
    columns = feature.columns(Pairs.of_all(users, items))
    found = {}
    for name, values in zip(columns, as_matrix(columns, 2 * len(items)).T, strict=True):
        first, second = values.reshape(2, -1)
        if np.allclose(first, second, equal_nan=True) and len(np.unique(first)) > 1:
            found[name] = np.full(len(history.items), np.nan, np.float32)
            found[name][items] = first
    return found
