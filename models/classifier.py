"""A small neural classifier, for requests that choose among a few hundred items.

    p(item | request) = softmax(W₂ relu(W₁ x))

x is one-hot for each field's value, each word of the request's text and each item that the user
holds. Counts get sparse as fields are combined, while a network generalises across combinations.
"""

import numpy as np
import pandas as pd
from pydantic import PositiveFloat, PositiveInt
from scipy import sparse
from scipy.special import softmax

from shortlist.competition.arrays import Floats, Ints
from shortlist.competition.history import History
from shortlist.competition.options import Options
from shortlist.competition.requests import Requests
from shortlist.competition.text import text_index
from shortlist.features.text import segment, words_among
from shortlist.models.adam import Adam
from shortlist.models.fields import HOLDINGS, Choices, Fields, holdings_of
from shortlist.models.generator import Generator
from shortlist.models.scores import DenseScores

# A value or a word is an input if it is among its field's MAX_VALUES commonest. A value must also
# occur FEWEST_CHOICES times.
MAX_VALUES, FEWEST_CHOICES = 1000, 10
# The model proposes nothing if this share of the choices is of items beyond `max_items`.
MOST_LEFT_OUT = 0.5
BATCH, FEWEST_STEPS = 256, 150
DROPOUT = 0.2


class Classifier(Generator):
    name = "classifier"
    needs = ("context",)
    serves_new_users = True
    reads_context = True

    class Settings(Options):
        units: PositiveInt = 96
        """The hidden layer's size."""
        epochs: PositiveInt = 8
        """Passes over the training rows."""
        max_steps: PositiveInt = 1200
        """The most batches of 256."""
        learning_rate: PositiveFloat = 0.01
        """Adam's, decayed to 0."""
        max_items: PositiveInt = 500
        max_events: PositiveInt = 400_000

    def learn(self, history: History) -> None:
        choices = Choices.of(history, self.settings.max_events)
        counts = np.bincount(choices.item, minlength=len(history.items))
        self.items = history.ranked(counts.astype(float))[: self.settings.max_items]
        self.items = self.items[counts[self.items] > 0]
        if counts[self.items].sum() <= (1 - MOST_LEFT_OUT) * counts.sum():
            self.items = self.items[:0]
            return
        self.fields = Fields.of(history, choices)
        values = self.fields.values(history, choices.requests, choices.holdings)
        self.values = {name: _commonest(v) for name, v in values.items() if name != HOLDINGS}
        self.words = _commonest_words(choices.requests)
        inputs = self._inputs(history, choices.requests, choices.holdings)
        known = np.flatnonzero((labels := pd.Index(self.items).get_indexer(choices.item)) >= 0)
        self._train(inputs[known], labels[known], choices.weights[known])

    def scores(self, users: Ints) -> DenseScores:
        """No scores, as the model needs a request's context."""
        return DenseScores(self.items[:0], np.zeros((len(users), 0), np.float32))

    def answer(self, requests: Requests) -> DenseScores:
        if len(self.items) == 0:
            return self.scores(requests.users)
        inputs = self._inputs(self.history, requests, holdings_of(self.history, requests.users))
        first, second, bias = self.layers
        # In float64, so that the float32 result doesn't depend on the block's size.
        logits = np.maximum(inputs @ first, 0).astype(float) @ second + bias
        if (owned := self.history.barred(requests.users)) is not None:
            logits[owned[:, self.items].nonzero()] = logits.min(initial=0) - 30
        return DenseScores(self.items, np.log(softmax(logits, axis=1) + 1e-9).astype(np.float32))

    def _inputs(
        self, history: History, requests: Requests, holdings: sparse.csr_array | None
    ) -> sparse.csr_array:
        """(rows, inputs) with a constant 1 in the first column."""
        values, height = self.fields.values(history, requests, holdings), len(requests)
        parts = [sparse.csr_array(np.ones((height, 1), np.float32))]
        for name, known in self.values.items():
            rows = np.flatnonzero((columns := known.get_indexer(values[name])) >= 0)
            ones = np.ones(len(rows), np.float32), (rows, columns[rows])
            parts.append(sparse.csr_array(ones, (height, len(known))))
        none = sparse.csr_array((height, len(self.words)), dtype=np.float32)
        parts.append(sum((words_among(text, self.words) for text in requests.text.values()), none))
        if holdings is not None:
            parts.append(holdings[:, self.items])
        return sparse.hstack(parts, format="csr", dtype=np.float32)

    def _train(self, inputs: sparse.csr_array, labels: Ints, weights: Floats) -> None:
        settings, rng = self.settings, np.random.default_rng(self.seed)
        shapes = (inputs.shape[1], settings.units), (settings.units, len(self.items))
        self.layers = [0.05 * rng.standard_normal(shape, np.float32) for shape in shapes]
        self.layers.append(np.log(np.bincount(labels, weights, len(self.items)) + 0.1, dtype="f4"))
        adam = Adam(self.layers)
        steps = int(
            np.clip(settings.epochs * len(labels) / BATCH, FEWEST_STEPS, settings.max_steps)
        )
        rounds = -(-steps * BATCH // len(labels))
        order = np.concatenate([rng.permutation(len(labels)) for _ in range(rounds)])
        for step in range(steps):
            batch = order[step * BATCH : (step + 1) * BATCH]
            gradients = self._gradients(inputs[batch], labels[batch], weights[batch], rng)
            adam.step(gradients, settings.learning_rate * (1 - step / steps))

    def _gradients(
        self, inputs: sparse.csr_array, labels: Ints, weights: Floats, rng: np.random.Generator
    ) -> list[Floats]:
        """The weighted cross-entropy's gradient for each layer."""
        first, second, bias = self.layers
        hidden = inputs @ first
        active = (hidden > 0) & (rng.random(hidden.shape, np.float32) > DROPOUT)
        hidden *= active / np.float32(1 - DROPOUT)
        errors = softmax(hidden @ second + bias, axis=1)
        errors[np.arange(len(labels)), labels] -= 1
        errors *= (weights / weights.sum())[:, None]
        back = (errors @ second.T) * active / np.float32(1 - DROPOUT)
        return [inputs.T @ back, hidden.T @ errors, errors.sum(axis=0)]


def _commonest_words(requests: Requests) -> pd.Index:
    texts = [text for column in requests.text.values() for text in column.unique()]
    counts = pd.Series([word for text in texts for word in segment(text)]).value_counts()
    words = counts.sort_index().sort_values(ascending=False, kind="stable").index
    return text_index(words[:MAX_VALUES])


def _commonest(values: Ints) -> pd.Index:
    distinct, counts = np.unique(values, return_counts=True)
    order = np.argsort(-counts, kind="stable")[:MAX_VALUES]
    return pd.Index(distinct[order[counts[order] >= FEWEST_CHOICES]])
