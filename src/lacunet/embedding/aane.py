"""AANE: accelerated attributed network embedding (Huang, Li and Hu, 2017)."""

from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array

from lacunet.core.graph import Graph
from lacunet.core.jit import kernel
from lacunet.core.parallel import run_balanced_chunks
from lacunet.core.progress import track_stage
from lacunet.core.rows import normalize_rows, replace_data
from lacunet.embedding.base import ALL_INPUTS, EmbeddingMethod
from lacunet.embedding.inputs import build_node_features, compute_expected_weights, reduce_dimension
from lacunet.embedding.parameters import declare_parameter
from lacunet.linalg.products import get_csr_arrays, multiply_matrices, multiply_transposed
from lacunet.linalg.svd import MatrixOperator, to_operator
from lacunet.preprocessing.attribute_encoder import EncodedAttributes

_MIN_DISTANCE = 1e-3  # the weight w / distance is unbounded for neighbors with equal vectors
_EDGES_PER_CHUNK = 2**17


@dataclass(kw_only=True, eq=False)
class AANE(EmbeddingMethod):
    """Factorization of the attributes' cosine similarities, with a network lasso penalty on the edges.

        min ‖S − H Hᵀ‖² + λ Σ w_uv ‖h_u − h_v‖

    ADMM solves it on two copies H and Z, under the constraint H = Z. S is X Xᵀ for unit rows X, and is never formed.
    The vectors are the normalized rows of H.

    Parameters
    ----------
    pull : float, default 0.05
        λ, the regularization strength of an edge of mean weight.
    rho : float, default 5.0
        ρ, the penalty parameter of the augmented Lagrangian.
    iterations : int, default 10
        The number of ADMM iterations.
    dim, seed, threads
        See `EmbeddingMethod`.

    Attributes
    ----------
    embedding_ : Embedding
        The result of `fit`.

    References
    ----------
    Huang, Li and Hu (2017), "Accelerated Attributed Network Embedding", SDM.

    Examples
    --------
    >>> import lacunet
    >>> nodes = {"id": ["a", "b", "c", "d"], "color": ["red", "red", "blue", "blue"]}
    >>> graph = lacunet.read_graph([("a", "b"), ("b", "c")], nodes=nodes)
    >>> lacunet.AANE(dim=8).fit_transform(graph).vectors.shape
    (4, 8)
    """

    uses = ALL_INPUTS - {"direction"}

    pull: float = declare_parameter(0.05, "λ, the regularization strength of an edge of mean weight.")
    rho: float = declare_parameter(5.0, "ρ, the penalty parameter of ADMM.", open_low=True)
    iterations: int = declare_parameter(10, "ADMM iterations.", low=1)

    def estimate_memory(self, graph: Graph) -> float:
        return 8 * 4.0 * len(graph) * self.dim + 40.0 * graph.adjacency.nnz

    def compute_vectors(self, graph: Graph, attributes: EncodedAttributes) -> np.ndarray:
        features = build_node_features(graph, attributes)
        return normalize_rows(self._solve_admm(features, compute_expected_weights(graph)))

    def _solve_admm(self, features: csr_array, weights: csr_array) -> np.ndarray:
        """Return H for the unit rows X (`features`) and the symmetric edge weights w."""
        h = z = reduce_dimension(features, self.dim, self.seed)
        if not weights.nnz:
            return h
        penalties = weights * (self.pull / weights.data.mean())
        operator = to_operator(features)
        dual = np.zeros_like(h)
        with track_stage("Solving", self.iterations) as advance:
            for _ in range(self.iterations):
                h = self._update_factor(h, z, z - dual, operator, penalties)
                z = self._update_factor(z, h, h + dual, operator, penalties)
                dual += h - z
                advance(1)
        return h

    def _update_factor(
        self, current: np.ndarray, fixed: np.ndarray, target: np.ndarray, features: MatrixOperator, penalties: csr_array
    ) -> np.ndarray:
        """Solve for one copy with the other `fixed`, by iteratively reweighted least squares.

        The rows' linear systems differ only by a multiple of the identity, so one eigenbasis diagonalizes them all.
        """
        indptr, indices, data = get_csr_arrays(penalties)
        new_data = np.empty_like(data)
        run_balanced_chunks(
            lambda start, stop: _divide_by_distance(indptr, indices, data, current, fixed, new_data, start, stop),
            np.diff(indptr),
            _EDGES_PER_CHUNK,
            "Reweighting edges",
        )
        reweighted = replace_data(penalties, new_data)
        right_hand_side = (
            2 * features.matmat(features.rmatmat(fixed)) + multiply_matrices(reweighted, fixed) + self.rho * target
        )
        eigenvalues, eigenvectors = np.linalg.eigh(multiply_transposed(fixed, fixed))
        diagonals = np.add.outer(reweighted.sum(axis=1) + self.rho, 2 * eigenvalues.clip(0), dtype=np.float32)
        return multiply_matrices(multiply_matrices(right_hand_side, eigenvectors) / diagonals, eigenvectors.T)


@kernel
def _divide_by_distance(
    indptr: np.ndarray,
    indices: np.ndarray,
    data: np.ndarray,
    row_vectors: np.ndarray,
    column_vectors: np.ndarray,
    out: np.ndarray,
    start: int,
    stop: int,
) -> None:
    """Divide each entry in the rows `start` to `stop` by the Euclidean distance between its endpoints' vectors."""
    for row in range(start, stop):
        for entry in range(indptr[row], indptr[row + 1]):
            column = indices[entry]
            squared_distance = np.float32(0)
            for k in range(row_vectors.shape[1]):
                difference = row_vectors[row, k] - column_vectors[column, k]
                squared_distance += difference * difference
            out[entry] = data[entry] / max(np.sqrt(squared_distance), _MIN_DISTANCE)
