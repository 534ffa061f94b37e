"""Expected Jaccard similarity: the overlap of two nodes' neighborhoods, averaged over all possible worlds."""

import numpy as np
from scipy.sparse import csr_array

from lacunet.core.diagnostics import Diagnostic
from lacunet.core.exceptions import InputError
from lacunet.core.graph import Graph
from lacunet.core.parallel import limit_threads
from lacunet.core.rows import replace_data
from lacunet.core.validation import check_integer
from lacunet.proximity.jaccard_all_pairs import compute_all_pairs
from lacunet.proximity.jaccard_formulas import build_node_tables
from lacunet.proximity.jaccard_top_k import compute_top_k
from lacunet.proximity.transition import compute_isolation_probability


def expected_jaccard(
    graph: Graph, *, top: int | None = None, formula: str = "exact", seed: int = 0, threads: int | None = None
) -> csr_array:
    """Compute `E[|N(u) ∩ N(v)| / |N(u) ∪ N(v)|]` for pairs of nodes.

    N(u) is the set of u's out-neighbors in one possible world, so weights are ignored. An empty union counts as 0,
    which makes the diagonal the probability that a node has an edge.

    Parameters
    ----------
    graph : Graph
        The graph. Without probabilities, the result is the ordinary Jaccard similarity.
    top : int, optional
        Keep only the diagonal and this many of each row's largest entries, in time and memory linear in the number
        of edges. The values still follow `formula`, but an estimate selects them, so a few of the largest are missed.
    formula : {"exact", "taylor"}, default="exact"
        "taylor" is the second-order approximation of Zou and Li that URGE uses.
    seed : int, default=0
        The random seed of the estimate that `top` uses.
    threads : int, optional
        The number of threads. By default, one per usable core.

    Returns
    -------
    scipy.sparse.csr_array of shape (n_nodes, n_nodes)
        The similarities, in the order of `graph.ids`.

    References
    ----------
    Hu, Cheng, Huang, Fang and Luo, "On Embedding Uncertain Graphs", CIKM 2017.

    Examples
    --------
    >>> import lacunet
    >>> graph = lacunet.read_graph([("a", "b", 0.5), ("a", "c", 0.5)], probability=3)
    >>> lacunet.expected_jaccard(graph).toarray()[1].round(3).tolist()
    [0.0, 0.5, 0.25]
    """
    if formula not in ("exact", "taylor"):
        template = "formula is {value!r}, but must be 'exact' or 'taylor'."
        raise InputError(Diagnostic("invalid_choice", template, value=formula))
    if top is not None:
        check_integer("top", top)
    probabilities = graph.probabilities
    if probabilities is None:
        probabilities = replace_data(graph.adjacency, np.ones(graph.adjacency.nnz))
    with limit_threads(threads):
        tables = build_node_tables(probabilities, graph.directed, formula == "exact")
        transposed = probabilities.T.tocsr() if graph.directed else probabilities
        diagonal = 1 - compute_isolation_probability(graph)
        if top is None:
            return compute_all_pairs(probabilities, transposed, tables, diagonal)
        return compute_top_k(probabilities, transposed, tables, diagonal, min(int(top), len(graph)), seed)
