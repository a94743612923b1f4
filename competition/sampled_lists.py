"""Negative sampling for a fold: candidate lists that are as hard as the test's given ones.

This is only for a fold with no impressions to use as its lists. For candidate generation, see
`ensembles/pool.py`.

The organisers may have drawn a list at random, or from what suits its user, or from what is like
its answer. So a row's list is made of its true items and of the given lists that are most like the
one it would have had: lists that hold its true item, and share the most with the user's own. That
own list isn't drawn from, as it holds the user's answer in the test, which would count here as a
miss.
"""

import numpy as np
import pandas as pd
from scipy import sparse

from shortlist.competition.arrays import Ints, places
from shortlist.competition.history import History
from shortlist.competition.lists import IdLists
from shortlist.competition.reading.ids import locate

# For each row, this many given lists are looked at, and the items come from the best few.
LISTS_TRIED, LISTS_USED = 12, 3
# If those lists don't fill it, this many times its length are drawn from all the lists.
SPARE_DRAWS = 3
# A list that holds nearly everything would be copied for every row. So only a sample of it is drawn
# from, of this many times the usual length.
LONGEST = 10
BLOCK_ROWS = 2000


def lists_like(
    given: IdLists, history: History, user_ids: pd.Index, users: Ints, true: sparse.csr_array
) -> sparse.csr_array:
    """(rows, items) for the rows with these `users` and `true` items, of the usual length."""
    ids = given.users.sort_values()
    length, rng = int(np.median(given.lengths)), np.random.default_rng(0)
    # The draws follow the items' ids, however the history numbers them.
    by_id = history.items.ids.argsort()
    true = true[:, by_id].sorted_indices()
    lists = given.matrix(ids, history.items.ids[by_id])[:, : len(history.items)]
    lists = _thinned(lists, LONGEST * max(length, 1))
    holders, own = lists.T.tocsr(), locate(user_ids, ids)
    blocks = [sparse.csr_array((0, len(history.items)), dtype=np.float32)]
    for start in range(0, len(users), BLOCK_ROWS):
        rows = slice(start, start + BLOCK_ROWS)
        near = _nearest_lists(lists, holders, own[rows], true[rows], rng)
        anywhere = rng.choice(lists.indices, (near.shape[0], SPARE_DRAWS * length))
        owned = history.barred(users[rows])
        taken = true[rows] if owned is None else true[rows] + owned[:, by_id]
        blocks.append(_filled(true[rows], near @ lists, anywhere, taken, length, rng))
    return sparse.vstack(blocks, format="csr")[:, np.argsort(by_id)].sorted_indices()


def _thinned(lists: sparse.csr_array, most: int) -> sparse.csr_array:
    """With about `most` items left of each longer list."""
    lengths = np.diff(lists.indptr)
    if lengths.max(initial=0) <= most:
        return lists
    thinned = lists.copy()
    thinned.data *= np.random.default_rng(0).random(lists.nnz) * np.repeat(lengths, lengths) < most
    thinned.eliminate_zeros()
    return thinned


def _nearest_lists(
    lists: sparse.csr_array,
    holders: sparse.csr_array,
    own: Ints,
    true: sparse.csr_array,
    rng: np.random.Generator,
) -> sparse.csr_array:
    """(rows, lists) those to draw from. `own` is each row's own list, or -1."""
    row = np.repeat(np.arange(len(own)), LISTS_TRIED)
    tried = _draw(holders, _draw(true, row, rng), rng)
    # Where no other list holds the true item, those that hold one of the user's own will do.
    lacking = (tried < 0) | (tried == own[row])
    tried[lacking] = _draw(holders, _draw(lists, own[row[lacking]], rng), rng)
    usable = (tried >= 0) & (tried != own[row])
    shared = lists[tried].multiply(lists[own[row]]).sum(axis=1) * (own[row] >= 0)
    best = np.argsort(-np.where(usable, shared, -1).reshape(len(own), -1), kind="stable")
    chosen = (best[:, :LISTS_USED] + LISTS_TRIED * np.arange(len(own))[:, None]).ravel()
    chosen = chosen[usable[chosen]]
    entries = np.ones(len(chosen), np.float32), (row[chosen], tried[chosen])
    return sparse.csr_array(entries, (len(own), lists.shape[0]))


def _draw(matrix: sparse.csr_array, rows: Ints, rng: np.random.Generator) -> Ints:
    """(rows,) a random column of each; -1 for an empty row, and for row -1."""
    sizes = np.append(np.diff(matrix.indptr), 0)[rows]
    entries = matrix.indptr[rows] + (rng.random(len(rows)) * sizes).astype(int)
    return np.append(matrix.indices, -1)[np.where(sizes > 0, entries, -1)]


def _filled(
    true: sparse.csr_array,
    near: sparse.csr_array,
    anywhere: Ints,
    taken: sparse.csr_array,
    length: int,
    rng: np.random.Generator,
) -> sparse.csr_array:
    """The true items, then the `near` ones at random, then the (rows, n) others, up to `length`."""
    counts = near.sorted_indices().tocoo()
    row = np.append(counts.row, np.repeat(np.arange(len(anywhere)), anywhere.shape[1]))
    item = np.append(counts.col, anywhere)
    # An item that is in several of the lists comes sooner, as it would from one of them.
    turn = np.append(-(rng.random(counts.nnz) ** (1 / counts.data)), rng.random(anywhere.size))
    order = np.lexsort((turn, row))
    row, item = row[order], item[order]
    usable = np.zeros(len(row), bool)
    usable[np.unique(row.astype(np.int64) * true.shape[1] + item, return_index=True)[1]] = True
    usable &= np.asarray(taken[row, item]).ravel() == 0
    row, item = row[usable], item[usable]
    kept = places(row) < (length - np.diff(true.indptr))[row]
    entries = np.ones(kept.sum(), np.float32), (row[kept], item[kept])
    return true + sparse.csr_array(entries, true.shape)
