"""Find the near-copies among texts or shown lists, which a fold must keep together.

Each is a set: of words, or of candidates. MinHash proposes similar pairs in linear time, their
overlap is checked, and the pairs that pass are joined into groups.
"""

import numpy as np
import pandas as pd
import pyarrow.compute as pc
from scipy import sparse

from shortlist.competition.arrays import Floats, Ints, changes
from shortlist.competition.holdouts.draws import id_hashes, uniform
from shortlist.competition.text import arrow, text_index

# Two sets are near-copies if they share this much of their mean size: the Dice coefficient.
LEAST_OVERLAP = 0.6
# With this many bands of two hashes each, a pair that just passes is proposed 19 times in 20.
BANDS = 15
# A group with more than this share of the sets is a common pattern, and no set's copies.
LARGEST_GROUP = 0.1


def of_texts(texts: pd.Index) -> Floats:
    """(texts,) as `of_sets`. Case and punctuation are ignored, and a Han character is a word."""
    spaced = pc.replace_substring_regex(pc.utf8_lower(arrow(texts)), r"(\p{Han})", r" \1 ")
    lists = pc.split_pattern_regex(spaced, r"[^\pL\pM\pN]+")
    codes, words = text_index(pc.list_flatten(lists)).factorize()
    owners, is_word = pc.list_parent_indices(lists).to_numpy(), (words != "")[codes]
    return of_sets(owners[is_word], id_hashes(words)[codes[is_word]], len(texts))


def of_sets(owners: Ints, members: Ints, size: int) -> Floats:
    """(size,) a number that near-copies share, or NaN for a common pattern.

    Set `owners[i]` has the member whose hash is `members[i]`.
    """
    codes, hashes = pd.factorize(members)
    sets = sparse.csr_array((np.ones(len(codes), bool), (owners, codes)), (size, len(hashes)))
    sizes, group = np.diff(sets.indptr), np.arange(size)
    filled = np.flatnonzero(sizes)

    def min_hash(number: int) -> Floats:
        return np.minimum.reduceat(uniform(number, hashes)[sets.indices], sets.indptr[filled])

    for band in range(BANDS):
        keys = min_hash(2 * band) + np.pi * min_hash(2 * band + 1)
        order = np.argsort(keys, kind="stable")
        later = np.flatnonzero(~changes(keys[order]))
        first, second = filled[order[later - 1]], filled[order[later]]
        shared = sets[first].multiply(sets[second]).sum(axis=1)
        alike = 2 * shared >= LEAST_OVERLAP * (sizes[first] + sizes[second])
        links = np.ones(alike.sum()), (group[first[alike]], group[second[alike]])
        group = sparse.csgraph.connected_components(sparse.coo_array(links, (size, size)))[1][group]
    return np.where(np.bincount(group)[group] > max(LARGEST_GROUP * size, 1), np.nan, group)
