"""Operations on dense vectors, one to a row."""

import numpy as np

from shortlist.competition.arrays import Floats


def unit_vectors(vectors: Floats) -> Floats:
    """Each row divided by its length. Rows of zeros stay so."""
    return vectors / np.maximum(np.linalg.norm(vectors, axis=1, keepdims=True), 1e-30)


def dots(left: Floats, right: Floats) -> Floats:
    """(left rows, right rows) float64 dot products, each the same whatever the other rows are.

    BLAS adds in an order that depends on the shapes. Vectors rounded to 26 bits of their
    length have sums that are exact in float64, so the order can't show.
    """
    return _rounded(left) @ _rounded(right).T


def _rounded(vectors: Floats) -> Floats:
    vectors = vectors.astype(np.float64, order="C")
    _, exponent = np.frexp(np.linalg.norm(vectors, axis=1, keepdims=True))
    return np.ldexp(np.rint(np.ldexp(vectors, 26 - exponent)), exponent - 26)
