"""The structural embedding: a truncated SVD of the transitions' positive pointwise mutual information (PPMI).

With c_j = Σ_i P_ij, the matrix is M_ij = max(0, log(P_ij Σ_k c_k^α / c_j^α)), and the embedding is U √Σ with normalized
rows. α is the context distribution smoothing of Levy, Goldberg and Dagan (2015).
"""

from functools import partial

import numpy as np
from scipy.sparse import csr_array

from lacunet.core.rows import compute_reciprocal, expand_row_indices, replace_data, scale_rows
from lacunet.linalg.backend import Backend, RowMatrix
from lacunet.linalg.svd import MatrixOperator, compute_left_singular_vectors, run_subspace_iteration
from lacunet.propagation.transitions import Transitions

_SMOOTHING_EXPONENT = 0.75
_ITERATION_COUNT = 2
# Where `rank` is this small a fraction of the spectrum, the leading singular values are close to each other. The
# iteration then needs few orthonormalizations, and a last product to refine the values has little effect.
_MIN_ROWS_PER_RANK = 128


def compute_structural_embedding[Dense: RowMatrix, Host: RowMatrix](
    transitions: Transitions[Dense, Host], is_twin: Host, dimension: int, seed: int
) -> Dense:
    """Return a quantized unit row for each non-isolated node. Each direction gets an equal part of `dimension`."""
    backend = transitions.backend
    rank = -(-dimension // len(transitions.by_direction))
    factors = [
        _factorize_ppmi(backend, matrix, is_twin, rank, seed + index)
        for index, matrix in enumerate(transitions.by_direction)
    ]
    return backend.quantize_concatenated(factors)


def _factorize_ppmi[Dense: RowMatrix, Host: RowMatrix](
    backend: Backend[Dense, Host], transitions: Host, is_twin: Host, rank: int, seed: int
) -> Dense:
    node_count = transitions.shape[0]
    incoming = backend.transpose(transitions)
    normalizer = float(backend.sum_host_rows(lambda rows: np.sum(rows.sum(axis=1) ** _SMOOTHING_EXPONENT), incoming))
    transposed_ppmi = backend.map_host_rows(
        partial(_compute_ppmi_rows, normalizer), incoming, backend.create_row_indices(node_count), is_twin
    )
    del incoming
    ppmi = backend.transpose(transposed_ppmi)
    operator = MatrixOperator(
        (node_count, node_count),
        partial(backend.multiply_sparse, ppmi),
        partial(backend.multiply_sparse, transposed_ppmi),
    )
    if node_count >= _MIN_ROWS_PER_RANK * rank:
        left, values = compute_left_singular_vectors(backend, operator, rank, seed, iterations=_ITERATION_COUNT)
    else:
        left, values = run_subspace_iteration(
            backend, operator, rank, seed, iterations=_ITERATION_COUNT, oversampling=0
        )[:2]
    return backend.normalize_rows(left, np.sqrt(values))


def _compute_ppmi_rows(normalizer: float, incoming: csr_array, nodes: np.ndarray, is_twin: np.ndarray) -> csr_array:
    ratios = scale_rows(incoming, normalizer * compute_reciprocal(incoming.sum(axis=1) ** _SMOOTHING_EXPONENT))
    data = np.log(ratios.data.clip(1.001))
    if is_twin.any():  # self-loops would outweigh the common neighbors, and make twins orthogonal
        data[incoming.indices == np.where(is_twin, nodes, -1)[expand_row_indices(incoming)]] = 0
    return replace_data(incoming, data)
