"""Truncated SVD of the purchase matrix (after PureSVD; Cremonesi, Koren and Turrin, 2010).

X / √buyers ≈ U Σ Vᵀ,  score(user, ·) = (x / √buyers) V Vᵀ × √buyers × freshness

Without the division, each best seller would take a factor to itself.
"""

import numpy as np
from pydantic import PositiveInt
from scipy import linalg

from shortlist.competition.arrays import Ints
from shortlist.competition.history import History
from shortlist.features.vectors import dots
from shortlist.models.generator import Generator
from shortlist.models.sample import Sample, SampleSettings
from shortlist.models.scores import DenseScores


class Svd(Generator):
    name = "svd"

    class Settings(SampleSettings):
        factors: PositiveInt = 32
        max_items: PositiveInt = 2000

    def learn(self, history: History) -> None:
        sample = Sample.of(history, self.settings)
        gram, count = sample.gram(), len(sample.items)
        scale = np.sqrt(np.maximum(np.diag(gram), 1))[:, None]
        # V is the leading eigenvectors of XᵀX, which needs no random start.
        leading = (max(count - self.settings.factors, 0), count - 1) if count else None
        _, factors = linalg.eigh(gram / scale / scale.T, subset_by_index=leading)
        self.items = sample.items
        self.inward, self.outward = factors / scale, factors * scale * sample.freshness()[:, None]

    def scores(self, users: Ints) -> DenseScores:
        bought = self.history.bought[users][:, self.items]
        values = dots(bought @ self.inward, self.outward)
        values[np.diff(bought.indptr) == 0] = np.nan
        return DenseScores(self.items, values.astype(np.float32))
