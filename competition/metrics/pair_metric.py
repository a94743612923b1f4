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
        """The numbers to hand in for these probabilities."""
        return scores

    @abstractmethod
    def parts(self, scores: Floats, true: Bools, weights: Floats) -> tuple[Floats, Floats]:
        """What each pair adds to the score, and how far the score would fall without it.

        The first sum to the score and the second to 0. A score that is NaN is as wrong as can be.
        """

    def worth(self, hits: Hits) -> Floats:
        raise InputError(f"{self} scores a probability for each pair, and not lists.")
