"""Word vectors, trained on the items' text or read from a word2vec file."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from shortlist.competition.arrays import Floats
from shortlist.competition.entities import Entities
from shortlist.competition.errors import InputError
from shortlist.competition.text import text_index
from shortlist.features.stamps import stamp
from shortlist.features.store import Store
from shortlist.features.text import item_words, simplified

# The epochs are set to read about this many words, so training takes as long on any corpus.
_WORDS_TO_READ = 750_000
_MAX_EPOCHS = 50
# A wide window learns topics rather than grammar, and a small corpus needs a high learning rate.
_CONTEXT_WORDS, _LEARNING_RATE = 15, 0.1


@dataclass(frozen=True)
class WordVectors:
    words: pd.Index  # (words,)
    vectors: Floats  # (words, size) float32

    def of(self, words: pd.Index) -> Floats:
        """(words, size) with zeros for the unknown ones."""
        return np.pad(self.vectors, [(0, 1), (0, 0)])[self.words.get_indexer(words)]


def train_vectors(items: Entities, size: int, seed: int, store: Store) -> WordVectors:
    def train() -> WordVectors:
        from gensim.models import Word2Vec

        documents = item_words(items, store)
        length = sum(map(len, documents))
        if length == 0:
            return WordVectors(text_index([]), np.zeros((0, size), np.float32))
        model = Word2Vec(
            documents,
            vector_size=size,
            window=_CONTEXT_WORDS,
            alpha=_LEARNING_RATE,
            min_count=1,
            epochs=min(max(_WORDS_TO_READ // length, 1), _MAX_EPOCHS),
            seed=seed,
            workers=1,  # More would make the result depend on timing.
        )
        return WordVectors(text_index(model.wv.index_to_key), model.wv.vectors)

    return store.fetch("word-vectors", (items.fingerprint, size, seed), train)


def read_vectors(file: Path, words: pd.Index, store: Store) -> WordVectors:
    """The file's vectors for `words`, as written or else in Simplified Chinese."""

    def read() -> WordVectors:
        from gensim.models import KeyedVectors

        binary = ".bin" in file.suffixes
        try:
            table = KeyedVectors.load_word2vec_format(
                str(file.resolve()), binary=binary, unicode_errors="replace"
            )
        except (ValueError, EOFError, OSError, MemoryError) as error:
            raise InputError(
                f"{file}: can't be read as a {'binary' if binary else 'text'} word2vec file: "
                f"{str(error)[:100]!r}. Its first line gives the number of words and their size, "
                "and only a binary file's name has .bin in it."
            ) from None
        keys = table.key_to_index
        rows = np.array([keys.get(word, keys.get(simplified(word), -1)) for word in words], int)
        vectors = table.vectors[rows[rows >= 0]]
        if len(vectors) == 0:
            raise InputError(f"{file}: holds no word of the items' text. Is it in their language?")
        if not np.isfinite(vectors).all():
            raise InputError(f"{file}: some vectors hold nan or inf. Remove those words.")
        return WordVectors(words[rows >= 0], vectors)

    return store.fetch("word-vectors-file", (stamp(file), words), read)
