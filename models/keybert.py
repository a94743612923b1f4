"""The content score, with keywords chosen by KeyBERT (Grootendorst, 2020).

Candidates are an item's heaviest words by TF-IDF, those of its target audience counting double.
Maximal marginal relevance picks those nearest to the text and furthest from each other.
"""

from pathlib import Path
from typing import Any

import numpy as np
from pydantic import Field, PositiveInt
from scipy import sparse

from shortlist.competition.entities import Entities
from shortlist.competition.history import Roles
from shortlist.features.device import working_device
from shortlist.features.encoder import EncoderSettings
from shortlist.features.matrix.best import top_per_row
from shortlist.features.text import Terms, item_words, segment, strip_html, tfidf
from shortlist.models.content import ContentGenerator, ContentSettings


class KeyBert(ContentGenerator):
    name = "keybert"
    neural_modules = ("keybert", "sentence_transformers")

    class Settings(ContentSettings, EncoderSettings):
        keywords: PositiveInt = 10
        words_per_keyword: PositiveInt = 10
        """A text gets one keyword for this many words."""
        candidates: PositiveInt = 20
        """Choose keywords among this many top TF-IDF words."""
        diversity: float = Field(0.3, ge=0, le=1)
        """From 0, nearest to the text, to 1, furthest from each other."""

    @classmethod
    def files(cls, settings: Any) -> list[Path]:
        return [*super().files(settings), *settings.folders]

    def keywords(self, items: Entities, roles: Roles) -> Terms:
        choices = {"keywords", "words_per_keyword", "candidates", "diversity"}
        inputs = self.settings.identity, self.settings.model_dump(include=choices)
        return self.store.fetch(
            "keybert",
            (items.fingerprint, roles.meant_for, inputs, working_device(self.device)),
            lambda: self._extract(items, roles),
        )

    def _candidates(self, items: Entities, roles: Roles) -> Terms:
        terms = tfidf(items, self.store)
        weights = terms.weights
        if roles.meant_for:
            audience = Terms.count(
                [segment(strip_html(text)) for text in items.text[roles.meant_for]]
            )
            pairs = audience.weights.tocoo()
            places = pairs.row, terms.words.get_indexer(audience.words)[pairs.col]
            weights = weights + weights * sparse.csr_array(
                (np.ones(pairs.nnz), places), weights.shape
            )
        best = top_per_row(weights, self.settings.candidates)
        used = np.unique(best.indices)
        return Terms(terms.words[used], best[:, used])

    def _extract(self, items: Entities, roles: Roles) -> Terms:
        from keybert import KeyBERT
        from keybert.backend import BaseEmbedder
        from sklearn.feature_extraction.text import CountVectorizer

        settings, candidates = self.settings, self._candidates(items, roles)
        text_vectors = settings.encode_items(items, roles, self.store, self.device)
        word_vectors = settings.encode(candidates.words.tolist(), self.store, self.device)
        # It is handed every vector, so it needs no encoder of its own.
        extractor = KeyBERT(BaseEmbedder())
        weights = sparse.lil_array(candidates.weights.shape, dtype=np.float32)
        for item, text in enumerate(item_words(items, self.store)):
            if not (words := candidates.of(item)):
                continue
            chosen = extractor.extract_keywords(
                " ".join(words),
                # The default vectorizer would cut the words again, and wrongly.
                vectorizer=CountVectorizer(analyzer=str.split, vocabulary=words),
                doc_embeddings=text_vectors[[item]],
                word_embeddings=word_vectors[candidates.words.get_indexer(words)],
                top_n=min(max(len(text) // settings.words_per_keyword, 1), settings.keywords),
                use_mmr=True,
                diversity=settings.diversity,
            )
            for word, cosine in chosen:
                weights[item, candidates.words.get_loc(word)] = (1 + cosine) / 2
        return Terms(candidates.words, weights.tocsr())
