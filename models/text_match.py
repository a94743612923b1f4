"""Text match: the TF-IDF cosine of the request's and its user's text with the item's.

It reads words and character n-grams, and needs no label, so it finds items that never had one. The
ranker also sees each field of the request against each field of the item.
"""

from functools import partial
from typing import ClassVar

from shortlist.competition.entities import Entities
from shortlist.competition.history import History
from shortlist.competition.requests import Requests
from shortlist.features.store import Store
from shortlist.features.term_corpus import TermCorpus
from shortlist.models.retrieval import Cosines, Retrieval, query_of

# About the most words, and the most n-grams, that are kept of all the items' text.
MOST_TERMS = 20_000_000


class TextMatch(Retrieval):
    name = "text-match"
    needs = "queries", "text"
    meanings: ClassVar = {
        "*_in_*_words": "the words that this text of the request shares with that of the item",
        "*_in_*_ngrams": "the character n-grams that this text shares with that of the item",
        "*_in_*_gap": "this text and that of the item, less that of the best candidate",
    }

    def learn(self, history: History) -> None:
        self.items = item_corpus(history.items, self.store)

    def answer(self, requests: Requests) -> Cosines:
        return Cosines.of(query_of(self.history, requests), self.items, self.history.available)


def item_corpus(items: Entities, store: Store) -> TermCorpus:
    build = partial(TermCorpus, items.text, MOST_TERMS)
    return store.fetch("item-terms", items.text_fingerprint, build)
