"""Item text as words: HTML stripped, Chinese segmented, and weighted by TF-IDF."""

import re
import unicodedata
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cache
from html.parser import HTMLParser
from itertools import chain
from typing import Self

import numpy as np
import pandas as pd
from opencc import OpenCC
from scipy import sparse

from shortlist.competition.arrays import Ints
from shortlist.competition.entities import Entities
from shortlist.competition.text import text_index
from shortlist.features.matrix.sparse import unit_rows
from shortlist.features.store import Store

_HAN = "\u3400-\u9fff\U00020000-\U0002ffff"
# A run of Chinese, or a word in another script. The signs keep C++ and C# apart from C.
_RUN = re.compile(rf"([{_HAN}]+)|([^\W_{_HAN}]+[+#]*)")
_MARKUP = r"</\w+>|<br\b|<img\b|&#?\w+;"
# Past this many characters in a table, its longest texts are cut, as each word takes 60 bytes.
SEGMENTED_CHARACTERS = 20_000_000


@dataclass(frozen=True)
class Terms:
    """A weighted bag of words for each row. Rows are usually items."""

    words: pd.Index  # (words,) sorted text
    weights: sparse.csr_array  # (rows, words) float32

    @classmethod
    def count(cls, documents: Sequence[Sequence[str]]) -> Self:
        """How often each document holds each word."""
        columns, words = text_index(list(chain(*documents))).factorize(sort=True)
        rows = np.repeat(np.arange(len(documents)), [len(document) for document in documents])
        ones = np.ones(len(rows), np.float32)
        shape = len(documents), len(words)
        return cls(words, sparse.csr_array((ones, (rows, columns)), shape=shape))

    def of(self, row: int) -> list[str]:
        """One row's words, by descending weight."""
        weights = self.weights[[row]]
        return self.words[weights.indices[np.argsort(-weights.data, kind="stable")]].tolist()


class _Prose(HTMLParser):
    def __init__(self) -> None:
        super().__init__()
        self.pieces: list[str] = []

    def handle_data(self, data: str) -> None:
        if self.cdata_elem not in ("script", "style"):
            self.pieces.append(data)


def strip_html(text: str) -> str:
    """The visible text of HTML, on one line.

    >>> strip_html("<p>Tea &amp; cake</p><img src='a.png'><p>1 < 2</p>")
    'Tea & cake 1 < 2'
    """
    if "<" in text or "&" in text:
        prose = _Prose()
        # The parser raises on a malformed `<![`, and holds back a last word that has an `&`.
        prose.feed(text.replace("<![", "<!") + " ")
        prose.close()
        text = " ".join(prose.pieces)
    return " ".join(text.split())


def without_markup(texts: pd.Index) -> pd.Index:
    """Only texts that are clearly HTML are stripped, so a formula such as `a<b` stays whole."""
    cells = texts.to_series()
    marked = cells.str.contains(_MARKUP).to_numpy(bool)
    cells.iloc[marked] = [*map(strip_html, texts[marked])]
    return text_index(cells.array)


def fair_length(lengths: Ints, total: int) -> int:
    """The length to cut the longest texts to, for all to have at most `total` characters.

    >>> fair_length(np.array([2, 50, 90]), 42)
    20
    """
    lengths = np.sort(lengths).astype(np.int64)
    left = (total - np.cumsum(lengths) + lengths) // np.arange(len(lengths), 0, -1)
    return int(next(iter(left[lengths > left]), lengths.max(initial=0)))


@cache
def _converter() -> OpenCC:
    return OpenCC("t2s")


def simplified(text: str) -> str:
    """`text` in Simplified Chinese, letter for letter."""
    converted = _converter().convert(text)
    return converted if len(converted) == len(text) else text


def segment(text: str) -> list[str]:
    """The words of plain text in lower case, without numbers and single characters.

    >>> segment("投資理財基礎課：Python 101")
    ['投資', '理財', '基礎課', 'python']
    """
    words: list[str] = []
    for chinese, other in _RUN.findall(unicodedata.normalize("NFKC", text).lower()):
        words += _cut(chinese) if chinese else [other]
    return [word for word in words if len(word) > 1 and not word.isdigit()]


def _cut(chinese: str) -> list[str]:
    # Loads its dictionary on import.
    import rjieba

    # The dictionary is Simplified, so segment that form and slice the original at the same places.
    return [chinese[start:end] for _, start, end in rjieba.tokenize(simplified(chinese))]


def plain_texts(items: Entities, columns: Iterable[str]) -> list[str]:
    """Each item's text in `columns`, joined and without HTML."""
    cells = [map(cache(strip_html), items.text[name].tolist()) for name in columns]
    return [" ".join(filter(None, row)) for row in zip([""] * len(items), *cells, strict=True)]


def words_among(texts: pd.Index, words: pd.Index) -> sparse.csr_array:
    """(texts, words) a binary bag of `words` for each plain text."""
    codes, distinct = texts.factorize()
    found = Terms.count([segment(text) for text in distinct])
    entries = found.weights.tocoo()
    known = (columns := words.get_indexer(found.words)[entries.col]) >= 0
    ones = np.ones(known.sum(), np.float32), (entries.row[known], columns[known])
    return sparse.csr_array(ones, shape=(len(distinct), len(words)))[codes]


def item_words(items: Entities, store: Store) -> list[list[str]]:
    """The words of each item's text, in order."""

    def split() -> list[list[str]]:
        texts = plain_texts(items, items.text)
        length = fair_length(np.array([*map(len, {*texts})]), SEGMENTED_CHARACTERS)
        # Variants of one product share their text, which is then split only once.
        return list(map(cache(lambda text: segment(text[:length])), texts))

    return store.fetch("words", items.fingerprint, split)


def tfidf(items: Entities, store: Store) -> Terms:
    """(1 + log count) × log((1 + items) / items with the word), in rows of unit length."""

    def weigh() -> Terms:
        counts = Terms.count(item_words(items, store))
        weights = counts.weights
        described = np.count_nonzero(np.diff(weights.indptr))
        idf = np.log((1 + described) / np.bincount(weights.indices))
        weights.data = ((1 + np.log(weights.data)) * idf[weights.indices]).astype(np.float32)
        return Terms(counts.words, unit_rows(weights))

    return store.fetch("tfidf", items.fingerprint, weigh)
