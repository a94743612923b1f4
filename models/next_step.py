"""Trains the transformer in PyTorch, with a sampled softmax over the next step's items.

This module imports PyTorch, so it is imported only for training.
"""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from threading import Lock

import numpy as np
import torch
from scipy import sparse
from torch import Tensor
from torch.nn import functional

from shortlist.competition.arrays import Floats, Ints, changes
from shortlist.features.matrix.sparse import rows_of
from shortlist.models.adam import lr_schedule
from shortlist.models.attention import HEADS, Layers, attention_bias
from shortlist.models.steps import UserSteps
from shortlist.models.transformer_settings import TransformerSettings

# AdamW's. The values are the usual ones for transformers.
WEIGHT_DECAY, BETAS = 0.1, (0.9, 0.98)

_ONE_FIT = Lock()


@dataclass(frozen=True)
class Trainer:
    terms: sparse.csr_array  # (items, terms)
    priors: Floats  # (items,) the distribution that negatives are sampled from
    settings: TransformerSettings
    rng: np.random.Generator  # for all randomness, as PyTorch's is shared by all threads
    device: str

    def train(
        self, start: Mapping[str, Floats], steps: UserSteps, batches: int, rows: int
    ) -> dict[str, Floats]:
        """The weights after `batches` batches, each of `rows` × `history_steps` steps."""
        settings = self.settings
        with _one_thread():
            weights = {name: self.tensor(w.copy()).requires_grad_() for name, w in start.items()}
            optimizer = torch.optim.AdamW(
                weights.values(), betas=BETAS, weight_decay=WEIGHT_DECAY, fused=True
            )
            stream = shuffled(steps, rows * settings.history_steps + 1, self.rng)
            for number in range(batches):
                rate = settings.learning_rate * lr_schedule(number, batches)
                optimizer.param_groups[0]["lr"] = rate
                optimizer.zero_grad()
                self.loss(weights, next(stream)).backward()
                optimizer.step()
            return {name: weight.detach().cpu().numpy() for name, weight in weights.items()}

    def loss(self, weights: Mapping[str, Tensor], batch: UserSteps) -> Tensor:
        """The sampled-softmax loss of predicting, from each step, the same user's next step."""
        settings = self.settings
        drawn = np.searchsorted(np.cumsum(self.priors)[:-1], self.rng.random(settings.negatives))
        negatives, counts = np.unique(drawn, return_counts=True)
        items = np.union1d(batch.items.indices, negatives)
        vectors = functional.normalize(self.product(self.terms[items], weights["terms"]))
        inputs = self.product(batch.items[:-1][:, items], vectors)
        if batch.kinds.nnz:
            inputs = inputs + self.product(batch.kinds[:-1], weights["kinds"])
        layers = TrainedLayers(weights, settings.layers, batch.user[:-1], self)
        has_next = np.flatnonzero(~changes(batch.user)[1:])
        outputs = self.rows(layers(inputs), has_next)
        user_vectors = settings.sharpness * functional.normalize(outputs)

        # An item's weight in the softmax is its prior × exp(logit). The sampled negatives estimate
        # the sum of those weights over the items that aren't in the next step.
        targets = batch.items[has_next + 1]
        offsets = np.tile(np.log(counts / settings.negatives, dtype=np.float32), (len(has_next), 1))
        offsets[targets[:, negatives].nonzero()] = -np.inf
        sampled = self.rows(vectors, np.searchsorted(items, negatives))
        others = torch.addmm(self.tensor(offsets), user_vectors, sampled.T).exp_().sum(dim=1)
        step = rows_of(targets)
        positives = self.rows(vectors, np.searchsorted(items, targets.indices))
        logits = (self.rows(user_vectors, step) * positives).sum(dim=1)
        logits = logits + self.tensor(np.log(self.priors[targets.indices], dtype=np.float32))
        losses = torch.log(logits.exp() + self.rows(others, step)) - logits
        return losses @ self.tensor(targets.data) / (len(batch) - 1)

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
    """Sequences are packed into rows without padding. A step attends only within its own row."""

    trainer: Trainer

    def apply_dropout(self, vectors: Tensor) -> Tensor:
        rate = self.trainer.settings.dropout
        kept = self.trainer.rng.random(vectors.shape, np.float32) >= rate
        return vectors * self.trainer.tensor(kept * np.float32(1 / (1 - rate)))

    def relu(self, vectors: Tensor) -> Tensor:
        return vectors.relu()

    def linear(self, vectors: Tensor, name: str) -> Tensor:
        return vectors @ self.weights[name]

    def attend(self, qkv: Tensor) -> Tensor:
        user = self.user.reshape(-1, self.trainer.settings.history_steps)
        queries, keys, values = qkv.view(*user.shape, 3, HEADS, -1).permute(2, 0, 3, 1, 4)
        bias = self.trainer.tensor(attention_bias(user))
        attended = functional.scaled_dot_product_attention(queries, keys, values, bias)
        return attended.transpose(1, 2).reshape(len(qkv), -1)


def shuffled(steps: UserSteps, size: int, rng: np.random.Generator) -> Iterator[UserSteps]:
    """Endless batches. Each epoch shuffles the users, and gives them new numbers."""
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
    """Rounding depends on the thread count. That is set for the whole process, hence the lock."""
    with _ONE_FIT:
        threads = torch.get_num_threads()
        torch.set_num_threads(1)
        try:
            yield
        finally:
            torch.set_num_threads(threads)
