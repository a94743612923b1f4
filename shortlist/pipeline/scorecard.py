"""The scorer of the validation pass: the only part of a run that uses its labels."""

from collections import defaultdict

import numpy as np
import pandas as pd

from shortlist.competition.arrays import Bools, Floats
from shortlist.competition.competition import Track
from shortlist.competition.lists import IdLists
from shortlist.ensembles.pool import union
from shortlist.ensembles.target import BASELINE
from shortlist.features.matrices import lookup
from shortlist.pipeline.prediction import Answer
from shortlist.runs.record import POOL, Demand, ModelScore, Recall

DEMAND_ITEMS = 40


class Scorecard:
    """Takes a track's answers block by block."""

    def __init__(self, track: Track, truth: IdLists, users: pd.Index, ids: pd.Index) -> None:
        self.metric, self.ids = track.metric, ids
        self.truth = truth.matrix(users, ids)
        self.scored = (np.diff(self.truth.indptr) > 0) | (not track.spec.skip_empty)
        self.precisions: dict[str, Floats] = defaultdict(lambda: np.full(len(users), np.nan))
        # Purchases proposed, users with one proposed, and candidates.
        self.coverage: dict[str, Floats] = defaultdict(lambda: np.zeros(3))
        self.unserved = 0

    def add(self, answer: Answer) -> None:
        truth, lists = self.truth[answer.positions], answer.lists
        for model, top in lists.by_model.items():
            self.precisions[model][answer.positions] = self.metric.of_top(top, truth)
        self.unserved += lists.unserved
        pool = {POOL: list(lists.proposals.values())} if lists.proposals else {}
        for source, tops in ({name: [top] for name, top in lists.proposals.items()} | pool).items():
            rows, items, _ = union(tops)
            hits = rows[lookup(truth, rows, items) > 0]
            self.coverage[source] += len(hits), len(np.unique(hits)), len(rows)

    def scores(self) -> dict[str, ModelScore]:
        scores = {}
        for model, own in self.precisions.items():
            # A source that serves only seen users leaves the others to popularity.
            values = np.where(np.isnan(own), self.precisions[BASELINE], own)[self.scored]
            scores[model] = ModelScore.of(values)
        return scores

    def recall(self) -> dict[str, Recall]:
        users, purchases = self.truth.shape[0], max(self.truth.nnz, 1)
        return {
            source: Recall(recall=hits / purchases, hit_rate=lucky / users, candidates=size / users)
            for source, (hits, lucky, size) in self.coverage.items()
        }

    def demand(self, forecast: Floats, sold: Bools) -> list[Demand]:
        """The items most forecast or most bought."""
        actual = self.truth.sum(axis=0)[: len(self.ids)] / self.truth.shape[0]
        shown = np.argsort(-np.maximum(forecast, actual), kind="stable")[:DEMAND_ITEMS]
        return [
            Demand(item=self.ids[i], forecast=forecast[i], actual=actual[i], new=not sold[i])
            for i in shown
        ]
