"""What a track's ids stand for: items, or groups of items. Any Output works at either level."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse

from shortlist.competition.arrays import NO_ITEM, Floats, Ints
from shortlist.competition.history import History
from shortlist.competition.requests import Requests
from shortlist.ensembles.pool import allowed_pairs
from shortlist.ensembles.ranked import Ranked
from shortlist.ensembles.rollup import RollUp
from shortlist.features.matrix.best import Best
from shortlist.features.shown import item_take_rates
from shortlist.models.generator import Generator
from shortlist.models.scores import Scores


@dataclass(frozen=True)
class Level:
    """For a track that lists items: the popularity baseline, with no roll-up to groups."""

    baseline: Generator  # popularity of the track's own ids
    none: int = NO_ITEM  # the number of the id that stands for an empty truth, if there is one

    @property
    def history(self) -> History:
        """The history whose items are the track's own ids."""
        return self.baseline.history

    def of(self, ranked: Ranked) -> Ranked:
        """Turn a ranking of items into a ranking of the track's ids."""
        return ranked

    def labels(self, of_items: sparse.csr_array) -> sparse.csr_array:
        """(requests, ids) from (requests, items)."""
        return of_items

    def popular(self, requests: Requests, k: int) -> Ints:
        """(requests, k) the most popular ids that each request may list."""
        if requests.allowed is None:
            return self.baseline.propose(requests.users, k)
        rows, items = allowed_pairs(requests.allowed)
        sales = np.nan_to_num(self.baseline.scores(requests.users).at(rows, items))
        return Best.of_pairs(rows, items, sales, len(requests), k).items

    @cached_property
    def rates(self) -> Floats:
        """(ids,) each one's click-through rate or, in a log without impressions, its buyers."""
        history = self.history
        return history.buyers + 1.0 if history.negatives is None else item_take_rates(history)


@dataclass(frozen=True, kw_only=True)
class GroupLevel(Level):
    roll_up: RollUp
    direct: Mapping[str, Generator]  # the sources that are fitted on the groups themselves

    def of(self, ranked: Ranked) -> Ranked:
        return _RankedGroups(ranked.requests, ranked, self)

    def labels(self, of_items: sparse.csr_array) -> sparse.csr_array:
        return (of_items @ self.roll_up.members).sign()


@dataclass(frozen=True)
class _RankedGroups(Ranked):
    items: Ranked
    level: GroupLevel

    @property
    def models(self) -> list[str]:
        return self.items.models

    def best(self, model: str, n: int) -> Best:
        return self._scores(model, n).best(n, self.level.history.barred(self.requests.users))

    def _scores(self, model: str, n: int) -> Scores:
        roll_up, direct = self.level.roll_up, self.level.direct
        if found := self.items.calibrated(model):
            return roll_up.of_probabilities(found.pairs, found.probabilities)
        if model in direct:
            return direct[model].scores(self.requests.users)
        return roll_up.of_places(self.items.best(model, n).items)
