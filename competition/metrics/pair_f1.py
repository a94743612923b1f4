"""F1 over all pairs at once = 2 × true positives / (predicted positives + actual positives)."""

import numpy as np

from shortlist.competition.arrays import Bools, Floats
from shortlist.competition.metrics.pair_metric import PairMetric


class PairF1(PairMetric):
    name = "pair-f1"
    title = "F1 over pairs"
    binary = True

    def submitted(self, scores: Floats) -> Floats:
        return _best_cut(scores, np.ones(len(scores)))

    def parts(self, scores: Floats, true: Bools, weights: Floats) -> tuple[Floats, Floats]:
        yes = np.where(np.isnan(scores), ~true, _best_cut(scores, weights))
        counted = weights * (yes + true)
        added = 2 * weights * yes * true / max(counted.sum(), 1e-9)
        return added, added - added.sum() * counted / max(counted.sum(), 1e-9)


def _best_cut(scores: Floats, weights: Floats) -> Floats:
    """A 1 for the likeliest pairs, as many as give the highest expected F1."""
    order = np.argsort(-np.nan_to_num(scores), kind="stable")
    p, weights = np.nan_to_num(scores[order]), weights[order]
    if not p.any():
        return np.zeros(len(scores))
    expected = np.cumsum(weights * p) / (np.cumsum(weights) + weights @ p)
    return (scores >= p[expected.argmax()]).astype(float)
