"""LightGBM as a classifier: the probability that a candidate is bought.

logit p(user, item) = logit demand(item) + lift(user, item)

On a calendar, demand in training is what the window really sold, so the trees gain nothing by
recognising an item and learn only the lift. In prediction, the forecast takes its place.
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
        self.grow(examples, examples.offsets + self.intercept, objective="binary")

    def predict(self, matrix: Floats) -> Floats:
        return super().predict(matrix) + self.intercept
