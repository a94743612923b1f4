"""A corpus: documents as vectors, to be searched and compared with queries.

The documents are the items or the training requests. Each has a text in one or more fields.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from typing import Any, ClassVar, TypeAlias

import numpy as np
import pandas as pd
from scipy import sparse

from shortlist.competition.arrays import Bools, Floats, Ints

Texts: TypeAlias = Mapping[str, pd.Index]  # (rows,) by field
Vectors: TypeAlias = Any  # (rows, size) sparse or dense, each of length 1 or 0

# A field weighs its length to this power. At 0.5 the fields would be like one text, and at 0 a
# single word would count as much as a long body.
LENGTH_POWER = 0.4


class Corpus(ABC):
    # The ways in which it reads a text. Each gives a cosine.
    readings: ClassVar[tuple[str, ...]]

    fields: dict[str, Vectors]
    whole: Vectors  # the fields together

    @abstractmethod
    def embed(self, texts: pd.Index) -> Vectors:
        """Queries, in the documents' space."""

    @abstractmethod
    def mix(self, weights: sparse.csr_array, vectors: Sequence[Vectors]) -> Vectors:
        """Weighted sums of the rows of `vectors`, stacked, each scaled to length 1."""

    @abstractmethod
    def nearest(
        self, queries: Vectors, n: int, among: Bools | None, skip: sparse.csr_array | None
    ) -> sparse.csr_array:
        """(queries, documents) about the `n` nearest `among` some, less the pairs in `skip`."""

    @abstractmethod
    def cosines(
        self, queries: Sequence[Vectors], documents: Vectors, rows: Ints, columns: Ints
    ) -> Floats:
        """(queries, readings, pairs) of each query's `rows` with the documents' `columns`."""

    def together(self, texts: Texts, vectors: Mapping[str, Vectors]) -> Vectors:
        """One vector for each row, from those of its fields."""
        if len(vectors) == 1:
            return next(iter(vectors.values()))
        lengths = (texts[name].str.len().to_numpy(np.float32) for name in vectors)
        weights = [sparse.diags_array(length**LENGTH_POWER) for length in lengths]
        return self.mix(sparse.hstack(weights, format="csr"), [*vectors.values()])


def once_each(texts: pd.Index, embed: Callable[[pd.Index], Vectors]) -> Vectors:
    """The vectors of `texts`, from those of the distinct ones."""
    rows, distinct = texts.factorize()
    return embed(distinct)[rows]
