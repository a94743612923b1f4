"""Top-k lists: each request's best k ids in order. Popularity fills a list that is short."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from scipy import sparse

from shortlist.competition.arrays import NO_ITEM, Floats, Ints
from shortlist.competition.fold import Fold
from shortlist.competition.lists import IdLists
from shortlist.competition.metrics.metric import TOP_K
from shortlist.competition.metrics.scoring import Score, score_each_list
from shortlist.competition.padding import USUAL_DEPTH
from shortlist.ensembles.blend import Ranking, fill, fuse, search_weights
from shortlist.ensembles.ensemble import BASELINE
from shortlist.ensembles.ranked import SPARE_PLACES, Ranked
from shortlist.features.matrix.best import Best
from shortlist.outputs.file_blend import FileBlend, MemberFile
from shortlist.outputs.fusion import Fusion
from shortlist.outputs.kept_scores import blend_scores, kept_depth, led_by
from shortlist.outputs.level import Level
from shortlist.outputs.output import Output
from shortlist.submissions.entries import Entries, Findings
from shortlist.submissions.slots import ListRules


@dataclass(frozen=True)
class ListMembers:
    rankings: dict[str, Ranking]  # by model
    popular: Ints  # (requests, k) the baseline's lists
    none: int  # the number of the id that stands for an empty truth, or NO_ITEM
    leading: Best | None = None  # the main model's best candidates, well past k

    @property
    def k(self) -> int:
        """The block's own, which is less than the track's if these requests' lists are short."""
        return int(self.popular.shape[1])


class TopK(Output[ListMembers, Ints]):
    """A block's answer is (requests, k) numbers of ids, padded with NO_ITEM."""

    name = TOP_K
    learns_weights = True

    def search_weights(
        self,
        blocks: Sequence[ListMembers],
        labels: sparse.csr_array,
        shares: Floats,
        start: Mapping[str, float],
    ) -> dict[str, float]:
        # The blocks may be of several folds, and an older history can lack what a source needs.
        models = [m for m in blocks[0].rankings if all(m in one.rankings for one in blocks)]
        n = max(self.metric.k, USUAL_DEPTH) + SPARE_PLACES
        rankings = [[one.rankings[model].first(n) for model in models] for one in blocks]
        first = [start.get(model, 0) for model in models]
        weights = search_weights(rankings, labels, self.metric, first, shares)
        return dict(zip(models, weights, strict=True))

    def members(self, ranked: Ranked, level: Level) -> ListMembers:
        k = ranked.requests.depth(self.k)
        popular, leading = level.popular(ranked.requests, k), ranked.leading(kept_depth(k))
        return ListMembers(self._rankings(ranked, k), popular, level.none, leading)

    def _rankings(self, ranked: Ranked, k: int) -> dict[str, Ranking]:
        n = k + SPARE_PLACES
        lists = {model: ranked.best(model, n).first(n) for model in ranked.models}
        return {model: Ranking.by_score(best.items, best.scores) for model, best in lists.items()}

    def blend(self, members: ListMembers, weights: Mapping[str, float]) -> Ints:
        rankings, shares = _weighted(members, weights)
        if np.count_nonzero(shares) == 1:
            return self._finish(rankings[np.argmax(shares)].items, members)
        return self._finish(fuse(rankings, shares, members.k), members)

    def each_alone(self, members: ListMembers) -> dict[str, Ints]:
        lists = {model: ranking.items for model, ranking in members.rankings.items()}
        return {
            model: self._finish(top, members, model)
            for model, top in ({BASELINE: members.popular} | lists).items()
        }

    def _finish(self, top: Ints, members: ListMembers, model: str | None = None) -> Ints:
        """(requests, k) one model's lists or the blend's, filled up and then cut."""
        top = self._cut(fill(top, members.popular, members.k), members, model)
        top[top[:, 0] == NO_ITEM, 0] = members.none
        return top

    def _cut(self, top: Ints, members: ListMembers, model: str | None) -> Ints:
        """A hook for F1Sets, which shortens lists. Top-k lists keep their length."""
        return top

    def unserved(self, members: ListMembers, model: str) -> int:
        ranking = members.rankings.get(model)
        return 0 if ranking is None else int(np.count_nonzero(ranking.items[:, 0] == NO_ITEM))

    def kept_depth(self, requests: int = 1) -> int:
        return kept_depth(self.k, requests)

    def kept_scores(
        self, members: ListMembers, weights: Mapping[str, float], answer: Ints, n: int
    ) -> Best:
        """The blend's scores, or a lone generator's own. The finished list comes first."""
        best, n = members.leading, min(n, kept_depth(members.k))
        if best is None or len(members.rankings) > 1:
            best = self._blend_scores(members, weights, n)
        return led_by(answer, best.first(n))

    def _blend_scores(self, members: ListMembers, weights: Mapping[str, float], n: int) -> Best:
        return blend_scores(*_weighted(members, weights), n, members.leading)

    def gather(self, blocks: list[tuple[Ints, Ints]], fold: Fold, ids: pd.Index) -> IdLists:
        parts = [(rows, IdLists.from_top(fold.ids[rows], top, ids)) for rows, top in blocks]
        blocks.clear()  # Millions of lists take gigabytes.
        return IdLists.from_blocks(fold.ids, parts, ids)

    def pair_values(self, predictions: IdLists) -> IdLists:
        """Each listed item gets its reciprocal rank."""
        return replace(predictions, scores=1 / (1 + predictions.slots))

    def check(self, entries: Entries) -> Findings:
        return Findings(entries.pair_errors()) if entries.are_pairs else entries.list_findings()

    def as_submitted(
        self,
        name: object,
        predictions: IdLists,
        rules: ListRules | None = None,
        candidates: IdLists | None = None,
    ) -> IdLists:
        return predictions

    def score(self, predictions: IdLists, truth: IdLists, skip_empty: bool | None = False) -> Score:
        return score_each_list(predictions, truth, self.metric, skip_empty)

    def file_blend(
        self, files: Sequence[MemberFile], rules: ListRules, users: pd.Index
    ) -> FileBlend:
        return Fusion(files, rules, users)


def _weighted(
    members: ListMembers, weights: Mapping[str, float]
) -> tuple[list[Ranking], list[float]]:
    return [*members.rankings.values()], [weights.get(model, 0) for model in members.rankings]
