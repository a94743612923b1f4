"""Truncated SVD of the purchase matrix (after PureSVD; Cremonesi, Koren and Turrin, 2010).

X / √(items of the user × buyers of the item) ≈ U Σ Vᵀ
score(user, ·) = (x / √buyers) V Vᵀ × √buyers × freshness

Without the division, each best seller would take a factor to itself. With it, this is the low-pass
filter of GF-CF (Shen and others, 2021), which does what graph convolutions learn to do.
"""

import numpy as np
from pydantic import Field
from scipy import sparse

from shortlist.competition.arrays import Ints
from shortlist.competition.history import History
from shortlist.features.matrix.sparse import scale_columns, scale_rows
from shortlist.features.matrix.vectors import truncated_svd
from shortlist.models.generator import Generator
from shortlist.models.sample import LatestPurchases, SampleSettings
from shortlist.models.scores import ItemVectors, VectorScores
from shortlist.models.shape import Shape


class Svd(Generator):
    name = "svd"
    scored_views = ("recent",)
    tunable = ("factors",)
    fusion_weight = 0.3

    class Settings(SampleSettings):
        factors: int | None = Field(None, ge=1, le=4096)
        """The embedding size."""

    @classmethod
    def defaults_for(cls, shape: Shape) -> dict[str, float]:
        return {"factors": shape.factors(2), "max_items": shape.proposable}

    def learn(self, history: History) -> None:
        sample, size = LatestPurchases.of(history, self.settings), len(history.items)
        bought = sample.bought
        roots = np.sqrt(bought.sum(axis=0).clip(1))
        scaled = scale_columns(scale_rows(bought, bought.sum(axis=1) ** -0.5), 1 / roots)
        _, directions = truncated_svd(scaled, self.settings.factors, self.seed)
        outward = directions * (roots * sample.freshness())[:, None]
        self.items = ItemVectors.of(sample.items, outward, 0, size, self.settings.max_items)
        self.inward = np.pad(directions / roots[:, None], [(0, 1), (0, 0)])

    def scores(self, users: Ints) -> VectorScores:
        return self.scores_from(self.history.bought[users])

    def scores_from(self, profiles: sparse.csr_array) -> VectorScores:
        user_vectors = self.items.columns(profiles) @ self.inward
        return self.items.scores(user_vectors)
