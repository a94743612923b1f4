"""Text in any script as hashed terms: its words, and its character n-grams.

A word is a run of letters or of digits, one or two ideographs, or a sign, so `2x+1` has four.
N-grams run across words, and need no spaces, which Chinese, Japanese and Thai lack. In an n-gram a
wide character, such as an ideograph or a Hangul syllable, counts as two, as it says as much.
"""

import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from typing import Self

import numpy as np
import pandas as pd
from scipy import sparse

from shortlist.competition.arrays import Floats, Ints, changes, slots_of

# The lengths of n-grams.
SHORTEST, LONGEST = 3, 4
# A term's hash has 32 bits. The highest is set for an n-gram, so words sort first.
FIRST_NGRAM = 2**31
# About this many characters are worked on at a time.
CHUNK_CHARACTERS = 500_000

_END, _SPACE, _SIGN, _IDEOGRAPH, _DIGIT, _LETTER, _WIDE_LETTER = range(7)
_WIDTHS = np.array([LONGEST + 1, 1, 1, 2, 1, 1, 2], np.int8)  # by kind: none fits across an end
_MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)


@dataclass(frozen=True)
class TermCounts:
    terms: Ints  # (terms,) ascending hashes
    counts: sparse.csr_array  # (texts, terms) float32
    covered: Floats  # (texts,) the share of each that its n-grams were taken from

    @classmethod
    def of(cls, texts: pd.Index, ngram_reach: int) -> Self:
        """N-grams are taken from the first `ngram_reach` characters of each text."""
        lengths = texts.str.len().to_numpy(np.int64)
        chunk = np.cumsum(lengths + 1) // CHUNK_CHARACTERS
        hashes, counts = [np.zeros(0, np.uint32)], [np.zeros(0, np.float32)]
        sizes = [np.zeros(1, np.int64)]
        for rows in np.split(np.arange(len(texts)), np.flatnonzero(changes(chunk)))[1:]:
            keys, own = np.unique(_keys(texts[rows], ngram_reach), return_counts=True)
            hashes.append(keys.astype(np.uint32))
            counts.append(own.astype(np.float32))
            sizes.append(np.bincount((keys >> 32).astype(np.int64), minlength=len(rows)))
        columns, terms = pd.factorize(np.concatenate(hashes), sort=True)
        starts = np.cumsum(np.concatenate(sizes), dtype=np.int32)
        entries = np.concatenate(counts), columns.astype(np.int32), starts
        covered = ngram_reach / lengths.clip(ngram_reach)
        return cls(terms, sparse.csr_array(entries, shape=(len(texts), len(terms))), covered)


def _keys(texts: pd.Index, ngram_reach: int) -> Ints:
    """For each occurrence of a term, its text's number × 2³² + its hash."""
    joined = " " + " \0 ".join(texts.str.replace("\0", " ", regex=False).tolist()) + " "
    folded = unicodedata.normalize("NFKC", joined).casefold()
    codes = np.frombuffer(folded.encode("utf-32-le"), np.uint32)
    present = np.flatnonzero(np.bincount(codes))
    kind_of = np.zeros(present[-1] + 1, np.int8)
    kind_of[present] = [*map(_kind, present.tolist())]
    kinds = kind_of[codes]
    kept = (kinds != _SPACE) | changes(kinds)
    codes, kinds = np.where(kinds == _SPACE, ord(" "), codes)[kept].astype(np.uint64), kinds[kept]
    rows = np.cumsum(kinds == _END)

    def keys(rows: Ints, sums: Ints, first: int) -> Ints:
        return rows.astype(np.uint64) << 32 | pd.util.hash_array(sums) >> 33 | np.uint64(first)

    starts, sums = _words(codes, kinds)
    found = [keys(rows[starts], sums, 0)]
    near = slots_of(np.bincount(rows)) <= ngram_reach + 2  # with the end before it, and a space
    found += [
        keys(rows[near][at], own, FIRST_NGRAM) for at, own in _ngrams(codes[near], kinds[near])
    ]
    return np.concatenate(found)


@cache
def _kind(code: int) -> int:
    character = chr(code)
    group = unicodedata.category(character)[0]
    if code == 0:
        return _END
    if group in "ZC":
        return _SPACE
    if group not in "LM":  # Thai and Indic vowels are marks
        return _DIGIT if group == "N" else _SIGN
    if unicodedata.name(character, "").startswith("CJK"):
        return _IDEOGRAPH
    return _WIDE_LETTER if unicodedata.east_asian_width(character) == "W" else _LETTER


def _words(codes: Ints, kinds: Ints) -> tuple[Ints, Ints]:
    """Where each word starts, and the polynomial hash of its characters."""
    starts = np.flatnonzero(changes(kinds) | (kinds < _DIGIT))
    place = slots_of(np.diff(starts, append=len(codes)))
    powers = np.cumprod(np.full(place.max() + 1, _MULTIPLIER))
    sums = np.add.reduceat(codes * powers[place], starts)
    is_word = kinds[starts] > _SPACE
    pairs = np.flatnonzero((kinds[:-1] == _IDEOGRAPH) & (kinds[1:] == _IDEOGRAPH))
    of_pairs = codes[pairs] * _MULTIPLIER + codes[pairs + 1]
    return np.append(starts[is_word], pairs), np.append(sums[is_word], of_pairs)


def _ngrams(codes: Ints, kinds: Ints) -> Iterator[tuple[Ints, Ints]]:
    """For each number of characters, where the n-grams start, and their polynomial hashes."""
    sums, widths = codes, _WIDTHS[kinds]
    for last in range(1, LONGEST):
        sums, widths = sums[:-1] * _MULTIPLIER + codes[last:], widths[:-1] + _WIDTHS[kinds[last:]]
        starts = np.flatnonzero((widths >= SHORTEST) & (widths <= LONGEST))
        yield starts, sums[starts]
