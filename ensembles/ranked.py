"""The result of ranking a block of requests, in the form that every Output reads."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Protocol

from scipy import sparse

from shortlist.competition.arrays import Floats
from shortlist.competition.requests import Requests
from shortlist.features.feature import Pairs
from shortlist.features.matrix.best import Best

# A model's list is this much longer than k, so that the blend sees what it nearly listed.
SPARE_PLACES = 15


@dataclass(frozen=True)
class Calibrated:
    """Calibrated probabilities of a block's candidates."""

    pairs: Pairs
    probabilities: Floats  # (pairs,)
    missed: float  # the expected number of a request's true items that aren't candidates


@dataclass(frozen=True)
class Ranked(ABC):
    """Each model's scores for a block of requests. A model is a candidate source or a ranker."""

    requests: Requests

    @property
    @abstractmethod
    def models(self) -> list[str]: ...

    @property
    def rankers(self) -> list[str]:
        return []

    @abstractmethod
    def best(self, model: str, n: int) -> Best:
        """A ranker's top n items, or all that a source proposed."""

    def leading(self, n: int) -> Best | None:
        """The top n of the main model, if there is one: the first ranker, or a lone generator."""
        return None

    def calibrated(self, model: str | None = None) -> Calibrated | None:
        """One model's probabilities, or by default the rankers' mean. None if uncalibrated."""
        return None

    def pair_probabilities(self) -> dict[str, Floats]:
        """By model, a number from 0 to 1 for each allowed pair, in ascending order."""
        return {}

    def proposed(self) -> dict[str, sparse.csr_array]:
        """The (requests, items) candidates of each source and of the pool, to measure recall."""
        return {}


class Recommender(Protocol):
    """The fitted models for one audience: an `Ensemble`, or a generator alone in a `Solo`."""

    def rank(self, requests: Requests) -> Ranked: ...
