"""MAP@k as Kaggle computes it.

AP@k = Σ over the slots i ≤ k that first name a true item of (hits up to i) / i,
divided by min(true items, k). A repeated id uses a slot and earns nothing.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import sparse

from competition.arrays import Floats, Ints
from competition.errors import InputError
from competition.lists import IdLists
from competition.spec import MAX_K

SLOTS_PER_BLOCK = 2_000_000


@dataclass(frozen=True)
class Score:
    map: float
    users: pd.Index  # (users,) who was scored, in the truth's order
    per_user: Floats  # (users,)
    missing: int  # scored users with no prediction, who count as 0
    extra: int  # predicted users who aren't in the truth, and are ignored
    empty: int  # users with an empty truth, who count as 0 unless skipped


def require_k(k: int) -> None:
    if not 1 <= k <= MAX_K:
        raise InputError(f"k is {k}, but must be from 1 to the limit of {MAX_K}.")


def average_precisions(top: Ints, truth: sparse.csr_array, k: int) -> Floats:
    """(users,) AP@k of the columns of `truth` that `top` lists; 0 for an empty truth."""
    top = top[:, :k]
    truth = truth != 0  # one sorted entry for each pair, which lets scipy bisect
    rows, slots = np.nonzero((top >= 0) & (top < truth.shape[1]))
    if len(rows) == 0:
        return np.zeros(len(top))
    items = top[rows, slots]
    hits = np.flatnonzero(truth[rows, items])
    _, firsts = np.unique(rows[hits] * truth.shape[1] + items[hits], return_index=True)
    hits = hits[np.sort(firsts)]
    rows, slots = rows[hits], slots[hits]
    hits_so_far = np.arange(1, len(rows) + 1) - np.searchsorted(rows, rows)
    sums = np.bincount(rows, hits_so_far / (slots + 1), len(top))
    return sums / np.diff(truth.indptr).clip(1, k)


def score_lists(prediction: IdLists, truth: IdLists, k: int, skip_empty: bool = False) -> Score:
    """MAP@k over the truth's users, joined by id."""
    require_k(k)
    empty = truth.lengths == 0
    users = truth.users[~empty] if skip_empty else truth.users
    if len(users) == 0:
        raise InputError("the truth has no user with an item, so there is nothing to score.")
    relevant = truth.matrix(users, prediction.ids)
    rows = prediction.users.get_indexer(users)
    # Numbers in place of the ids spare each block a look-up by text.
    numbered = IdLists(
        pd.RangeIndex(len(prediction)),
        prediction.offsets,
        prediction.codes,
        pd.RangeIndex(len(prediction.ids)),
    )
    width = int(np.clip(prediction.lengths.max(initial=0), 1, k))
    step = SLOTS_PER_BLOCK // width
    per_user = np.zeros(len(users))
    for start in range(0, len(users), step):
        block = slice(start, start + step)
        top = numbered.top(pd.Index(rows[block]), numbered.ids, width)
        per_user[block] = average_precisions(top, relevant[block], k)
    missing = int((rows < 0).sum())
    skipped = truth.users[empty & skip_empty]
    matched = len(users) - missing + int((prediction.users.get_indexer(skipped) >= 0).sum())
    extra = len(prediction) - matched
    return Score(float(per_user.mean()), users, per_user, missing, extra, int(empty.sum()))
