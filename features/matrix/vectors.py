"""Operations on dense vectors, one to a row."""

from typing import Any

import numpy as np
from scipy import sparse

from shortlist.competition.arrays import Floats, Ints
from shortlist.competition.compiled import Float32s, Int32s, compiled_dots

OVERSAMPLES, POWER_STEPS = 16, 5
# An eigenvalue below this share of the largest is float32 noise.
NEGLIGIBLE = 1e-6


def unit_vectors(vectors: Floats) -> Floats:
    """Each row divided by its length. Rows of zeros stay so."""
    return vectors / np.maximum(np.linalg.norm(vectors, axis=1, keepdims=True), 1e-30)


def dots(left: Floats, right: Floats) -> Floats:
    """(left rows, right rows) float64 dot products, bit-identical in any batch."""
    return rounded(left, np.float64) @ rounded(right, np.float64).T


def paired_dots(left: Floats, right: Floats, rows: Ints, columns: Ints) -> Floats:
    """(pairs,) entries of `left @ right.T`, for `rounded` float32 vectors."""
    if rows.max(initial=-1) >= len(left) or columns.max(initial=-1) >= len(right):
        raise IndexError(f"a pair is outside the {len(left)} rows and {len(right)} columns")
    _fill_dots(left, right, rows, columns, found := np.empty(len(rows), np.float32))
    return found


@compiled_dots
def _fill_dots(
    left: Float32s, right: Float32s, rows: Int32s, columns: Int32s, found: Float32s
) -> None:
    for pair in range(len(found)):
        row, column, dot = rows[pair], columns[pair], np.float32(0)
        for place in range(left.shape[1]):
            dot += left[row, place] * right[column, place]
        found[pair] = dot


def rounded(vectors: Floats, precision: type[np.floating[Any]] = np.float32) -> Floats:
    """The vectors quantised to half of `precision`'s mantissa, relative to each one's norm.

    BLAS sums in an order that depends on the shapes. Dot products of quantised vectors are exact in
    any order, so a user's scores don't depend on who else is in the block.
    """
    bits = np.finfo(precision).nmant // 2
    vectors = vectors.astype(precision, order="C")
    _, exponent = np.frexp(np.linalg.norm(vectors, axis=1, keepdims=True))
    return np.ldexp(np.rint(np.ldexp(vectors, bits - exponent)), exponent - bits)


def whitened(vectors: Floats, gram: Floats, penalty: float) -> Floats:
    """The vectors as float32, in the basis where `gram` + `penalty` × I is the identity."""
    root = np.linalg.cholesky(gram + penalty * np.eye(len(gram)))
    return np.linalg.solve(root, vectors.T).T.astype(np.float32, order="C")


def truncated_svd(
    matrix: sparse.csr_array, count: int, seed: int, steps: int = POWER_STEPS
) -> tuple[Floats, Floats]:
    """The `count` largest singular values, and their (columns, count) right singular vectors.

    By randomized subspace iteration (Halko, Martinsson and Tropp, 2011), in time linear in the
    nonzeros. A matrix of lower rank gives fewer.
    """
    width = min(count + OVERSAMPLES, matrix.shape[1])
    basis = np.random.default_rng(seed).standard_normal((matrix.shape[1], width), np.float32)
    for _ in range(steps):
        basis = _orthonormal(matrix.T @ (matrix @ basis))
    image = matrix @ basis
    eigenvalues, rotation = np.linalg.eigh((image.T @ image).astype(np.float64))
    largest = np.argsort(-eigenvalues, kind="stable")[
        : min(count, np.count_nonzero(eigenvalues > 0))
    ]
    return np.sqrt(eigenvalues[largest]), basis @ rotation[:, largest].astype(np.float32)


def _orthonormal(vectors: Floats) -> Floats:
    """An orthonormal basis of the columns. Several times faster than QR on a tall matrix."""
    eigenvalues, rotation = np.linalg.eigh((vectors.T @ vectors).astype(np.float64))
    kept = eigenvalues > NEGLIGIBLE * eigenvalues.max(initial=0)
    return vectors @ (rotation[:, kept] / np.sqrt(eigenvalues[kept])).astype(np.float32)
