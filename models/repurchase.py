"""Repeat purchases: what the user has bought before, the often and lately bought first.

score(user, item) = Σ over their purchases of it of 2^(-age / half-life)
"""

from pydantic import PositiveFloat, PositiveInt

from competition.arrays import Ints
from competition.history import History
from competition.options import Options
from models.generator import Generator
from models.scores import SparseScores


class Repurchase(Generator):
    name = "repurchase"
    needs = ("repeats",)

    class Settings(Options):
        half_life: PositiveFloat = 2.0  # in windows
        max_events: PositiveInt = 20_000_000

    def learn(self, history: History) -> None:
        latest = slice(-self.settings.max_events, None)
        recency = history.recency(self.settings.half_life)
        self.weights = history.matrix(history.events.take(latest), recency[latest])

    def scores(self, users: Ints) -> SparseScores:
        return SparseScores(self.weights[users])
