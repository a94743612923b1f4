"""LightGBM as a classifier: the probability that a candidate is bought.

logit p(user, item) = logit demand(item) + lift(user, item)

Demand is the `init_score`. On a calendar, training uses the window's actual sales for it, so the
trees gain nothing by memorising items and learn only the lift. Prediction uses the forecast.

With grades, the target is each row's share of the highest gain, so p is the expected share.
"""

from shortlist.competition.arrays import Floats
from shortlist.ensembles.examples import Examples
from shortlist.ensembles.rankers.boosted import Boosted
from shortlist.ensembles.rankers.ranker import intercept


class Binary(Boosted):
    name = "binary"
    gives_odds = True

    def learn(self, examples: Examples) -> None:
        self.intercept = intercept(examples)
        objective = "cross_entropy" if examples.is_graded else "binary"
        self.grow(examples, examples.gains, examples.offsets + self.intercept, objective=objective)

    def predict(self, matrix: Floats) -> Floats:
        return super().predict(matrix) + self.intercept
