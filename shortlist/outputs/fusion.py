"""Rank fusion of prediction files into top-k lists. `ensembles/blend.py` has the formula."""

import logging
import math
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
from shortlist.competition.padding import by_depth, depths_for
from shortlist.competition.reading.ids import among
from shortlist.ensembles.blend import (
    Ranking,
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

    ranked: IdLists  # of the blend's users and ids, the best first, with any scores that it has
    cut: IdLists | None = None  # its finished lists, if those end before `ranked` does
    spare: IdLists | None = None  # its rare repeats, which only fill a list that is short

    @property
    def lists(self) -> IdLists:
        return self.ranked if self.cut is None else self.cut

    def ranking(self, rows: Ints) -> Ranking:
        top, scores = top_of(some := self.ranked.take(rows)), some.scores
        return (
            Ranking.by_place(top)
            if scores is None
            else Ranking.by_score(top, some.padded(scores, 0))
        )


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
            if len(member.lists.codes) == 0:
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
        return member, int(np.count_nonzero(member.ranked.lengths == 0))

    def _read_lists(self, file: MemberFile) -> tuple[Member, int]:
        lists, rules, users, ids, k = file.read(), self.rules, self.users, self.ids, self.k
        if lists.scores is None:
            member = Member(rules.usable(lists.reindex(users, k), ids).with_ids(ids))
        else:
            member = self._of_scores(file.name, rules.usable(lists.reindex(users), ids))
        if (repeats := rules.rare_repeats(lists)).any():
            member = replace(member, spare=lists.keep(repeats).reindex(users, k).with_ids(ids))
        return member, int(np.count_nonzero(~among(users, lists.users)))

    def _of_scores(self, name: object, lists: IdLists) -> Member:
        assert lists.scores is not None
        lists = replace(lists, scores=lists.scores.astype(float))
        return Member(lists.reindex(self.users, self.depth).with_ids(self.ids))

    def _of_stored_scores(self, blocks: Iterable[IdLists]) -> Member:
        parts = []
        for lists in blocks:
            rows = self.users.get_indexer(lists.users)
            lists = self.rules.usable(lists.take(np.flatnonzero(rows >= 0)), self.ids)
            parts += [(rows[rows >= 0], lists.reindex(lists.users, self.depth).with_ids(self.ids))]
        return Member(IdLists.from_blocks(self.users, parts, self.ids))

    @cached_property
    def _depths(self) -> Ints:
        """(rows,) how many places each list can fill."""
        if (given := self.rules.candidates) is None:
            return np.full(len(self.users), self.k)
        return depths_for(given.reindex(self.users).lengths, self.k)

    @property
    def widths(self) -> list[int]:
        k = math.ceil(self._depths.mean())
        return [
            k if own.scores is None else min(int(own.lengths.max()), kept_depth(k))
            for own in (member.ranked for member in self.members)
        ]

    def alone(self) -> list[IdLists]:
        cut = (member.lists.reindex(self.users, self.k) for member in self.members)
        return [IdLists(self.users, own.offsets, own.codes, self.ids) for own in cut]

    def similarity(self) -> Floats:
        table = np.eye(len(self.members))
        lists = [member.lists.reindex(self.users, self.metric.k) for member in self.members]
        for a, b in combinations(range(len(lists)), 2):
            table[a, b] = table[b, a] = overlap(lists[a], lists[b])
        return table

    # Blending them.

    def blended(self, weights: RowWeights) -> IdLists:
        blocks = [
            (rows, IdLists.from_top(self.users[rows], self._fused(rows, own), self.ids))
            for rows, own in self._blocks(weights)
        ]
        return IdLists.from_blocks(self.users, blocks, self.ids)

    def best_weights(self, rows: Ints, truth: IdLists) -> list[float]:
        labels, shares = self._labels(truth)
        blocks = [*map(self._rankings, by_depth([rows], self._depths))]
        return search_weights(blocks, labels, self.metric, shares=shares)

    def _labels(self, truth: IdLists) -> tuple[sparse.csr_array, Floats]:
        """The (rows, ids) labels, and each row's weight in the metric."""
        labels = truth.matrix(truth.users, self.ids)
        return labels, self.metric.shares(truth.users, np.diff(labels.indptr), truth.weights)

    def _blocks(self, weights: RowWeights) -> Iterator[tuple[Ints, list[float]]]:
        step = BLOCK_SLOTS // sum(self.widths) + 1
        for rows, own in weights:
            blocks = (rows[start : start + step] for start in range(0, len(rows), step))
            yield from ((block, own) for block in by_depth(blocks, self._depths))

    def _k(self, rows: Ints) -> int:
        return int(self._depths[rows].max())

    def _rankings(self, rows: Ints) -> list[Ranking]:
        return [member.ranking(rows) for member in self.members]

    def _fused(self, rows: Ints, weights: Sequence[float]) -> Ints:
        """(rows, k) finished lists."""
        top = fuse(self._rankings(rows), weights, k := self._k(rows))
        if len(short := np.flatnonzero(top[:, -1] == NO_ITEM)):
            top[short] = fill(top[short], self._fillers(rows[short]), k)
        return top

    def _fillers(self, rows: Ints) -> Ints:
        """(rows, n) what members without weight list, then rare repeats, then popular items."""
        users, k = self.users[rows], self._k(rows)
        listed = fuse(self._rankings(rows), [1.0] * len(self.members), k)
        popular = self.rules.usable(self._popular(users), self.ids)
        spare = [top_of(member.spare.take(rows)) for member in self.members if member.spare]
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
        tops = [member.ranked.reindex(self.users, self.k).codes for member in self.members]
        counts = [np.bincount(top, minlength=len(self.ids)) for top in tops]
        return np.sum(counts, axis=0)

    # The scores to store.

    def kept_scores(
        self, weights: RowWeights, blended: IdLists
    ) -> Iterator[tuple[Ints, Best]] | None:
        """The blend's scores, or a lone member's own. A lone file of lists has none."""
        if len(self.members) == 1 and self.members[0].ranked.scores is None:
            return None
        return (
            (rows, self._as_kept(self._scores(rows, own), rows, blended))
            for rows, own in self._blocks(weights)
        )

    def _scores(self, rows: Ints, weights: Sequence[float]) -> Best:
        first, n = self.members[0].ranked, min(self.depth, kept_depth(self._k(rows)))
        if len(self.members) > 1 or (own := first.take(rows)).scores is None:
            return blend_scores(self._rankings(rows), weights, n)
        return Best.of_pairs(own.rows.astype(np.int64), own.codes, own.scores, len(rows), n)

    def _as_kept(self, best: Best, rows: Ints, blended: IdLists) -> Best:
        return led_by(blended.take(rows).top(self.users[rows], self.ids, self._k(rows)), best)


def top_of(lists: IdLists) -> Ints:
    """(rows, n) padded with NO_ITEM."""
    return lists.padded(lists.codes, NO_ITEM)


def overlap(first: IdLists, second: IdLists) -> float:
    """How alike two sets of lists with the same users and ids are, from 0 to 1.

    With a place worth 4 / (4 + place), it is the sum over rows and items of the lesser of an
    item's two values, divided by the larger of the two sides' totals. No list may repeat an item.
    """

    def values(lists: IdLists) -> sparse.csr_array:
        worth = place_values(int(lists.lengths.max())).astype(float)[lists.slots]
        return sparse.csr_array((worth, lists.codes, lists.offsets), (len(lists), len(lists.ids)))

    a, b = values(first), values(second)
    return float(a.minimum(b).data.sum() / max(a.data.sum(), b.data.sum()))
