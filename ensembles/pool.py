"""The candidate pool: what the sources propose for a block of users, and each pair's features."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from pydantic import PositiveInt

from competition.arrays import NO_ITEM, Floats, Ints
from competition.history import History
from competition.options import Options
from features.feature import Columns, Feature, Pairs
from models.generator import Generator
from models.scores import Scores, SharedScores

DEMAND = "demand"


class PoolSettings(Options):
    by_source: PositiveInt = 50
    by_demand: PositiveInt = 100

    def at_least(self, n: int) -> "PoolSettings":
        return PoolSettings(by_source=max(self.by_source, n), by_demand=max(self.by_demand, n))


@dataclass(frozen=True)
class Candidates:
    pairs: Pairs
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

    @cached_property
    def _by_demand(self) -> Ints:
        order = np.argsort(-self.demand, kind="stable")
        return order[self.history.available[order]]

    def gather(self, users: Ints) -> Candidates:
        """The union of each source's best items."""
        owned = None if self.history.repeats else self.history.bought[users]
        scores: dict[str, Scores] = {source.name: source.scores(users) for source in self.sources}
        sizes = dict.fromkeys(scores, self.settings.by_source) | {DEMAND: self.settings.by_demand}
        scores[DEMAND] = SharedScores(self._by_demand, self.demand[self._by_demand], len(users))
        proposals = {name: scores[name].top(n, owned) for name, n in sizes.items()}
        pairs = Pairs(users, *distinct_pairs(np.hstack(list(proposals.values()))))
        return Candidates(pairs, proposals, scores)

    def describe(self, candidates: Candidates, pairs: Pairs) -> Columns:
        """The features of `pairs`, which are some or all of the candidates."""
        columns: Columns = {}
        for feature in self.features:
            columns |= feature.columns(pairs)
        rows = np.arange(len(pairs.users))
        for source in self.sources:
            scores = candidates.scores[source.name]
            top = candidates.proposals[source.name][:, 0]
            score = scores.at(pairs.row, pairs.item)
            best = np.abs(scores.at(rows, np.maximum(top, 0))) + 1e-9
            columns[f"{source.name}_score"] = score
            columns[f"{source.name}_relative"] = score / best[pairs.row]
        columns["demand"] = np.log(self.demand[pairs.item] + 1e-9)
        return columns


def distinct_pairs(lists: Ints) -> tuple[Ints, Ints]:
    """The rows and items that (rows, n) `lists` holds, each pair once and in ascending order."""
    ordered = np.sort(lists, axis=1)
    rows, columns = np.nonzero(np.diff(ordered, axis=1, prepend=NO_ITEM))
    return rows, ordered[rows, columns]
