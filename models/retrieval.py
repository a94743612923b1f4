"""What the generators of text retrieval share: a request's query, and two ways to answer it.

A query is a request's text columns and those of its user. It is matched with the items' texts, or
with the queries of the training requests, whose labels it then takes.
"""

from abc import abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd
from scipy import sparse

from shortlist.competition.arrays import Bools, Floats, Ints
from shortlist.competition.history import History
from shortlist.competition.requests import Requests
from shortlist.competition.text import text_index
from shortlist.features.corpus import Corpus, Texts, Vectors
from shortlist.features.matrix.best import Best, top_per_row
from shortlist.features.matrix.groupwise import maxima
from shortlist.features.matrix.sparse import lookup, row_shares, rows_of, scale_rows
from shortlist.models.fields import USER
from shortlist.models.generator import Generator
from shortlist.models.scores import Scores, SparseScores

# A search finds this many times as many documents as are wanted, which are then scored exactly.
SPARE = 2
# A training request votes with its similarity to this power, and for at most this many items.
SHARPNESS, LABELS = 6, 100
# The texts of this many of the items with the most votes are a second query.
FEEDBACK_ITEMS = 5


class Retrieval(Generator):
    serves_new_users = True
    reads_context = True
    # As high as `context`'s, as these sources see the request too.
    fusion_weight = 3.0
    worth_caching = False

    def scores(self, users: Ints) -> Scores:
        """From the users' own text alone."""
        return self.answer(Requests(users))

    @abstractmethod
    def answer(self, requests: Requests) -> Scores: ...


def query_of(history: History, requests: Requests) -> Texts:
    blank = text_index([""] * len(requests))
    own = {name: requests.text.get(name, blank) for name in history.roles.request_text}
    return own | {f"{USER}_{n}": text[requests.users] for n, text in history.users.text.items()}


@dataclass(frozen=True)
class TextScores(Scores):
    """Positive scores for any item, of which a search finds the best."""

    allowed: Bools  # (items,) those that may be proposed
    available: Bools  # (items,)
    positive = True

    @abstractmethod
    def found(self, n: int, skip: sparse.csr_array | None) -> sparse.csr_array:
        """(rows, items) with entries for about the best `n` allowed items."""

    @abstractmethod
    def similarities(self, rows: Ints, items: Ints) -> Floats:
        """(pairs,) exact, whether or not a search would find them."""

    def best(self, n: int, skip: sparse.csr_array | None = None) -> Best:
        pairs = self.found(SPARE * n, skip)
        scores = self.at(rows_of(pairs), pairs.indices) * self.allowed[pairs.indices]
        entries = scores, pairs.indices, pairs.indptr
        return Best.of_matrix(sparse.csr_array(entries, pairs.shape), n, skip)

    def at(self, rows: Ints, items: Ints) -> Floats:
        scores = self.similarities(rows, items)
        return np.where((scores > 0) & self.available[items], scores, np.float32(np.nan))

    def only(self, allowed: Bools) -> Self:
        return replace(self, allowed=self.allowed & allowed)


@dataclass(frozen=True)
class Cosines(TextScores):
    """The cosine of a query with each item's text."""

    items: Corpus
    whole: Vectors  # (rows,) the query
    fields: dict[str, Vectors]

    @classmethod
    def of(cls, query: Texts, items: Corpus, available: Bools) -> Self:
        fields = {name: items.embed(texts) for name, texts in query.items()}
        return cls(available, available, items, items.together(query, fields), fields)

    def found(self, n: int, skip: sparse.csr_array | None) -> sparse.csr_array:
        return self.items.nearest(self.whole, n, self.allowed, skip)

    def similarities(self, rows: Ints, items: Ints) -> Floats:
        return self.items.cosines([self.whole], self.items.whole, rows, items)[0].mean(axis=0)

    def parts_at(self, rows: Ints, items: Ints) -> dict[str, Floats]:
        parts = {}
        for field, documents in self.items.fields.items():
            cosines = self.items.cosines([*self.fields.values()], documents, rows, items)
            for name, own in zip(self.fields, cosines, strict=True):
                for reading, values in zip(self.items.readings, own, strict=True):
                    parts[f"{name}_in_{field}_{reading}"] = values
                mean = own.mean(axis=0)
                best = maxima(rows, mean, self.whole.shape[0])
                parts[f"{name}_in_{field}_gap"] = mean - best[rows]
        return parts


@dataclass(frozen=True)
class Votes(TextScores):
    """The share of like requests' votes, plus the cosine with the texts of the likeliest labels."""

    votes: sparse.csr_array  # (rows, items)
    by_field: dict[str, sparse.csr_array]  # the same neighbours' votes, by one field's similarity
    items: Corpus | None  # if they have text

    @cached_property
    def shares(self) -> sparse.csr_array:
        return row_shares(self.votes)

    @cached_property
    def feedback(self) -> Cosines | None:
        if self.items is None:
            return None
        query = self.items.mix(top_per_row(self.shares, FEEDBACK_ITEMS), [self.items.whole])
        return Cosines(self.allowed, self.available, self.items, query, {})

    def found(self, n: int, skip: sparse.csr_array | None) -> sparse.csr_array:
        voted = SparseScores(self.shares).only(self.allowed).best(n, skip).matrix(len(self.allowed))
        return voted + self.feedback.found(n, skip) if self.feedback else voted

    def similarities(self, rows: Ints, items: Ints) -> Floats:
        shares = lookup(self.shares, rows, items)
        return shares + self.feedback.similarities(rows, items) if self.feedback else shares

    def parts_at(self, rows: Ints, items: Ints) -> dict[str, Floats]:
        parts = {"votes": lookup(self.votes, rows, items) ** (1 / SHARPNESS)}
        parts["share"] = lookup(self.shares, rows, items)
        for name, votes in self.by_field.items():
            parts[f"like_{name}"] = lookup(votes, rows, items) ** (1 / SHARPNESS)
        if self.feedback:
            parts["feedback"] = self.feedback.similarities(rows, items)
        return parts


@dataclass(frozen=True)
class PastQueries:
    """The distinct queries of the training requests, and their labels."""

    corpus: Corpus
    labels: sparse.csr_array  # (queries, items) 1 for a query's commonest label

    @classmethod
    def of(cls, history: History, limit: int, corpus: Callable[[Texts], Corpus]) -> Self:
        """From the latest `limit` queries."""
        events, roles = history.events, history.roles
        events = events.take(history.answers & history.not_bot[events.user])
        keys = [events.categories[name] for name in roles.request_text]
        keys += [text.factorize()[0][events.user] for text in history.users.text.values()]
        hashes = pd.util.hash_pandas_object(pd.DataFrame(dict(enumerate(keys))), index=False)
        # Numbered from the last event backwards, the latest queries come first.
        events, query = events.take(slice(None, None, -1)), pd.factorize(hashes[::-1])[0]
        events, query = events.take(query < limit), query[query < limit]
        asked = events.take(np.unique(query, return_index=True)[1])
        ones = np.ones(len(events), np.float32), (query, events.item)
        counts = top_per_row(sparse.csr_array(ones, (len(asked), len(history.items))), LABELS)
        labels = scale_rows(counts, 1 / maxima(rows_of(counts), counts.data, len(asked)))
        texts = query_of(history, Requests.of(asked, history, history.event_values))
        return cls(corpus(texts), labels)

    def votes(self, query: Texts, neighbours: int, items: Corpus | None, available: Bools) -> Votes:
        corpus = self.corpus
        fields = {name: corpus.embed(texts) for name, texts in query.items()}
        whole = corpus.together(query, fields)
        near = corpus.nearest(whole, neighbours, None, None)
        pairs = rows_of(near), near.indices

        def voted(queries: Vectors, documents: Vectors) -> sparse.csr_array:
            cosines = corpus.cosines([queries], documents, *pairs)[0].mean(axis=0).clip(0)
            weights = cosines**SHARPNESS, near.indices, near.indptr
            return sparse.csr_array(weights, near.shape) @ self.labels

        by_field = {n: voted(own, corpus.fields[n]) for n, own in fields.items() if len(fields) > 1}
        return Votes(available, available, voted(whole, corpus.whole), by_field, items)
