"""The `modules` task: overlapping modules, best first, with their enriched annotation terms."""

import numpy as np
import polars as pl
from scipy.sparse import csr_array

from lacunet.core.diagnostics import Diagnostic
from lacunet.core.formatting import format_count
from lacunet.core.graph import Graph
from lacunet.core.memory import require_memory
from lacunet.core.parallel import limit_threads
from lacunet.core.rows import expand_row_indices, replace_data
from lacunet.core.validation import check_integer
from lacunet.embedding.base import check_is_graph
from lacunet.embedding.inputs import compute_expected_weights
from lacunet.io.graph.node_sets import read_node_sets
from lacunet.tasks.inputs import remove_negative_edges
from lacunet.tasks.module_detection.affinity import build_affinity_graph
from lacunet.tasks.module_detection.enrichment import compute_enrichment
from lacunet.tasks.module_detection.growth import MIN_MODULE_SIZE, grow_modules
from lacunet.tasks.module_detection.selection import score_modules, select_modules
from lacunet.tasks.result import ResultTable, build_node_columns

_MAX_Q_VALUE = 0.05
_BYTES_PER_ENTRY = 60


def modules(
    graph: Graph, annotations: object = None, *, max_size: int = 100, threads: int | None = None
) -> ResultTable:
    """Find overlapping modules, such as protein complexes, from the expected edge weights.

    Parameters
    ----------
    graph : Graph
        A certain or uncertain graph. Direction, edge types and attributes are not used.
    annotations : path, table or mapping, optional
        Terms to test for enrichment: a table of ids and terms, a GMT or GAF file, or a mapping of terms to nodes.
    max_size : int, default=100
        The largest number of nodes in a module.
    threads : int, optional
        The thread count. The default is every usable core.

    Returns
    -------
    ResultTable
        One row for each member of each module, best module first: `module` (from 1), `id` and `score`. With
        `annotations`, also the module's best `term` and its `q_value` where that is at most 0.05; `scores` then
        has every test of a module and a term that share a node.

    References
    ----------
    Nepusz, Yu and Paccanaro (2012), "Detecting overlapping protein complexes in protein-protein interaction networks".

    Examples
    --------
    >>> import itertools, lacunet
    >>> edges = [*itertools.combinations("abcde", 2), *itertools.combinations("efghi", 2)]
    >>> result = lacunet.modules(lacunet.read_graph(edges))
    >>> "".join(result.filter(module=1)["id"]), "".join(result.filter(module=2)["id"])
    ('abcde', 'efghi')
    """
    check_is_graph(graph)
    check_integer("max_size", max_size, MIN_MODULE_SIZE)
    require_memory(_BYTES_PER_ENTRY * graph.adjacency.nnz, "Finding modules", "Drop the weakest edges.")
    diagnostics = _describe_unused_inputs(graph)
    graph = remove_negative_edges(graph, diagnostics)
    terms = None if annotations is None else read_node_sets(annotations, graph, "annotation", diagnostics)
    with limit_threads(threads):
        members, scores = _find_modules(graph, min(max_size, len(graph)))
    module_indices = expand_row_indices(members).astype(np.int64)
    columns = [
        pl.Series("module", module_indices + 1),
        *build_node_columns("id", graph, members.indices),
        pl.Series("score", scores[module_indices]),
    ]
    diagnostics.append(_describe_modules(members))
    if terms is None:
        return ResultTable.from_columns(columns, diagnostics)
    enrichment = compute_enrichment(members, terms)
    best_terms = enrichment.filter(pl.col("q_value") <= _MAX_Q_VALUE).unique("module", keep="first")
    annotated = columns[0].to_frame().join(best_terms, "module", "left", maintain_order="left")
    diagnostics.append(
        Diagnostic(
            "enrichment",
            "{modules} enriched in one of {terms} at q ≤ {limit} (hypergeometric test against the graph's "
            "{node_count:,} nodes; Benjamini-Hochberg correction over all modules and terms).",
            modules=format_count(len(best_terms), "module is", "modules are"),
            terms=format_count(len(terms.names), "term"),
            limit=_MAX_Q_VALUE,
            node_count=len(graph),
        )
    )
    return ResultTable.from_columns([*columns, annotated["term"], annotated["q_value"]], diagnostics, enrichment)


def _find_modules(graph: Graph, max_size: int) -> tuple[csr_array, np.ndarray]:
    if not graph.n_edges:
        return csr_array((0, len(graph))), np.empty(0)
    weights = compute_expected_weights(graph)
    weights = replace_data(weights, weights.data / weights.data.max())  # within float32's range at any scale
    mean_weight = float(weights.data.mean())
    affinity = build_affinity_graph(weights)
    candidates = grow_modules(affinity, mean_weight, max_size)
    selected, scores = select_modules(candidates.members, score_modules(candidates, weights, affinity, mean_weight))
    return candidates.members[selected], scores


def _describe_unused_inputs(graph: Graph) -> list[str]:
    is_present = {
        "direction": graph.directed,
        "edge types": len(graph.edge_type_names) > 1,
        "attributes": graph.has_attributes,
    }
    unused = [name for name, present in is_present.items() if present]
    template = "modules does not use the graph's {inputs}."
    return [Diagnostic("unused_inputs", template, inputs=" or ".join(unused))] if unused else []


def _describe_modules(members: csr_array) -> Diagnostic:
    if not members.shape[0]:
        return Diagnostic("no_modules", "No {size} or more nodes form a module.", size=MIN_MODULE_SIZE)
    sizes = np.diff(members.indptr)
    module_counts = np.bincount(members.indices)
    return Diagnostic(
        "modules_found",
        "{modules} of {min_size} to {max_size} nodes, best first. {covered:,} of {node_count:,} nodes are in a "
        "module, and {shared:,} in several.",
        modules=format_count(len(sizes), "module"),
        min_size=int(sizes.min()),
        max_size=int(sizes.max()),
        covered=int((module_counts > 0).sum()),
        node_count=members.shape[1],
        shared=int((module_counts > 1).sum()),
    )
