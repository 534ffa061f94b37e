"""Regularized low-rank factorization of a graph's matrix, one connected component at a time.

    min ‖S − U Vᵀ‖² + λ (‖U‖² + ‖V‖²) / 2

is solved by the truncated SVD, with each singular value soft-thresholded by λ / 2 and split evenly between U and V.
One truncated SVD of many components would represent only a few and leave the others zero. So each component gets all
dimensions, under its own random rotation: its inner products are preserved, and two components are nearly orthogonal.
"""

from collections.abc import Callable, Iterator

import numpy as np
from scipy.sparse import csr_array
from scipy.sparse.csgraph import connected_components

from lacunet.core.parallel import map_ordered, run_interruptibly
from lacunet.core.progress import track_stage
from lacunet.core.random import create_rng
from lacunet.linalg.products import multiply_matrices, multiply_transposed
from lacunet.linalg.svd import SVD, MatrixOperator, compute_randomized_svd, decompose_gram, to_operator

_MAX_DENSE_SIZE = 192
_NODES_PER_BATCH = 2048  # small components of equal size are factorized together, on one thread


def factorize_components(
    matrix: csr_array,
    dim: int,
    seed: int,
    *,
    regularization: float = 0.0,
    build_operator: Callable[[csr_array], MatrixOperator] = to_operator,
    diagonal_shift: float = 0.0,
    iterations: int = 1,
) -> tuple[np.ndarray, np.ndarray]:
    """Return U and V, of `dim` columns each.

    Args:
        matrix: A square matrix, whose stored entries define the components.
        dim: The dimension of each factor.
        seed: The random seed.
        regularization: λ.
        build_operator: Builds S from the submatrix of some components. By default S is that submatrix.
        diagonal_shift: A multiple of I that S contains. It flattens the spectrum, so the range finder omits it.
        iterations: The power iterations of `compute_randomized_svd`, for components too large for a dense SVD.
    """
    node_count = matrix.shape[0]
    factors = np.zeros((node_count, dim), np.float32), np.zeros((node_count, dim), np.float32)
    local_indices = np.empty(node_count, np.int32)

    def factorize_batch(batch: np.ndarray) -> None:
        component_count, size = batch.shape
        rows = batch.ravel()
        operator = build_operator(matrix if size == node_count else _extract_submatrix(matrix, rows, local_indices))
        is_dense = size <= _MAX_DENSE_SIZE
        if is_dense:
            blocks = operator.matmat(np.tile(np.eye(size, dtype=np.float32), (component_count, 1)))
            left, values, right = np.linalg.svd(blocks.reshape(component_count, size, size))
            svd = SVD(left[..., :dim], values[:, None, :dim], right.mT[..., :dim])
        else:
            svd = _compute_truncated_svd(operator, dim, seed, diagonal_shift, iterations)
        rank = svd.left.shape[-1]
        if size == node_count:
            rotations = np.eye(rank, dim)[None]
        else:
            rng = create_rng(seed, "frames", int(rows[0]))
            signs = rng.choice([-1, 1], (component_count, rank, 1))  # the signs that QR returns are biased
            rotations = signs * np.linalg.qr(rng.standard_normal((component_count, dim, rank))).Q.mT
        scales = np.sqrt(np.maximum(svd.values - regularization / 2, 0)).reshape(component_count, rank, 1)
        transforms = (scales * rotations).astype(np.float32)
        for factor, singular_vectors in zip(factors, (svd.left, svd.right), strict=True):
            if is_dense:
                factor[rows] = (singular_vectors @ transforms).reshape(-1, dim)
            else:
                factor[rows] = multiply_matrices(singular_vectors, transforms[0])

    if node_count <= dim:  # one full-rank SVD is exact for all components
        labels = np.zeros(node_count, int)
    else:
        labels = run_interruptibly(lambda: connected_components(matrix, connection="weak")[1])
    batches = list(_batch_components(labels))
    small_batches = [batch for batch in batches if batch.size <= _NODES_PER_BATCH]
    with track_stage("Factorizing components", len(batches)) as advance:
        for _ in map_ordered(factorize_batch, small_batches):
            advance(1)
        for batch in batches[len(small_batches) :]:
            factorize_batch(batch)
            advance(1)
    return factors


def _batch_components(labels: np.ndarray) -> Iterator[np.ndarray]:
    """Yield arrays with the nodes of one component in each row, in ascending order of component size."""
    sizes = np.bincount(labels)[labels]
    order = np.lexsort((labels, sizes))
    start = 0
    for size, node_count in zip(*np.unique(sizes, return_counts=True), strict=True):
        components = order[start : start + node_count].reshape(-1, size)
        batch_size = _NODES_PER_BATCH // size if size <= _MAX_DENSE_SIZE else 1
        for first in range(0, len(components), batch_size):
            yield components[first : first + batch_size]
        start += node_count


def _extract_submatrix(matrix: csr_array, rows: np.ndarray, local_indices: np.ndarray) -> csr_array:
    """Return matrix[rows][:, rows] for a union of components, in time that is independent of the other components."""
    selected = matrix[rows]
    local_indices[rows] = np.arange(len(rows))
    return csr_array((selected.data, local_indices[selected.indices], selected.indptr), shape=(len(rows), len(rows)))


def _compute_truncated_svd(
    operator: MatrixOperator, rank: int, seed: int, diagonal_shift: float, iterations: int
) -> SVD:
    if not diagonal_shift:
        return compute_randomized_svd(operator, rank, seed, iterations=iterations)

    def subtract_shift(multiply: Callable[[np.ndarray], np.ndarray]) -> Callable[[np.ndarray], np.ndarray]:
        return lambda block: multiply(block) - diagonal_shift * block

    unshifted = MatrixOperator(operator.shape, subtract_shift(operator.matmat), subtract_shift(operator.rmatmat))
    basis, values, right = compute_randomized_svd(unshifted, rank, seed, iterations=iterations)
    projected = right * values.astype(np.float32) + diagonal_shift * basis  # Sᵀ basis
    values, axes = decompose_gram(multiply_transposed(projected, projected))
    return SVD(multiply_matrices(basis, axes), values, multiply_matrices(projected, axes / values))
