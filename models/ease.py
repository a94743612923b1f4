"""EASE (Steck, 2019): a ridge regression of each item on all the others.

B = argmin ‖XW − XB‖² + λ‖B‖² with a zero diagonal,  score(user, ·) = x B

W scales each item by the recency of its sales. The exact answer inverts an items × items matrix,
so a large catalogue is solved a cluster of items at a time, each regressed on the items that are
most bought with it. Time then follows the number of items, and not its cube.
"""

from collections.abc import Callable, Iterator

import numpy as np
from pydantic import PositiveFloat, PositiveInt
from scipy import linalg, sparse

from shortlist.competition.arrays import Floats, Ints
from shortlist.competition.errors import InputError
from shortlist.competition.history import History
from shortlist.features.matrix.sparse import row_shares
from shortlist.models.generator import Generator
from shortlist.models.sample import LatestPurchases, SampleSettings
from shortlist.models.scores import SignedScores
from shortlist.models.shape import Shape

# A cluster has CLUSTER_SHARE × `inputs` items. It grows, up to half of `inputs`, to keep the number
# of clusters under MOST_CLUSTERS.
CLUSTER_SHARE, MOST_CLUSTERS = 1 / 8, 120
# The weight of two-hop neighbours when a cluster is grown from its first item.
SECOND_HOP = 1 / 3
# A dense product does about this many multiplications in the time of a sparse one's one.
DENSE_SPEED = 400
# Up to this many items, the clusters overlap so much that one full Gram matrix is faster.
FEW_ITEMS = 5000
# The default penalty is this × √(purchases / effective catalogue size).
PENALTY_PER_ROOT = 18
# The default `max_items` is this × the effective catalogue size. Rarer items have too few buyers.
ITEMS_PER_ITEM_IN_PLAY, MOST_ITEMS = 3, 50_000


class Ease(Generator):
    name = "ease"
    scored_views = ("last",)
    tunable = ("regularization",)

    class Settings(SampleSettings):
        regularization: PositiveFloat | None = None
        """The ridge penalty."""
        inputs: PositiveInt = 1000
        """The items that each is regressed on. A catalogue this small is solved exactly."""
        neighbours: PositiveInt = 200
        """How many of those keep their weights."""

    @classmethod
    def defaults_for(cls, shape: Shape) -> dict[str, float]:
        return {
            "regularization": round(PENALTY_PER_ROOT * (shape.purchases / shape.items) ** 0.5, 1),
            "max_items": min(ITEMS_PER_ITEM_IN_PLAY * shape.proposable, MOST_ITEMS),
        }

    def learn(self, history: History) -> None:
        settings, size = self.settings, len(history.items)
        sample = LatestPurchases.of(history, settings, history.best_sellers(settings.max_items))
        buyers, freshness = sample.bought.T.tocsr(), sample.freshness().astype(np.float32)
        none = np.zeros(0, np.int32)
        parts: list[tuple[Floats, Ints, Ints]] = [(np.zeros(0, np.float32), none, none)]
        gram_of = _grams(buyers)
        for cluster, others in _clusters(buyers, settings.inputs):
            inputs = np.concatenate([cluster, others])
            weights = _regress(gram_of(inputs), len(cluster), settings.regularization)
            kept = _highest(np.abs(weights), settings.neighbours)
            weights = np.take_along_axis(weights, kept, axis=1) * freshness[cluster, None]
            parts.append((weights.ravel(), inputs[kept].ravel(), cluster.repeat(kept.shape[1])))
        weights, sources, targets = map(np.concatenate, zip(*parts, strict=True))
        pairs = sample.items[sources], sample.items[targets]
        self.weights = sparse.csr_array((weights, pairs), shape=(size, size))

    def scores(self, users: Ints) -> SignedScores:
        return self.scores_from(self.history.bought[users])

    def scores_from(self, profiles: sparse.csr_array) -> SignedScores:
        return SignedScores(profiles, self.weights)


def _clusters(buyers: sparse.csr_array, inputs: int) -> Iterator[tuple[Ints, Ints]]:
    """Each cluster's items and its further input items, from (items, users) purchases."""
    count = buyers.shape[0]
    if count <= inputs:
        yield from [(np.arange(count), np.arange(0))] if count else []
        return
    size = int(np.clip(count / MOST_CLUSTERS, CLUSTER_SHARE * inputs, inputs / 2)) + 1
    sales, onward = buyers.sum(axis=1).clip(1), row_shares(buyers.T.tocsr())
    waiting = np.ones(count, bool)
    while waiting.any():
        first = int(waiting.argmax())
        near = buyers[[first]].sum(axis=0) @ onward / sales
        near += SECOND_HOP * (near @ buyers @ onward) / sales
        near[first] = np.inf
        cluster = np.flatnonzero(waiting)[_highest(near[waiting], size)]
        waiting[cluster] = False
        together = sales[cluster] ** -0.5 @ buyers[cluster] @ onward / sales**0.5
        others = np.delete(np.arange(count), cluster)
        yield cluster, others[_highest(together[others], inputs - len(cluster))]


def _regress(gram: Floats, targets: int, penalty: float) -> Floats:
    """(targets, items) EASE's closed-form weights for the first `targets` items of `gram`."""
    gram[np.diag_indices_from(gram)] += penalty
    try:
        factor = linalg.cho_factor(gram.T, overwrite_a=True, check_finite=False)
    except linalg.LinAlgError:
        raise InputError(
            "ease can't be fitted with so small a penalty. Raise ease.regularization."
        ) from None
    wanted = np.eye(len(gram), targets, dtype=gram.dtype)
    inverse = linalg.cho_solve(factor, wanted, check_finite=False).T
    weights = inverse / -inverse.diagonal()[:, None]
    np.fill_diagonal(weights, 0)
    return weights


def _grams(buyers: sparse.csr_array) -> Callable[[Ints], Floats]:
    """A function from some items to their Gram matrix, given (items, users) purchases."""
    if buyers.shape[0] > FEW_ITEMS:
        return lambda items: _shared_buyers(buyers[items])
    every = _shared_buyers(buyers)
    return lambda items: every[np.ix_(items, items)]


def _shared_buyers(buyers: sparse.csr_array) -> Floats:
    """(items, items) the Gram matrix, by a sparse or a dense product. Both are exact."""
    lengths = np.bincount(buyers.indices)
    if DENSE_SPEED * (lengths @ lengths) < buyers.shape[0] ** 2 * np.count_nonzero(lengths):
        return (buyers @ buyers.T).toarray()
    dense = buyers[:, np.flatnonzero(lengths)].toarray()
    return dense @ dense.T


def _highest(values: Floats, n: int) -> Ints:
    """The positions of the `n` highest along the last axis, in no order."""
    return np.argpartition(-values, min(n, values.shape[-1]) - 1)[..., :n]
