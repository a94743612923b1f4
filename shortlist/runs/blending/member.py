"""One member's lists for a split, made fit to fuse whoever wrote them."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

import numpy as np
import pandas as pd

from shortlist.competition.arrays import NO_ITEM, Bools, Floats, Ints
from shortlist.competition.errors import InputError
from shortlist.competition.lists import IdLists
from shortlist.competition.reading.ids import among
from shortlist.ensembles.blend import Ranking
from shortlist.ensembles.cutoff import CutOff
from shortlist.features.feature import Pairs
from shortlist.submissions.slots import ListRules, repeated_slots

# Of a table of scores, each user's best items count: this many, or 2k if that is more.
SCORED_DEPTH = 100


@dataclass(frozen=True)
class Member:
    top: Ints  # (users, n) positions in the track's ids, best first, padded with NO_ITEM
    scores: Floats | None = None  # (users, n) where the file gave them

    @classmethod
    def of(
        cls, file: Path, lists: IdLists, rules: ListRules, users: pd.Index, ids: pd.Index
    ) -> Self:
        """The lists of `users`, closed up over the slots that can earn nothing."""
        metric = rules.track.metric
        if lists.scores is None:
            return cls(usable(lists.reindex(users, metric.k), rules, ids).top(users, ids, metric.k))
        lists = usable(lists.reindex(users), rules, ids)
        if metric.any_length:
            return cls(_best_for_f1(file, lists, rules, ids))
        longest = int(lists.lengths.max(initial=1))
        depth = min(longest, max(SCORED_DEPTH, 2 * metric.k))
        top = lists.top(users, ids, depth)
        scores = np.zeros(top.shape)
        scores[top != NO_ITEM] = lists.reindex(users, depth).scores
        return cls(top, scores)

    def ranking(self, rows: Ints) -> Ranking:
        if self.scores is None:
            return Ranking.by_place(self.top[rows])
        return Ranking.by_score(self.top[rows], self.scores[rows])


def usable(lists: IdLists, rules: ListRules, ids: pd.Index) -> IdLists:
    """Without unknown and repeated ids, and without the items that the track rules out."""
    known = among(lists.ids, ids)[lists.codes]
    return _keep(lists, known & ~repeated_slots(lists) & ~rules.broken(lists))


def _best_for_f1(file: Path, lists: IdLists, rules: ListRules, ids: pd.Index) -> Ints:
    """(users, k) each list cut where its expected F1 is highest, given its probabilities."""
    k, none = rules.track.spec.k, rules.track.spec.none
    items = _keep(lists, rules.is_item(lists))
    assert items.scores is not None
    if ((items.scores < 0) | (items.scores > 1)).any():
        raise InputError(
            f"{file}: has scores outside 0 to 1. Under F1 they decide how long each list is, "
            "so give probabilities, or else a list for each user."
        )
    pairs = Pairs(np.arange(len(items)), items.rows, items.codes)
    cut = CutOff.for_f1(pairs, items.scores, k, missed=0, none=none is not None)
    top = cut.apply(items.top(items.users, ids, k), ids.get_loc(none) if none else NO_ITEM)
    top[lists.lengths == 0] = NO_ITEM  # the member has no say for a user whom it lacks
    return top


def _keep(lists: IdLists, entries: Bools) -> IdLists:
    offsets = np.concatenate([[0], np.cumsum(entries)])[lists.offsets]
    scores = None if lists.scores is None else lists.scores[entries]
    return replace(lists, offsets=offsets, codes=lists.codes[entries], scores=scores)
