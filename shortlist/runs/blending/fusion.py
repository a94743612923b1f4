"""A blend's members for one split, whoever wrote them, and the lists that they make together."""

import logging
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Self

import numpy as np
import pandas as pd

from shortlist.competition.arrays import NO_ITEM, Floats, Ints
from shortlist.competition.atomic import atomic
from shortlist.competition.errors import InputError
from shortlist.competition.lists import IdLists
from shortlist.competition.metrics.metric import Metric
from shortlist.competition.metrics.scoring import require_scores
from shortlist.competition.reading.ids import among
from shortlist.competition.requests import Requests
from shortlist.competition.text import text_index
from shortlist.ensembles.blend import Ranking, fill, fuse
from shortlist.ensembles.cutoff import CutOff
from shortlist.ensembles.kept_scores import blend_scores, kept_depth, led_by
from shortlist.features.feature import Pairs
from shortlist.features.matrix.best import Best
from shortlist.store.scores import ScoreWriter, read_scores
from shortlist.submissions.laid_out import on_asked_pairs
from shortlist.submissions.read import read_predictions
from shortlist.submissions.slots import ListRules, known_ids
from shortlist.submissions.sources import FileOrTable

# To top up a list of k, this many times k favourites are tried, as the user may own some.
SPARE_FAVOURITES = 3
BLOCK_SLOTS = 1_000_000

logger = logging.getLogger("shortlist")


@dataclass(frozen=True)
class Member:
    top: Ints  # (users, n) positions in the track's ids, best first, padded with NO_ITEM
    scores: Floats | None = None  # (users, n) where the file gave them
    cut: Ints | None = None  # (users, k) under F1, its lists, where `top` goes on past their ends
    spare: Ints | None = None  # (users, k) its rare repeats, which only fill a list that is short

    @property
    def lists(self) -> Ints:
        return self.top if self.cut is None else self.cut

    @classmethod
    def of(
        cls, file: FileOrTable, lists: IdLists, rules: ListRules, users: pd.Index, ids: pd.Index
    ) -> Self:
        """The lists of `users`, closed up over the slots that can earn nothing."""
        metric = rules.track.metric
        if lists.scores is None:
            k = rules.track.depth
            return cls(usable(lists.reindex(users, k), rules, ids).top(users, ids, k))
        lists = usable(lists.reindex(users), rules, ids)
        depth = min(int(lists.lengths.max(initial=1)), _depth(rules, users))
        top = lists.top(users, ids, depth)
        scores = np.zeros(top.shape)
        scores[top != NO_ITEM] = lists.reindex(users, depth).scores
        if not metric.any_length:
            return cls(top, scores)
        return cls(top, scores, _best_for_f1(file, lists, metric.k, rules.track.spec.none, ids))

    @classmethod
    def of_run(cls, file: Path, rules: ListRules, users: pd.Index, ids: pd.Index) -> Self:
        """From the scores that a run kept, of which only a part is ever held as lists."""
        shape = len(users), _depth(rules, users)
        top, scores, width = np.full(shape, NO_ITEM, np.int32), np.zeros(shape, np.float32), 1
        for lists in read_scores(file):
            rows = users.get_indexer(lists.users)
            lists, rows = lists.take(np.flatnonzero(rows >= 0)), rows[rows >= 0]
            lists = usable(lists, rules, ids).reindex(lists.users, shape[1])
            cells = rows[lists.rows], lists.slots
            top[cells], scores[cells] = ids.get_indexer(lists.ids)[lists.codes], lists.scores
            width = int(lists.lengths.max(initial=width))
        return cls(top[:, :width], scores[:, :width])

    def ranking(self, rows: Ints) -> Ranking:
        if self.scores is None:
            return Ranking.by_place(self.top[rows])
        return Ranking.by_score(self.top[rows], self.scores[rows])


def _depth(rules: ListRules, users: pd.Index) -> int:
    return kept_depth(rules.track.depth, max(len(rules.track.rows), len(users)))


def usable(lists: IdLists, rules: ListRules, ids: pd.Index) -> IdLists:
    """Without unknown and repeated ids, and without the items that the track rules out."""
    known = among(lists.ids, ids)[lists.codes]
    return lists.keep(known & ~lists.repeated & ~rules.broken(lists))


def as_submitted(
    file: FileOrTable | str,
    lists: IdLists,
    metric: Metric,
    none: str | None = None,
    rules: ListRules | None = None,
    pairs: IdLists | None = None,
) -> IdLists:
    """Under F1, a table of probabilities cut into lists as `submit` cuts it. Others are unchanged.

    `none` is the id that stands for an empty truth, and `rules` say which items are ruled out.
    Under a metric of pairs, it has just the `pairs` that are asked, where those are known.
    """
    if metric.yes_or_no and lists.scores is None:  # so what is listed gets a yes
        lists = replace(lists, scores=np.ones(len(lists.codes)))
        return lists if pairs is None else lists.on_pairs(pairs, missing=0)
    if metric.of_pairs:
        require_scores(file, lists, metric)
        return lists if pairs is None else on_asked_pairs(file, lists, pairs)
    if not metric.any_length or lists.scores is None:
        return lists
    if rules:
        lists = usable(lists, rules, known_ids(rules.competition, rules.track))
    ids = lists.ids.append(text_index([none])).unique() if none else lists.ids
    top = _best_for_f1(file, lists, metric.k, none, ids)
    if none:
        top[top[:, 0] == NO_ITEM, 0] = ids.get_loc(none)
    return IdLists.from_top(lists.users, top, ids)


def _best_for_f1(
    file: FileOrTable | str, lists: IdLists, k: int, none: str | None, ids: pd.Index
) -> Ints:
    """(users, k) each list cut where its expected F1 is highest, given its probabilities."""
    items = lists.keep(~lists.ids.isin([none])[lists.codes] & (lists.scores != 0))
    assert items.scores is not None
    if ((items.scores < 0) | (items.scores > 1)).any():
        raise InputError(
            f"{file}: has scores outside 0 to 1. Under F1 they decide how long each list is, "
            "so give probabilities, or else a list for each user."
        )
    pairs = Pairs(Requests(np.arange(len(items))), items.rows, items.codes)
    cut = CutOff.for_f1(pairs, items.scores, k, missed=0, none=none is not None)
    top = cut.apply(items.top(items.users, ids, k), ids.get_loc(none) if none else NO_ITEM)
    top[lists.lengths == 0] = NO_ITEM  # the member has no say for a user whom it lacks
    return top


@dataclass(frozen=True)
class Fusion:
    rules: ListRules
    users: pd.Index  # (users,) the ids of the rows
    ids: pd.Index  # (ids,) sorted, so that ties fall the same way whatever the files' order
    members: list[Member]

    @classmethod
    def read(
        cls,
        files: Sequence[FileOrTable],
        rules: ListRules,
        users: pd.Index,
        kept: Sequence[Path | None],
    ) -> Self:
        """`kept` has, for each file, the scores that its run keeps beside it and that stand in."""
        competition, track = rules.competition, rules.track
        ids, members = known_ids(competition, track).sort_values(), []
        for file, scores in zip(files, kept, strict=True):
            if scores and not track.metric.any_length:
                member = Member.of_run(scores, rules, users, ids)
                missing = np.count_nonzero(member.top[:, 0] == NO_ITEM)
            else:
                lists = read_predictions(file, competition, track, rules.split)
                member = Member.of(file, lists, rules, users, ids)
                if (repeats := rules.rare_repeats(lists)).any():
                    member = replace(member, spare=lists.keep(repeats).top(users, ids, track.depth))
                missing = np.count_nonzero(~among(users, lists.users))
                if scores:  # which don't say where its lists end
                    member = replace(Member.of_run(scores, rules, users, ids), cut=member.lists)
            if (member.lists == NO_ITEM).all():
                raise InputError(f"{file}: gives none of the users an item that could score.")
            if missing:
                logger.warning(
                    "%s lacks %d of %d users, and has no say for them", file, missing, len(users)
                )
            members.append(member)
        return cls(rules, users, ids, members)

    @property
    def metric(self) -> Metric:
        return self.rules.track.metric

    @cached_property
    def k(self) -> int:
        """How long a list is."""
        return self.rules.track.depth

    def alone(self) -> list[IdLists]:
        """Each member's own lists."""
        tops = (member.lists[:, : self.k] for member in self.members)
        return [IdLists.from_top(self.users, top, self.ids) for top in tops]

    def blended(self, parts: Sequence[tuple[Ints, list[float]]]) -> IdLists:
        """Each part's rows are fused with its own weights."""
        top = np.empty((len(self.users), self.k), np.int32)
        for rows, weights in self._blocks(parts):
            top[rows] = self.fused(rows, weights)
        return IdLists.from_top(self.users, top, self.ids)

    def keep_scores(
        self, path: Path, parts: Sequence[tuple[Ints, list[float]]], blended: IdLists
    ) -> None:
        """The blend's, or a lone member's own. One file of lists has none."""
        (first, *others), depth = self.members, _depth(self.rules, self.users)
        if first.scores is None and not others:
            return
        with atomic(path) as file, ScoreWriter(file, self.users, self.ids) as writer:
            for rows, weights in self._blocks(parts):
                if first.scores is None or others:
                    best = blend_scores(self.rankings(rows), weights, depth)
                else:
                    row, place = np.nonzero((items := first.top[rows]) != NO_ITEM)
                    scores = first.scores[rows][row, place]
                    best = Best.of_pairs(row, items[row, place], scores, len(rows), depth)
                if not self.metric.any_length:
                    top = blended.take(rows).top(self.users[rows], self.ids, self.k)
                    best = led_by(top, best)
                writer.add(rows, best)

    def _blocks(
        self, parts: Sequence[tuple[Ints, list[float]]]
    ) -> Iterator[tuple[Ints, list[float]]]:
        step = BLOCK_SLOTS // sum(self.widths) + 1
        for rows, weights in parts:
            for start in range(0, len(rows), step):
                yield rows[start : start + step], weights

    @property
    def widths(self) -> list[int]:
        """How many slots each member has for a user."""
        return [member.top.shape[1] for member in self.members]

    def rankings(self, rows: Ints) -> list[Ranking]:
        return [self._of_items(member.ranking(rows)) for member in self.members]

    @cached_property
    def _none(self) -> int:
        """Where lists are cut, the position of the id that stands for nothing, or else NO_ITEM."""
        none = self.rules.track.spec.none
        return self.ids.get_loc(none) if none and self.metric.any_length else NO_ITEM

    def _of_items(self, ranking: Ranking) -> Ranking:
        return replace(ranking, items=np.where(ranking.items == self._none, NO_ITEM, ranking.items))

    def fused(self, rows: Ints, weights: Sequence[float]) -> Ints:
        """(rows, k) A list is topped up to k, unless the metric lets it have any length."""
        if self.metric.any_length:
            return self._cut(rows, weights)
        top = fuse(self.rankings(rows), weights, self.k)
        if len(short := np.flatnonzero(top[:, -1] == NO_ITEM)):
            top[short] = fill(top[short], self._reserves(rows[short]), self.k)
        return top

    def _cut(self, rows: Ints, weights: Sequence[float]) -> Ints:
        """The weighted mean of the members' lengths, and "none" if half of the weight says so."""
        k, lists = self.k, [member.lists[rows] for member in self.members]
        listed = [self._of_items(Ranking.by_place(own)) for own in lists]
        top = fuse(listed, weights, k)
        if np.count_nonzero(weights) > 1:  # a member alone keeps its own lists
            top = fill(fuse(self.rankings(rows), weights, k), top, k)

        entries = np.array([(own != NO_ITEM).sum(axis=1) for own in lists])
        items = np.array([(own.items != NO_ITEM).sum(axis=1) for own in listed])
        say = np.array(weights)[:, None] * (entries > 0)
        say = say / np.where((total := say.sum(axis=0)) > 0, total, 1)
        lengths = np.rint((say * items).sum(axis=0)).astype(int)
        says_none = ((say * (entries - items)).sum(axis=0) >= 1 / 2) | (lengths == 0)
        return CutOff(np.minimum(lengths, k - says_none), says_none).apply(top, self._none)

    def _reserves(self, rows: Ints) -> Ints:
        """(rows, n) what members of no weight list, their spare items, and what they list most."""
        users, k = self.users[rows], self.k
        listed = fuse(self.rankings(rows), [1.0] * len(self.members), k)
        favourites = usable(self._favourites(users), self.rules, self.ids)
        spare = [member.spare[rows] for member in self.members if member.spare is not None]
        return np.hstack([listed, *spare, favourites.top(users, self.ids, k)])

    def _favourites(self, users: pd.Index) -> IdLists:
        """The items that each row can choose from, those that the members list most first."""
        if (choices := self.rules.choices(users)) is None:
            best = np.argsort(-self._mentions, kind="stable")[: SPARE_FAVOURITES * self.k]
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
