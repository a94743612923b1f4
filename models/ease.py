"""EASE (Steck, 2019): a ridge regression of each item on all the others.

B = argmin ‖XW − XB‖² + λ‖B‖² with a zero diagonal,  score(user, ·) = x B

W scales each item by the recency of its sales. The exact answer inverts an items × items matrix,
so a large catalogue is solved a cluster of items at a time, each regressed on the items that are
most bought with it. Time then follows the number of items, and not its cube.
"""

from collections.abc import Iterator
from functools import partial

import numpy as np
from pydantic import PositiveFloat, PositiveInt
from scipy import linalg, sparse

from shortlist.competition.arrays import Floats, Ints
from shortlist.competition.compiled import Float32s, Int32s, compiled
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
        shape = len(sample.items), min(settings.neighbours, settings.inputs, len(sample.items))
        weights, sources = np.empty(shape, np.float32), np.empty(shape, np.int32)
        for cluster, others in _clusters(buyers, settings.inputs):
            inputs = np.concatenate([others, cluster])
            found = _regress(_gram(buyers[inputs]), len(cluster), settings.regularization)
            kept = _highest(np.abs(found), settings.neighbours)
            weights[cluster] = np.take_along_axis(found, kept, axis=1) * freshness[cluster, None]
            sources[cluster] = sample.items[inputs][kept]
        order = np.argsort(sample.items)  # which spares the matrix a sort of each row
        pairs = sources[order].ravel(), sample.items[order].repeat(shape[1])
        self.weights = sparse.csr_array((weights[order].ravel(), pairs), shape=(size, size))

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
    """(targets, items) EASE's closed-form weights for the last `targets` items of `gram`.

    Only its upper triangle is read.
    """
    gram[np.diag_indices_from(gram)] += penalty
    try:
        root, _ = linalg.cho_factor(gram.T, lower=True, overwrite_a=True, check_finite=False)
    except linalg.LinAlgError:
        raise InputError(
            "ease can't be fitted with so small a penalty. Raise ease.regularization."
        ) from None
    # The inverse is L⁻ᵀ L⁻¹, and the last columns of L⁻¹ are zero above their last block.
    solve = partial(linalg.solve_triangular, lower=True, check_finite=False)
    first = len(gram) - targets
    half = np.zeros((len(gram), targets), gram.dtype, order="F")
    half[first:] = solve(root[first:, first:], np.eye(targets, dtype=gram.dtype))
    inverse = solve(root, half, trans="T", overwrite_b=True).T
    weights = inverse / -inverse.diagonal(first)[:, None]
    np.fill_diagonal(weights[:, first:], 0)
    return weights


def _gram(buyers: sparse.csr_array) -> Floats:
    """(items, items) the upper triangle of the Gram matrix of (items, users) purchases."""
    gram, bought = np.zeros((buyers.shape[0],) * 2, np.float32), buyers.tocsc()
    nexts, ends = bought.indptr[:-1].copy(), bought.indptr[1:]
    _count_pairs(buyers.indptr, buyers.indices, nexts, ends, bought.indices, gram)
    return gram


@compiled
def _count_pairs(
    starts: Int32s, buyers: Int32s, nexts: Int32s, ends: Int32s, items: Int32s, gram: Float32s
) -> None:
    """A user's `items` ascend, and those from `nexts` to `ends` are the current one and later."""
    at = np.uint32  # which spares Numba's test for negative indices
    for item in range(len(gram)):
        for entry in range(starts[item], starts[item + 1]):
            user = buyers[entry]
            for other in range(at(nexts[user]), at(ends[user])):
                gram[item, at(items[at(other)])] += np.float32(1)
            nexts[user] += 1


def _highest(values: Floats, n: int) -> Ints:
    """The positions of the `n` highest along the last axis, in no order."""
    return np.argpartition(-values, min(n, values.shape[-1]) - 1)[..., :n]
