"""The expected Jaccard similarity of two nodes, from the probabilities of their edges to common neighbors.

A third node w is in the intersection with probability a = p_uw p_vw, and in the union with b = p_uw + p_vw − a.

    EJS[u,v] = Σ_w a_w ∫₀¹ g(s) Π_{x≠w} (1 − b_x s) ds        g(s) = 1 − p_uv + p_uv (1 − s)²

g accounts for an undirected edge u–v, which adds both u and v to the union. The product over all x is F_u F_v, where
F_u(s) = Π (1 − p_ux s), corrected at the common neighbors. So the cost of a pair is linear in its common neighbors.
"""

from functools import partial
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from lacunet.core.jit import kernel
from lacunet.core.parallel import run_balanced_chunks
from lacunet.core.rows import replace_data
from lacunet.proximity.quadrature import compute_logarithmic_rule


class EdgeArrays(NamedTuple):
    """A CSR matrix of edge probabilities, in the dtypes that the kernels are compiled for."""

    indptr: np.ndarray
    indices: np.ndarray
    probabilities: np.ndarray


class NodeTables(NamedTuple):
    """The precomputed values of each node. A quadrature rule without points selects the Taylor approximation."""

    degree_means: np.ndarray
    degree_variances: np.ndarray
    generating_functions: np.ndarray  # F_u at each point
    points: np.ndarray
    quadrature_weights: np.ndarray
    directed: bool


def extract_edge_arrays(matrix: csr_array) -> EdgeArrays:
    """Return a matrix's arrays for the kernels."""
    indptr = matrix.indptr.astype(np.int64)
    return EdgeArrays(indptr, np.asarray(matrix.indices, np.int32), np.asarray(matrix.data, float))


def build_node_tables(probabilities: csr_array, directed: bool, exact: bool) -> NodeTables:
    """Precompute what the exact formula, or else the Taylor approximation, needs of each node."""
    means = probabilities.sum(axis=1)
    variances = replace_data(probabilities, probabilities.data * (1 - probabilities.data)).sum(axis=1)
    if exact and variances.any():
        # A union of M nodes confines the integrand to about s < 1 / M.
        points, weights = compute_logarithmic_rule(2 * means.max(initial=0))
    else:  # with zero variance, the Taylor approximation is exact
        points = np.empty(0)
        weights = np.empty(0)
    generating_functions = np.ones((len(means), len(points)))
    evaluate = partial(_evaluate_generating_functions, extract_edge_arrays(probabilities), points, generating_functions)
    run_balanced_chunks(evaluate, np.diff(probabilities.indptr), 2**20, "Degrees")
    return NodeTables(means, variances, generating_functions, points, weights, directed)


@kernel
def _evaluate_generating_functions(
    edges: EdgeArrays, points: np.ndarray, products: np.ndarray, start: int, stop: int
) -> None:
    for node in range(start, stop):
        for entry in range(edges.indptr[node], edges.indptr[node + 1]):
            probability = edges.probabilities[entry]
            for j in range(len(points)):
                products[node, j] *= 1 - probability * points[j]


@kernel
def compute_taylor_terms(p_uw: float, p_vw: float) -> tuple[float, float, float]:
    """Return what a common neighbor w adds to E[X], Cov(X, Y) and Var(Y), for the intersection X and the union Y."""
    p_neither = (1 - p_uw) * (1 - p_vw)
    return p_uw * p_vw, p_uw * p_vw * p_neither, p_neither * (1 - p_neither) - p_uw * (1 - p_uw) - p_vw * (1 - p_vw)


@kernel
def evaluate_taylor(
    mean_sum: float,
    variance_sum: float,
    p_uv: float,
    intersection_mean: float,
    covariance: float,
    variance_correction: float,
) -> float:
    """Return E[X]/E[Y] − Cov(X, Y)/E[Y]² + E[X] Var(Y)/E[Y]³.

    `mean_sum` and `variance_sum` are those of both degrees. The last three are sums of `compute_taylor_terms`.
    """
    inverse = 1 / max(mean_sum - intersection_mean, 1e-100)
    variance_term = inverse * intersection_mean * (variance_sum + variance_correction + 2 * p_uv * (1 - p_uv))
    return inverse * (intersection_mean - inverse * (covariance - variance_term))


@kernel
def compute_similarities(
    tables: NodeTables,
    u: int,
    candidates: np.ndarray,
    stop_offsets: np.ndarray,
    common_probabilities: np.ndarray,
    row_probabilities: np.ndarray,
    similarities: np.ndarray,
) -> None:
    """Set similarities[i] to the expected Jaccard similarity of u and v = candidates[i].

    `common_probabilities[stop_offsets[i - 1]:stop_offsets[i]]` holds p_uw and p_vw for their common neighbors w, and
    `row_probabilities[v]` is p_uv.
    """
    means, variances, generating_functions, points, weights, directed = tables
    point_count = len(points)
    # Over the common neighbors: Σ_w a_w Π_{x≠w} (1 − b_x s), Π (1 − b s), and the factors to remove from F_u F_v.
    common_sums = np.empty(point_count)
    common_products = np.empty(point_count)
    divisors = np.empty(point_count)
    start = 0
    for i in range(len(candidates)):
        v = candidates[i]
        stop = stop_offsets[i]
        p_uv = 0.0 if directed else row_probabilities[v]
        if point_count == 0:
            intersection_mean = 0.0
            covariance = 0.0
            correction = 0.0
            for w in range(start, stop):
                terms = compute_taylor_terms(common_probabilities[w, 0], common_probabilities[w, 1])
                intersection_mean += terms[0]
                covariance += terms[1]
                correction += terms[2]
            similarities[i] = evaluate_taylor(
                means[u] + means[v], variances[u] + variances[v], p_uv, intersection_mean, covariance, correction
            )
        else:
            for j in range(point_count):
                common_sums[j] = 0
                common_products[j] = 1
                divisors[j] = (1 - p_uv * points[j]) ** 2
            for w in range(start, stop):
                p_uw = common_probabilities[w, 0]
                p_vw = common_probabilities[w, 1]
                p_both = p_uw * p_vw
                p_either = p_uw + p_vw - p_both
                for j in range(point_count):
                    factor = 1 - p_either * points[j]
                    common_sums[j] = common_sums[j] * factor + p_both * common_products[j]
                    common_products[j] *= factor
                    divisors[j] *= (1 - p_uw * points[j]) * (1 - p_vw * points[j])
            integral = 0.0
            for j in range(point_count):
                # Where the divisor underflows, so does F_u F_v, and the integrand is below 1e-100.
                quotient = generating_functions[u, j] * generating_functions[v, j] / max(divisors[j], 1e-300)
                integral += weights[j] * (1 - p_uv + p_uv * (1 - points[j]) ** 2) * quotient * common_sums[j]
            similarities[i] = integral
        start = stop
