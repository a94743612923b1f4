"""The items, pairs and triples that the most users have."""

from heapq import nlargest
from operator import itemgetter

import numpy as np
import pandas as pd
from scipy import sparse

from shortlist.competition.arrays import Ints

# Pairs and triples are sought among this many of the most bought items.
SEARCHED = 500

Found = list[tuple[tuple[int, ...], int]]  # sets of columns with their counts, highest first


def frequent_sets(lists: sparse.csr_array, ids: pd.Index, n: int) -> pd.DataFrame:
    """The top `n` of each size in (users, items) ones. A pair or triple needs two users.

    Support is the share of the users whose list is not empty.
    """
    counts = np.bincount(lists.indices, minlength=len(ids))
    ranked = np.argsort(-counts, kind="stable")[: np.count_nonzero(counts)]
    singles: Found = [((rank,), int(counts[item])) for rank, item in enumerate(ranked[:n])]
    users = np.count_nonzero(np.diff(lists.indptr))
    rows = []
    for ranks, count in singles + _pairs_and_triples(lists[:, ranked[:SEARCHED]], n):
        items = np.sort(ranked[list(ranks)])
        rows.append((list(ids[items]), count, count / users))
    return pd.DataFrame(rows, columns=["ids", "users", "support"])


def _pairs_and_triples(lists: sparse.csr_array, n: int) -> Found:
    """Branch and bound, commonest column first. A set's count is at most that of any subset."""
    lists = lists.astype(np.int64)
    by_item = lists.T.tocsr()
    pairs: Found = []
    triples: Found = []

    def to_beat(found: Found) -> int:
        """The count that a new set must pass to get on the list."""
        return found[-1][1] if len(found) == n else 1

    def best(found: Found, sets: Ints, counts: Ints, rarest: int) -> Found:
        """The top `n` of `found` and of `sets`, each of which is joined by the column `rarest`."""
        top = np.argsort(-counts, kind="stable")[:n]
        new = [((*sets[row], rarest), int(counts[row])) for row in top if counts[row] > 1]
        return nlargest(n, found + new, key=itemgetter(1))

    for rarest in range(1, lists.shape[1]):
        buyers = by_item[[rarest]].indices
        if len(buyers) <= min(to_beat(pairs), to_beat(triples)):
            break
        commoner = lists[buyers][:, :rarest]
        together = commoner.sum(axis=0)
        pairs = best(pairs, np.arange(rarest)[:, None], together, rarest)
        partners = np.flatnonzero(together > to_beat(triples))
        both = sparse.triu(commoner[:, partners].T @ commoner[:, partners], k=1)
        triples = best(triples, partners[np.column_stack(both.coords)], both.data, rarest)
    return pairs + triples
