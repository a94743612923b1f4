"""The items whose columns match a request's, such as those in the country that it asks for.

Counts of past choices can't propose an item that nobody has chosen under that value yet.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import sparse

from shortlist.competition.arrays import Floats, Ints
from shortlist.competition.history import History
from shortlist.competition.requests import Requests
from shortlist.features import cells
from shortlist.features.matching import Match, Matches
from shortlist.features.matrix.best import top_per_row
from shortlist.features.matrix.sparse import row_shares, scale_rows
from shortlist.features.store import Store

# A value proposes at most this many items, and a number this many on each side of it.
BY_VALUE, BY_NUMBER = 300, 15


@dataclass(frozen=True)
class MatchedItems:
    by_token: dict[Match, sparse.csr_array]  # (hashes, items) the best sellers that have each
    by_number: dict[Match, tuple[Floats, Ints]]  # the ascending numbers, and their items
    item_ids: list[str]

    @classmethod
    def of(cls, history: History, store: Store) -> Self | None:
        """None if nothing matches, or if the requests give their own candidates."""
        if history.test_impressions is not None or not (matches := Matches.of(history, store)):
            return None
        items = np.arange(len(history.items))
        columns = cells.of_candidates(history, items)
        weights = (history.recent_sales + 1) * history.available

        def best_sellers(name: str) -> sparse.csr_array:
            by_token = scale_rows(cells.tokens(columns[name]()), weights).T.tocsr()
            return row_shares(top_per_row(by_token, BY_VALUE))

        def in_order(name: str) -> tuple[Floats, Ints]:
            numbers = np.where(history.available, np.asarray(columns[name]()), np.nan)
            order = np.argsort(numbers, kind="stable")[: np.count_nonzero(~np.isnan(numbers))]
            return numbers[order], order

        return cls(
            {match: best_sellers(match.candidate) for match in matches.equal if match.fit > 0},
            {match: in_order(match.candidate) for match in matches.near if match.fit > 0},
            matches.item_ids,
        )

    def scores(self, history: History, requests: Requests) -> sparse.csr_array:
        """(requests, items) summed over the matches, each weighted by its fit."""
        columns = cells.of_requests(history, requests, self.item_ids)
        total = sparse.csr_array((len(requests), len(history.items)), dtype=np.float32)
        for match, items in self.by_token.items():
            total += match.fit * row_shares(cells.tokens(columns[match.request]()) @ items)
        for match, (numbers, order) in self.by_number.items():
            asked, steps = np.asarray(columns[match.request]()), np.arange(-BY_NUMBER, BY_NUMBER)
            places = np.searchsorted(numbers, asked)[:, None] + steps
            rows, step = np.nonzero(
                (places >= 0) & (places < len(order)) & ~np.isnan(asked)[:, None]
            )
            nearness = 1 / np.abs(steps[step] + 0.5), (rows, order[places[rows, step]])
            total += match.fit * row_shares(sparse.csr_array(nearness, total.shape, np.float32))
        return total
