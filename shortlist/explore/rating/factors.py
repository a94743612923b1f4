"""A low-rank model of the known deviations, the "SVD" of rating prediction.

minimise Σ over rated pairs (deviation(u, i) − p(u) · q(i))² + penalty · (Σ w‖p‖² + Σ w‖q‖²)

The weight w of a user or an item grows as the square root of its number of ratings.
Unlike a true SVD it has no term for a pair without a rating, so it never reads one as 0.
"""

import numpy as np

from shortlist.competition.arrays import Floats, Ints
from shortlist.explore.rating.ratings import RatingPredictor, Ratings

FACTORS = 10
SWEEPS = 10
# In standard deviations of the ratings, so that their unit doesn't matter.
PENALTIES = (16, 8, 4, 2)


def fit_svd(deviations: Ratings, seed: int) -> RatingPredictor:
    """With the penalty that does best on a quarter of these same training ratings."""
    inner, check = deviations.split(seed)

    def error(penalty: float) -> float:
        return np.square(check.minus(factorise(inner, penalty, seed)).value).sum()

    return factorise(deviations, min(PENALTIES, key=error), seed)


def factorise(deviations: Ratings, penalty: float, seed: int) -> RatingPredictor:
    """Coordinate descent: each factor in turn is fitted to what the others leave."""
    (users, items), scale = deviations.shape, deviations.value.std() or 1.0
    residual = deviations.matrix() / scale
    rated = residual.copy()
    rated.data[:] = 1
    per_user = np.diff(residual.indptr)
    user_penalty, item_penalty = (penalty * _weights(rated.sum(axis=axis)) for axis in (1, 0))
    p = np.zeros((FACTORS, users))
    q = np.random.default_rng(seed).normal(size=(FACTORS, items))
    for _ in range(SWEEPS):
        for p_k, q_k in zip(p, q, strict=True):
            residual.data += np.repeat(p_k, per_user) * q_k[residual.indices]
            p_k[:] = residual @ q_k / (user_penalty + rated @ q_k**2)
            q_k[:] = p_k @ residual / (item_penalty + p_k**2 @ rated)
            residual.data -= np.repeat(p_k, per_user) * q_k[residual.indices]

    def predict(user: Ints, item: Ints) -> Floats:
        return scale * np.einsum("kn,kn->n", p[:, user], q[:, item])

    return predict


def _weights(counts: Floats) -> Floats:
    """A uniform penalty strong enough for the best sellers would shrink every other item to 0."""
    return np.sqrt((counts + 1) / (counts + 1).mean())
