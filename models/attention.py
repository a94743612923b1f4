"""The transformer's layers, in NumPy, so that scoring needs no PyTorch.

Each layer adds attention over the earlier steps, then a ReLU network, both of a normalised input.
There are no vectors for positions: each head takes a fixed amount off a step for every step that
came since (ALiBi: Press, Smith and Lewis, 2022).
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from shortlist.competition.arrays import Floats, Ints
from shortlist.features.matrix.vectors import dots

# What each head takes off: from one that reads the last few steps to one that reads them all.
SLOPES = np.array([1, 1 / 4, 1 / 16, 0], np.float32)
HEADS = len(SLOPES)
# The ReLU network is this many times as wide as the vectors.
WIDENING = 2
EPSILON = 1e-6


def layer_shapes(layers: int, size: int) -> dict[str, tuple[int, int]]:
    wide = WIDENING * size
    shapes = {
        "ask": (size, 3 * size),
        "mix": (size, size),
        "up": (size, wide),
        "down": (wide, size),
    }
    return {f"{name} {layer}": shape for layer in range(layers) for name, shape in shapes.items()}


def attention_bias(user: Ints) -> Floats:
    """(rows, heads, length, length) from (rows, length): a step sees its user's, up to itself."""
    place = np.arange(user.shape[1], dtype=np.float32)
    since = place[:, None] - place
    hidden = (user[:, :, None] != user[:, None, :]) | (since < 0)
    return np.where(hidden[:, None], np.float32(-np.inf), -SLOPES[:, None, None] * since)


@dataclass(frozen=True)
class Layers:
    """For one batch of steps. Training swaps the operations for PyTorch's, and keeps `__call__`."""

    weights: Mapping[str, Any]
    count: int
    user: Ints  # (steps,) ascending

    def __call__(self, vectors: Any) -> Any:
        """(steps, size) what is expected after each step, from the steps' own vectors."""
        vectors = self.dropped(self.normalised(vectors))
        for layer in range(self.count):
            read = self.attended(self.times(self.normalised(vectors), f"ask {layer}"))
            vectors = vectors + self.dropped(self.times(read, f"mix {layer}"))
            hidden = self.rectified(self.times(self.normalised(vectors), f"up {layer}"))
            vectors = vectors + self.dropped(self.times(hidden, f"down {layer}"))
        return vectors

    def normalised(self, vectors: Any) -> Any:
        return vectors * ((vectors * vectors).mean(-1)[:, None] + EPSILON) ** -0.5

    def dropped(self, vectors: Any) -> Any:
        return vectors

    def rectified(self, vectors: Any) -> Any:
        return np.maximum(vectors, 0)

    def times(self, vectors: Any, name: str) -> Any:
        return dots(vectors, self.weights[name].T)

    def attended(self, asked: Any) -> Any:
        """(steps, size) from (steps, 3 × size) queries, keys and values.

        Users with as many steps go together, so that no sum's shape depends on another user.
        """
        size = asked.shape[1] // 3
        read, lengths = np.zeros((len(asked), size)), np.bincount(self.user)[self.user]
        for length in np.unique(lengths):
            own = lengths == length
            by_head = asked[own].reshape(-1, length, 3, HEADS, size // HEADS)
            queries, keys, values = np.ascontiguousarray(by_head.transpose(2, 0, 3, 1, 4))
            logits = np.einsum("uhid,uhjd->uhij", queries, keys) / np.sqrt(size // HEADS)
            logits += attention_bias(np.zeros((1, length), int))
            shares = np.exp(logits - logits.max(axis=-1, keepdims=True))
            shares /= shares.sum(axis=-1, keepdims=True)
            read[own] = np.einsum("uhij,uhjd->uihd", shares, values).reshape(-1, size)
        return read
