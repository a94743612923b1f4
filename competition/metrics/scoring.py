"""A prediction's score against a truth, with their rows joined by id."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import pandas as pd

from shortlist.competition.arrays import Floats, Ints
from shortlist.competition.errors import InputError
from shortlist.competition.lists import IdLists
from shortlist.competition.metrics.metric import Hits, Metric
from shortlist.competition.reading.ids import locate

SLOTS_PER_BLOCK = 2_000_000


@dataclass(frozen=True)
class Score:
    value: float
    users: pd.Index  # (users,) who was scored, in the truth's order
    per_user: Floats  # (users,) whose mean is `value`
    missing: int  # scored users with no prediction, who count as 0
    extra: int  # predicted users who aren't in the truth, and are ignored
    empty: int  # users with an empty truth, who count as 0 unless skipped


def score_lists(
    prediction: IdLists, truth: IdLists, metric: Metric, skip_empty: bool | None = False
) -> Score:
    """The score over the truth's users."""
    empty = truth.lengths == 0
    scored = ~(empty & bool(skip_empty))
    if not scored.any():
        raise InputError("the truth has no user with an item, so there is nothing to score.")
    relevant = truth.matrix(truth.users, prediction.ids)
    # Users who aren't in the truth are at -1, a spare place at the end.
    places = locate(prediction.users, truth.users)
    worth = np.full(len(truth) + 1, np.nan)
    for start, end in _blocks(prediction.offsets):
        offsets = prediction.offsets[start : end + 1]
        rows = np.repeat(np.arange(end - start, dtype=np.int32), np.diff(offsets))
        slots = np.arange(offsets[0], offsets[-1]) - offsets[rows]
        items, block = prediction.codes[offsets[0] : offsets[-1]], places[start:end]
        kept = slots < metric.k
        hits = Hits.find(rows[kept], slots[kept], items[kept], relevant[block])
        worth[block] = metric.worth(hits)
    worth = worth[:-1][scored]
    shares = metric.shares(truth.users[scored], np.diff(relevant.indptr)[scored])
    per_user = np.nan_to_num(worth) * shares
    return Score(
        float(per_user.mean()),
        truth.users[scored],
        per_user,
        missing=int(np.isnan(worth).sum()),
        extra=int((places < 0).sum()),
        empty=int(empty.sum()),
    )


def _blocks(offsets: Ints) -> Iterator[tuple[int, int]]:
    """Spans of users whose lists hold about SLOTS_PER_BLOCK ids."""
    starts = np.searchsorted(offsets, np.arange(0, offsets[-1], SLOTS_PER_BLOCK))
    return pairwise(sorted({0, *starts.tolist(), len(offsets) - 1}))
