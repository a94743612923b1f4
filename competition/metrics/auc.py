"""The area under the ROC curve: how often a true pair scores above a false one, ties as halves."""

import numpy as np

from shortlist.competition.arrays import Bools, Floats
from shortlist.competition.metrics.metric import NoScore
from shortlist.competition.metrics.pair_metric import PairMetric


class Auc(PairMetric):
    """Over all pairs at once. Where they are all true or all false, there is none."""

    name = "auc"
    title = "AUC"
    needs_probabilities = False

    def parts(self, scores: Floats, true: Bools, weights: Floats) -> tuple[Floats, Floats]:
        scores = np.where(np.isnan(scores), np.where(true, -np.inf, np.inf), scores)
        _, level = np.unique(scores, return_inverse=True)
        positive, negative = (np.bincount(level, weights * side) for side in (true, ~true))
        if not (positive.any() and negative.any()):
            raise NoScore(
                f"{self} is undefined, as all {len(true):,} pairs are "
                f"{'true' if positive.any() else 'false'}. It needs both true and false pairs: "
                "check the labels, or choose another metric."
            )
        # DeLong's placements: the share of the other class that each pair is on the right side of.
        below = (np.cumsum(negative) - negative / 2) / negative.sum()
        above = 1 - (np.cumsum(positive) - positive / 2) / positive.sum()
        right = np.where(true, below[level], above[level])
        shares = weights / np.where(true, positive.sum(), negative.sum())
        added = shares * right * true
        return added, shares * (right - added.sum())
