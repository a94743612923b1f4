"""The transformer's inputs: users' steps, and the terms (id, categories, words) of each item."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import sparse

from shortlist.competition.arrays import Floats, Ints, changes
from shortlist.competition.history import History
from shortlist.competition.text import text_index
from shortlist.features.descriptions import category_terms
from shortlist.features.matrix.best import Best
from shortlist.features.matrix.sparse import unit_rows
from shortlist.features.store import Store
from shortlist.features.text import Terms, tfidf
from shortlist.models.profiles import common_values

# The vocabulary of categories and words, and the most of them that one item keeps.
MAX_TERMS, ITEM_TERMS = 10_000, 24


@dataclass(frozen=True)
class UserSteps:
    """A row for each event or basket, sorted by user and then by time."""

    user: Ints  # (steps,) ascending
    items: sparse.csr_array  # (steps, known items) unit rows; rarer kinds of event weigh more
    kinds: sparse.csr_array  # (steps, kinds) unit rows, or empty ones

    @classmethod
    def of(cls, history: History, events: Ints, user: Ints, steps_ago: Ints, items: Ints) -> Self:
        """From `events`, ordered as `history.sequences`. Those outside `items` are dropped."""
        position = np.full(len(history.items), -1, np.int32)
        position[items] = np.arange(len(items))
        known = position[history.events.item[events]] >= 0
        events, user, steps_ago = events[known], user[known], steps_ago[known]
        begins = changes(user) | changes(steps_ago)
        step, height = np.cumsum(begins) - 1, np.count_nonzero(begins)

        def by_step(weights: Floats | float, columns: Ints, width: int) -> sparse.csr_array:
            given = columns >= 0
            data = np.broadcast_to(weights, len(step))[given].astype(np.float32)
            cells = step[given], columns[given]
            return unit_rows(sparse.csr_array((data, cells), shape=(height, width)))

        kind = history.events.kind
        return cls(
            user[begins],
            by_step(
                history.kind_weights_of(events), position[history.events.item[events]], len(items)
            ),
            by_step(
                1, np.full(len(step), -1) if kind is None else kind[events], len(history.kinds)
            ),
        )

    def __len__(self) -> int:
        return len(self.user)

    def take(self, steps: Ints) -> Self:
        return type(self)(self.user[steps], self.items[steps], self.kinds[steps])


def item_terms(history: History, items: Ints, store: Store) -> Terms:
    """An id term for each of `items`, then the categories and words that several of them share.

    Terms have names because their numbers differ between folds, and a warm start must match them.
    """
    table = history.items
    words = tfidf(table, store)
    values = [f"{name!r} {value}" for name, c in table.categories.items() for value in c.values]
    names = [*values, *(f"word {word}" for word in words.words)]
    weights = sparse.hstack([category_terms(table), words.weights], format="csr")[items]
    shared = common_values(weights, MAX_TERMS)
    shared = shared[np.bincount(weights.indices)[shared] > 1]
    top_terms = Best.of_matrix(weights[:, shared], ITEM_TERMS).matrix(len(shared))
    own = sparse.eye_array(len(items), format="csr")
    return Terms(
        text_index([*(f"item {id_}" for id_ in table.ids[items]), *(names[n] for n in shared)]),
        sparse.hstack([own, unit_rows(top_terms)], "csr", np.float32),
    )
