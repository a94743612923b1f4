"""The transformer's layers, in NumPy, so that scoring needs no PyTorch.

Each layer is causal self-attention, then a ReLU feed-forward network, both pre-normalised and
residual. There are no position embeddings: each head subtracts slope × distance from its attention
logits (ALiBi: Press, Smith and Lewis, 2022).
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from shortlist.competition.arrays import Floats, Ints
from shortlist.features.matrix.vectors import dots

# ALiBi's slope for each head. The first attends to the last few steps, and the last to all.
SLOPES = np.array([1, 1 / 4, 1 / 16, 0], np.float32)
HEADS = len(SLOPES)
# The feed-forward network is this many times as wide as the embeddings.
WIDENING = 2
EPSILON = 1e-6


def layer_shapes(layers: int, size: int) -> dict[str, tuple[int, int]]:
    wide = WIDENING * size
    shapes = {
        "qkv": (size, 3 * size),
        "out": (size, size),
        "up": (size, wide),
        "down": (wide, size),
    }
    return {f"{name} {layer}": shape for layer in range(layers) for name, shape in shapes.items()}


def attention_bias(user: Ints) -> Floats:
    """(rows, heads, length, length) ALiBi and the causal mask, from (rows, length) users."""
    place = np.arange(user.shape[1], dtype=np.float32)
    since = place[:, None] - place
    hidden = (user[:, :, None] != user[:, None, :]) | (since < 0)
    return np.where(hidden[:, None], np.float32(-np.inf), -SLOPES[:, None, None] * since)


@dataclass(frozen=True)
class Layers:
    """The forward pass for one batch. Training overrides the operations with PyTorch's."""

    weights: Mapping[str, Any]
    count: int
    user: Ints  # (steps,) ascending

    def __call__(self, vectors: Any) -> Any:
        """(steps, size) the output at each step, from the steps' embeddings."""
        vectors = self.apply_dropout(self.rms_norm(vectors))
        for layer in range(self.count):
            attended = self.attend(self.linear(self.rms_norm(vectors), f"qkv {layer}"))
            vectors = vectors + self.apply_dropout(self.linear(attended, f"out {layer}"))
            hidden = self.relu(self.linear(self.rms_norm(vectors), f"up {layer}"))
            vectors = vectors + self.apply_dropout(self.linear(hidden, f"down {layer}"))
        return vectors

    def rms_norm(self, vectors: Any) -> Any:
        return vectors * ((vectors * vectors).mean(-1)[:, None] + EPSILON) ** -0.5

    def apply_dropout(self, vectors: Any) -> Any:
        return vectors

    def relu(self, vectors: Any) -> Any:
        return np.maximum(vectors, 0)

    def linear(self, vectors: Any, name: str) -> Any:
        return dots(vectors, self.weights[name].T)

    def attend(self, qkv: Any) -> Any:
        """(steps, size) from (steps, 3 × size) queries, keys and values.

        Users with the same number of steps are batched together, without padding, so that rounding
        doesn't depend on the other users.
        """
        size = qkv.shape[1] // 3
        attended, lengths = np.zeros((len(qkv), size)), np.bincount(self.user)[self.user]
        for length in np.unique(lengths):
            own = lengths == length
            by_head = qkv[own].reshape(-1, length, 3, HEADS, size // HEADS)
            queries, keys, values = np.ascontiguousarray(by_head.transpose(2, 0, 3, 1, 4))
            logits = np.einsum("uhid,uhjd->uhij", queries, keys) / np.sqrt(size // HEADS)
            logits += attention_bias(np.zeros((1, length), int))
            shares = np.exp(logits - logits.max(axis=-1, keepdims=True))
            shares /= shares.sum(axis=-1, keepdims=True)
            attended[own] = np.einsum("uhij,uhjd->uihd", shares, values).reshape(-1, size)
        return attended
