"""Text kNN: the labels of the training requests with the most similar text.

Requests are compared as `text-match` compares texts. Where items have text, that of the likeliest
labels is a second query (pseudo-relevance feedback), which also finds items that never had a label.
"""

from functools import partial
from typing import ClassVar

from pydantic import PositiveInt

from shortlist.competition.history import History
from shortlist.competition.options import Options
from shortlist.competition.requests import Requests
from shortlist.features.term_corpus import TermCorpus
from shortlist.models.retrieval import PastQueries, Retrieval, Votes, query_of
from shortlist.models.text_match import item_corpus

# About the most words, and the most n-grams, that are kept of the queries. Each fold has its own.
MOST_TERMS = 3_000_000


class KnnSettings(Options):
    neighbours: PositiveInt = 50
    """How many like training requests vote."""
    max_queries: PositiveInt = 100_000
    """They are found among this many of the latest distinct ones."""


class TextKnn(Retrieval):
    name = "text-knn"
    needs = ("queries",)
    # Lower, as `context` also proposes labelled items, and together they would crowd out new ones.
    fusion_weight = 1.5
    Settings = KnnSettings
    meanings: ClassVar = {
        "votes": "how alike the training requests with this label are",
        "share": "the item's share of the labels of like training requests",
        "like_*": "how alike the training requests with this label are in this text",
        "feedback": "the item's text, against those of the labels of like training requests",
    }

    def learn(self, history: History) -> None:
        corpus = partial(TermCorpus, most=MOST_TERMS)
        self.past = PastQueries.of(history, self.settings.max_queries, corpus)
        self.items = item_corpus(history.items, self.store) if history.items.text else None

    def answer(self, requests: Requests) -> Votes:
        query = query_of(self.history, requests)
        return self.past.votes(query, self.settings.neighbours, self.items, self.history.available)
