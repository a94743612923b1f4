"""The scores that a run stores: those of each request's list, then of the next best candidates.

A blend's score is its weighted sum, above 0 and at most 1. Candidates that it gives nothing follow
from 0 downwards, in the first ranker's order and on the scale that the blend gives that ranker.
"""

from collections.abc import Sequence

import numpy as np

from shortlist.competition.arrays import NO_ITEM, Floats, Ints
from shortlist.competition.padding import USUAL_DEPTH
from shortlist.ensembles.blend import Ranking, fill
from shortlist.features.matrix.best import Best
from shortlist.features.matrix.lists import summed_lists
from shortlist.features.matrix.sparse import lookup

# The depth is reduced where a file would hold more than this many scores.
MOST_SCORES = 50_000_000


def kept_depth(k: int, rows: int = 1) -> int:
    """How many of a row's candidates keep their scores. It is never under twice the list."""
    return max(min(USUAL_DEPTH, MOST_SCORES // max(rows, 1)), 2 * k)


def blend_scores(
    rankings: Sequence[Ranking], weights: Sequence[float], n: int, further: Best | None = None
) -> Best:
    """(rows, n) the blend's best items. `further` is the first ranker's longer list."""
    shares = np.asarray(weights, np.float32) / np.float32(sum(weights) or 1)
    items = [one.items for one, share in zip(rankings, shares, strict=True) if share]
    values = [share * one.values for one, share in zip(rankings, shares, strict=True) if share]
    if further is None:
        further = Best(rankings[0].items[:, :0], np.zeros((len(rankings[0].items), 0), np.float32))
    listed = np.hstack([*items, further.items])
    given = np.hstack([*values, np.zeros(further.items.shape, np.float32)])
    rows, item, scores = summed_lists(listed, given)

    # What has no score yet is listed by `further` alone.
    unscored, width = scores == 0, max(one.items.shape[1] for one in rankings)
    below, size = Best(further.items, _below_zero(further.scores, width)), listed.max(initial=0) + 1
    scores[unscored] = lookup(below.matrix(size), rows[unscored], item[unscored])
    return Best.of_pairs(rows, item, scores, len(listed), n)


def led_by(top: Ints, best: Best) -> Best:
    """`best`, reordered to begin with the (rows, k) finished lists, which ties or filling changed.

    The scores keep their positions. An item past the last score gets that score, or else 0.
    """
    items = best.items.copy()
    if (odd := (items[:, : top.shape[1]] != top).any(axis=1)).any():
        items[odd] = fill(top[odd], items[odd], items.shape[1])
    scores = np.nan_to_num(np.fmin.accumulate(best.scores, axis=1))
    return Best(items, np.where(items == NO_ITEM, np.float32(np.nan), scores))


def _below_zero(scores: Floats, width: int) -> Floats:
    """(rows, n) min-max scaled by each row's first `width` scores, and then capped at 0."""
    last = np.fmin.reduce(scores[:, :width], axis=1, keepdims=True, initial=np.inf)
    span = scores[:, :1] - last
    return np.minimum((scores - last) / np.where(span > 0, span, 1), 0)
