"""Spectral pair features: truncated eigendecompositions of the regularized normalized adjacency.

The matrix is (D + τI)^−½ A (D + τI)^−½, where τ is the mean degree (Qin and Rohe, 2013). Eigenvalues are ordered by
magnitude, so negative ones are kept and disassortative structure, such as that of a bipartite graph, is captured.
"""

import numpy as np
from scipy.sparse import csr_array

from lacunet.core.jit import kernel
from lacunet.core.random import derive_seed
from lacunet.core.rows import replace_data, scale_rows
from lacunet.linalg.cpu_backend import CPU_BACKEND
from lacunet.linalg.products import multiply_matrices, multiply_transposed
from lacunet.linalg.svd import decompose_gram

_TRUNCATION_RANKS = (2, 4, 8, 16, 48)
_MATRIX_POWER = 12
_MAX_CONDITION_NUMBER = 500  # of a basis that is orthonormalized through its float32 Gram matrix


class SpectralFeatures:
    """The `rank` leading eigenpairs of a symmetric `adjacency` with the weighted `degrees`."""

    def __init__(self, adjacency: csr_array, degrees: np.ndarray, rank: int, seed: int) -> None:
        sqrt_degrees = np.sqrt(degrees + degrees.mean() + np.float32(1e-6))
        matrix = scale_rows(replace_data(adjacency, adjacency.data / sqrt_degrees[adjacency.indices]), 1 / sqrt_degrees)
        basis = _find_dominant_subspace(matrix, rank, seed)
        # The Rayleigh-Ritz step recovers the signs, which singular values lack.
        eigenvalues, rotation = np.linalg.eigh(multiply_transposed(basis, multiply_matrices(matrix, basis)))
        order = np.argsort(-np.abs(eigenvalues), kind="stable")
        padding = rank - len(eigenvalues)
        self._eigenvalues = np.pad(eigenvalues[order], (0, padding)).astype(np.float32)
        self._eigenvectors = multiply_matrices(basis, np.pad(rotation[:, order], ((0, 0), (0, padding))))
        # With this scaling, the reconstruction is A[u, v] over its expectation in the configuration model.
        self._eigenvectors *= (sqrt_degrees / (degrees + 0.5) * np.sqrt(degrees.sum()))[:, None]
        self._ranks = np.array([*_TRUNCATION_RANKS, rank]).clip(max=rank)

    def transform_pairs(self, first: np.ndarray, second: np.ndarray) -> list[np.ndarray]:
        """Return the arcsinh of each pair's reconstruction and of both endpoints' squared norms, at several ranks."""
        sums = np.empty((3 * len(self._ranks), len(first)), np.float32)
        pairs = np.array([first, second], np.int32)
        _sum_truncated_products(self._eigenvectors, self._eigenvalues, self._ranks, *pairs, sums)
        return list(np.arcsinh(sums))


def _find_dominant_subspace(matrix: csr_array, rank: int, seed: int) -> np.ndarray:
    """Return an orthonormal basis of the columns of `matrix`^`_MATRIX_POWER` Ω, for a random Ω.

    Orthonormalization costs more than a sparse product, so it is deferred as long as the condition number allows. The
    eigenvalues are at most 1 in magnitude, and the basis's smallest singular value bounds the decay in later products.
    """
    node_count = matrix.shape[0]
    basis = CPU_BACKEND.generate_random_matrix(node_count, min(rank, node_count), derive_seed(seed, "svd"))
    power = 0
    product_count = 1
    while product_count:
        for _ in range(product_count):
            basis = multiply_matrices(matrix, basis)
        values, vectors = decompose_gram(CPU_BACKEND.compute_gram(basis))
        if not len(values):
            return basis[:, :0]
        basis = CPU_BACKEND.multiply_dense(basis, vectors / values)
        # Ω is not orthonormal, so the first singular values are no bound.
        log_decay = -np.log(min(values[-1], 0.99)) / product_count if power else np.inf
        power += product_count
        product_count = min(max(1, int(np.log(_MAX_CONDITION_NUMBER) / log_decay)), _MATRIX_POWER - power)
    return basis


@kernel
def _sum_truncated_products(
    vectors: np.ndarray, values: np.ndarray, ranks: np.ndarray, first: np.ndarray, second: np.ndarray, out: np.ndarray
) -> None:
    """Fill the three blocks of rows of `out`. Each begins with the full rank, which is the last of `ranks`."""
    for pair in range(len(first)):
        left = vectors[first[pair]]
        right = vectors[second[pair]]
        product = np.float32(0)
        left_norm = np.float32(0)
        right_norm = np.float32(0)
        for index in range(len(ranks)):
            for k in range(np.uint64(ranks[index - 1] if index else 0), np.uint64(ranks[index])):
                product += left[k] * right[k] * values[k]
                left_norm += left[k] * left[k]
                right_norm += right[k] * right[k]
            row = (index + 1) % len(ranks)
            out[row, pair] = product
            out[len(ranks) + row, pair] = left_norm
            out[2 * len(ranks) + row, pair] = right_norm
