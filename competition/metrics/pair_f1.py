"""F1 over all pairs at once = 2 × true positives / (predicted positives + actual positives)."""

import numpy as np

from shortlist.competition.arrays import Bools, Floats
from shortlist.competition.metrics.pair_metric import PairMetric


class PairF1(PairMetric):
    name = "pair-f1"
    title = "F1 over pairs"
    binary = True

    def submitted(self, scores: Floats) -> Floats:
        """A 1 for the likeliest pairs, as many as give the highest expected F1."""
        p = -np.sort(-np.nan_to_num(scores))
        if not p.any():
            return np.zeros(len(scores))
        expected = np.cumsum(p) / (np.arange(1, len(p) + 1) + p.sum())
        return (scores >= p[expected.argmax()]).astype(float)

    def parts(self, scores: Floats, true: Bools, weights: Floats) -> tuple[Floats, Floats]:
        yes = np.where(np.isnan(scores), ~true, self.submitted(scores))
        counted = weights * (yes + true)
        added = 2 * weights * yes * true / max(counted.sum(), 1e-9)
        return added, added - added.sum() * counted / max(counted.sum(), 1e-9)
