"""The cosine of a pretrained encoder's vectors for the request's or user's text and the item's.

It matches meanings where `text-match` matches spellings. The ranker also sees each field against
each, and the labels of the training requests whose vectors are nearest, as in `text-knn`.
"""

from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, ClassVar

import pyarrow.compute as pc
from pydantic import Field, PositiveInt

from shortlist.competition.arrays import Floats, Ints
from shortlist.competition.history import History
from shortlist.competition.requests import Requests
from shortlist.competition.text import arrow
from shortlist.features.encoded_corpus import EncodedCorpus
from shortlist.features.encoder import EncoderSettings
from shortlist.models.retrieval import Cosines, PastQueries, Retrieval, Votes, query_of
from shortlist.models.text_knn import KnnSettings, TextKnn

BY_LANGUAGE = "auto"
ENGLISH = "sentence-transformers/all-MiniLM-L6-v2"
MULTILINGUAL = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
# Text is taken for English if under this share of its letters are beyond A to Z.
FOREIGN_LETTERS = 0.005
JUDGED_CHARACTERS = 100  # of each text


@dataclass(frozen=True)
class _CosinesAndVotes(Cosines):
    votes: Votes

    def parts_at(self, rows: Ints, items: Ints) -> dict[str, Floats]:
        return super().parts_at(rows, items) | self.votes.parts_at(rows, items)


class TextEncoder(Retrieval):
    name = "encoder"
    needs = "queries", "text"
    neural_modules = ("sentence_transformers",)
    meanings: ClassVar = {
        "*_in_*_meaning": "this text of the request and that of the item",
        "*_in_*_gap": "this text and that of the item, less that of the best candidate",
    } | TextKnn.meanings

    class Settings(KnnSettings, EncoderSettings):
        encoder: str = Field(BY_LANGUAGE, min_length=1)
        max_tokens: int = Field(128, ge=8)
        max_texts: PositiveInt = 500_000

    @classmethod
    def files(cls, settings: Any) -> list[Path]:
        return settings.folders

    def learn(self, history: History) -> None:
        items, settings = history.items, self.settings
        if settings.encoder == BY_LANGUAGE:
            name = self.store.fetch(
                "encoder", items.text_fingerprint, partial(_encoder_for, history)
            )
            settings = settings.model_copy(update={"encoder": name})
        corpus = partial(EncodedCorpus, encoder=settings, store=self.store, device=self.device)
        self.items = corpus(items.text)
        self.past = PastQueries.of(history, settings.max_queries, corpus)

    def answer(self, requests: Requests) -> Cosines:
        query, available = query_of(self.history, requests), self.history.available
        votes = self.past.votes(query, self.settings.neighbours, self.items, available)
        return _CosinesAndVotes(**vars(Cosines.of(query, self.items, available)), votes=votes)


def _encoder_for(history: History) -> str:
    def letters(pattern: str) -> int:
        starts = (arrow(text.str[:JUDGED_CHARACTERS]) for text in history.items.text.values())
        return sum(pc.count_substring_regex(own, pattern).to_numpy().sum() for own in starts)

    is_english = letters(r"[^\PL[:ascii:]]") <= FOREIGN_LETTERS * letters("[A-Za-z]")
    return ENGLISH if is_english else MULTILINGUAL
