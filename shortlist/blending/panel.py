"""The members' lists for one split, made fit to fuse whoever wrote them."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Self

import numpy as np
import pandas as pd
from scipy import sparse

from shortlist.competition.arrays import NO_ITEM, Ints
from shortlist.competition.competition import Competition, Track
from shortlist.competition.purchases import purchases_before
from shortlist.competition.reading.ids import among
from shortlist.competition.spec import Split
from shortlist.ensembles.blend import fill, fuse
from shortlist.runs.vetting import read_submission, read_validation
from shortlist.submissions.slots import known_ids

logger = logging.getLogger("shortlist")


@dataclass(frozen=True)
class Panel:
    users: pd.Index  # (users,)
    ids: pd.Index  # (ids,) sorted, so that ties fall the same way whatever the files' order
    tops: list[Ints]  # for each member, (users, k) positions in `ids`
    owned: sparse.csr_array | None  # (users, ids); None where repeats are allowed

    @classmethod
    def read(
        cls,
        files: Sequence[Path],
        competition: Competition,
        track: Track,
        split: Split,
        users: pd.Index,
    ) -> Self:
        ids = known_ids(competition, track).sort_values()
        tops = []
        for file in files:
            if split == "validation":
                lists = read_validation(file, competition, track, users)
            else:
                lists = read_submission(file, competition, track)
            if missing := int((~among(users, lists.users)).sum()):
                logger.warning(
                    "%s lacks %d of %d users, and has no say for them", file, missing, len(users)
                )
            tops.append(lists.top(users, ids, track.spec.k))
        owned = None
        if not track.spec.repeats:
            owned = purchases_before(competition, split, track.spec.groups).matrix(users, ids)
        return cls(users, ids, tops, owned)

    @property
    def k(self) -> int:
        return self.tops[0].shape[1]

    def lists(self, rows: Ints) -> list[Ints]:
        """Each member's lists for `rows`, closed up over the slots that can earn nothing."""
        usable = (self._unowned(top[rows], rows) for top in self.tops)
        return [fill(top, top[:, :0], self.k) for top in usable]

    def fused(self, rows: Ints, weights: Sequence[float]) -> Ints:
        """(rows, k) A short list is topped up from members of no weight, then from favourites."""
        lists = self.lists(rows)
        top = fuse(lists, weights, self.k)
        if len(short := np.flatnonzero(top[:, -1] == NO_ITEM)):
            anyone = fuse([member[short] for member in lists], [1.0] * len(lists), self.k)
            favourites = self._unowned(np.tile(self._favourites, (len(short), 1)), rows[short])
            top[short] = fill(top[short], np.hstack([anyone, favourites]), self.k)
        return top

    @cached_property
    def _favourites(self) -> Ints:
        """The ids that the members list most, with some to spare for those a user owns."""
        counts = np.zeros(len(self.ids), np.int64)
        for top in self.tops:
            counts += np.bincount(top[top != NO_ITEM], minlength=len(self.ids))
        order = np.argsort(-counts, kind="stable")[: 3 * self.k]
        return order[counts[order] > 0].astype(np.int32)

    def _unowned(self, top: Ints, rows: Ints) -> Ints:
        if self.owned is None or top.size == 0:
            return top
        owned = self.owned[np.repeat(rows, top.shape[1]), top.ravel().clip(0)]
        return np.where(owned.reshape(top.shape) != 0, NO_ITEM, top)
