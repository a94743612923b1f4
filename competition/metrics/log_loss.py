"""Log loss: the mean over pairs of -ln(the probability given to what happened)."""

import numpy as np

from shortlist.competition.arrays import Bools, Floats
from shortlist.competition.metrics.pair_metric import PairMetric

LEAST = float(np.finfo(float).eps)  # where scikit-learn clips a probability


class LogLoss(PairMetric):
    name = "logloss"
    title = "log loss"
    lower_is_better = True

    def parts(self, scores: Floats, true: Bools, weights: Floats) -> tuple[Floats, Floats]:
        given = np.nan_to_num(np.where(true, scores, 1 - scores))
        losses, shares = -np.log(given.clip(LEAST, 1 - LEAST)), weights / weights.sum()
        return shares * losses, shares * (losses - shares @ losses)
