"""ListNet (Cao and others, 2007): small MLPs with a softmax loss over each request's candidates.

p(candidate | request) = softmax(offset + network(its features))

Trees are piecewise constant in a source's score, and a network is smooth. So the two err
differently, and their blend usually beats the trees alone.
"""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Self

import numpy as np

from shortlist.competition.arrays import Floats, Ints, changes
from shortlist.ensembles.examples import Examples
from shortlist.ensembles.rankers.normal_scores import NormalScores
from shortlist.ensembles.rankers.ranker import Ranker
from shortlist.models.adam import Adam, lr_schedule

# The sizes and rates were chosen on eight data sets' validation folds, where others near them did
# about as well.
HIDDEN_UNITS = 64, 32
# `patience` networks are averaged, each min(`patience`, WIDEST) times as wide as HIDDEN_UNITS.
WIDEST = 2
# A batch has about BATCH_ROWS rows, and fewer on small data, so that an epoch has EPOCH_BATCHES.
BATCH_ROWS, EPOCH_BATCHES = 2048, 25
EPOCHS = 8
# Many rows need fewer. One network stops at about this many rows in all, or half of the epochs.
ROWS_SEEN = 1_600_000
LEARNING_RATE = 0.007


class ListNet(Ranker):
    name = "listnet"
    takes_offsets = True
    only_orders_lists = True
    uses_openmp = False

    def learn(self, examples: Examples) -> None:
        rng = np.random.default_rng(self.seed)
        self.scaling = NormalScores.of(examples.matrix, rng)
        examples = replace(examples, matrix=self.scaling.apply(examples.matrix))
        scale = max(round(self.settings.patience), 1)
        hidden = [min(scale, WIDEST) * units for units in HIDDEN_UNITS]
        epochs = int(np.clip(round(ROWS_SEEN / len(examples)), EPOCHS // 2, EPOCHS))
        epochs = EPOCHS if scale > 1 else epochs
        trainers = [Trainer(examples, hidden, epochs, own) for own in rng.spawn(scale)]
        with ThreadPoolExecutor(self.threads) as executor:
            for _ in range(epochs):  # One epoch at a time, so that Ctrl-C needn't wait for long.
                list(executor.map(Trainer.run_epoch, trainers))
        self.networks = [trainer.network for trainer in trainers]

    def predict(self, matrix: Floats) -> Floats:
        # In float64, so that the float32 result doesn't depend on the block's size.
        inputs, scores = self.scaling.apply(matrix), np.zeros(len(matrix))
        for start in range(0, len(matrix), BATCH_ROWS):
            rows = slice(start, start + BATCH_ROWS)
            batch = inputs[rows].astype(float)
            scores[rows] = np.mean([net.layers(batch)[-1][:, 0] for net in self.networks], axis=0)
        return scores.astype(np.float32)


@dataclass(frozen=True)
class Network:
    """An MLP with ReLU hidden layers and one linear output."""

    weights: list[Floats]  # (inputs, outputs) for each layer
    biases: list[Floats]

    @classmethod
    def random(cls, inputs: int, hidden: list[int], rng: np.random.Generator) -> Self:
        shapes = [*pairwise([inputs, *hidden, 1])]
        weights = [rng.uniform(-1, 1, shape) / np.sqrt(shape[0]) for shape in shapes]
        biases = [np.zeros(outputs, np.float32) for _, outputs in shapes]
        return cls([array.astype(np.float32) for array in weights], biases)

    def layers(self, inputs: Floats) -> list[Floats]:
        """(rows, units) activations of each layer, from the inputs to the output."""
        layers = [inputs]
        for weights, bias in zip(self.weights, self.biases, strict=True):
            if len(layers) > 1:
                np.maximum(layers[-1], 0, out=layers[-1])
            layers.append(layers[-1] @ weights)
            layers[-1] += bias
        return layers

    def gradients(self, layers: list[Floats], errors: Floats) -> list[Floats]:
        """Backpropagate the (rows, 1) output gradient. Gives the weights', then the biases'."""
        of_weights, of_biases = list[Floats](), list[Floats]()
        for number in reversed(range(len(self.weights))):
            of_weights.insert(0, layers[number].T @ errors)
            of_biases.insert(0, errors.sum(axis=0))
            if number:
                errors = np.dot(errors, self.weights[number].T)
                errors *= layers[number] > 0
        return of_weights + of_biases


class Trainer:
    """One network and its optimiser."""

    def __init__(
        self, examples: Examples, hidden: list[int], epochs: int, rng: np.random.Generator
    ) -> None:
        self.examples, self.epochs, self.rng = examples, epochs, rng
        self.network = Network.random(examples.matrix.shape[1], hidden, rng)
        self.adam = Adam(self.network.weights + self.network.biases)
        self.request = np.cumsum(changes(examples.query)) - 1
        self.requests = int(self.request[-1]) + 1
        self.batches = min(max(len(examples) // BATCH_ROWS, EPOCH_BATCHES), self.requests)

    def run_epoch(self) -> None:
        """One epoch over the shuffled requests. A request's rows stay in one batch."""
        examples, turn = self.examples, self.rng.permutation(self.requests)[self.request]
        order = np.argsort(turn, kind="stable")
        batch = turn[order] * self.batches // self.requests
        for rows in np.split(order, np.flatnonzero(changes(batch))[1:]):
            layers = self.network.layers(examples.matrix[rows])
            scores = layers[-1][:, 0] + examples.offsets[rows]
            errors = softmax_gradient(scores, examples.gains[rows], examples.query[rows])
            gradients = self.network.gradients(layers, errors.astype(np.float32)[:, None])
            self.adam.step(
                gradients, LEARNING_RATE * lr_schedule(self.adam.steps, self.epochs * self.batches)
            )


def softmax_gradient(scores: Floats, gains: Floats, query: Ints) -> Floats:
    """(rows,) the gradient of the cross-entropy between each request's softmax and its gains.

    A request's weight is √(its positives): more positives carry more signal, but a metric counts
    each request once.
    """
    firsts = changes(query)
    request = np.cumsum(firsts) - 1
    odds = np.exp(scores - np.maximum.reduceat(scores, np.flatnonzero(firsts))[request])
    total = np.bincount(request, gains)
    chances = odds / np.bincount(request, odds)[request]
    wanted = gains / np.where(total > 0, total, 1)[request]
    weights = np.sqrt(np.bincount(request, gains > 0))
    return (chances - wanted) * weights[request] / max(weights.sum(), 1)
