"""Small neural networks that learn the order of each list, after Cao and others (2007).

p(candidate | request) = softmax(offset + network(its features))

Trees see a source's score in steps, and a network sees it smoothly. So the two err differently, and
their blend usually beats the trees alone.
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
from shortlist.models.adam import Adam, ramp

# The sizes and rates were chosen on eight data sets' validation folds, where others near them did
# about as well.
HIDDEN_UNITS = 64, 32
# There are `patience` networks, and each is as many times wider, up to this.
WIDEST = 2
# A batch has about this many rows, but a pass over few rows still takes so many batches.
BATCH_ROWS, PASS_BATCHES = 2048, 25
PASSES = 8
LEARNING_RATE = 0.007


class ListNet(Ranker):
    name = "listnet"
    takes_offsets = True
    only_orders_lists = True

    def learn(self, examples: Examples) -> None:
        rng = np.random.default_rng(self.seed)
        self.scaling = NormalScores.of(examples.matrix, rng)
        examples = replace(examples, matrix=self.scaling.apply(examples.matrix))
        scale = max(round(self.settings.patience), 1)
        hidden = [min(scale, WIDEST) * units for units in HIDDEN_UNITS]
        trainers = [Trainer(examples, hidden, own) for own in rng.spawn(scale)]
        with ThreadPoolExecutor(self.threads) as executor:
            for _ in range(PASSES):  # They keep in step, so that Ctrl-C needn't wait for long.
                list(executor.map(Trainer.take_a_pass, trainers))
        self.networks = [trainer.network for trainer in trainers]

    def predict(self, matrix: Floats) -> Floats:
        # In float64, so that how a block is cut up for the product doesn't show in float32.
        inputs, scores = self.scaling.apply(matrix), np.zeros(len(matrix))
        for start in range(0, len(matrix), BATCH_ROWS):
            rows = slice(start, start + BATCH_ROWS)
            batch = inputs[rows].astype(float)
            scores[rows] = np.mean([net.layers(batch)[-1][:, 0] for net in self.networks], axis=0)
        return scores.astype(np.float32)


@dataclass(frozen=True)
class Network:
    """Rectified hidden layers, and one linear output."""

    weights: list[Floats]  # (inputs, outputs) for each layer
    biases: list[Floats]

    @classmethod
    def random(cls, inputs: int, hidden: list[int], rng: np.random.Generator) -> Self:
        shapes = [*pairwise([inputs, *hidden, 1])]
        weights = [rng.uniform(-1, 1, shape) / np.sqrt(shape[0]) for shape in shapes]
        biases = [np.zeros(outputs, np.float32) for _, outputs in shapes]
        return cls([array.astype(np.float32) for array in weights], biases)

    def layers(self, inputs: Floats) -> list[Floats]:
        """(rows, units) for each, from the inputs to the output."""
        layers = [inputs]
        for weights, bias in zip(self.weights, self.biases, strict=True):
            if len(layers) > 1:
                np.maximum(layers[-1], 0, out=layers[-1])
            layers.append(layers[-1] @ weights)
            layers[-1] += bias
        return layers

    def gradients(self, layers: list[Floats], errors: Floats) -> list[Floats]:
        """Of the weights and then the biases, from the loss's (rows, 1) slope at the output."""
        of_weights, of_biases = list[Floats](), list[Floats]()
        for number in reversed(range(len(self.weights))):
            of_weights.insert(0, layers[number].T @ errors)
            of_biases.insert(0, errors.sum(axis=0))
            if number:
                errors = np.dot(errors, self.weights[number].T)
                errors *= layers[number] > 0
        return of_weights + of_biases


class Trainer:
    """One network, and how far its training has come."""

    def __init__(self, examples: Examples, hidden: list[int], rng: np.random.Generator) -> None:
        self.examples, self.rng = examples, rng
        self.network = Network.random(examples.matrix.shape[1], hidden, rng)
        self.adam = Adam(self.network.weights + self.network.biases)
        self.request = np.cumsum(changes(examples.query)) - 1
        self.requests = int(self.request[-1]) + 1
        self.batches = min(max(len(examples) // BATCH_ROWS, PASS_BATCHES), self.requests)

    def take_a_pass(self) -> None:
        """The requests take turns in a new order, and a batch holds all the rows of each."""
        examples, turn = self.examples, self.rng.permutation(self.requests)[self.request]
        order = np.argsort(turn, kind="stable")
        batch = turn[order] * self.batches // self.requests
        for rows in np.split(order, np.flatnonzero(changes(batch))[1:]):
            layers = self.network.layers(examples.matrix[rows])
            scores = layers[-1][:, 0] + examples.offsets[rows]
            errors = softmax_errors(scores, examples.labels[rows], examples.query[rows])
            gradients = self.network.gradients(layers, errors.astype(np.float32)[:, None])
            self.adam.step(gradients, LEARNING_RATE * ramp(self.adam.steps, PASSES * self.batches))


def softmax_errors(scores: Floats, labels: Floats, query: Ints) -> Floats:
    """(rows,) the slope of the cross-entropy between each request's softmax and its true rows.

    A request weighs as the root of its true rows: more of them teach more, but a metric counts
    each request once.
    """
    firsts = changes(query)
    request = np.cumsum(firsts) - 1
    odds = np.exp(scores - np.maximum.reduceat(scores, np.flatnonzero(firsts))[request])
    true = np.bincount(request, labels)
    chances, wanted = odds / np.bincount(request, odds)[request], labels / true.clip(1)[request]
    weights = np.sqrt(true)
    return (chances - wanted) * weights[request] / max(weights.sum(), 1)
