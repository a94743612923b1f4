"""MAP@k as Kaggle computes it.

AP@k = Σ over the slots i ≤ k that first name a true item of (hits up to i) / i,
divided by min(true items, k). A repeated id uses a slot and earns nothing.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import pandas as pd
from scipy import sparse

from competition.arrays import Floats, Ints
from competition.errors import InputError
from competition.lists import IdLists
from competition.reading.ids import locate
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
    if k not in range(1, MAX_K + 1):
        raise InputError(f"k is {k!r}, but must be from 1 to the limit of {MAX_K}.")


def average_precisions(top: Ints, truth: sparse.csr_array, k: int) -> Floats:
    """(users,) AP@k of the columns of `truth` that `top` lists; 0 for an empty truth."""
    top = top[:, :k]
    rows, slots = np.nonzero((top >= 0) & (top < truth.shape[1]))
    return _precisions(rows, slots, top[rows, slots], truth, k)


def score_lists(prediction: IdLists, truth: IdLists, k: int, skip_empty: bool = False) -> Score:
    """MAP@k over the truth's users, joined by id."""
    require_k(k)
    empty = truth.lengths == 0
    scored = ~(empty & skip_empty)
    if not scored.any():
        raise InputError("the truth has no user with an item, so there is nothing to score.")
    relevant = truth.matrix(truth.users, prediction.ids)
    # Users who aren't in the truth are at -1, a spare place at the end.
    places = locate(prediction.users, truth.users)
    precisions = np.full(len(truth) + 1, np.nan)
    for start, end in _blocks(prediction.offsets):
        offsets = prediction.offsets[start : end + 1]
        rows = np.repeat(np.arange(end - start, dtype=np.int32), np.diff(offsets))
        slots = np.arange(offsets[0], offsets[-1]) - offsets[rows]
        items, block = prediction.codes[offsets[0] : offsets[-1]], places[start:end]
        precisions[block] = _precisions(rows, slots, items, relevant[block], k)
    precisions = precisions[:-1][scored]
    per_user = np.nan_to_num(precisions)
    return Score(
        float(per_user.mean()),
        truth.users[scored],
        per_user,
        missing=int(np.isnan(precisions).sum()),
        extra=int((places < 0).sum()),
        empty=int(empty.sum()),
    )


def _blocks(offsets: Ints) -> Iterator[tuple[int, int]]:
    """Spans of users whose lists hold about SLOTS_PER_BLOCK ids."""
    starts = np.searchsorted(offsets, np.arange(0, offsets[-1], SLOTS_PER_BLOCK))
    return pairwise(sorted({0, *starts.tolist(), len(offsets) - 1}))


def _precisions(rows: Ints, slots: Ints, items: Ints, truth: sparse.csr_array, k: int) -> Floats:
    """(users,) from the user, slot and item of each entry, sorted by user and slot."""
    users, width = truth.shape
    if len(rows) == 0:
        return np.zeros(users)
    truth = truth != 0  # one sorted entry for each pair, which lets scipy bisect
    hits = np.flatnonzero(truth[rows, items] & (slots < k))
    _, firsts = np.unique(rows[hits].astype(np.int64) * width + items[hits], return_index=True)
    hits = hits[np.sort(firsts)]
    rows, slots = rows[hits], slots[hits]
    hits_so_far = np.arange(1, len(rows) + 1) - np.searchsorted(rows, rows)
    sums = np.bincount(rows, hits_so_far / (slots + 1), users)
    return sums / np.diff(truth.indptr).clip(1, k)
