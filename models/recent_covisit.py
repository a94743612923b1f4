"""Co-visitation as of the request: where others went lately from the user's last items.

score(request, j) = Σ over the user's last items i of 2^-(steps ago) × the weighted share of j in
                    the latest moves from i before the request
weight of a move  = 1 / (1 + rows of the log since / 1,000)

A move is two events of one user in a row. The moves in earlier test sessions count too. The ranker
also sees the moves from the last item alone, and those into it.
"""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np
from pydantic import PositiveInt
from scipy import sparse

from shortlist.competition.arrays import Ints, places
from shortlist.competition.history import History
from shortlist.competition.options import Options
from shortlist.competition.requests import Requests
from shortlist.features.keyed_tables import log_table
from shortlist.features.timeline import Timeline
from shortlist.models.generator import Generator
from shortlist.models.scores import Scores, SparseScores

LAST_ITEMS = 3  # of the user's, from which moves are followed
# A move counts half when the log has this many more rows.
HALF_WEIGHT_ROWS = 1000
# Shares are smoothed with this many pseudo-moves, so that a few old moves give a low score.
PRIOR_MOVES = 1.0


@dataclass(frozen=True)
class _Moves:
    """The log's moves by the item at one end. Each has the position of its later event."""

    timeline: Timeline
    other_end: Ints  # (log's rows,) an item

    def shares(self, items: Ints, ends: Ints, most: int, width: int) -> sparse.csr_array:
        """(items, width) over each one's latest moves before its position in `ends`."""
        groups = self.timeline.find(items)
        until = groups.until(ends[groups.asked])
        found = np.repeat(np.arange(len(until)), np.minimum(until - groups.first, most))
        row = groups.asked[found]
        position = self.timeline.positions[until[found] - 1 - places(found)]
        weights = 1 / (1 + (ends[row] - position) / HALF_WEIGHT_ROWS)
        weights /= (np.bincount(row, weights) + PRIOR_MOVES)[row]
        entries = weights.astype(np.float32), (row, self.other_end[position])
        return sparse.csr_array(entries, (len(items), width))


class RecentCovisit(Generator):
    name = "recent-covisit"
    needs = ("times", "steps")
    point_in_time = True
    worth_caching = False
    fusion_weight = 2.0
    meanings: ClassVar = {
        "forward": "the moves from the user's last item",
        "backward": "the moves into the user's last item",
    }

    class Settings(Options):
        moves: PositiveInt = 200
        """How many of the latest moves from each item count."""

    def learn(self, history: History) -> None:
        self.reads_context = history.roles.request_time
        self.log = log_table(history)
        item, previous = self.log.rows.item, self.log.previous
        assert previous is not None
        moves = np.flatnonzero(previous >= 0)
        self.forward = _Moves(Timeline.of(previous[moves], moves), item)
        self.backward = _Moves(Timeline.of(item[moves], moves), previous)

    def scores(self, users: Ints) -> Scores:
        return self.answer(Requests(users))

    def answer(self, requests: Requests) -> Scores:
        history, height = self.history, len(requests)
        ends = self.log.before(requests.moments(history))
        row, own, _ = history.sequences.block(requests.users, LAST_ITEMS)
        ago = np.bincount(row, minlength=height)[row] - 1 - places(row)

        def followed(moves: _Moves, chosen: Ints) -> sparse.csr_array:
            items, most = history.events.item[own[chosen]], self.settings.moves
            shares = moves.shares(items, ends[row[chosen]], most, len(history.items))
            entries = np.exp2(-ago[chosen], dtype=np.float32), (row[chosen], np.arange(len(chosen)))
            return sparse.csr_array(entries, (height, len(chosen))) @ shares

        last, others = np.flatnonzero(ago == 0), np.flatnonzero(ago > 0)
        forward, backward = followed(self.forward, last), followed(self.backward, last)
        parts = {"forward": forward, "backward": backward}
        return SparseScores(forward + followed(self.forward, others), parts)
