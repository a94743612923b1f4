"""Training the two towers in PyTorch, with in-batch negatives (Yi and others, 2019)."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
from pydantic import Field, PositiveFloat, PositiveInt
from scipy import sparse

from shortlist.competition.arrays import Floats
from shortlist.competition.options import Options
from shortlist.features.matrix.vectors import dots, unit_vectors

if TYPE_CHECKING:
    from torch import Tensor

# The standard deviations of the starting weights.
FIRST_LAYER_STD, SECOND_LAYER_STD = 0.1, 0.02


class TowerSettings(Options):
    dimensions: int = Field(256, ge=2, le=4096)
    """The size of hidden layers and embeddings."""
    epochs: PositiveFloat = 3.0
    """Passes over the purchases, sampled by recency."""
    batch_size: int = Field(512, ge=2, le=65_536)
    """Purchases in a batch."""
    min_steps: PositiveInt = 100
    """The fewest batches."""
    learning_rate: float = Field(0.002, gt=0, le=1)
    """AdamW's, decayed to 0."""
    dropout: float = Field(0.3, ge=0, lt=1)
    """For hidden units, whole profiles and whole histories."""


@dataclass(frozen=True)
class Tower:
    """Two layers with a ReLU between them, as plain arrays, so that scoring needs no PyTorch."""

    first: Floats  # (inputs, hidden)
    first_bias: Floats  # (hidden,)
    second: Floats  # (hidden, outputs)
    second_bias: Floats  # (outputs,)

    def __call__(self, inputs: sparse.csr_array) -> Floats:
        hidden = np.maximum(inputs @ self.first + self.first_bias, 0)
        return dots(hidden, self.second.T) + self.second_bias


def in_batch_loss(
    logits: "Tensor", targets: "Tensor", chances: "Tensor", owned: "Tensor"
) -> "Tensor":
    """Softmax loss over the batch's distinct items, which are the columns of `logits`.

    Popular items are in more batches, so log(the chance of being in one) is subtracted from each
    column (the logQ correction). The user's other items are masked, as they are no negatives.
    """
    import torch

    others = owned.scatter(1, targets[:, None], False)
    corrected = (logits - chances.log()[None, :]).masked_fill(others, -torch.inf)
    return torch.nn.functional.cross_entropy(corrected, targets)


def train_towers(
    purchases: sparse.csr_array,
    profiles: sparse.csr_array,
    attributes: sparse.csr_array,
    log_demand: Floats,
    settings: TowerSettings,
    seed: int,
    device: str,
) -> tuple[Tower, Tower]:
    """The user and item towers, without the fixed last dimension. Pairs are sampled by weight."""
    import torch

    # Every random choice comes from here, as PyTorch's own generator is shared by all threads.
    rng = np.random.default_rng(seed)
    size, batch_size = settings.dimensions, settings.batch_size

    def tensor(values: Floats) -> "Tensor":
        return torch.tensor(values, dtype=torch.float32, device=device)

    def new_tower(inputs: int) -> list["Tensor"]:
        first = rng.normal(0, FIRST_LAYER_STD, (inputs, size))
        second = rng.normal(0, SECOND_LAYER_STD, (size, size - 1))
        layers = first, np.zeros(size), second, np.zeros(size - 1)
        return [tensor(layer).requires_grad_() for layer in layers]

    def forward(tower: list["Tensor"], inputs: Floats) -> "Tensor":
        hidden = (tensor(inputs) @ tower[0] + tower[1]).relu()
        kept = (rng.random(hidden.shape) >= settings.dropout) / (1 - settings.dropout)
        return (hidden * tensor(kept)) @ tower[2] + tower[3]

    user_tower = new_tower(purchases.shape[1] + profiles.shape[1])
    item_tower = new_tower(attributes.shape[1])
    optimizer = torch.optim.AdamW(user_tower + item_tower, settings.learning_rate)

    pairs = purchases.astype(np.float64).tocoo()
    cumulative = np.cumsum(pairs.data)
    total = max(pairs.data.sum(), 1e-300)
    in_batch = 1 - (1 - np.minimum(pairs.sum(axis=0) / total, 1)) ** batch_size
    steps = max(round(settings.epochs * total / batch_size), settings.min_steps) if pairs.nnz else 0
    for step in range(steps):
        drawn = np.searchsorted(cumulative, rng.random(batch_size) * cumulative[-1])
        users, wanted = pairs.row[drawn], pairs.col[drawn]
        items, targets = np.unique(wanted, return_inverse=True)
        owned = purchases[users].sign().toarray()
        known = owned.copy()
        known[np.arange(batch_size), wanted] = 0
        # Dropping the history or the profile trains the tower for users who have only one.
        has_history, has_profile = rng.random((2, batch_size, 1)) >= settings.dropout
        inputs = [unit_vectors(known) * has_history, profiles[users].toarray() * has_profile]

        user_vectors = forward(user_tower, np.hstack(inputs))
        logits = user_vectors @ forward(item_tower, attributes[items].toarray()).T
        loss = in_batch_loss(
            logits + tensor(log_demand[items]),
            torch.tensor(targets, device=device),
            tensor(np.maximum(in_batch[items], 1e-30)),
            tensor(owned[:, items]).bool(),
        )
        optimizer.param_groups[0]["lr"] = settings.learning_rate * (1 - step / steps)
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()

    def arrays(tower: list["Tensor"]) -> Tower:
        return Tower(*(layer.detach().cpu().numpy() for layer in tower))

    return arrays(user_tower), arrays(item_tower)
