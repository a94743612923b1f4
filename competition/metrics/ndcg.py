"""Normalised discounted cumulative gain.

NDCG = Σ over hits of gain(grade) / log2(1 + place), divided by the same sum for the best order

The gain is 2^grade - 1, as in LightGBM and LETOR, or the grade itself, as in scikit-learn and
trec_eval. Without grades the two agree. Ids with equal scores share the mean discount of their
places, as in scikit-learn.
"""

import numpy as np

from shortlist.competition.arrays import Floats, slots_of
from shortlist.competition.errors import InputError
from shortlist.competition.metrics.metric import GAINS, MAX_GRADE, Hits, Metric


class Ndcg(Metric):
    name = "ndcg"
    title = "NDCG"
    averages_ties = True
    grade_gain = "exponential"

    def worth(self, hits: Hits) -> Floats:
        discounts = 1 / np.log2(1 + np.arange(1, self.k + 1))
        ideal = self._ideal(hits, discounts)
        if hits.tied is None:
            earned = discounts[hits.place - 1]
        else:
            upto, above = np.append(0, np.cumsum(discounts)), hits.place - 1
            earned = (upto[np.minimum(above + hits.tied, self.k)] - upto[above]) / hits.tied
        return hits.total(GAINS[self.grade_gain](hits.grade) * earned) / np.where(ideal, ideal, 1)

    def _ideal(self, hits: Hits, discounts: Floats) -> Floats:
        """(users,) the DCG of the true items, highest grade first."""
        if not hits.is_graded:
            return np.cumsum(discounts)[hits.true.clip(1, self.k) - 1]
        if self.grade_gain == "exponential" and (top := hits.true_grades.max()) > MAX_GRADE:
            raise InputError(
                f"the truth has a grade of {top:g}, but the gain 2^grade - 1 is for grades up to "
                f"{MAX_GRADE}. Use the metric {LinearNdcg.name}, whose gain is the grade itself."
            )
        rows, slots = hits.true_rows, slots_of(hits.true)
        gains = GAINS[self.grade_gain](hits.true_grades[np.lexsort((-hits.true_grades, rows))])
        earned = gains * np.append(discounts, 0)[slots.clip(max=self.k)]
        return np.bincount(rows, earned, len(hits.true)).astype(float)


class LinearNdcg(Ndcg):
    name = "ndcg-linear"
    title = "linear NDCG"
    grade_gain = "linear"
