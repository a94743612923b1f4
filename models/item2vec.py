"""Item vectors learned from the users' sequences, as word2vec learns words from sentences.

Skip-gram implicitly factorises the matrix of pointwise mutual information (Levy and Goldberg,
2014). This factorises its positive part outright, which takes seconds and repeats exactly.

score(user, j) = cosine of j's vector with the weighted mean of the user's items' vectors
"""

import numpy as np
from pydantic import Field, PositiveFloat, PositiveInt
from scipy import sparse

from shortlist.competition.arrays import Ints
from shortlist.competition.history import History
from shortlist.competition.options import Options
from shortlist.features.matrix.sparse import rows_of
from shortlist.features.matrix.vectors import truncated_svd, unit_vectors
from shortlist.models.baskets import Baskets
from shortlist.models.generator import Generator
from shortlist.models.sample import SPARSE_EVENTS
from shortlist.models.scores import ItemVectors, VectorScores
from shortlist.models.shape import Shape

# The context window in steps each way, and the number of context items kept for each item.
WINDOW, CONTEXTS = 5, 50
# word2vec's smoothing power for the distribution of contexts.
SMOOTHING = 0.75
# A rough SVD blurs more directions into the factors. It ranked better on nine of ten real logs.
POWER_STEPS = 2


class Item2Vec(Generator):
    name = "item2vec"
    scored_views = ("all", "last", "previous")
    fusion_weight = 0.1

    class Settings(Options):
        factors: int = Field(64, ge=1, le=1024)
        """The embedding size."""
        history_half_life: PositiveFloat = 1.5
        max_items: PositiveInt | None = None
        max_events: PositiveInt = SPARSE_EVENTS

    @classmethod
    def defaults_for(cls, shape: Shape) -> dict[str, float]:
        return {"max_items": shape.short_list}

    def learn(self, history: History) -> None:
        baskets = Baskets.of(history, self.settings.max_events)
        counts = baskets.links(range(-WINDOW, WINDOW + 1), CONTEXTS)
        items = history.best_sellers()
        pmi = _positive_pmi((counts + counts.T)[items][:, items])
        values, directions = truncated_svd(pmi, self.settings.factors, self.seed, POWER_STEPS)
        # Projecting each item's contexts again lowers the variance of rare items' vectors.
        vectors = unit_vectors(pmi @ (directions / np.sqrt(values).astype(np.float32)))
        self.items = ItemVectors.of(items, vectors, 0, len(history.items), self.settings.max_items)

    def scores(self, users: Ints) -> VectorScores:
        return self.scores_from(self.history.profiles(users, self.settings.history_half_life))

    def scores_from(self, profiles: sparse.csr_array) -> VectorScores:
        user_vectors = unit_vectors(self.items.columns(profiles) @ self.items.vectors)
        return self.items.scores(user_vectors)


def _positive_pmi(counts: sparse.csr_array) -> sparse.csr_array:
    """A positive PMI, log(1 + count / expected count), normalised by row and column degree.

    The normalisation keeps one dense cluster of items from taking all the factors.
    """
    totals = counts.sum(axis=1).clip(1e-9)
    chance = totals**SMOOTHING / (totals**SMOOTHING).sum()
    rows, columns = rows_of(counts), counts.indices
    counts.data = np.log1p(counts.data / (totals[rows] * chance[columns])).astype(np.float32)
    scale = counts.sum(axis=1).clip(1e-9) ** -0.5
    counts.data *= scale[rows] * scale[columns]
    return counts
