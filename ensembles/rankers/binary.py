"""LightGBM as a classifier: the probability that a candidate is bought.

logit p(user, item) = logit demand(item) + lift(user, item)

Demand is the `init_score`. On a calendar, training uses the window's actual sales for it, so the
trees gain nothing by memorising items and learn only the lift. Prediction uses the forecast.

With grades, the target is each row's share of the highest gain, so p is the expected share.

On many rows without grades, the first trees find the easy negatives, and the others skip most of
those. This is local case-control sampling (Fithian and Hastie, 2014) of the negatives.
"""

from dataclasses import replace

import numpy as np
from scipy.special import logit

from shortlist.competition.arrays import Floats
from shortlist.ensembles.examples import Examples
from shortlist.ensembles.rankers.boosted import Boosted
from shortlist.ensembles.rankers.ranker import Size, intercept

# With this many rows, so many of the trees come first.
MANY_ROWS, FIRST_SHARE = 100_000, 0.2
# A stage keeps this share of `ranker.negatives` for each positive, and never fewer than so many.
# Held-out log loss was within 0.25% of training on all rows, on six data sets, in half the time.
NEGATIVES_SHARE, FEWEST_NEGATIVES = 0.25, 3


class Binary(Boosted):
    name = "binary"
    gives_odds = True

    def learn(self, examples: Examples) -> None:
        self.intercept = intercept(examples)
        size, offsets = Size.of(self.settings, examples), examples.offsets + self.intercept
        first = int(FIRST_SHARE * size.trees)
        if examples.is_graded or len(examples) < MANY_ROWS or not first:
            objective = "cross_entropy" if examples.is_graded else "binary"
            self.grow(size, examples.matrix, examples.gains, offsets, objective=objective)
            return
        negatives = max(NEGATIVES_SHARE * self.settings.negatives, FEWEST_NEGATIVES)
        rng, gains = np.random.default_rng(self.seed), examples.gains

        def stage(trees: int, offsets: Floats, log_odds: Floats) -> None:
            """A negative is kept in proportion to its odds, and its offset makes up for that."""
            log_rates = np.minimum(np.log(negatives) + log_odds, 0)
            kept = np.flatnonzero((gains > 0) | (rng.random(len(gains)) < np.exp(log_rates)))
            rows = examples.matrix.T.take(kept, axis=1).T, gains[kept], (offsets - log_rates)[kept]
            self.grow(replace(size, trees=trees), *rows, objective="binary")

        stage(first, offsets, logit(examples.positives / len(examples)))
        offsets = offsets + super().predict(examples.matrix)
        stage(size.trees - first, offsets, offsets)

    def predict(self, matrix: Floats) -> Floats:
        return super().predict(matrix) + self.intercept
