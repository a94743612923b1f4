"""Neighbours' deviations from their own baselines, weighted by similarity.

deviation(u, i) = Σ similarity(u, v) · deviation(v, i) / (DAMPING + Σ similarity(u, v))

The sums run over the users v most like u among those who rated i, and the similarity is the cosine
of two users' deviations. With users and items changing places it is the item-based method.
"""

import logging

import numpy as np
from scipy import sparse

from shortlist.competition.arrays import Floats, Ints
from shortlist.explore.rating.ratings import RatingPredictor, Ratings
from shortlist.features.matrix.best import top_per_row
from shortlist.features.matrix.sparse import unit_rows

logger = logging.getLogger("shortlist")

NEIGHBOURS = 40
# The weight of the baseline's own vote, as of one neighbour who is exactly alike.
DAMPING = 1.0
# Only this many rows, those with the most ratings, can be neighbours. That keeps the cost linear.
POOL = 5_000
_CHUNK_CELLS = 2_000_000


def fit_user_knn(deviations: Ratings) -> RatingPredictor:
    return _fit(deviations.matrix(), "users")


def fit_item_knn(deviations: Ratings) -> RatingPredictor:
    predict = _fit(deviations.matrix().T.tocsr(), "items")
    return lambda user, item: predict(item, user)


def _fit(matrix: sparse.csr_array, noun: str) -> RatingPredictor:
    counts = np.diff(matrix.indptr)
    if np.count_nonzero(counts) > POOL:
        logger.info("neighbours are drawn from the %s %s with the most ratings", f"{POOL:,}", noun)
    pool = np.sort(np.argsort(-counts, kind="stable")[:POOL])
    directions = unit_rows(matrix).astype(np.float32)
    pool_directions, votes = directions[pool].T.tocsr(), matrix[pool].T.tocsr()

    def predict_chunk(rows: Ints, columns: Ints) -> Floats:
        distinct, place = np.unique(rows, return_inverse=True)
        similarity = (directions[distinct] @ pool_directions).toarray()
        cast = votes[columns]  # (pairs, pool) the deviations of those who rated each column
        voters = cast.tocoo()
        alike = similarity[place[voters.row], voters.col]
        weights = sparse.csr_array((alike, cast.indices, cast.indptr), cast.shape)
        weights = top_per_row(weights, NEIGHBOURS)
        return weights.multiply(cast).sum(axis=1) / (DAMPING + weights.sum(axis=1))

    def predict(rows: Ints, columns: Ints) -> Floats:
        # A chunk's memory is one dense line for each distinct row, and each pair's votes.
        order = np.argsort(rows, kind="stable")
        opens_row = np.diff(rows[order], prepend=-1) > 0
        cells = np.cumsum(opens_row * len(pool) + np.diff(votes.indptr)[columns[order]])
        predicted = np.empty(len(rows))
        for chunk in np.split(order, np.flatnonzero(np.diff(cells // _CHUNK_CELLS)) + 1):
            predicted[chunk] = predict_chunk(rows[chunk], columns[chunk])
        return predicted

    return predict
