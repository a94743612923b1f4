"""A corpus of TF-IDF vectors over words and character n-grams, with an inverted index.

A term weighs (1 + log count) × log((1 + documents) / (0.5 + documents with it)). The words and the
n-grams of a text each get half of its squared length, but n-grams of just its start get less.

A search has a fixed budget, whatever the size of the corpus: it looks up the query's rarest terms,
and the documents where they weigh most.
"""

from collections.abc import Sequence
from functools import reduce
from itertools import pairwise
from operator import add

import numpy as np
import pandas as pd
from scipy import sparse

from shortlist.competition.arrays import Bools, Floats, Ints, changes
from shortlist.competition.compiled import Float32s, Int32s, compiled
from shortlist.competition.ngrams import FIRST_NGRAM, TermCounts
from shortlist.features.corpus import Corpus, Texts, once_each
from shortlist.features.matrix.best import Best, top_per_row
from shortlist.features.matrix.groupwise import find_keys
from shortlist.features.matrix.nearest import CHUNK_CELLS
from shortlist.features.matrix.product import product
from shortlist.features.matrix.sparse import in_32_bits, rows_of, unit_rows
from shortlist.features.text import fair_length, without_markup

# Words and n-grams are read from at most this many of a text's first characters.
WORD_REACH, NGRAM_REACH = 10_000, 600
SAMPLED = 100  # texts of a field, to tell how many words there are
# The index lists this many documents for a term, and a search reads this many of its entries.
LISTED, READ = 2000, 20_000


class TermCorpus(Corpus):
    readings = "words", "ngrams"

    def __init__(self, texts: Texts, most: int) -> None:
        """The longest texts are read only in part, to keep to about the `most` terms of a kind."""
        lengths = np.concatenate([column.str.len() for column in texts.values()])
        words = min(fair_length(lengths, int(most / _words_per_character(texts))), WORD_REACH)
        ngrams = int(np.clip(fair_length(lengths, most // 2), 1, NGRAM_REACH))  # two to a character
        counted = {name: _counted(column, words, ngrams) for name, column in texts.items()}
        self.terms = reduce(np.union1d, (own.terms for own in counted.values()))
        self.first_ngram = np.searchsorted(self.terms, np.uint32(FIRST_NGRAM))
        held = reduce(add, (self._in_columns(own.terms, own.counts) for own in counted.values()))
        holders = np.append(np.bincount(held.indices, minlength=len(self.terms)), 0)
        described = np.count_nonzero(np.diff(held.indptr))
        self.idf = np.log((1 + described) / (0.5 + holders)).astype(np.float32)
        del held
        self.fields = {name: self._weighted(counted.pop(name)) for name in texts}
        self.whole = self.together(texts, self.fields)
        self.index = _inverted(self.whole)

    def embed(self, texts: pd.Index) -> sparse.csr_array:
        return once_each(texts, lambda own: self._weighted(_counted(own, WORD_REACH, NGRAM_REACH)))

    def mix(
        self, weights: sparse.csr_array, vectors: Sequence[sparse.csr_array]
    ) -> sparse.csr_array:
        stacked = vectors[0] if len(vectors) == 1 else sparse.vstack(vectors, format="csr")
        # One wider factor would double the size of the product.
        return unit_rows(in_32_bits(weights) @ stacked)

    def nearest(
        self, queries: sparse.csr_array, n: int, among: Bools | None, skip: sparse.csr_array | None
    ) -> sparse.csr_array:
        rows, costs = rows_of(queries), np.diff(self.index.indptr)[queries.indices]
        # By row, and then by weight for each entry of the index that the term takes to read.
        worth = (queries.data / costs).astype(np.float32).view(np.int32)  # positive, so in order
        order = np.argsort((rows.astype(np.int64) << 32) - worth, kind="stable")
        spent = np.append(0, np.cumsum(costs[order], dtype=np.int64))
        searched = queries.copy()
        searched.data[order[spent[1:] - spent[queries.indptr[rows]] > READ]] = 0
        searched.eliminate_zeros()
        found = product(searched, self.index)
        if among is not None:
            found.data *= among[found.indices]
        return Best.of_matrix(found, n, skip).matrix(found.shape[1])

    def cosines(
        self,
        queries: Sequence[sparse.csr_array],
        documents: sparse.csr_array,
        rows: Ints,
        columns: Ints,
    ) -> Floats:
        found = np.empty((len(queries), 2, len(rows)), np.float32)
        order, spread = np.argsort(rows, kind="stable"), np.zeros(len(self.terms), np.float32)
        for query, own in zip(queries, found, strict=True):
            _dots(
                *(query.indptr, query.indices, query.data),
                *(documents.indptr, documents.indices, documents.data),
                order,
                rows,
                columns,
                spread,
                own,
                int(self.first_ngram),
            )
        return 2 * found

    def _positions(self, terms: Ints) -> Ints:
        """The column of each term, or one past the last for a term that no document has."""
        return find_keys(self.terms, terms).astype(np.int32)

    def _in_columns(self, terms: Ints, values: sparse.csr_array) -> sparse.csr_array:
        """(rows, the corpus's terms) from (rows, `terms`)."""
        entries = values.data, self._positions(terms)[values.indices], values.indptr
        return sparse.csr_array(entries, (values.shape[0], len(self.terms) + 1))[:, :-1]

    def _weighted(self, counted: TermCounts) -> sparse.csr_array:
        """Terms that no document has count towards the length, and are then dropped."""
        counts = counted.counts
        weights = (1 + np.log(counts.data)) * self.idf[self._positions(counted.terms)][
            counts.indices
        ]
        half = 2 * rows_of(counts) + (counted.terms >= FIRST_NGRAM)[counts.indices]
        shares = np.column_stack([2 - counted.covered, counted.covered]).ravel() / 2
        squares = np.bincount(half, weights**2, len(shares)).clip(1e-30)
        weights *= np.sqrt(shares / squares).astype(np.float32)[half]
        scaled = sparse.csr_array((weights, counts.indices, counts.indptr), counts.shape)
        return self._in_columns(counted.terms, scaled)


@compiled
def _dots(
    query_starts: Int32s,
    query_terms: Int32s,
    query_weights: Float32s,
    document_starts: Int32s,
    document_terms: Int32s,
    document_weights: Float32s,
    order: Int32s,  # of the pairs, by row
    rows: Int32s,
    columns: Int32s,
    spread: Float32s,  # (terms,) zeros, which hold one query's weights at a time
    dots: Float32s,  # (2, pairs) over the words, and over the n-grams
    first_ngram: int,
) -> None:
    place = 0
    while place < len(order):
        row = rows[order[place]]
        for entry in range(query_starts[row], query_starts[row + 1]):
            spread[query_terms[entry]] = query_weights[entry]
        while place < len(order) and rows[order[place]] == row:
            pair = order[place]
            words = ngrams = zero = np.float32(0)
            start, end = document_starts[columns[pair]], document_starts[columns[pair] + 1]
            for entry in range(np.uint64(start), np.uint64(end)):
                term = np.uint32(document_terms[entry])
                both = document_weights[entry] * spread[term]
                words += both if term < first_ngram else zero
                ngrams += zero if term < first_ngram else both
            dots[0, pair], dots[1, pair], place = words, ngrams, place + 1
        for entry in range(query_starts[row], query_starts[row + 1]):
            spread[query_terms[entry]] = 0


def _counted(texts: pd.Index, word_reach: int, ngram_reach: int) -> TermCounts:
    rows, distinct = texts.factorize()
    counted = TermCounts.of(without_markup(distinct).str[:word_reach], ngram_reach)
    return TermCounts(counted.terms, counted.counts[rows], counted.covered[rows])


def _words_per_character(texts: Texts) -> float:
    """In a sample. Chinese has over ten times as many as English."""
    filled = (own[own != ""] for own in texts.values())
    first, *others = (own[:: len(own) // SAMPLED + 1].str[:WORD_REACH] for own in filled)
    sample = first.append(others)
    return (1 + TermCounts.of(sample, 1).counts.nnz) / (1 + sample.str.len().to_numpy().sum())


def _inverted(documents: sparse.csr_array) -> sparse.csr_array:
    """(terms, documents) with only the LISTED heaviest entries for each term."""
    by_term = documents.T.tocsr()
    starts = np.flatnonzero(changes(by_term.indptr[:-1] // CHUNK_CELLS))
    chunks = (by_term[start:end] for start, end in pairwise([*starts, by_term.shape[0]]))
    return sparse.vstack([by_term[:0], *(top_per_row(c, LISTED) for c in chunks)], format="csr")
