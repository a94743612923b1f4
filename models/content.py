"""The content score: the similarity of an item's words to a user's, plus the item's demand.

score = sharpness × cos(user, item) + demand_weight × log demand(item)

An item's embedding is made from the word vectors of its keywords and its categories' names. A
user's is made from the items they bought and their stated interests. So it serves cold users and
items.
"""

from abc import abstractmethod
from collections.abc import Iterable
from functools import reduce
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from pydantic import Field, NonNegativeFloat, PositiveFloat, PositiveInt

from shortlist.competition.arrays import Floats, Ints
from shortlist.competition.entities import Entities
from shortlist.competition.history import History, Roles
from shortlist.competition.options import Options
from shortlist.features.matrix.vectors import unit_vectors
from shortlist.features.stamps import stamp
from shortlist.features.text import Terms, segment
from shortlist.features.word_vectors import WordVectors, read_vectors, train_vectors
from shortlist.models.generator import Generator
from shortlist.models.rough_demand import in_demand
from shortlist.models.scores import ItemVectors, VectorScores
from shortlist.models.shape import Shape


class ContentSettings(Options):
    vectors: Path | None = None
    """A file of pretrained word vectors. Unset, they are trained on the items' text."""
    size: int = Field(64, ge=1, le=1024)
    """The size of trained word vectors."""
    keywords: PositiveInt = 30
    """The most keywords for an item."""
    category_weight: NonNegativeFloat = 1.0
    """The weight of an item's categories, against its keywords."""
    interest_weight: NonNegativeFloat = 1.0
    """The weight of a user's stated interests, against their purchases."""
    sharpness: PositiveFloat = 4.0
    """The weight of the cosine."""
    demand_weight: NonNegativeFloat = 1.0
    """The weight of log recent sales. 0 gives content alone."""
    max_items: PositiveInt | None = None


class ContentGenerator(Generator):
    """A subclass says how an item's keywords are chosen."""

    needs = ("text",)
    serves_new_users = True
    fusion_weight = 0.2
    worth_caching = False

    @abstractmethod
    def keywords(self, items: Entities, roles: Roles) -> Terms:
        """Each item's keywords, with positive weights."""

    @classmethod
    def files(cls, settings: Any) -> list[Path]:
        return [settings.vectors] if settings.vectors else []

    @classmethod
    def defaults_for(cls, shape: Shape) -> dict[str, float]:
        return {"max_items": shape.short_list}

    def learn(self, history: History) -> None:
        items, roles = history.items, history.roles
        stated = history.users.categories[roles.interests].values if roles.interests else None
        files = [stamp(path) for path in self.files(self.settings)]
        self.item_vectors, self.interest_vectors = self.store.fetch(
            "content-vectors",
            (self.name, self.settings, files, self.seed, items.fingerprint, roles, stated),
            lambda: self._embed(items, roles, stated),
        )
        wanted, demand = in_demand(history)
        bias = self.settings.demand_weight * np.log(demand)
        self.items = ItemVectors.of(
            wanted, self.item_vectors[wanted], bias, len(items), self.settings.max_items
        )

    def scores(self, users: Ints) -> VectorScores:
        user_vectors = unit_vectors(self.history.bought[users] @ self.item_vectors)
        if field := self.history.roles.interests:
            stated = self.history.users.categories[field].members[users]
            user_vectors += self.settings.interest_weight * unit_vectors(
                stated @ self.interest_vectors
            )
        return self.items.scores(self.settings.sharpness * unit_vectors(user_vectors))

    def _embed(
        self, items: Entities, roles: Roles, stated: pd.Index | None
    ) -> tuple[Floats, Floats]:
        """The vectors of the items and of the stated interests, which no event affects."""
        keywords = self.keywords(items, roles)
        categories = [kind for name, kind in items.categories.items() if name != roles.creator]
        labels = [_words_of(category.values) for category in categories]
        interests = _words_of([] if stated is None else stated)
        vectors = self._word_vectors(items, [keywords, interests, *labels])

        # Word vectors share a common direction, which would make all items look alike.
        centre = unit_vectors(vectors.of(keywords.words)).sum(axis=0) / max(len(keywords.words), 1)
        vectors = WordVectors(vectors.words, unit_vectors(vectors.vectors) - centre)

        def embed(terms: Terms) -> Floats:
            return unit_vectors(terms.weights @ vectors.of(terms.words))

        described = embed(keywords)
        labelled = np.zeros_like(described)
        for category, names in zip(categories, labels, strict=True):
            labelled += unit_vectors(category.members @ embed(names))
        labelled = self.settings.category_weight * unit_vectors(labelled)
        return unit_vectors(described + labelled), embed(interests)

    def _word_vectors(self, items: Entities, wanted: list[Terms]) -> WordVectors:
        if self.settings.vectors is None:
            return train_vectors(items, self.settings.size, self.seed, self.store)
        words = reduce(pd.Index.union, (terms.words for terms in wanted))
        return read_vectors(self.settings.vectors, words, self.store)


def _words_of(names: Iterable[str]) -> Terms:
    return Terms.count([segment(name) for name in names])
