"""Training the transformer in PyTorch, to tell each next step's items from sampled ones.

It is imported only to train, as it imports PyTorch.
"""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from threading import Lock
from typing import TYPE_CHECKING

import numpy as np
import torch
from scipy import sparse
from torch import Tensor
from torch.nn import functional

from shortlist.competition.arrays import Floats, Ints, changes
from shortlist.features.matrix.sparse import rows_of
from shortlist.models.adam import ramp
from shortlist.models.attention import HEADS, Layers, attention_bias
from shortlist.models.steps import UserSteps

if TYPE_CHECKING:
    from shortlist.models.transformer import Transformer

# AdamW's. The values are the usual ones for transformers.
WEIGHT_DECAY, BETAS = 0.1, (0.9, 0.98)

_ONE_FIT = Lock()


@dataclass(frozen=True)
class Trainer:
    terms: sparse.csr_array  # (items, terms)
    chances: Floats  # (items,) of being drawn as a negative
    settings: "Transformer.Settings"
    rng: np.random.Generator  # makes every random choice, as PyTorch's is shared by all threads
    device: str

    def train(
        self, start: Mapping[str, Floats], steps: UserSteps, batches: int, rows: int
    ) -> dict[str, Floats]:
        """The weights after so many `batches`, each of so many `rows` of the settings' length."""
        settings = self.settings
        with _one_thread():
            weights = {name: self.tensor(w.copy()).requires_grad_() for name, w in start.items()}
            optimizer = torch.optim.AdamW(
                weights.values(), betas=BETAS, weight_decay=WEIGHT_DECAY, fused=True
            )
            stream = shuffled(steps, rows * settings.history_steps + 1, self.rng)
            for number in range(batches):
                optimizer.param_groups[0]["lr"] = settings.learning_rate * ramp(number, batches)
                optimizer.zero_grad()
                self.loss(weights, next(stream)).backward()
                optimizer.step()
            return {name: weight.detach().cpu().numpy() for name, weight in weights.items()}

    def loss(self, weights: Mapping[str, Tensor], batch: UserSteps) -> Tensor:
        """Each step but the last is read, and its user's next one is what it should expect."""
        settings = self.settings
        drawn = np.searchsorted(np.cumsum(self.chances)[:-1], self.rng.random(settings.negatives))
        negatives, times = np.unique(drawn, return_counts=True)
        items = np.union1d(batch.items.indices, negatives)
        vectors = functional.normalize(self.product(self.terms[items], weights["terms"]))
        inputs = self.product(batch.items[:-1][:, items], vectors)
        if batch.kinds.nnz:
            inputs = inputs + self.product(batch.kinds[:-1], weights["kinds"])
        layers = TrainedLayers(weights, settings.layers, batch.user[:-1], self)
        goes_on = np.flatnonzero(~changes(batch.user)[1:])
        tastes = settings.sharpness * functional.normalize(self.rows(layers(inputs), goes_on))

        # An item's odds are its chance × exp(logit). The draws estimate the sum of the unwanted's.
        wanted = batch.items[goes_on + 1]
        offsets = np.tile(np.log(times / settings.negatives, dtype=np.float32), (len(goes_on), 1))
        offsets[wanted[:, negatives].nonzero()] = -np.inf
        against = self.rows(vectors, np.searchsorted(items, negatives))
        others = torch.addmm(self.tensor(offsets), tastes, against.T).exp_().sum(dim=1)
        step = rows_of(wanted)
        positives = self.rows(vectors, np.searchsorted(items, wanted.indices))
        logits = (self.rows(tastes, step) * positives).sum(dim=1)
        logits = logits + self.tensor(np.log(self.chances[wanted.indices], dtype=np.float32))
        losses = torch.log(logits.exp() + self.rows(others, step)) - logits
        return losses @ self.tensor(wanted.data) / (len(batch) - 1)

    def tensor(self, values: Floats | Ints) -> Tensor:
        return torch.as_tensor(values, device=self.device)

    def rows(self, table: Tensor, rows: Ints) -> Tensor:
        return table.index_select(0, self.tensor(rows))

    def product(self, matrix: sparse.csr_array, table: Tensor) -> Tensor:
        columns, starts = (self.tensor(a.astype(np.int64)) for a in (matrix.indices, matrix.indptr))
        return functional.embedding_bag(
            columns, table, starts[:-1], mode="sum", per_sample_weights=self.tensor(matrix.data)
        )


@dataclass(frozen=True)
class TrainedLayers(Layers):
    """The steps fill rows with no padding, and one that starts a row has lost those before it."""

    trainer: Trainer

    def dropped(self, vectors: Tensor) -> Tensor:
        rate = self.trainer.settings.dropout
        kept = self.trainer.rng.random(vectors.shape, np.float32) >= rate
        return vectors * self.trainer.tensor(kept * np.float32(1 / (1 - rate)))

    def rectified(self, vectors: Tensor) -> Tensor:
        return vectors.relu()

    def times(self, vectors: Tensor, name: str) -> Tensor:
        return vectors @ self.weights[name]

    def attended(self, asked: Tensor) -> Tensor:
        user = self.user.reshape(-1, self.trainer.settings.history_steps)
        queries, keys, values = asked.view(*user.shape, 3, HEADS, -1).permute(2, 0, 3, 1, 4)
        bias = self.trainer.tensor(attention_bias(user))
        read = functional.scaled_dot_product_attention(queries, keys, values, bias)
        return read.transpose(1, 2).reshape(len(asked), -1)


def shuffled(steps: UserSteps, size: int, rng: np.random.Generator) -> Iterator[UserSteps]:
    """Batches without end. Each pass takes the users in a new order, and numbers them anew."""
    user, passed = np.cumsum(changes(steps.user)) - 1, 0
    order, number = np.zeros(0, int), np.zeros(0, int)
    while True:
        while len(order) < size:
            turn = passed + rng.permutation(user[-1] + 1)[user]
            by_turn, passed = np.argsort(turn, kind="stable"), passed + user[-1] + 1
            order, number = np.append(order, by_turn), np.append(number, turn[by_turn])
        yield UserSteps(number[:size], steps.items[order[:size]], steps.kinds[order[:size]])
        order, number = order[size - 1 :], number[size - 1 :]


@contextmanager
def _one_thread() -> Iterator[None]:
    """Sums round differently on more. The number is the whole process's, so fits take turns."""
    with _ONE_FIT:
        threads = torch.get_num_threads()
        torch.set_num_threads(1)
        try:
            yield
        finally:
            torch.set_num_threads(threads)
