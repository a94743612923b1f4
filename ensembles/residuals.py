"""What new columns add to a trained ranker, as in FeatureBoost (Zhang and others, 2023).

    new log-odds = the ranker's calibrated log-odds + small trees(its score, the new columns)

The trees are fitted on some rows, and judged on held-out rows of another part: another fold or,
where there is only one, other items. Within one part they could memorise which items sold.

On a calendar the ranker trains with the window's real sales, and the forecast takes their place
in prediction. So it does here, and columns of items alone get trees that correct the forecast.
"""

from collections.abc import Collection
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy.special import expit, log_expit, ndtri

from shortlist.competition.arrays import Bools, Floats, Ints
from shortlist.ensembles.examples import Examples
from shortlist.ensembles.rankers.categories import TargetEncoder
from shortlist.ensembles.small_trees import binned, boost
from shortlist.features.feature import Columns, as_matrix

SCORE_BINS = 12
NEWTON_STEPS = 8
CALIBRATION_L2 = 0.1


@dataclass(frozen=True)
class Residuals:
    """Rows that a ranker has scored. Each array is (rows,)."""

    examples: Examples  # without columns
    scores: Floats  # as in training
    hindsight: Floats  # the part of the score that the forecast lacks
    held_out: Bools  # the ranker never saw these, so only they are judged
    part: Ints
    by_list: bool  # whether only the order within each request counts

    @cached_property
    def judged(self) -> Bools:
        """The rows that have a loss: under a loss by list, only the positives."""
        return self.held_out & (self.examples.gains > 0) if self.by_list else self.held_out

    @cached_property
    def loss(self) -> Floats:
        """(judged,) the ranker's own, with what trees learn from its score alone."""
        return self.loss_with({})

    def loss_with(self, columns: Columns, of_items: Collection[str] = ()) -> Floats:
        """(judged,) the loss once trees have seen the columns, of which some are `of_items`."""
        gains, correction = self.examples.gains, np.zeros(len(self.scores))
        for part in np.unique(self.part[self.held_out]):
            training = self.part != part
            bins = self._bins(columns, training)
            own = boost([self._score_bins, *bins.values()], gains, self._in_training, training)
            if of_items and self.hindsight.any():
                start = self._without_hindsight + own
                own += boost([bins[name] for name in of_items], gains, start, training)
            correction[~training] = own[~training]
        rows = self.held_out
        log_odds = (self._in_prediction + correction)[rows]
        loss = losses(log_odds, gains[rows], self.examples.query[rows], by_list=self.by_list)
        return loss[self.judged[rows]]

    def _bins(self, columns: Columns, training: Bools) -> dict[str, Ints]:
        matrix = as_matrix(columns, len(training))
        rows = replace(self.examples, names=[*columns], matrix=matrix).take(training)
        encoder = TargetEncoder.of(rows, lambda: expit(self._in_training[training]))
        return dict(zip(columns, map(binned, encoder.apply(matrix).T), strict=True))

    @cached_property
    def _score_bins(self) -> Ints:
        return binned(self.scores - self.hindsight, SCORE_BINS)

    @cached_property
    def _in_training(self) -> Floats:
        return self._levelled(self._calibrated(self.scores))

    @cached_property
    def _in_prediction(self) -> Floats:
        return self._calibrated(self.scores - self.hindsight)

    @cached_property
    def _without_hindsight(self) -> Floats:
        return self._levelled(self._in_prediction)

    def _calibrated(self, scores: Floats) -> Floats:
        """Log-odds. Scores are overconfident in sample, so those rows are calibrated apart."""
        log_odds = np.empty(len(scores))
        for rows in filter(np.any, (self.held_out, ~self.held_out)):
            log_odds[rows] = _platt(scores[rows], self.examples.gains[rows])
        return log_odds

    def _levelled(self, log_odds: Floats) -> Floats:
        """With each list shifted to its number of positives, if its level doesn't count."""
        query, gains = self.examples.query, self.examples.gains
        for _ in range(NEWTON_STEPS * self.by_list):
            p = expit(log_odds)
            step = np.bincount(query, gains - p) / (np.bincount(query, p * (1 - p)) + 1e-9)
            log_odds = log_odds + step.clip(-1, 1)[query]
        return log_odds


def losses(log_odds: Floats, gains: Floats, query: Ints, *, by_list: bool) -> Floats:
    """(rows,) log loss or, `by_list`, each positive's softmax loss, weighted as in `listnet`."""
    logs = log_expit(log_odds)
    if not by_list:
        return -gains * logs - (1 - gains) * log_expit(-log_odds)
    total, positives = (np.bincount(query, w)[query] for w in (np.exp(logs), gains > 0))
    return gains * (np.log(total) - logs) / np.sqrt(positives.clip(1))


def _platt(scores: Floats, gains: Floats) -> Floats:
    """Logistic regression on the scores and, as they may not be log-odds, on their normal ranks."""
    _, level, counts = np.unique(scores, return_inverse=True, return_counts=True)
    normal = ndtri((np.cumsum(counts) - counts / 2) / len(scores))[level]
    terms = np.array([np.ones(len(scores)), (scores - scores.mean()) / (scores.std() or 1), normal])
    weights = np.zeros(len(terms))
    for _ in range(NEWTON_STEPS):
        p = expit(weights @ terms)
        curvature = (terms * p * (1 - p)) @ terms.T + CALIBRATION_L2 * np.eye(len(terms))
        weights += np.linalg.solve(curvature, terms @ (gains - p) - CALIBRATION_L2 * weights)
    return weights @ terms
