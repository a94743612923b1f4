"""Rank fusion of prediction files into top-k lists. `ensembles/blend.py` has the formula."""

import logging
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import combinations

import numpy as np
import pandas as pd
from scipy import sparse

from shortlist.competition.arrays import NO_ITEM, Floats, Ints
from shortlist.competition.errors import InputError
from shortlist.competition.lists import IdLists
from shortlist.competition.reading.ids import among
from shortlist.ensembles.blend import (
    Ranking,
    distinct_pairs,
    fill,
    fuse,
    place_values,
    search_weights,
)
from shortlist.features.matrix.best import Best
from shortlist.outputs.file_blend import FileBlend, MemberFile, RowWeights
from shortlist.outputs.kept_scores import blend_scores, kept_depth, led_by
from shortlist.submissions.slots import ListRules, known_ids

# To fill a list of k, this many times k popular items are tried, as the user may own some.
SPARE_POPULAR = 3
BLOCK_SLOTS = 1_000_000

logger = logging.getLogger("shortlist")


@dataclass(frozen=True)
class Member:
    """One file's lists, without the entries that can't score."""

    top: Ints  # (rows, n) numbers of ids, the best first, padded with NO_ITEM
    scores: Floats | None = None  # (rows, n) if the file has them
    cut: Ints | None = None  # (rows, k) its finished lists, if those end before `top` does
    spare: Ints | None = None  # (rows, k) its rare repeats, which only fill a list that is short

    @property
    def lists(self) -> Ints:
        return self.top if self.cut is None else self.cut

    def ranking(self, rows: Ints) -> Ranking:
        if self.scores is None:
            return Ranking.by_place(self.top[rows])
        return Ranking.by_score(self.top[rows], self.scores[rows])


class Fusion(FileBlend):
    def __init__(self, files: Sequence[MemberFile], rules: ListRules, users: pd.Index) -> None:
        track = rules.track
        self.rules, self.users, self.metric, self.k = rules, users, track.metric, track.depth
        # Sorted, so that ties fall the same way whatever the files' order.
        self.ids = known_ids(rules.competition, track).sort_values()
        self.depth = kept_depth(self.k, max(len(track.rows), len(users)))
        self.members: list[Member] = []
        for file in files:
            member, missing = self._read(file)
            if (member.lists == NO_ITEM).all():
                raise InputError(f"{file.name}: gives none of the users an item that could score.")
            if missing:
                lack = "%s lacks %d of %d users, and has no say for them"
                logger.warning(lack, file.name, missing, len(users))
            self.members.append(member)

    # Reading the members.

    def _read(self, file: MemberFile) -> tuple[Member, int]:
        """A member, and how many rows it lacks. A run's stored scores stand in for its lists."""
        if not file.read_scores:
            return self._read_lists(file)
        member = self._of_stored_scores(file.read_scores())
        return member, int(np.count_nonzero(member.top[:, 0] == NO_ITEM))

    def _read_lists(self, file: MemberFile) -> tuple[Member, int]:
        lists, rules, users, ids, k = file.read(), self.rules, self.users, self.ids, self.k
        if lists.scores is None:
            member = Member(rules.usable(lists.reindex(users, k), ids).top(users, ids, k))
        else:
            member = self._of_scores(file.name, rules.usable(lists.reindex(users), ids))
        if (repeats := rules.rare_repeats(lists)).any():
            member = replace(member, spare=lists.keep(repeats).top(users, ids, k))
        return member, int(np.count_nonzero(~among(users, lists.users)))

    def _of_scores(self, name: object, lists: IdLists) -> Member:
        depth = min(int(lists.lengths.max(initial=1)), self.depth)
        top = lists.top(self.users, self.ids, depth)
        scores = np.zeros(top.shape)
        scores[top != NO_ITEM] = lists.reindex(self.users, depth).scores
        return Member(top, scores)

    def _of_stored_scores(self, blocks: Iterable[IdLists]) -> Member:
        shape, ids = (len(self.users), self.depth), self.ids
        top, scores, width = np.full(shape, NO_ITEM, np.int32), np.zeros(shape, np.float32), 1
        for lists in blocks:
            rows = self.users.get_indexer(lists.users)
            lists, rows = lists.take(np.flatnonzero(rows >= 0)), rows[rows >= 0]
            lists = self.rules.usable(lists, ids).reindex(lists.users, self.depth)
            cells = rows[lists.rows], lists.slots
            top[cells], scores[cells] = ids.get_indexer(lists.ids)[lists.codes], lists.scores
            width = int(lists.lengths.max(initial=width))
        return Member(top[:, :width], scores[:, :width])

    @property
    def widths(self) -> list[int]:
        return [member.top.shape[1] for member in self.members]

    def alone(self) -> list[IdLists]:
        tops = (member.lists[:, : self.k] for member in self.members)
        return [IdLists.from_top(self.users, top, self.ids) for top in tops]

    def similarity(self) -> Floats:
        table, lists = (
            np.eye(len(self.members)),
            [m.lists[:, : self.metric.k] for m in self.members],
        )
        for a, b in combinations(range(len(lists)), 2):
            table[a, b] = table[b, a] = overlap(lists[a], lists[b])
        return table

    # Blending them.

    def blended(self, weights: RowWeights) -> IdLists:
        top = np.empty((len(self.users), self.k), np.int32)
        for rows, own in self._blocks(weights):
            top[rows] = self._fused(rows, own)
        return IdLists.from_top(self.users, top, self.ids)

    def best_weights(self, rows: Ints, truth: IdLists) -> list[float]:
        labels, shares = self._labels(truth)
        return search_weights(self._rankings(rows), labels, self.metric, shares=shares)

    def _labels(self, truth: IdLists) -> tuple[sparse.csr_array, Floats]:
        """The (rows, ids) labels, and each row's weight in the metric."""
        labels = truth.matrix(truth.users, self.ids)
        return labels, self.metric.shares(truth.users, np.diff(labels.indptr), truth.weights)

    def _blocks(self, weights: RowWeights) -> Iterator[tuple[Ints, list[float]]]:
        step = BLOCK_SLOTS // sum(self.widths) + 1
        for rows, own in weights:
            for start in range(0, len(rows), step):
                yield rows[start : start + step], own

    def _rankings(self, rows: Ints) -> list[Ranking]:
        return [member.ranking(rows) for member in self.members]

    def _fused(self, rows: Ints, weights: Sequence[float]) -> Ints:
        """(rows, k) finished lists."""
        top = fuse(self._rankings(rows), weights, self.k)
        if len(short := np.flatnonzero(top[:, -1] == NO_ITEM)):
            top[short] = fill(top[short], self._fillers(rows[short]), self.k)
        return top

    def _fillers(self, rows: Ints) -> Ints:
        """(rows, n) what members without weight list, then rare repeats, then popular items."""
        users, k = self.users[rows], self.k
        listed = fuse(self._rankings(rows), [1.0] * len(self.members), k)
        popular = self.rules.usable(self._popular(users), self.ids)
        spare = [member.spare[rows] for member in self.members if member.spare is not None]
        return np.hstack([listed, *spare, popular.top(users, self.ids, k)])

    def _popular(self, users: pd.Index) -> IdLists:
        """The items that each row may list, ordered by how often the members list them."""
        if (choices := self.rules.choices(users)) is None:
            best = np.argsort(-self._mentions, kind="stable")[: SPARE_POPULAR * self.k]
            best = best[self._mentions[best] > 0]
            return IdLists.from_top(users, np.tile(best, (len(users), 1)), self.ids)
        items = self.ids.get_indexer(choices.ids)[choices.codes]
        order = np.lexsort((items, -self._mentions[items], choices.rows))
        return IdLists(users, choices.offsets, items[order], self.ids)

    @cached_property
    def _mentions(self) -> Ints:
        """(ids,) how many of the members' lists hold each in their first k slots."""
        tops = [member.top[:, : self.k] for member in self.members]
        counts = [np.bincount(top[top != NO_ITEM], minlength=len(self.ids)) for top in tops]
        return np.sum(counts, axis=0)

    # The scores to store.

    def kept_scores(
        self, weights: RowWeights, blended: IdLists
    ) -> Iterator[tuple[Ints, Best]] | None:
        """The blend's scores, or a lone member's own. A lone file of lists has none."""
        if len(self.members) == 1 and self.members[0].scores is None:
            return None
        return (
            (rows, self._as_kept(self._scores(rows, own), rows, blended))
            for rows, own in self._blocks(weights)
        )

    def _scores(self, rows: Ints, weights: Sequence[float]) -> Best:
        first, *others = self.members
        if first.scores is None or others:
            return blend_scores(self._rankings(rows), weights, self.depth)
        row, place = np.nonzero((items := first.top[rows]) != NO_ITEM)
        scores = first.scores[rows][row, place]
        return Best.of_pairs(row, items[row, place], scores, len(rows), self.depth)

    def _as_kept(self, best: Best, rows: Ints, blended: IdLists) -> Best:
        return led_by(blended.take(rows).top(self.users[rows], self.ids, self.k), best)


def overlap(first: Ints, second: Ints) -> float:
    """How alike two sets of (rows, n) lists are, from 0 to 1. No list may repeat an item.

    With a place worth 4 / (4 + place), it is the sum over rows and items of the lesser of an
    item's two values, divided by the larger of the two sides' totals.
    """
    values = [place_values(top.shape[1]).astype(float) for top in (first, second)]
    both, shared, step = np.concatenate(values), 0.0, BLOCK_SLOTS // first.shape[1] + 1
    for start in range(0, len(first), step):
        block = np.hstack([top[start : start + step] for top in (first, second)])
        _, _, pair, columns = distinct_pairs(block)
        twice = np.flatnonzero(np.diff(pair) == 0)
        shared += np.minimum(both[columns[twice]], both[columns[twice + 1]]).sum()
    sides = zip((first, second), values, strict=True)
    return shared / max((top != NO_ITEM).sum(axis=0) @ own for top, own in sides)
