"""Sets under F1: top-k lists, each cut to the length with the highest expected F1."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from shortlist.competition.arrays import NO_ITEM, Ints
from shortlist.competition.errors import InputError
from shortlist.competition.history import History
from shortlist.competition.lists import IdLists
from shortlist.competition.metrics.metric import SETS
from shortlist.competition.requests import Requests
from shortlist.competition.text import text_index
from shortlist.ensembles.blend import Ranking, fill, fuse
from shortlist.ensembles.ranked import Ranked
from shortlist.features.feature import Pairs
from shortlist.features.matrix.best import Best
from shortlist.outputs.cutoff import CutOff
from shortlist.outputs.file_blend import FileBlend, MemberFile
from shortlist.outputs.fusion import Fusion, Member, top_of
from shortlist.outputs.level import Level
from shortlist.outputs.top_k import ListMembers, TopK
from shortlist.submissions.slots import ListRules, known_ids


@dataclass(frozen=True, kw_only=True)
class SetMembers(ListMembers):
    cut_off: CutOff  # for the blend and the rankers
    source_cut_off: CutOff  # for a source or the baseline, cut as it would be if it ran alone
    rankers: list[str]


class F1Sets(TopK):
    name = SETS
    calibrated = cuts_lists = True
    learns_weights = False

    def members(self, ranked: Ranked, level: Level) -> SetMembers:
        requests, n = ranked.requests, self.kept_depth()
        cut_off = usual = self._last_basket_sizes(requests, level.history)
        if found := ranked.calibrated():
            pairs, p = found.pairs, found.probabilities
            cut_off = CutOff.for_f1(pairs, p, self.k, found.missed, none=level.none != NO_ITEM)
        return SetMembers(
            self._rankings(ranked, self.k),
            level.popular(requests, self.k),
            level.none,
            Best.of_pairs(pairs.row, pairs.item, p, len(requests), n)
            if found
            else ranked.leading(n),
            cut_off=cut_off,
            source_cut_off=usual,
            rankers=ranked.rankers,
        )

    def _last_basket_sizes(self, requests: Requests, history: History) -> CutOff:
        """Without probabilities, a list is as long as the user's last basket."""
        rows, _, steps_ago = history.sequences.block(requests.users)
        lengths = np.bincount(rows[steps_ago == 0], minlength=len(requests))
        return CutOff(np.where(lengths > 0, lengths, self.k), np.zeros(len(requests), bool))

    def _cut(self, top: Ints, members: ListMembers, model: str | None) -> Ints:
        assert isinstance(members, SetMembers)
        ranked = model is None or model in members.rankers
        return (members.cut_off if ranked else members.source_cut_off).apply(top, members.none)

    def kept_scores(
        self, members: ListMembers, weights: Mapping[str, float], answer: Ints, n: int
    ) -> Best:
        """The probabilities that decided the cut, where there are any."""
        return (members.leading or self._blend_scores(members, weights, n)).first(n)

    def as_submitted(
        self,
        name: object,
        predictions: IdLists,
        rules: ListRules | None = None,
        candidates: IdLists | None = None,
    ) -> IdLists:
        """A table of probabilities is cut into sets, as `submit` cuts it."""
        lists, none = predictions, self.none
        if lists.scores is None:
            return lists
        if rules:
            lists = rules.usable(lists, known_ids(rules.competition, rules.track))
        ids = lists.ids.append(text_index([none])).unique() if none else lists.ids
        top = _best_sets(name, lists, self.metric.k, none, ids)
        if none:
            top[top[:, 0] == NO_ITEM, 0] = ids.get_loc(none)
        return IdLists.from_top(lists.users, top, ids)

    def file_blend(
        self, files: Sequence[MemberFile], rules: ListRules, users: pd.Index
    ) -> FileBlend:
        return SetFusion(files, rules, users)


class SetFusion(Fusion):
    """Files are fused as top-k lists are, and the members then vote on each list's length."""

    def _read(self, file: MemberFile) -> tuple[Member, int]:
        member, missing = self._read_lists(file)
        if file.read_scores:  # Stored scores don't say where each list ends.
            member = replace(self._of_stored_scores(file.read_scores()), cut=member.lists)
        return member, missing

    def _of_scores(self, name: object, lists: IdLists) -> Member:
        cut = _best_sets(name, lists, self.k, self.rules.track.spec.none, self.ids)
        return replace(
            super()._of_scores(name, lists), cut=IdLists.from_top(self.users, cut, self.ids)
        )

    @cached_property
    def _depths(self) -> Ints:
        """A set may hold "none" beside its candidates."""
        return np.full(len(self.users), self.k)

    def _rankings(self, rows: Ints) -> list[Ranking]:
        return [*map(self._without_none, super()._rankings(rows))]

    def _fused(self, rows: Ints, weights: Sequence[float]) -> Ints:
        """The length is the members' weighted mean. "None" is added if half the weight says so."""
        k, lists = self.k, [top_of(member.lists.take(rows)) for member in self.members]
        listed = [self._without_none(Ranking.by_place(own)) for own in lists]
        top = fuse(listed, weights, k)
        if np.count_nonzero(weights) > 1:  # a member alone keeps its own lists
            top = fill(fuse(self._rankings(rows), weights, k), top, k)

        entries = np.array([(own != NO_ITEM).sum(axis=1) for own in lists])
        items = np.array([(own.items != NO_ITEM).sum(axis=1) for own in listed])
        votes = np.array(weights)[:, None] * (entries > 0)
        votes = votes / np.where((total := votes.sum(axis=0)) > 0, total, 1)
        lengths = np.rint((votes * items).sum(axis=0)).astype(int)
        says_none = ((votes * (entries - items)).sum(axis=0) >= 1 / 2) | (lengths == 0)
        return CutOff(np.minimum(lengths, k - says_none), says_none).apply(top, self._none)

    def best_weights(self, rows: Ints, truth: IdLists) -> list[float]:
        """The weights also set each list's length, so a few whole blends are tried.

        They are the even blend, each member alone, and those halfway between.
        """
        labels, shares = self._labels(truth)
        alone = np.eye(len(self.members))
        even = alone.mean(axis=0)
        trials: list[list[float]] = np.vstack([even, (even + alone) / 2, alone]).tolist()
        return max(trials, key=lambda w: self.metric.of_top(self._fused(rows, w), labels) @ shares)

    def _as_kept(self, best: Best, rows: Ints, blended: IdLists) -> Best:
        return best

    @cached_property
    def _none(self) -> int:
        """The number of the id that stands for an empty truth, or NO_ITEM."""
        none = self.rules.track.spec.none
        return self.ids.get_loc(none) if none else NO_ITEM

    def _without_none(self, ranking: Ranking) -> Ranking:
        return replace(ranking, items=np.where(ranking.items == self._none, NO_ITEM, ranking.items))


def _best_sets(name: object, lists: IdLists, k: int, none: str | None, ids: pd.Index) -> Ints:
    """(rows, k) each list cut where its expected F1 is highest, given its probabilities."""
    items = lists.keep(~lists.ids.isin([none])[lists.codes] & (lists.scores != 0))
    assert items.scores is not None
    if ((items.scores < 0) | (items.scores > 1)).any():
        raise InputError(
            f"{name}: has scores outside 0 to 1. Under F1 they decide how long each list is, "
            "so give probabilities, or else a list for each user."
        )
    pairs = Pairs(Requests(np.arange(len(items))), items.rows, items.codes)
    cut = CutOff.for_f1(pairs, items.scores, k, missed=0, none=none is not None)
    top = cut.apply(items.top(items.users, ids, k), ids.get_loc(none) if none else NO_ITEM)
    top[lists.lengths == 0] = NO_ITEM  # A member gets no vote on a row that it lacks.
    return top
