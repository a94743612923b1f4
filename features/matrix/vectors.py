"""Operations on dense vectors, one to a row."""

from typing import Any

import numpy as np
from scipy import sparse

from shortlist.competition.arrays import Floats

SPARE_DIRECTIONS, POWER_STEPS = 16, 5
# Against the largest, a squared length that float32 can't tell from none.
NEGLIGIBLE = 1e-6


def unit_vectors(vectors: Floats) -> Floats:
    """Each row divided by its length. Rows of zeros stay so."""
    return vectors / np.maximum(np.linalg.norm(vectors, axis=1, keepdims=True), 1e-30)


def dots(left: Floats, right: Floats) -> Floats:
    """(left rows, right rows) float64 dot products, each the same whatever the other rows are."""
    return rounded(left, np.float64) @ rounded(right, np.float64).T


def rounded(vectors: Floats, precision: type[np.floating[Any]] = np.float32) -> Floats:
    """The vectors with half of the bits of `precision`, counted from each one's length.

    BLAS adds in an order that depends on the shapes. The dot products of such vectors are exact,
    so that order can't show, and a user's scores don't depend on who else is in the block.
    """
    bits = np.finfo(precision).nmant // 2
    vectors = vectors.astype(precision, order="C")
    _, exponent = np.frexp(np.linalg.norm(vectors, axis=1, keepdims=True))
    return np.ldexp(np.rint(np.ldexp(vectors, bits - exponent)), exponent - bits)


def whitened(vectors: Floats, gram: Floats, penalty: float) -> Floats:
    """The vectors as float32, in the basis where `gram` + `penalty` × I is the identity."""
    root = np.linalg.cholesky(gram + penalty * np.eye(len(gram)))
    return np.linalg.solve(root, vectors.T).T.astype(np.float32, order="C")


def leading_directions(matrix: sparse.csr_array, count: int, seed: int) -> tuple[Floats, Floats]:
    """The `count` largest singular values, and their (columns, count) right singular vectors.

    By randomized subspace iteration (Halko, Martinsson and Tropp, 2011), in time that follows the
    entries of the matrix. A matrix of lower rank gives fewer.
    """
    width = min(count + SPARE_DIRECTIONS, matrix.shape[1])
    basis = np.random.default_rng(seed).standard_normal((matrix.shape[1], width), np.float32)
    for _ in range(POWER_STEPS):
        basis = _orthonormal(matrix.T @ (matrix @ basis))
    image = matrix @ basis
    squares, turn = np.linalg.eigh((image.T @ image).astype(np.float64))
    largest = np.argsort(-squares, kind="stable")[: min(count, np.count_nonzero(squares > 0))]
    return np.sqrt(squares[largest]), basis @ turn[:, largest].astype(np.float32)


def _orthonormal(vectors: Floats) -> Floats:
    """Columns with the same span. Several times faster than QR on a tall matrix."""
    squares, turn = np.linalg.eigh((vectors.T @ vectors).astype(np.float64))
    kept = squares > NEGLIGIBLE * squares.max(initial=0)
    return vectors @ (turn[:, kept] / np.sqrt(squares[kept])).astype(np.float32)
