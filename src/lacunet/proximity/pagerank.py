"""Personalized PageRank, or random walk with restart, on the expected transition matrix W: S = r (I − (1 − r) W)⁻¹.

S[u,v] is the stationary probability of v for a walk that returns to u with probability r at each transition.
"""

from collections.abc import Callable
from functools import partial
from numbers import Real

import numpy as np
from scipy.sparse import csr_array
from scipy.sparse.linalg import LinearOperator

from lacunet.core.diagnostics import Diagnostic
from lacunet.core.exceptions import InputError
from lacunet.core.graph import Graph
from lacunet.core.jit import kernel
from lacunet.core.memory import require_memory
from lacunet.core.parallel import limit_threads, run_chunks
from lacunet.core.random import create_stream, derive_seed, draw_bits, draw_uniform
from lacunet.core.validation import check_integer
from lacunet.linalg.svd import MatrixOperator, to_operator
from lacunet.neighbor_search.csr_builder import build_csr_by_rows
from lacunet.neighbor_search.min_heap import partition_top_k
from lacunet.optim.alias import build_alias_tables, draw_alias
from lacunet.proximity.transition import transition_matrix

MIN_RESTART = 0.001
_ELEMENTS_PER_CHUNK = 2**17
_VISITS_PER_CHUNK = 2**20
_INTERLEAVED_WALKS = 16  # their cache misses overlap


def walk_with_restart(
    graph: Graph, restart: float = 0.15, *, walkers: int | None = None, seed: int = 0, threads: int | None = None
) -> LinearOperator | csr_array:
    """Compute personalized PageRank, S = r (I − (1 − r) W)⁻¹, where W is `transition_matrix(graph)`.

    Parameters
    ----------
    graph : Graph
        The graph.
    restart : float, default=0.15
        r, the probability that the walk returns to its start node at each transition. From 0.001 to 1.
    walkers : int, optional
        Estimate S by Monte Carlo from this many walks per node, as URGE does.
    seed : int, default=0
        The random seed of the walks.
    threads : int, optional
        The number of threads for the walks. By default, one per usable core.

    Returns
    -------
    scipy.sparse.linalg.LinearOperator or scipy.sparse.csr_array
        S, whose rows sum to 1: a CSR array with `walkers`, and otherwise an operator that is exact to about 1e-10
        and never materializes S. `x @ S` is the stationary distribution for the restart distribution x, and `S @ x`
        averages x around each node.

    References
    ----------
    Hu, Cheng, Huang, Fang and Luo, "On Embedding Uncertain Graphs", CIKM 2017.

    Examples
    --------
    >>> import numpy as np
    >>> import lacunet
    >>> graph = lacunet.read_graph([("a", "b"), ("b", "c")])
    >>> (np.array([1, 0, 0]) @ lacunet.walk_with_restart(graph, restart=0.5)).round(3).tolist()
    [0.583, 0.333, 0.083]
    """
    if not (isinstance(restart, Real) and MIN_RESTART <= restart <= 1):
        template = "restart is {value!r}, but must be a number from {minimum} to 1."
        raise InputError(Diagnostic("invalid_restart", template, value=restart, minimum=MIN_RESTART))
    if walkers is not None:
        check_integer("walkers", walkers)
    with limit_threads(threads):
        transitions = transition_matrix(graph)
        if walkers is not None:
            return sample_pagerank(transitions, restart, int(walkers), len(graph), seed)

    def apply_pagerank(matrix: csr_array, x: np.ndarray) -> np.ndarray:
        return _solve_pagerank(matrix.dot, restart, 1e-12, np.asarray(x, float).reshape(len(graph), -1))

    matmat = partial(apply_pagerank, transitions)
    rmatmat = partial(apply_pagerank, transitions.T)
    return LinearOperator(
        transitions.shape, matvec=matmat, rmatvec=rmatmat, matmat=matmat, rmatmat=rmatmat, dtype=float
    )


def build_pagerank_operator(transitions: csr_array, restart: float, tolerance: float) -> MatrixOperator:
    """Return S as an operator on float32 matrices, whose products run on the thread pool."""
    operator = to_operator(transitions)
    return MatrixOperator(
        operator.shape,
        partial(_solve_pagerank, operator.matmat, restart, tolerance),
        partial(_solve_pagerank, operator.rmatmat, restart, tolerance),
    )


def _solve_pagerank(
    propagate: Callable[[np.ndarray], np.ndarray], restart: float, tolerance: float, x: np.ndarray
) -> np.ndarray:
    """Solve y = r x + (1 − r) propagate(y) by power iteration, until the residual is at most `tolerance` · r ‖x‖.

    Chebyshev momentum needs a quarter of the iterations if the walk is nearly reversible. On directed cycles it can
    diverge, so it is disabled once the residual exceeds the bound of the plain iteration.
    """
    damping = 1 - restart
    momentum = 2 / (1 + (1 - damping**2) ** 0.5) - 1
    y = restart * x
    previous = np.zeros_like(x)
    target_residual = tolerance * float(np.sqrt(np.einsum("ij,ij->", y, y, dtype=float)))
    residual_bound = 0.0
    chunk_size = max(1, _ELEMENTS_PER_CHUNK // max(1, x.shape[1]))

    def update_chunk(start: int, stop: int) -> float:
        """Overwrite `previous` with the next iterate, and return the squared residual."""
        power_iterate = restart * x[start:stop] + damping * propagated[start:stop]
        previous[start:stop] = power_iterate + momentum * (power_iterate - previous[start:stop])
        return float(np.square(power_iterate - y[start:stop]).sum())

    max_iterations = int(20 + 2 * np.log(1 / (tolerance * restart)) / restart)  # rounding may prevent convergence
    for iteration in range(max_iterations):
        propagated = propagate(y)
        residual = sum(run_chunks(update_chunk, len(x), chunk_size)) ** 0.5
        y, previous = previous, y
        if not residual > target_residual:  # also stops on NaN
            break
        residual_bound *= damping
        if iteration < 3:
            residual_bound = max(residual_bound, 2 * residual)
        if residual > residual_bound:
            momentum = 0.0
    return y


def sample_pagerank(transitions: csr_array, restart: float, walkers: int, top: int, seed: int) -> csr_array:
    """Estimate the `top` largest entries in each row of S from the visits of `walkers` walks of geometric length."""
    node_count = transitions.shape[0]
    expected_visits = int(walkers / restart)
    costs = np.full(node_count, expected_visits)
    require_memory(24.0 * np.minimum(costs, top).sum(), f"{walkers:,} walks from each node", "Use fewer walkers.")
    k = min(top, node_count, 4 * expected_visits + int(50 / restart))  # a row's walks never make more visits
    indptr, alias_table = build_alias_tables(transitions)
    write_rows = partial(_write_sampled_rows, indptr, alias_table, restart, walkers, k, derive_seed(seed, "restart"))
    return build_csr_by_rows(write_rows, np.full(node_count, k), costs, _VISITS_PER_CHUNK, "Walking with restart")


@kernel
def _write_sampled_rows(
    indptr: np.ndarray,
    alias_table: np.ndarray,
    restart: float,
    walk_count: int,
    k: int,
    seed: int,
    first_row: int,
    row_sizes: np.ndarray,
    indices: np.ndarray,
    data: np.ndarray,
) -> None:
    node_count = len(indptr) - 1
    visit_counts = np.zeros(node_count, np.int32)
    visited_nodes = np.empty(node_count + 1, np.int32)
    frequencies = np.empty(node_count)
    current_nodes = np.empty(_INTERLEAVED_WALKS, np.int32)
    entry_count = 0
    for source in range(first_row, first_row + len(row_sizes)):
        rng_state = create_stream(seed, source)
        size = 0
        total_visits = 0
        active_count = min(_INTERLEAVED_WALKS, walk_count)
        pending_count = walk_count - active_count
        current_nodes[:] = source
        while active_count:
            for i in range(active_count - 1, -1, -1):
                node = current_nodes[i]
                visited_nodes[size] = node
                size += int(visit_counts[node] == 0)  # branchless append
                total_visits += 1
                visit_counts[node] += 1
                if draw_uniform(rng_state) >= restart:
                    current_nodes[i] = draw_alias(alias_table, indptr[node], indptr[node + 1], draw_bits(rng_state))
                elif pending_count:
                    current_nodes[i] = source
                    pending_count -= 1
                else:
                    active_count -= 1
                    current_nodes[i] = current_nodes[active_count]
        for i in range(size):
            frequencies[i] = visit_counts[visited_nodes[i]] / total_visits
            visit_counts[visited_nodes[i]] = 0
        size = partition_top_k(visited_nodes, frequencies, size, k)
        row_sizes[source - first_row] = size
        for i in range(size):
            indices[entry_count + i] = visited_nodes[i]
            data[entry_count + i] = frequencies[i]
        entry_count += size
