"""The members' lists for one split, made fit to fuse whoever wrote them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd

from shortlist.competition.arrays import NO_ITEM, Bools, Ints
from shortlist.competition.lists import IdLists
from shortlist.competition.metrics.metric import Metric
from shortlist.competition.reading.ids import among
from shortlist.ensembles.blend import Ranking, fill, fuse
from shortlist.submissions.slots import ListRules, known_ids, repeated_slots

# To top up a list of k, this many times k favourites are tried, as the user may own some.
SPARE_FAVOURITES = 3


@dataclass(frozen=True)
class Panel:
    rules: ListRules
    users: pd.Index  # (users,) the ids of the rows
    ids: pd.Index  # (ids,) sorted, so that ties fall the same way whatever the files' order
    tops: list[Ints]  # for each member, (users, k) positions in `ids`

    @classmethod
    def of(cls, members: Sequence[IdLists], rules: ListRules, users: pd.Index) -> Self:
        """Each member's lists are closed up over the slots that can earn nothing."""
        ids, k = known_ids(rules.competition, rules.track).sort_values(), rules.track.spec.k
        usable = (_usable(lists.reindex(users, k), rules, ids) for lists in members)
        return cls(rules, users, ids, [lists.top(users, ids, k) for lists in usable])

    @property
    def metric(self) -> Metric:
        return self.rules.track.metric

    def lists(self, rows: Ints) -> list[Ints]:
        return [top[rows] for top in self.tops]

    def rankings(self, rows: Ints) -> list[Ranking]:
        return [Ranking.by_place(top) for top in self.lists(rows)]

    def fused(self, rows: Ints, weights: Sequence[float]) -> Ints:
        """(rows, k) A list is topped up to k, unless the metric lets it have any length."""
        top = fuse(self.rankings(rows), weights, self.metric.k)
        if self.metric.any_length:
            return self._cut(top, rows, weights)
        if len(short := np.flatnonzero(top[:, -1] == NO_ITEM)):
            top[short] = fill(top[short], self._reserves(rows[short]), self.metric.k)
        return top

    def _cut(self, top: Ints, rows: Ints, weights: Sequence[float]) -> Ints:
        """To the weighted mean length of the members' lists for the same row."""
        lengths = np.array([(member != NO_ITEM).sum(axis=1) for member in self.lists(rows)])
        say = np.array(weights)[:, None] * (lengths > 0)
        total = say.sum(axis=0)
        length = np.rint((say * lengths).sum(axis=0) / np.where(total > 0, total, 1))
        top = np.where(np.arange(top.shape[1]) < length[:, None], top, NO_ITEM)
        if none := self.rules.track.spec.none:
            top[length == 0, 0] = self.ids.get_loc(none)
        return top

    def _reserves(self, rows: Ints) -> Ints:
        """(rows, any width) what members of no weight list, then what the members list most."""
        users, k = self.users[rows], self.metric.k
        anyones = fuse(self.rankings(rows), [1.0] * len(self.tops), k)
        if (choices := self.rules.choices(users)) is None:
            favourites = np.argsort(-self._mentions, kind="stable")[: SPARE_FAVOURITES * k]
            favourites = favourites[self._mentions[favourites] > 0]
            choices = IdLists.from_top(users, np.tile(favourites, (len(rows), 1)), self.ids)
        else:
            items = self.ids.get_indexer(choices.ids)[choices.codes]
            order = np.lexsort((items, -self._mentions[items], choices.rows))
            choices = IdLists(users, choices.offsets, items[order], self.ids)
        return np.hstack([anyones, _usable(choices, self.rules, self.ids).top(users, self.ids, k)])

    @cached_property
    def _mentions(self) -> Ints:
        """(ids,) how many of the members' lists hold each."""
        counts = [np.bincount(top[top != NO_ITEM], minlength=len(self.ids)) for top in self.tops]
        return np.sum(counts, axis=0)


def _usable(lists: IdLists, rules: ListRules, ids: pd.Index) -> IdLists:
    known = among(lists.ids, ids)[lists.codes]
    return _keep(lists, known & ~repeated_slots(lists) & ~rules.broken(lists))


def _keep(lists: IdLists, entries: Bools) -> IdLists:
    offsets = np.concatenate([[0], np.cumsum(entries)])[lists.offsets]
    return replace(lists, offsets=offsets, codes=lists.codes[entries])
