"""The candidate pool: what the sources propose for a block of requests, and how they score it.

A source is a fitted generator, or the demand forecast. An item's votes are its weighted reciprocal
rank fusion score over the sources. Where requests give their own candidates (`Requests.allowed`),
as shown lists do, the pool is exactly those, and the sources only score them.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property, reduce
from operator import add
from typing import Self, get_args

import numpy as np
from pydantic import Field, NonNegativeInt, PositiveInt
from scipy import sparse

from shortlist.competition.arrays import Bools, Floats, Ints
from shortlist.competition.history import History
from shortlist.competition.options import Options
from shortlist.competition.requests import Requests
from shortlist.ensembles.demand import log_odds
from shortlist.features.feature import Columns, Pairs
from shortlist.features.matrix.best import Best
from shortlist.features.matrix.groupwise import maxima
from shortlist.features.matrix.lists import summed_lists
from shortlist.features.matrix.sparse import lookup, rows_of, scale_columns
from shortlist.features.views import View, views_of
from shortlist.models.generator import Generator
from shortlist.models.scores import Scores, SharedScores

DEMAND, VOTES = "demand", "votes"

# A source gives an item fusion_weight / (this + its rank) votes.
VOTE_OFFSET = 10
# The fusion weight of the demand forecast and, without a calendar, of plain best sellers.
FORECAST_WEIGHT, POPULARITY_WEIGHT = 1.0, 0.2
# Keeps the log of an unavailable item's demand finite.
LEAST_DEMAND = 1e-9
# Scores from these views grow with the number of items in them, so the ranker sees them relative.
RELATIVE = "all", "liked", "forward_recent"


class PoolSettings(Options):
    by_source: PositiveInt = 70
    """Candidates from each source, or k if that is more."""
    demand_multiple: PositiveInt = 3
    """The demand forecast proposes this many times k."""
    size: PositiveInt | None = None
    """The most candidates that rank fusion keeps for a user. Unset, `base_size` + 2k."""
    base_size: PositiveInt = 120
    """See `size`. Setting this unsets an earlier `size`."""
    quotas: dict[str, NonNegativeInt] = Field(default_factory=dict)
    """By source, as in `pool.quotas.repurchase=150`: candidates that always stay, beyond `size`.
    A source with 0 only scores the others' candidates.
    """
    keep_repeats: bool = False
    """Also keep all the user's own items, if the track allows repeats."""
    views: list[View] = Field(default_factory=lambda: [*get_args(View)])
    """The views that sources score as extra features. Fewer are faster."""


@dataclass(frozen=True)
class Candidates:
    pairs: Pairs
    votes: Floats  # (pairs,) the reciprocal rank fusion of the sources' lists
    proposals: dict[str, Best]  # by source
    scores: dict[str, Scores]  # by source

    def take(self, pairs: Bools) -> Self:
        return replace(self, pairs=self.pairs.take(pairs), votes=self.votes[pairs])


@dataclass(frozen=True)
class Pool:
    """The sources of one history, for one audience."""

    history: History
    demand: Floats  # (items,) the forecast, which is always a source
    sources: Sequence[Generator]
    settings: PoolSettings
    depth: int  # how many items a list needs

    @property
    def fusion_weights(self) -> dict[str, float]:
        in_demand = FORECAST_WEIGHT if self.history.has_calendar else POPULARITY_WEIGHT
        return {source.name: source.fusion_weight for source in self.sources} | {DEMAND: in_demand}

    @property
    def fusion_shares(self) -> dict[str, float]:
        """The fusion weights with a sum of 1, as a blend of the sources alone takes them."""
        weights = self.fusion_weights
        return {name: weight / sum(weights.values()) for name, weight in weights.items()}

    @property
    def corrects_demand(self) -> bool:
        """Whether the rankers start from the demand forecast's log-odds, as an `init_score`.

        Not if requests have context: a window's sales say little about one such request.
        """
        return self.history.has_calendar and not self.history.roles.has_context

    @property
    def size(self) -> int:
        return max(self.settings.size or self.settings.base_size + 2 * self.depth, self.depth)

    @cached_property
    def prior(self) -> Floats:
        """(items,) the log-odds that the rankers correct: the forecast's, if there is one."""
        return log_odds(self.demand) if self.corrects_demand else np.zeros(len(self.demand))

    def gather(self, requests: Requests) -> Candidates:
        """The items with the most votes from the sources, unless the requests give their own."""
        users = requests.users
        scores: dict[str, Scores] = {
            source.name: source.answer(requests) for source in self.sources
        }
        scores[DEMAND] = SharedScores(self._by_demand, self.demand[self._by_demand], len(users))
        sizes = dict.fromkeys(scores, max(self.settings.by_source, self.depth))
        sizes[DEMAND] = self.settings.demand_multiple * self.depth
        quotas = {name: n for name, n in self.settings.quotas.items() if name in scores}
        sizes |= {name: max(n, self.depth) for name, n in quotas.items()}
        proposals = {
            name: propose(scores[name], n, requests, self.history) for name, n in sizes.items()
        }

        within_quota = {name: proposals[name].first(n) for name, n in quotas.items()}
        rows, items, votes = self._count_votes(proposals | within_quota)
        width = len(self.demand)
        if requests.allowed is None:
            lists = [Best.of_pairs(rows, items, votes, len(users), self.size)]
            lists += (self._latest(proposals) | within_quota).values()
            parts = [_ascending(best.items, width) for best in lists] + self._repeats(users)
        else:
            parts = [requests.allowed]
        starts = np.searchsorted(rows, np.arange(len(users) + 1, dtype=rows.dtype))
        counted = sparse.csr_array((votes, items, starts.astype(np.int32)), (len(users), width))
        rows, items = allowed_pairs(reduce(add, map(_stored_mask, parts)))
        votes = lookup(counted, rows, items)
        pairs = Pairs(replace(requests, allowed=None), rows, items)
        return Candidates(pairs, votes, proposals, scores)

    def columns(self, candidates: Candidates) -> Columns:
        """The sources' features: raw and relative scores, and `extra_scores`."""
        pairs, columns = candidates.pairs, {}
        # Users without candidates, as the sampler leaves many, needn't be scored.
        asking = np.flatnonzero(np.bincount(pairs.row))
        views = views_of(self.history, pairs.users[asking], self.settings.views)
        view_rows = np.searchsorted(asking, pairs.row)
        for source in self.sources:
            scores = candidates.scores[source.name]
            columns[source.name] = values = scores.at(pairs.row, pairs.item)
            columns[f"{source.name}_relative"] = _relative(values, pairs, scores.positive)
            for part, own in scores.parts_at(pairs.row, pairs.item).items():
                columns[f"{source.name}_{part}"] = own
            for aspect, scores in source.extra_scores(views).items():
                values = scores.at(view_rows, pairs.item)
                if aspect in RELATIVE and scores.positive:
                    values = _relative(values, pairs, positive=True)
                columns[f"{source.name}_{aspect}"] = values
        columns[DEMAND] = np.log(self.demand[pairs.item] + LEAST_DEMAND)
        return columns | {VOTES: candidates.votes}

    @cached_property
    def _by_demand(self) -> Ints:
        return self.history.ranked(self.demand)

    def _latest(self, proposals: dict[str, Best]) -> dict[str, Best]:
        """The top k of the point-in-time sources, which stale ones could outvote."""
        names = (source.name for source in self.sources if source.point_in_time)
        return {name: proposals[name].first(self.depth) for name in names}

    def _repeats(self, users: Ints) -> list[sparse.csr_array]:
        """(users, items) what they have had and may have again, if all of that is to be kept."""
        history = self.history
        if not (self.settings.keep_repeats and history.repeats):
            return []
        on_offer = history.available if history.on_offer is None else history.on_offer
        own = scale_columns(history.bought[users], on_offer.astype(np.float32))
        own.eliminate_zeros()
        return [own]

    def _count_votes(self, proposals: dict[str, Best]) -> tuple[Ints, Ints, Floats]:
        fusion_weights = self.fusion_weights
        by_column = np.concatenate(
            [
                fusion_weights[name] / (VOTE_OFFSET + np.arange(best.items.shape[1]))
                for name, best in proposals.items()
            ]
        )
        return summed_lists(np.hstack([best.items for best in proposals.values()]), by_column)


def propose(scores: Scores, n: int, requests: Requests, history: History) -> Best:
    """The best `n` items that each request may be given."""
    if requests.allowed is None:
        return scores.among(history.on_offer).best(n, history.barred(requests.users))
    rows, items = allowed_pairs(requests.allowed)
    return Best.of_pairs(rows, items, scores.at(rows, items), len(requests), n)


def allowed_pairs(allowed: sparse.csr_array) -> tuple[Ints, Ints]:
    """The row and item of each, ascending."""
    allowed = allowed if allowed.has_sorted_indices else allowed.sorted_indices()
    return rows_of(allowed), allowed.indices


def _ascending(lists: Ints, width: int) -> sparse.csr_array:
    """(rows, width) with an entry for each listed item. NumPy sorts far faster than SciPy."""
    ordered = np.sort(lists, axis=1)
    return Best(ordered, np.ones(ordered.shape, np.float32)).matrix(width)


def _stored_mask(matrix: sparse.csr_array) -> sparse.csr_array:
    """True at each entry, whatever its value."""
    entries = np.ones(matrix.nnz, bool), matrix.indices, matrix.indptr
    return sparse.csr_array(entries, matrix.shape)


def _relative(values: Floats, pairs: Pairs, positive: bool) -> Floats:
    best = maxima(pairs.row, values, len(pairs.users))[pairs.row]
    return values / best if positive else values - best
