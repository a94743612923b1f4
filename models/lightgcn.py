"""LightGCN (He and others, 2020): embeddings that are smoothed over the graph of purchases.

vectors = (I + A + A² + …) W,  score = cos(user, item), averaged over a few fits

A links each user and item that met, at 1 / √(the user's items × the item's buyers). W is learned
with a sampled softmax over the cosines (Wu and others, 2022). A user outside the training sample
gets the sum of their items' vectors.
"""

import numpy as np
from pydantic import Field, PositiveFloat, PositiveInt
from scipy import sparse

from shortlist.competition.arrays import Floats, Ints
from shortlist.competition.compiled import Float32s, Int32s, compiled
from shortlist.competition.history import History
from shortlist.features.matrix.sparse import scale_columns, scale_rows
from shortlist.features.matrix.vectors import unit_vectors
from shortlist.models.adam import Adam
from shortlist.models.generator import Generator
from shortlist.models.sample import LatestPurchases, SampleSettings
from shortlist.models.scores import ItemVectors, VectorScores
from shortlist.models.shape import Shape

# Each epoch draws this many items, which are every user's negatives.
NEGATIVES = 256
INITIAL_SCALE = 0.1


class LightGcn(Generator):
    name = "lightgcn"

    class Settings(SampleSettings):
        factors: int = Field(64, ge=1, le=1024)
        """The embedding size."""
        layers: int = Field(3, ge=0, le=8)
        """Rounds of smoothing."""
        temperature: float = Field(0.22, ge=0.02)
        """The cosines are divided by this in the softmax."""
        epochs: PositiveInt = 60
        """Passes over the purchases, each one batch."""
        learning_rate: PositiveFloat = 0.1
        """Adam's."""
        fits: PositiveInt = 3
        """How many are averaged. On a sparse log, this gains more than further factors do."""
        max_events: PositiveInt = 500_000

    @classmethod
    def defaults_for(cls, shape: Shape) -> dict[str, float]:
        return {"max_items": shape.proposable}

    def learn(self, history: History) -> None:
        settings, sample = self.settings, LatestPurchases.of(history, self.settings)
        graph = Graph(sample.bought, settings.layers)
        seeds = np.random.default_rng(self.seed).spawn(settings.fits)
        vectors = unit_vectors(np.hstack([self._train(graph, rng) for rng in seeds]))
        users, items = np.split(vectors, [len(sample.users)])
        self.user_vectors = np.zeros((len(history.users), vectors.shape[1]), np.float32)
        self.user_vectors[sample.users] = users
        self.items = ItemVectors.of(sample.items, items, 0, len(history.items), settings.max_items)

    def scores(self, users: Ints) -> VectorScores:
        learned = self.user_vectors[users]
        of_items = self.items.columns(self.history.bought[users]) @ self.items.vectors
        return self.items.scores(
            np.where(learned.any(axis=1, keepdims=True), learned, unit_vectors(of_items))
        )

    def _train(self, graph: "Graph", rng: np.random.Generator) -> Floats:
        """(users + items, factors) unit vectors."""
        settings, (users, items) = self.settings, graph.bought.shape
        weights = INITIAL_SCALE * rng.standard_normal((users + items, settings.factors), np.float32)
        adam = Adam([weights])
        for _ in range(settings.epochs):
            negatives = rng.permutation(items)[:NEGATIVES]
            gradient = graph.gradient(weights, negatives, settings.temperature)
            adam.step([gradient], settings.learning_rate)
        return unit_vectors(graph.smoothed(weights))


class Graph:
    """(users, items) purchases, with the loss on them. Its nodes are the users, then the items."""

    def __init__(self, bought: sparse.csr_array, layers: int) -> None:
        self.bought, self.layers, self.lengths = bought, layers, bought.sum(axis=1)
        edges = scale_rows(bought, self.lengths**-0.5)
        edges = scale_columns(edges, bought.sum(axis=0).clip(1) ** -0.5)
        self.adjacency, self.pulls = (
            sparse.block_array([[None, own], [own.T, None]], format="csr")
            for own in (edges, -bought)
        )

    def smoothed(self, weights: Floats) -> Floats:
        """(nodes, factors). The map is symmetric, so it also carries a gradient back."""
        vectors = weights
        for _ in range(self.layers):
            vectors = _plus_product(weights, self.adjacency, vectors)
        return vectors

    def gradient(self, weights: Floats, negatives: Ints, temperature: float) -> Floats:
        """Of Σ over purchases of t × log Σ over negatives of exp(cosine / t) − its own cosine."""
        vectors = self.smoothed(weights)
        norms = np.linalg.norm(vectors, axis=1, keepdims=True)
        units = vectors / norms
        users, items = np.split(units, [len(self.lengths)])
        odds = users @ (items[negatives].T / temperature)
        np.exp(odds, out=odds)
        scales = (self.lengths / odds.sum(axis=1))[:, None]
        pushes = np.zeros_like(units)
        np.multiply(scales, odds @ items[negatives], out=pushes[: len(users)])
        pushes[len(users) + negatives] = odds.T @ (scales * users)
        of_units = _plus_product(pushes, self.pulls, units)
        units *= np.einsum("ij,ij->i", of_units, units)[:, None]
        of_units -= units
        of_units /= norms
        return self.smoothed(of_units)


def _plus_product(start: Floats, matrix: sparse.csr_array, vectors: Floats) -> Floats:
    """`start + matrix @ vectors`, several times as fast as SciPy's."""
    sums = np.empty(start.shape, np.float32)
    _add_rows(matrix.indptr, matrix.indices, matrix.data, vectors, start, sums)
    return sums


@compiled
def _add_rows(
    starts: Int32s,
    columns: Int32s,
    values: Float32s,
    vectors: Float32s,
    start: Float32s,
    sums: Float32s,
) -> None:
    for row in range(len(sums)):
        for k in range(sums.shape[1]):
            sums[row, k] = 0
        for entry in range(starts[row], starts[row + 1]):
            column, value = columns[entry], values[entry]
            for k in range(sums.shape[1]):
                sums[row, k] += value * vectors[column, k]
        for k in range(sums.shape[1]):
            sums[row, k] += start[row, k]
