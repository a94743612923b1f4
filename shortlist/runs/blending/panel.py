"""A blend's members for one split, and the lists that they make together."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Self

import numpy as np
import pandas as pd

from shortlist.competition.arrays import NO_ITEM, Ints
from shortlist.competition.errors import InputError
from shortlist.competition.lists import IdLists
from shortlist.competition.metrics.metric import Metric
from shortlist.competition.reading.ids import among
from shortlist.ensembles.blend import Ranking, fill, fuse
from shortlist.runs.blending.member import Member, usable
from shortlist.runs.vetting import read_submission, read_validation
from shortlist.submissions.slots import ListRules, known_ids

logger = logging.getLogger("shortlist")

# To top up a list of k, this many times k favourites are tried, as the user may own some.
SPARE_FAVOURITES = 3


@dataclass(frozen=True)
class Panel:
    rules: ListRules
    users: pd.Index  # (users,) the ids of the rows
    ids: pd.Index  # (ids,) sorted, so that ties fall the same way whatever the files' order
    members: list[Member]

    @classmethod
    def read(cls, files: Sequence[Path], rules: ListRules, users: pd.Index) -> Self:
        competition, track = rules.competition, rules.track
        ids, members = known_ids(competition, track).sort_values(), []
        for file in files:
            if rules.split == "validation":
                lists = read_validation(file, competition, track, users)
            else:
                lists = read_submission(file, competition, track)
            member = Member.of(file, lists, rules, users, ids)
            if (member.top == NO_ITEM).all():
                raise InputError(f"{file}: gives none of the users an item that could score.")
            if missing := int((~among(users, lists.users)).sum()):
                logger.warning(
                    "%s lacks %d of %d users, and has no say for them", file, missing, len(users)
                )
            members.append(member)
        return cls(rules, users, ids, members)

    @property
    def metric(self) -> Metric:
        return self.rules.track.metric

    @property
    def widths(self) -> list[int]:
        """How many slots each member has for a user."""
        return [member.top.shape[1] for member in self.members]

    def rankings(self, rows: Ints) -> list[Ranking]:
        return [member.ranking(rows) for member in self.members]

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
        lengths = np.array([(member.top[rows] != NO_ITEM).sum(axis=1) for member in self.members])
        row_weights = np.array(weights)[:, None] * (lengths > 0)
        total = row_weights.sum(axis=0)
        length = np.rint((row_weights * lengths).sum(axis=0) / np.where(total > 0, total, 1))
        top = np.where(np.arange(top.shape[1]) < length[:, None], top, NO_ITEM)
        if none := self.rules.track.spec.none:
            top[length == 0, 0] = self.ids.get_loc(none)
        return top

    def _reserves(self, rows: Ints) -> Ints:
        """(rows, 2k) what members of no weight list, then what the members list most."""
        users, k = self.users[rows], self.metric.k
        listed = fuse(self.rankings(rows), [1.0] * len(self.members), k)
        favourites = usable(self._favourites(users), self.rules, self.ids)
        return np.hstack([listed, favourites.top(users, self.ids, k)])

    def _favourites(self, users: pd.Index) -> IdLists:
        """The items that each row can choose from, those that the members list most first."""
        if (choices := self.rules.choices(users)) is None:
            best = np.argsort(-self._mentions, kind="stable")[: SPARE_FAVOURITES * self.metric.k]
            best = best[self._mentions[best] > 0]
            return IdLists.from_top(users, np.tile(best, (len(users), 1)), self.ids)
        items = self.ids.get_indexer(choices.ids)[choices.codes]
        order = np.lexsort((items, -self._mentions[items], choices.rows))
        return IdLists(users, choices.offsets, items[order], self.ids)

    @cached_property
    def _mentions(self) -> Ints:
        """(ids,) how many of the members' lists hold each in their first k slots."""
        tops = [member.top[:, : self.metric.k] for member in self.members]
        counts = [np.bincount(top[top != NO_ITEM], minlength=len(self.ids)) for top in tops]
        return np.sum(counts, axis=0)
