"""The row of a shown list that gives each candidate its own columns."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from shortlist.competition.arrays import Ints
from shortlist.competition.history import History
from shortlist.competition.table import Events
from shortlist.features.feature import Pairs


@dataclass(frozen=True)
class ImpressionRows:
    """An index of a history's test impressions. In a fold, those are of its hidden requests."""

    keys: Ints  # ascending: request × items + item
    first: Ints  # (keys,) the first impression of each

    @classmethod
    def of(cls, history: History) -> Self | None:
        if not (shown := history.test_impressions) or shown.request is None:
            return None
        keys = shown.request.astype(np.int64) * len(history.items) + shown.item
        return cls(*np.unique(keys, return_index=True))

    def at(self, pairs: Pairs, history: History) -> Events:
        """(pairs,) impressions. A pair that wasn't shown has blank numbers and categories."""
        shown, ids = history.test_impressions, pairs.requests.id
        assert shown is not None
        request = np.full(len(pairs), -1) if ids is None else ids[pairs.row]
        wanted = request.astype(np.int64) * len(history.items) + pairs.item
        places = np.searchsorted(self.keys, wanted).clip(max=len(self.keys) - 1)
        rows, found = shown.take(self.first[places]), (self.keys[places] == wanted) & (request >= 0)
        return replace(
            rows,
            numbers={name: np.where(found, c, np.nan) for name, c in rows.numbers.items()},
            categories={name: np.where(found, c, -1) for name, c in rows.categories.items()},
        )


def given_columns(history: History) -> tuple[list[str], list[str]]:
    """The numbers and the categories of the test impressions. One that the test lacks is blank."""
    if (shown := history.test_impressions) is None:
        return [], []
    return (
        [name for name, column in shown.numbers.items() if not np.isnan(column).all()],
        [name for name, codes in shown.categories.items() if (codes >= 0).any()],
    )
