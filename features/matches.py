"""A request's columns against the candidate's, by equality and by difference.

The user's columns count as the request's, and the item's as the candidate's. `matching.py` finds
the pairs.
"""

from typing import ClassVar

import numpy as np

from shortlist.competition.history import History
from shortlist.features import cells
from shortlist.features.feature import Columns, Feature, Pairs
from shortlist.features.impression_rows import ImpressionRows
from shortlist.features.in_list import ranks
from shortlist.features.matching import Matches, may_match, own_columns
from shortlist.features.matrix.sparse import pair_dots


class ColumnMatches(Feature):
    name = "matches"
    generated = True
    meanings: ClassVar = {
        "*_equals_*": "1 if the request has the candidate's value, or the share that they agree in",
        "*_shared_with_*": "how many values the request's column shares with the candidate's",
        "*_minus_*": "the request's number less the candidate's, or the days between two dates",
        "*_distance_to_*_rank_in_list": "the share of the request's items that are nearer in this",
        "*_distance_to_*": "how far the candidate's number is from the request's",
    }

    @classmethod
    def applies(cls, history: History) -> bool:
        return may_match(history)

    def learn(self, history: History) -> None:
        self.matches = Matches.of(history, self.store)
        self.rows = ImpressionRows.of(history) if self.matches else None
        self.reads_whole_lists = bool(self.matches.near)

    def columns(self, pairs: Pairs) -> Columns:
        history, row, columns = self.history, pairs.row, Columns()
        if not self.matches:
            return columns
        shown = own_columns(history, self.rows.at(pairs, history)) if self.rows else None
        ours = cells.of_requests(history, pairs.requests, self.matches.item_ids)
        theirs = cells.of_candidates(history, pairs.item, shown)
        for match in self.matches.equal:
            first, second = match.request, match.candidate
            left, right = cells.tokens(ours[first]()), cells.tokens(theirs[second]())
            shared = pair_dots(left, right, row, np.arange(len(pairs)))
            fewer = np.minimum(np.diff(left.indptr)[row], np.diff(right.indptr))
            columns[f"{first}_equals_{second}"] = shared / np.where(fewer, fewer, np.nan)
            if match.several:
                columns[f"{first}_shared_with_{second}"] = shared
        for match in self.matches.near:
            first, second = match.request, match.candidate
            # The history's numbers are float32, and the test's may not be.
            asked, given = (np.asarray(c(), np.float32) for c in (ours[first], theirs[second]))
            columns[f"{first}_minus_{second}"] = gap = asked[row] - given
            columns[f"{first}_distance_to_{second}"] = np.abs(gap)
            columns[f"{first}_distance_to_{second}_rank_in_list"] = ranks(row, np.abs(gap))
        return columns
