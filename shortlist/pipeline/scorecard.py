"""The scorer of a pass on a fold: the only part of a run that uses the labels being predicted."""

from collections import defaultdict

import numpy as np
from scipy import sparse

from shortlist.competition.arrays import Bools, Floats, Ints
from shortlist.competition.lists import IdLists
from shortlist.competition.metrics.scoring import score_lists
from shortlist.competition.track import Track
from shortlist.ensembles.list_maker import BASELINE, ListMaker
from shortlist.features.matrix.sparse import lookup, rows_of
from shortlist.pipeline.passes import Asked, Pass
from shortlist.pipeline.predict import Block, Finished, gathered, item_ids
from shortlist.store.record import Demand, SourceRecall

DEMAND_ITEMS = 40


class Scorecard:
    """Takes a track's lists block by block."""

    def __init__(self, now: Pass, track: Track, asked: Asked, truth: IdLists, final: str) -> None:
        self.now, self.track, self.asked, self.final = now, track, asked, final
        self.ids, self.lists = (
            item_ids(now.competition, now.history, track),
            truth.reindex(asked.rows),
        )
        self.truth = truth.matrix(asked.rows, self.ids)
        self.scored = (self.lists.lengths > 0) | (not track.spec.skip_empty)
        self.worth: dict[str, Floats] = defaultdict(lambda: np.full(len(asked.rows), np.nan))
        # A metric of pairs may set those of all rows against each other, so it waits for them all.
        self.probabilities: dict[str, list[tuple[Ints, Finished]]] = defaultdict(list)
        # True items proposed, rows with one proposed, and candidates.
        self.coverage: dict[str, Floats] = defaultdict(lambda: np.zeros(3))
        self.unserved = 0

    def add(self, block: Block, maker: ListMaker, blend: Finished) -> None:
        members, truth = block.members, self.truth[block.positions]
        if self.now.task.of_pairs:
            for model, probabilities in (members.probabilities | {self.final: blend}).items():
                self.probabilities[model].append((block.positions, probabilities))
            return
        lists = {BASELINE: members.popular} | {n: r.items for n, r in members.rankings.items()}
        self.unserved += members.unserved(self.final)
        finished = {name: maker.finish(top, members) for name, top in lists.items()}
        for model, top in (finished | {self.final: blend}).items():
            self.worth[model][block.positions] = self.track.metric.of_top(top, truth)
        for source, proposed in members.proposed.items():
            self.coverage[source] += _coverage(proposed, truth)

    def per_user(self) -> dict[str, Floats]:
        """By model, (scored rows,) values whose mean is its score."""
        if self.now.task.of_pairs:
            return self._of_pairs()
        scored, mix = self.scored, self.lists.weights
        true, mix = np.diff(self.truth.indptr)[scored], None if mix is None else mix[scored]
        shares = self.track.metric.shares(self.asked.rows[scored], true, mix)
        # A source that serves only seen users leaves the others to popularity.
        return {
            model: np.where(np.isnan(own), self.worth[BASELINE], own)[scored] * shares
            for model, own in self.worth.items()
        }

    def _of_pairs(self) -> dict[str, Floats]:
        """For the models that gave probabilities in every block."""
        track, blocks = self.track, len(self.probabilities[self.final])
        lists = {
            model: gathered(self.now, track, self.asked, parts)
            for model, parts in self.probabilities.items()
            if len(parts) == blocks
        }
        return {
            model: score_lists(own, self.lists, track.metric, track.spec.skip_empty).per_user
            for model, own in lists.items()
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


def _coverage(proposed: sparse.csr_array, truth: sparse.csr_array) -> tuple[int, int, int]:
    rows = rows_of(proposed)
    found = rows[lookup(truth, rows, proposed.indices) > 0]
    return len(found), len(np.unique(found)), len(rows)
