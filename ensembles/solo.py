"""One generator on its own, with no pool and no ranker."""

from dataclasses import dataclass

import numpy as np
from scipy.special import expit

from shortlist.competition.arrays import Floats
from shortlist.competition.requests import Requests
from shortlist.ensembles.pool import allowed_pairs, propose
from shortlist.ensembles.ranked import Ranked
from shortlist.features.matrix.best import Best
from shortlist.models.generator import Generator
from shortlist.models.scores import Scores


@dataclass(frozen=True)
class Solo:
    generator: Generator
    depth: int  # how many items it proposes for a request

    def rank(self, requests: Requests) -> Ranked:
        generator = self.generator
        scores = generator.answer(requests)
        top = propose(scores, requests.depth(self.depth), requests, generator.history)
        return _RankedAlone(requests, generator.name, scores, top)


@dataclass(frozen=True)
class _RankedAlone(Ranked):
    name: str
    scores: Scores
    top: Best

    @property
    def models(self) -> list[str]:
        return [self.name]

    def best(self, model: str, n: int) -> Best:
        return self.top

    def leading(self, n: int) -> Best:
        return self.top

    def pair_probabilities(self) -> dict[str, Floats]:
        """The scores, squashed into 0 to 1. They keep their order, but aren't calibrated."""
        assert self.requests.allowed is not None
        scores = self.scores.at(*allowed_pairs(self.requests.allowed)).astype(float)
        return {self.name: np.nan_to_num(expit(np.arcsinh(scores)))}
