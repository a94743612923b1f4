"""The scorer of a pass on a fold: the only part of a run that uses the labels being predicted."""

from collections import defaultdict

import numpy as np
import pandas as pd
from scipy import sparse

from shortlist.competition.arrays import NO_ITEM, Bools, Floats, Ints
from shortlist.competition.competition import Track
from shortlist.competition.lists import IdLists
from shortlist.ensembles.target import BASELINE, Target
from shortlist.pipeline.prediction import Answer
from shortlist.store.record import Demand, SourceRecall

DEMAND_ITEMS = 40


class Scorecard:
    """Takes a track's answers block by block."""

    def __init__(self, track: Track, truth: IdLists, rows: pd.Index, ids: pd.Index) -> None:
        self.metric, self.ids = track.metric, ids
        self.truth = truth.matrix(rows, ids)
        true = np.diff(self.truth.indptr)
        self.scored = (true > 0) | (not track.spec.skip_empty)
        self.shares = self.metric.shares(rows[self.scored], true[self.scored])
        self.worth: dict[str, Floats] = defaultdict(lambda: np.full(len(rows), np.nan))
        # True items proposed, rows with one proposed, and candidates.
        self.coverage: dict[str, Floats] = defaultdict(lambda: np.zeros(3))
        self.unserved = 0

    def add(self, answer: Answer, target: Target, final: str) -> None:
        members, positions = answer.part.members, answer.part.positions
        truth = self.truth[positions]
        lists = {BASELINE: members.popular} | {n: r.items for n, r in members.rankings.items()}
        if final in members.rankings:
            self.unserved += int(np.count_nonzero(lists[final][:, 0] == NO_ITEM))
        finished = {name: target.finish(top, members) for name, top in lists.items()}
        for model, top in (finished | {final: answer.final}).items():
            self.worth[model][positions] = self.metric.of_top(top, truth)
        for source, items in members.proposed.items():
            self.coverage[source] += _coverage(items, truth)

    def per_user(self) -> dict[str, Floats]:
        """By model, (scored rows,) values whose mean is its score."""
        # A source that serves only seen users leaves the others to popularity.
        return {
            model: np.where(np.isnan(own), self.worth[BASELINE], own)[self.scored] * self.shares
            for model, own in self.worth.items()
        }

    def recall(self) -> dict[str, SourceRecall]:
        rows, purchases = self.truth.shape[0], max(self.truth.nnz, 1)
        return {
            source: SourceRecall(
                recall=hits / purchases, hit_rate=lucky / rows, candidates=size / rows
            )
            for source, (hits, lucky, size) in self.coverage.items()
        }

    def demand(self, forecast: Floats, sold: Bools) -> list[Demand]:
        """The items most forecast or most bought."""
        actual = self.truth.sum(axis=0)[: len(forecast)] / self.truth.shape[0]
        shown = np.argsort(-np.maximum(forecast, actual), kind="stable")[:DEMAND_ITEMS]
        return [
            Demand(item=self.ids[i], forecast=forecast[i], actual=actual[i], new=not sold[i])
            for i in shown
        ]


def _coverage(items: Ints, truth: sparse.csr_array) -> tuple[int, int, int]:
    true = truth.tocoo()
    found = (items[true.row] == true.col[:, None]).any(axis=1)
    return int(found.sum()), len(np.unique(true.row[found])), int(np.sum(items != NO_ITEM))
