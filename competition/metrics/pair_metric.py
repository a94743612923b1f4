"""The interface of the metrics that score a probability for each pair of a row and an item."""

from abc import abstractmethod
from typing import ClassVar

from shortlist.competition.arrays import Bools, Floats
from shortlist.competition.errors import InputError
from shortlist.competition.metrics.metric import PAIRS, Hits, Metric


class PairMetric(Metric):
    """A subclass writes `parts`. All arrays are (pairs,), and `k` plays no part."""

    output = PAIRS
    at_k = False
    # Whether the numbers must be from 0 to 1, or only their order counts.
    needs_probabilities: ClassVar[bool] = True
    binary: ClassVar[bool] = False  # whether each pair is submitted as a 1 or a 0

    def submitted(self, scores: Floats) -> Floats:
        """The numbers to submit for these probabilities."""
        return scores

    @abstractmethod
    def parts(self, scores: Floats, true: Bools, weights: Floats) -> tuple[Floats, Floats]:
        """Each pair's contribution to the score, and its influence, for standard errors.

        Contributions sum to the score. A pair's influence is how far the score would fall without
        it, and those sum to 0. A NaN counts as the worst possible prediction.
        """

    def worth(self, hits: Hits) -> Floats:
        raise InputError(f"{self} scores a probability for each pair, and not lists.")
