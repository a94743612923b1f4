"""The candidate pool: what the sources propose for a block of users, and each pair's features."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from pydantic import PositiveInt

from shortlist.competition.arrays import NO_ITEM, Floats, Ints
from shortlist.competition.history import History
from shortlist.competition.options import Options
from shortlist.features.feature import Columns, Feature, Pairs
from shortlist.models.generator import Generator
from shortlist.models.scores import Scores, SharedScores

DEMAND = "demand"


class PoolSettings(Options):
    by_source: PositiveInt = 50  # candidates from each, or k if that is more
    demand_multiple: PositiveInt = 3  # the forecast proposes this many times k


@dataclass(frozen=True)
class Candidates:
    pairs: Pairs
    places: Ints  # (pairs,) the best that any source gives each, from 0
    proposals: dict[str, Ints]  # (rows, n) by source
    scores: dict[str, Scores]  # by source


@dataclass(frozen=True)
class Pool:
    """The sources and features of one history, for one audience."""

    history: History
    demand: Floats  # (items,) the forecast, which is always a source
    sources: Sequence[Generator]
    features: Sequence[Feature]
    settings: PoolSettings
    k: int  # the longest list of items that any track needs

    @cached_property
    def _by_demand(self) -> Ints:
        return self.history.ranked(self.demand)

    def gather(self, users: Ints) -> Candidates:
        """The union of each source's best items."""
        owned = self.history.barred(users)
        scores: dict[str, Scores] = {source.name: source.scores(users) for source in self.sources}
        sizes = dict.fromkeys(scores, max(self.settings.by_source, self.k))
        sizes[DEMAND] = self.settings.demand_multiple * self.k
        scores[DEMAND] = SharedScores(self._by_demand, self.demand[self._by_demand], len(users))
        proposals = {name: scores[name].top(n, owned) for name, n in sizes.items()}
        rows, items, places = union(list(proposals.values()))
        return Candidates(Pairs(users, rows, items), places, proposals, scores)

    def describe(self, candidates: Candidates, pairs: Pairs) -> Columns:
        """The features of `pairs`, which are some or all of the candidates."""
        columns: Columns = {}
        taken = {DEMAND, *(source.name for source in self.sources)}
        for feature in self.features:
            for name, column in feature.columns(pairs).items():
                columns[f"{feature.name}.{name}" if name in taken else name] = column
                taken.add(name)
        for source in self.sources:
            columns[source.name] = candidates.scores[source.name].at(pairs.row, pairs.item)
        columns[DEMAND] = np.log(self.demand[pairs.item] + 1e-9)
        return columns


def union(lists: Sequence[Ints]) -> tuple[Ints, Ints, Ints]:
    """The row, item and best place of each pair that some (rows, n) list holds, in that order."""
    keys = np.hstack([top.astype(np.int64) << 32 | np.arange(top.shape[1]) for top in lists])
    keys.sort(axis=1)
    rows, columns = np.nonzero(np.diff(keys >> 32, axis=1, prepend=NO_ITEM))
    keys = keys[rows, columns]
    return rows, (keys >> 32).astype(np.int32), keys.astype(np.int32)
