"""EASE (Steck, 2019): a ridge regression of each item on all the others.

B = argmin ‖XW − XB‖² + λ‖B‖² with a zero diagonal,  score(user, ·) = x B

W scales each item by the recency of its sales. Strong where items are few, as it inverts an
items × items matrix.
"""

import numpy as np
from pydantic import PositiveFloat, PositiveInt
from scipy.linalg import lapack

from shortlist.competition.arrays import Floats, Ints
from shortlist.competition.errors import InputError
from shortlist.competition.history import History
from shortlist.models.generator import Generator
from shortlist.models.sample import LatestPurchases, SampleSettings
from shortlist.models.scores import DenseScores


class Ease(Generator):
    name = "ease"
    trust = 0.5  # a judgement, as `Generator.trust` says

    class Settings(SampleSettings):
        regularization: PositiveFloat = 500.0
        max_items: PositiveInt = 2000

    def learn(self, history: History) -> None:
        sample = LatestPurchases.of(
            history, self.settings, history.best_sellers(self.settings.max_items)
        )
        gram = (sample.bought.T @ sample.bought).toarray()
        gram[np.diag_indices_from(gram)] += self.settings.regularization
        inverse = _inverse(gram)
        weights = inverse * (sample.freshness() / -np.diag(inverse)).astype(np.float32)
        np.fill_diagonal(weights, 0)
        self.items = sample.items
        self.weights = weights

    def scores(self, users: Ints) -> DenseScores:
        bought = self.history.bought[users][:, self.items]
        values = bought @ self.weights
        values[np.diff(bought.indptr) == 0] = np.nan
        return DenseScores(self.items, values)


def _inverse(gram: Floats) -> Floats:
    """Of a positive definite matrix. By its Cholesky factor, that takes a third of the time."""
    if len(gram) == 0:
        return gram
    factor, failed = lapack.spotrf(gram.T, overwrite_a=True)
    if failed:
        raise InputError("ease can't be fitted with so small a penalty. Raise ease.regularization.")
    upper, _ = lapack.spotri(factor, overwrite_c=True)
    return np.ascontiguousarray(upper + np.triu(upper, 1).T)
