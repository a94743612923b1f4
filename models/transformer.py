"""A causal transformer over each user's latest steps, after SASRec (Kang and McAuley, 2018).

score(user, j) = log softmax(sharpness × cosine(output at the last step, j) + β log sales(j))

An item's vector is its own plus those of its categories and words. A step's is the sum of its
items' and its kinds', so the order within a basket can't matter. On a calendar, a step is a day.
PyTorch is needed only to train, which on a CPU uses one thread, so that one seed gives one result.

Each fold warm-starts from the weights of the next older one, matched by id, and trains half as
long, or longer if most of its steps are new. The oldest fold that validation may use starts from
random weights. So does one whose older fold could hold its labels, as with random parts of labelled
rows, or has other `dimensions`. `--model transformer` trains the same chain of folds, so it scores
the model that the ensemble would get.
"""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd
from scipy import sparse

from shortlist.competition.arrays import Floats, Ints, changes
from shortlist.competition.history import PROFILE_EVENTS, History
from shortlist.features.device import working_device
from shortlist.features.matrix.sparse import unit_rows
from shortlist.features.matrix.vectors import unit_vectors
from shortlist.features.text import Terms
from shortlist.models.attention import Layers, layer_shapes
from shortlist.models.generator import Generator
from shortlist.models.sample import latest_human_events
from shortlist.models.scores import DenseScores, ItemVectors, VectorScores
from shortlist.models.shape import Shape
from shortlist.models.steps import UserSteps, item_terms
from shortlist.models.transformer_settings import TransformerSettings

# Negatives are sampled in proportion to sales^BETA, which is also the softmax's prior.
BETA = 0.5
# The default `dimensions` is the first of these that reaches √items, or else the last.
SIZES = 32, 64, 128
# A batch has up to BATCH_STEPS steps, and fewer on a short log, so an epoch has EPOCH_BATCHES.
BATCH_STEPS, EPOCH_BATCHES = 1024, 100
# The fewest batches without a warm start.
FEWEST_BATCHES = 100
# A warm start trains for at least WARM_SHARE of the batches. It first shrinks the item id
# embeddings by WARM_SHRINK, so that overfitting to older events doesn't accumulate across folds.
WARM_SHARE, WARM_SHRINK = 0.5, 0.5
# Standard deviations at initialisation: of a layer's outputs, a shared term and an item id.
LAYER_STD, TERM_STD, ID_STD = 0.5, 0.1, 0.02
# Scoring takes users × items logits, so the default `max_items` falls as the users grow.
MOST_LOGITS, ITEMS = 10_000_000_000, (5000, 50_000)


@dataclass(frozen=True)
class Learned:
    weights: dict[str, Floats]
    terms: pd.Index  # the names of the rows of the weights "terms"
    steps: int  # the number of steps in the training data

    def over(self, fresh: Floats, terms: Terms) -> Floats:
        """The `fresh` embeddings of another fold's `terms`, with the learned ones copied in."""
        rows = self.terms.get_indexer(terms.words)
        known, vectors = np.flatnonzero(rows >= 0), fresh.copy()
        vectors[known] = self.weights["terms"][rows[known]]
        vectors[known[known < terms.weights.shape[0]]] *= WARM_SHRINK
        return vectors


class Transformer(Generator):
    name = "transformer"
    needs = ("order",)
    scored_views = ("last",)
    starts_warm = True
    libraries = ("torch",)
    neural_modules = ("torch",)

    Settings = TransformerSettings

    older: Learned | None = None

    @classmethod
    def defaults_for(cls, shape: Shape) -> dict[str, float]:
        return {"max_items": int(np.clip(MOST_LOGITS / shape.users, *ITEMS))}

    def start_from(self, older: Self) -> None:
        self.older = older.learned

    def learn(self, history: History) -> None:
        from shortlist.models.next_step import Trainer

        settings, rng = self.settings, np.random.default_rng(self.seed)
        items = np.sort(history.best_sellers(settings.max_items, unsold=True))
        terms = item_terms(history, items, self.store)
        events = latest_human_events(history, settings.max_events)
        steps_ago = history.sequences.by_event()[events]
        steps = UserSteps.of(history, events, history.events.user[events], steps_ago, items)
        steps = steps.take(np.flatnonzero(np.bincount(steps.user)[steps.user] > 1))

        weights, share = self._random_weights(terms, len(history.kinds), rng), 1.0
        older, self.older = self.older, None
        if older and older.weights["terms"].shape[1] == weights["terms"].shape[1]:
            weights = older.weights | {"terms": older.over(weights["terms"], terms)}
            share = max(WARM_SHARE, 1 - older.steps / max(len(steps), 1))

        priors = (history.recent_sales[items] + 1) ** BETA
        priors /= priors.sum()
        if len(steps):
            rows = max(min(BATCH_STEPS, len(steps) // EPOCH_BATCHES) // settings.history_steps, 1)
            batches = settings.epochs * len(steps) / (rows * settings.history_steps)
            batches = min(max(batches, FEWEST_BATCHES), settings.max_batches)
            trainer = Trainer(terms.weights, priors, settings, rng, working_device(self.device))
            weights = trainer.train(weights, steps, math.ceil(share * batches), rows)
        self.learned = Learned(weights, terms.words, len(steps))
        vectors = unit_vectors(terms.weights @ weights["terms"])
        self.items = ItemVectors.of(items, vectors, np.log(priors), len(history.items), len(items))

    def _random_weights(
        self, terms: Terms, kinds: int, rng: np.random.Generator
    ) -> dict[str, Floats]:
        items, width = terms.weights.shape
        size = self.settings.dimensions or next((n for n in SIZES if n * n >= items), SIZES[-1])
        weights = {
            name: rng.normal(0, LAYER_STD / np.sqrt(shape[0]), shape)
            for name, shape in layer_shapes(self.settings.layers, size).items()
        }
        stds = np.where(np.arange(width) < items, ID_STD, TERM_STD)
        weights["terms"] = rng.normal(0, stds[:, None], (width, size))
        weights["kinds"] = np.zeros((kinds, size))
        return {name: weight.astype(np.float32) for name, weight in weights.items()}

    def scores(self, users: Ints) -> DenseScores:
        rows, events, steps_ago = self.history.sequences.block(users, PROFILE_EVENTS)
        read = steps_ago < self.settings.history_steps
        known = self.items.items
        steps = UserSteps.of(self.history, events[read], rows[read], steps_ago[read], known)
        inputs = steps.items @ self.items.vectors[:-1] + steps.kinds @ self.learned.weights["kinds"]
        user_vectors = self._next_step_scores(inputs, steps.user, len(users)).user_vectors
        logits = user_vectors @ self.items.vectors[:-1].T
        logits += self.items.bias[:-1]
        if len(known):
            logits -= np.log(np.exp(logits).sum(axis=1, keepdims=True))
        return DenseScores(known, logits)

    def scores_from(self, profiles: sparse.csr_array) -> VectorScores:
        """Treats each row's items as a user's only step."""
        baskets = unit_rows(profiles[:, self.items.items])
        rows = np.flatnonzero(np.diff(baskets.indptr))
        return self._next_step_scores(
            baskets[rows] @ self.items.vectors[:-1], rows, profiles.shape[0]
        )

    def _next_step_scores(self, inputs: Floats, user: Ints, users: int) -> VectorScores:
        """Scores from the output at each user's last step, given (steps, size) embeddings."""
        outputs = Layers(self.learned.weights, self.settings.layers, user)(inputs)
        last = np.flatnonzero(changes(user[::-1])[::-1])
        user_vectors = np.zeros((users, inputs.shape[1]))
        user_vectors[user[last]] = self.settings.sharpness * unit_vectors(outputs[last])
        return self.items.scores(user_vectors)
