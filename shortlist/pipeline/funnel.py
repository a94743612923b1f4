"""How many of a fold's true items reach each stage: a source, the pool, and the final lists."""

from collections import defaultdict

import numpy as np
from scipy import sparse

from shortlist.competition.arrays import NO_ITEM, Bools, Floats, Ints
from shortlist.competition.track import Track
from shortlist.ensembles.ensemble import POOL
from shortlist.features.matrix.best import Best
from shortlist.features.matrix.sparse import lookup, rows_of
from shortlist.outputs.level import Level
from shortlist.pipeline.predict import Block
from shortlist.store.record import SourceRecall, TrueItems

KINDS = "repeat", "new to the user", "never sold"  # of a true item


class Funnel:
    def __init__(self, track: Track, rows: int, scored: int) -> None:
        """For a fold of so many `rows`, of which so many are `scored`."""
        self.metric, self.rows, self.scored = track.metric, rows, scored
        # By source: true items proposed, those proposed by it alone, rows with one proposed,
        # candidates, and what a perfect ranker would earn with them.
        self.coverage: dict[str, Floats] = defaultdict(lambda: np.zeros(5))
        # By stage, which is a field of `TrueItems`: how many true items of each kind reached it.
        self.reached: dict[str, Ints] = defaultdict(lambda: np.zeros(len(KINDS), int))

    def add(
        self,
        block: Block,
        level: Level,
        lists: Ints,
        users: Ints,
        truth: sparse.csr_array,
        shares: Floats,
    ) -> None:
        """A block's final `lists`, with each request's user, labels and weight in the metric."""
        true, proposed = _TruePairs(truth, level, users, lists.shape[1]), block.proposed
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
            perfect = self.metric.of_top(true.as_lists(own), truth)
            counts = own.sum(), only, len(np.unique(true.row[own])), proposed[source].nnz
            self.coverage[source] += np.array([*counts, perfect @ shares])

    def recall(self) -> dict[str, SourceRecall]:
        true = sum(kind.true for kind in self.true_items().values())
        return {
            source: SourceRecall(
                recall=hits / max(true, 1),
                only=None if source == POOL else only / max(true, 1),
                hit_rate=rows_hit / self.rows,
                candidates=size / self.rows,
                perfect=earned / max(self.scored, 1),
            )
            for source, (hits, only, rows_hit, size, earned) in self.coverage.items()
        }

    def true_items(self) -> dict[str, TrueItems]:
        """By kind, for the kinds that occur."""
        return {
            KINDS[kind]: TrueItems(**{stage: n[kind] for stage, n in self.reached.items()})
            for kind in np.flatnonzero(self.reached.get("true", []))
        }


class _TruePairs:
    """A block's true pairs of a row and an item or group. The id for "nothing" is neither."""

    def __init__(self, matrix: sparse.csr_array, level: Level, users: Ints, k: int) -> None:
        history, self.matrix, self.k, self.none = level.history, matrix, k, level.none
        real = matrix.indices != self.none
        self.row, self.item = rows_of(matrix)[real], matrix.indices[real]
        self.grade = matrix.data[real]
        numbers = np.arange(1, len(self.row) + 1, dtype=np.float32)
        self._numbered = sparse.csr_array((numbers, (self.row, self.item)), matrix.shape)
        owned = history.bought[users]
        sold = np.pad(history.sold, (0, matrix.shape[1] - len(history.items)))[self.item]
        self.kind = np.select([self.among(rows_of(owned), owned.indices), sold], [0, 1], 2)

    def among(self, rows: Ints, items: Ints) -> Bools:
        """(true pairs,) whether each true pair is among the given pairs."""
        numbers = lookup(self._numbered, rows, items).astype(int)
        return np.bincount(numbers, minlength=len(self.row) + 1)[1:] > 0

    def as_lists(self, pairs: Bools) -> Ints:
        """(rows, k) lists that hold only the true pairs marked in `pairs`, the best first."""
        rows, items = self.row[pairs], self.item[pairs]
        top = Best.of_pairs(rows, items, self.grade[pairs], self.matrix.shape[0], self.k).items
        top[top[:, 0] == NO_ITEM, 0] = self.none
        return top
