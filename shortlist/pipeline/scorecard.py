"""The scorer of a pass on a fold: the only part of a run that uses the labels being predicted."""

from collections import defaultdict
from functools import cached_property

import numpy as np
from scipy import sparse

from shortlist.competition.arrays import NO_ITEM, Bools, Floats, Ints
from shortlist.competition.competition import Competition
from shortlist.competition.fold import Fold
from shortlist.competition.lists import IdLists
from shortlist.competition.metrics.scoring import has_both_classes, score_lists
from shortlist.competition.track import Track
from shortlist.ensembles.ensemble import POOL
from shortlist.ensembles.list_maker import BASELINE, Finished, ListMaker
from shortlist.features.matrix.best import Best
from shortlist.features.matrix.sparse import lookup, rows_of
from shortlist.pipeline.predict import Block, gathered, item_ids
from shortlist.store.record import Demand, SourceRecall, TrueItems

KINDS = "repeat", "new to the user", "never sold"  # of a true item
DEMAND_ITEMS = 40


class Scorecard:
    """Takes a track's lists block by block."""

    def __init__(
        self, competition: Competition, track: Track, fold: Fold, truth: IdLists, final: str
    ) -> None:
        self.competition, self.track, self.fold, self.final = competition, track, fold, final
        self.ids, self.lists = item_ids(competition, fold.history, track), truth.reindex(fold.ids)
        self.truth = truth.matrix(fold.ids, self.ids)
        self.scored = (self.lists.lengths > 0) | (not track.spec.skip_empty)
        if track.metric.needs_both_classes and (allowed := fold.requests.allowed) is not None:
            candidates = IdLists.from_matrix(fold.ids, allowed, self.ids)
            self.scored &= has_both_classes(candidates, self.lists, track.metric)
        self.worth: dict[str, Floats] = defaultdict(lambda: np.full(len(fold.ids), np.nan))
        # A metric of pairs may set those of all rows against each other, so it waits for them all.
        self.probabilities: dict[str, list[tuple[Ints, Finished]]] = defaultdict(list)
        # By source: true items proposed, those by it alone, rows with one proposed, candidates,
        # and what a perfect ranker would earn with them.
        self.coverage: dict[str, Floats] = defaultdict(lambda: np.zeros(5))
        # By each of `TrueItems`' fields, how many of each kind got so far.
        self.reached: dict[str, Ints] = defaultdict(lambda: np.zeros(len(KINDS), int))
        self.unserved = 0

    def add(self, block: Block, maker: ListMaker, blend: Finished) -> None:
        members, truth = block.members, self.truth[block.positions]
        if self.fold.task.of_pairs:
            for model, probabilities in (members.probabilities | {self.final: blend}).items():
                self.probabilities[model].append((block.positions, probabilities))
            return
        requests = self.fold.requests.take(block.positions)
        self.unserved += members.unserved(self.final)
        for model, top in (maker.each_alone(members, requests) | {self.final: blend}).items():
            self.worth[model][block.positions] = self.track.metric.of_top(top, truth)
        self._follow(_TruePairs(truth, maker, requests.users), block, blend)

    def _follow(self, true: "_TruePairs", block: Block, lists: Ints) -> None:
        """The true items' way through the sources and the pool into the lists."""
        proposed = block.members.proposed
        found = {name: true.among(rows_of(own), own.indices) for name, own in proposed.items()}
        rows, slots = np.nonzero(lists != NO_ITEM)
        listed = true.among(rows, lists[rows, slots])
        stages = {"true": np.ones_like(listed), "listed": listed}
        if found:
            stages |= {"proposed": np.any([*found.values()], axis=0), "pooled": found[POOL]}
        for stage, pairs in stages.items():
            self.reached[stage] += np.bincount(true.kind[pairs], minlength=len(KINDS))

        finders = sum(own for name, own in found.items() if name != POOL)
        for source, own in found.items():
            only = 0 if source == POOL else np.count_nonzero(own & (finders == 1))
            perfect = self.track.metric.of_top(true.as_lists(own), true.matrix)
            counts = own.sum(), only, len(np.unique(true.row[own])), proposed[source].nnz
            self.coverage[source] += np.array([*counts, perfect @ self._shares[block.positions]])

    @cached_property
    def _shares(self) -> Floats:
        """(rows,) how much each counts: 1 on average over those that are scored."""
        scored, mix, shares = self.scored, self.lists.weights, np.zeros(len(self.scored))
        true, mix = np.diff(self.truth.indptr)[scored], None if mix is None else mix[scored]
        shares[scored] = self.track.metric.shares(self.fold.ids[scored], true, mix)
        return shares

    def per_user(self) -> dict[str, Floats]:
        """By model, (scored rows,) values whose mean is its score."""
        if self.fold.task.of_pairs:
            return self._of_pairs()
        # A source that serves only seen users leaves the others to popularity.
        return {
            model: (np.where(np.isnan(own), self.worth[BASELINE], own) * self._shares)[self.scored]
            for model, own in self.worth.items()
        }

    def _of_pairs(self) -> dict[str, Floats]:
        """For the models that gave probabilities in every block."""
        track, blocks = self.track, len(self.probabilities[self.final])
        lists = {
            model: gathered(self.competition, track, self.fold, parts)
            for model, parts in self.probabilities.items()
            if len(parts) == blocks
        }
        return {
            model: score_lists(own, self.lists, track.metric, track.spec.skip_empty).per_user
            for model, own in lists.items()
        }

    def recall(self) -> dict[str, SourceRecall]:
        rows, true = self.truth.shape[0], sum(kind.true for kind in self.true_items().values())
        return {
            source: SourceRecall(
                recall=hits / max(true, 1),
                only=None if source == POOL else only / max(true, 1),
                hit_rate=lucky / rows,
                candidates=size / rows,
                perfect=earned / max(self.scored.sum(), 1),
            )
            for source, (hits, only, lucky, size, earned) in self.coverage.items()
        }

    def true_items(self) -> dict[str, TrueItems]:
        """By kind, for those that occur."""
        return {
            KINDS[kind]: TrueItems(**{stage: n[kind] for stage, n in self.reached.items()})
            for kind in np.flatnonzero(self.reached.get("true", []))
        }

    def demand(self, forecast: Floats, sold: Bools) -> list[Demand]:
        """The items most forecast or most bought."""
        actual = self.truth.sum(axis=0)[: len(forecast)] / self.truth.shape[0]
        shown = np.argsort(-np.maximum(forecast, actual), kind="stable")[:DEMAND_ITEMS]
        return [
            Demand(item=self.ids[i], forecast=forecast[i], actual=actual[i], new=not sold[i])
            for i in shown
        ]


class _TruePairs:
    """A block's true pairs of a row and an item or group. The id for "nothing" is neither."""

    def __init__(self, matrix: sparse.csr_array, maker: ListMaker, users: Ints) -> None:
        history = maker.baseline.history  # whose items are the track's own ids
        self.matrix, self.k = matrix, maker.k
        self.none = len(history.items) if maker.lists_none else NO_ITEM
        real = matrix.indices != self.none
        self.row, self.item = rows_of(matrix)[real], matrix.indices[real]
        numbers = np.arange(1, len(self.row) + 1, dtype=np.float32)
        self._numbered = sparse.csr_array((numbers, (self.row, self.item)), matrix.shape)
        owned = history.bought[users]
        sold = np.pad(history.sold, (0, matrix.shape[1] - len(history.items)))[self.item]
        self.kind = np.select([self.among(rows_of(owned), owned.indices), sold], [0, 1], 2)

    def among(self, rows: Ints, items: Ints) -> Bools:
        """(true pairs,) which of them are among these pairs."""
        numbers = lookup(self._numbered, rows, items).astype(int)
        return np.bincount(numbers, minlength=len(self.row) + 1)[1:] > 0

    def as_lists(self, pairs: Bools) -> Ints:
        """(rows, k) lists that hold these of them, and nothing else."""
        rows, items = self.row[pairs], self.item[pairs]
        top = Best.of_pairs(rows, items, np.ones(len(rows)), self.matrix.shape[0], self.k).items
        top[top[:, 0] == NO_ITEM, 0] = self.none
        return top
