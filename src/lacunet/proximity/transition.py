"""The transition matrix of a random walk, as an exact expectation over all possible worlds.

In one world, a node with X other edges follows the edge to v with probability 1 / (1 + X) = ∫₀¹ (1 − s)^X ds. Edges
are independent, so the expectation moves inside the integral and becomes a product:

    W[u,v] = p_v ∫₀¹ Π_{q≠v} (1 − p_q s) ds                                    without weights
    W[u,v] = p_v w_v ∫₀^∞ e^(−w_v t) Π_{q≠v} (1 − p_q + p_q e^(−w_q t)) dt      with weights
    W[u,u] = Π_q (1 − p_q)

The product over all edges is computed once per quadrature point, so the cost is linear in the number of edges.
"""

import numpy as np
from scipy.sparse import csr_array, diags_array

from lacunet.core.graph import Graph
from lacunet.core.jit import kernel
from lacunet.core.parallel import run_balanced_chunks
from lacunet.core.rows import normalize_rows_l1, replace_data
from lacunet.proximity.quadrature import compute_gauss_legendre

_MAX_DECAY_EXPONENT = 36.0  # e^−36 is below the rounding error of a float64
_POINT_COUNT = 24
_TRAPEZOID_SPACING = 0.25


def transition_matrix(graph: Graph) -> csr_array:
    """Compute the expected transition matrix of a random walk.

    A transition samples a possible world and follows one of the node's outgoing edges in it, in proportion to its
    weight. If the node has none in that world, the walk stays there.

    Parameters
    ----------
    graph : Graph
        The graph. Without probabilities, the result is the ordinary transition matrix.

    Returns
    -------
    scipy.sparse.csr_array of shape (n_nodes, n_nodes)
        The probability of a transition from the row's node to the column's, in the order of `graph.ids`. The
        diagonal is the probability that the node has no outgoing edge, so each row sums to 1.

    References
    ----------
    Hu, Cheng, Huang, Fang and Luo, "On Embedding Uncertain Graphs", CIKM 2017.

    Examples
    --------
    >>> import lacunet
    >>> graph = lacunet.read_graph([("a", "b", 0.5), ("a", "c", 0.5)], probability=3)
    >>> lacunet.transition_matrix(graph).toarray()[0].round(3).tolist()
    [0.25, 0.375, 0.375]
    """
    return compute_edge_transitions(graph) + diags_array(compute_isolation_probability(graph), format="csr")


def compute_edge_transitions(graph: Graph) -> csr_array:
    """Return the transition matrix without its diagonal, with the adjacency's sparsity pattern."""
    return compute_row_transitions(graph.adjacency, graph.probabilities)


def compute_isolation_probability(graph: Graph) -> np.ndarray:
    """Return the probability that each node has no outgoing edge."""
    if graph.probabilities is None:
        return (np.diff(graph.adjacency.indptr) == 0).astype(np.float64)
    with np.errstate(divide="ignore"):
        return np.exp(replace_data(graph.probabilities, np.log1p(-graph.probabilities.data)).sum(axis=1))


def compute_row_transitions(weights: csr_array, probabilities: csr_array | None) -> csr_array:
    """Return `compute_edge_transitions` for any rows of an adjacency and the same rows of its probabilities."""
    if probabilities is None or (probabilities.data == 1).all():
        return normalize_rows_l1(weights)
    indptr = weights.indptr.astype(np.int64)
    edge_probabilities = np.asarray(probabilities.data, np.float64)
    edge_weights = np.asarray(weights.data, np.float64)
    is_unweighted = (edge_weights == edge_weights[0]).all()
    points, quadrature_weights = compute_gauss_legendre(_POINT_COUNT)
    transitions = np.zeros(weights.nnz)

    def integrate_chunk(start: int, stop: int) -> None:
        if is_unweighted:
            _integrate_unweighted(indptr[start : stop + 1], edge_probabilities, points, quadrature_weights, transitions)
        else:
            _integrate_weighted(indptr[start : stop + 1], edge_probabilities, edge_weights, transitions)

    run_balanced_chunks(integrate_chunk, np.diff(indptr), 2**17 if is_unweighted else 2**16, "Transitions")
    return replace_data(weights, transitions)


@kernel
def _integrate_unweighted(
    indptr: np.ndarray,
    probabilities: np.ndarray,
    points: np.ndarray,
    quadrature_weights: np.ndarray,
    transitions: np.ndarray,
) -> None:
    products = np.empty(len(points))
    for row in range(len(indptr) - 1):
        start = indptr[row]
        stop = indptr[row + 1]
        expected_degree = 0.0
        for entry in range(start, stop):
            expected_degree += probabilities[entry]
        # The integrand is below e^(−s (Σp − 1)), so for a hub it is negligible except near zero.
        upper_limit = _MAX_DECAY_EXPONENT / max(_MAX_DECAY_EXPONENT, expected_degree - 1)
        for j in range(len(points)):
            products[j] = quadrature_weights[j] * upper_limit
        for entry in range(start, stop):
            coefficient = probabilities[entry] * upper_limit
            for j in range(len(points)):
                products[j] *= 1 - coefficient * points[j]
        for entry in range(start, stop):
            coefficient = probabilities[entry] * upper_limit
            integral = 0.0
            for j in range(len(points)):
                integral += products[j] / (1 - coefficient * points[j])
            transitions[entry] = probabilities[entry] * integral


@kernel
def _integrate_weighted(
    indptr: np.ndarray, probabilities: np.ndarray, weights: np.ndarray, transitions: np.ndarray
) -> None:
    """Apply the trapezoid rule in x after the double-exponential substitution t = exp(x − e^−x) / Σw."""
    for row in range(len(indptr) - 1):
        start = indptr[row]
        degree = indptr[row + 1] - start
        absent_terms = np.empty(degree)
        present_fractions = np.empty(degree)
        total_weight = 0.0
        min_weight = np.inf
        for q in range(degree):
            absent_terms[q] = 1 - probabilities[start + q]
            total_weight += weights[start + q]
            min_weight = min(min_weight, weights[start + q])
        x = -3.5
        t = 0.0
        product = 1.0  # an upper bound of the remainder of the row's integral
        while degree > 0 and t * min_weight < _MAX_DECAY_EXPONENT and product > 1e-17 and x < 700:
            t = np.exp(x - np.exp(-x)) / total_weight
            product = 1.0
            for q in range(degree):
                # The cap keeps the factor of an edge with probability 1 above zero, so that it can be divided out.
                present_term = probabilities[start + q] * np.exp(-min(weights[start + q] * t, 100.0))
                product *= absent_terms[q] + present_term
                present_fractions[q] = present_term / (absent_terms[q] + present_term)
            quadrature_weight = _TRAPEZOID_SPACING * (1 + np.exp(-x)) * t * product
            for q in range(degree):
                transitions[start + q] += weights[start + q] * present_fractions[q] * quadrature_weight
            x += _TRAPEZOID_SPACING
