"""Randomized singular value decomposition of a matrix that is given only by its products."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array, issparse

from lacunet.core.progress import track_stage
from lacunet.core.random import derive_seed
from lacunet.linalg.backend import Backend, RowMatrix
from lacunet.linalg.cpu_backend import CPU_BACKEND
from lacunet.linalg.products import multiply_matrices, multiply_transposed

_RANK_TOLERANCE = 1e-7  # relative size of the Gram eigenvalues that float32 rounding leaves instead of zero
_MAX_DEFERRED_CONDITION = 8  # a basis with a smaller condition number is multiplied without orthonormalization
_MAX_DEFERRED_NORM = 1e10  # keeps later Gram matrices within the range of float32
_GRAM_SHIFT = 1e-6  # relative to the trace


class MatrixOperator[Dense: RowMatrix = np.ndarray](NamedTuple):
    """A matrix M, given as the functions X ↦ M @ X and X ↦ M.T @ X."""

    shape: tuple[int, int]
    matmat: Callable[[Dense], Dense]
    rmatmat: Callable[[Dense], Dense]


class SVD[Dense: RowMatrix = np.ndarray](NamedTuple):
    """M ≈ left @ diag(values) @ right.T, with `values` in descending order."""

    left: Dense
    values: np.ndarray
    right: Dense


def to_operator(matrix: csr_array) -> MatrixOperator:
    """Wrap a CSR or dense matrix."""
    if not issparse(matrix):
        return MatrixOperator(
            matrix.shape,
            partial(multiply_matrices, matrix),
            lambda dense: multiply_transposed(matrix, dense).astype(np.float32),
        )
    matrix = matrix.astype(np.float32, copy=False)
    transposed = matrix.T.tocsr()
    return MatrixOperator(matrix.shape, partial(multiply_matrices, matrix), partial(multiply_matrices, transposed))


def decompose_gram(gram: np.ndarray, max_rank: int | None = None) -> tuple[np.ndarray, np.ndarray]:
    """From X.T @ X, return the nonzero singular values of X in descending order, and its right singular vectors."""
    eigenvalues, eigenvectors = np.linalg.eigh(gram)
    selected = np.flatnonzero(eigenvalues > _RANK_TOLERANCE * eigenvalues.max(initial=0))[::-1][:max_rank]
    eigenvectors = eigenvectors[:, selected]
    # LAPACK's choice of sign varies between machines.
    signs = np.sign(eigenvectors.T @ np.cos(np.arange(len(eigenvectors))) + 1e-300)
    return np.sqrt(eigenvalues[selected]), eigenvectors * signs


def compute_randomized_svd(
    matrix: MatrixOperator | csr_array | np.ndarray,
    rank: int,
    seed: int,
    *,
    iterations: int = 3,
    oversampling: int = 16,
) -> SVD:
    """Return the `rank` largest singular triplets of a matrix in memory, or fewer if its rank is lower."""
    operator = matrix if isinstance(matrix, MatrixOperator) else to_operator(matrix)
    return run_subspace_iteration(CPU_BACKEND, operator, rank, seed, iterations=iterations, oversampling=oversampling)


def run_subspace_iteration[Dense: RowMatrix, Host: RowMatrix](
    backend: Backend[Dense, Host],
    operator: MatrixOperator[Dense],
    rank: int,
    seed: int,
    *,
    iterations: int,
    oversampling: int,
) -> SVD[Dense]:
    """Compute a truncated SVD by randomized subspace iteration (Halko, Martinsson and Tropp, 2011).

    With Q = orth((M Mᵀ)^iterations M Ω) for a random Ω, it returns the SVD of Q Qᵀ M. That takes
    2 × (`iterations` + 1) products, and holds two dense matrices at a time.
    """
    column_count = min(rank + oversampling, max(operator.shape))
    right = backend.generate_random_matrix(operator.shape[1], column_count, derive_seed(seed, "svd"))
    with track_stage("Factorizing", iterations + 1) as advance:
        for iteration in range(iterations + 1):
            left = operator.matmat(right)
            del right
            left = _orthonormalize_columns(backend, left)
            right = operator.rmatmat(left)
            if iteration < iterations:
                del left
                right = _orthonormalize_columns(backend, right)
            advance(1)
    values, vectors = decompose_gram(backend.compute_gram(right), rank)
    right = backend.multiply_dense(right, vectors / values)
    return SVD(backend.multiply_dense(left, vectors), values, right)


def compute_left_singular_vectors[Dense: RowMatrix, Host: RowMatrix](
    backend: Backend[Dense, Host], operator: MatrixOperator[Dense], rank: int, seed: int, *, iterations: int
) -> tuple[Dense, np.ndarray]:
    """Return the left vectors and the singular values of M Q, with Q = orth((Mᵀ M)^iterations Ω).

    They span the same subspace as those of `run_subspace_iteration` without oversampling, in one product fewer. Q is
    formed only if its basis is ill-conditioned, which is rare where `rank` is a small fraction of the matrix's rank.
    """
    basis = backend.generate_random_matrix(operator.shape[1], rank, derive_seed(seed, "svd"))
    factor = np.eye(rank)  # Q = basis @ factor
    with track_stage("Factorizing", iterations + 1) as advance:
        for _ in range(iterations):
            basis = operator.matmat(basis)
            basis = operator.rmatmat(basis)
            basis, factor = _orthonormalize_lazily(backend, basis)
            advance(1)
        basis = operator.matmat(basis)
        values, vectors = decompose_gram(factor.T @ backend.compute_gram(basis) @ factor)
        return backend.multiply_dense(basis, factor @ vectors / values), values


def _orthonormalize_lazily[Dense: RowMatrix, Host: RowMatrix](
    backend: Backend[Dense, Host], dense: Dense
) -> tuple[Dense, np.ndarray]:
    """Return a well-conditioned basis of the column space, and the right factor that makes it orthonormal."""
    gram = backend.compute_gram(dense)
    values, vectors = decompose_gram(gram)
    if 0 < len(values) < len(gram):
        # Two products can make a real direction as small as the Gram matrix's rounding errors. A shift keeps it
        # (Fukaya et al., 2020).
        values, vectors = decompose_gram(gram + _GRAM_SHIFT * np.trace(gram) * np.eye(len(gram)))
        dense = _orthonormalize_columns(backend, backend.multiply_dense(dense, vectors / values))
    elif len(values) and values[0] < min(_MAX_DEFERRED_CONDITION * values[-1], _MAX_DEFERRED_NORM):
        return dense, vectors / values
    else:
        dense = backend.multiply_dense(dense, vectors / values)
    return dense, np.eye(dense.shape[1])


def _orthonormalize_columns[Dense: RowMatrix, Host: RowMatrix](backend: Backend[Dense, Host], dense: Dense) -> Dense:
    """Return an orthonormal basis of the column space. It may overwrite `dense`."""
    values, vectors = decompose_gram(backend.compute_gram(dense))
    return backend.multiply_dense(dense, vectors / values)
