"""A corpus of a pretrained encoder's vectors. A search compares the query with every document."""

from collections.abc import Sequence
from functools import partial

import numpy as np
import pandas as pd
from scipy import sparse

from shortlist.competition.arrays import Bools, Floats, Ints
from shortlist.features.corpus import Corpus, Texts, once_each
from shortlist.features.encoder import EncoderSettings
from shortlist.features.matrix.nearest import nearest
from shortlist.features.matrix.vectors import paired_dots, rounded, unit_vectors
from shortlist.features.store import Store
from shortlist.features.text import without_markup


class EncodedCorpus(Corpus):
    readings = ("meaning",)

    def __init__(self, texts: Texts, encoder: EncoderSettings, store: Store, device: str) -> None:
        encoder.check_count(max(column.nunique() for column in texts.values()))
        self.encode = partial(encoder.encode, store=store, device=device)
        self.fields = {name: self.embed(column) for name, column in texts.items()}
        self.whole = self.together(texts, self.fields)

    def embed(self, texts: pd.Index) -> Floats:
        def vectors(distinct: pd.Index) -> Floats:
            plain = without_markup(distinct)
            return rounded(self.encode(plain.tolist())) * (plain != "")[:, None]

        return once_each(texts, vectors)

    def mix(self, weights: sparse.csr_array, vectors: Sequence[Floats]) -> Floats:
        stacked = vectors[0] if len(vectors) == 1 else np.vstack(vectors)
        return rounded(unit_vectors(weights @ stacked))

    def nearest(
        self, queries: Floats, n: int, among: Bools | None, skip: sparse.csr_array | None
    ) -> sparse.csr_array:
        def cosines(rows: slice) -> Floats:
            found = queries[rows] @ self.whole.T
            if skip is not None:
                found[skip[rows].nonzero()] = 0
            return found if among is None else found * among

        return nearest(cosines, (len(queries), len(self.whole)), n)

    def cosines(
        self, queries: Sequence[Floats], documents: Floats, rows: Ints, columns: Ints
    ) -> Floats:
        return np.array([[paired_dots(own, documents, rows, columns)] for own in queries])
