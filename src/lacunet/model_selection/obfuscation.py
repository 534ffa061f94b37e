"""Graph obfuscation by injecting uncertainty.

Reference: Boldi, Bonchi, Gionis and Tassa, "Injecting Uncertainty in Graphs for Identity Obfuscation", VLDB 2012.
"""

from dataclasses import replace

import numpy as np
from scipy.sparse import csr_array
from scipy.special import erf, erfinv

from lacunet.core.diagnostics import Diagnostic, Option
from lacunet.core.edge_records import EdgeRecords
from lacunet.core.edges import compute_pair_keys, find_entries
from lacunet.core.exceptions import InputError
from lacunet.core.graph import Graph
from lacunet.core.random import create_rng
from lacunet.core.rows import expand_row_indices
from lacunet.model_selection.pair_space import PairSpace

_MAX_DRAWS_PER_BATCH = 2**20


def obfuscate_graph(
    graph: Graph,
    sigma: float,
    seed: int,
    *,
    groups: np.ndarray | None = None,
    size_multiplier: float = 2.0,
    uniform_fraction: float = 0.01,
) -> Graph:
    """Return an uncertain graph with `size_multiplier` times as many edges.

    Nodes of rare degree get most of the false edges and the noise. An edge's noise r follows a normal distribution
    truncated to [0, 1], whose scale is `sigma` on average; for `uniform_fraction` of the edges, r is uniform.
    A true edge gets probability 1 − r, and a false edge r.

    A false edge joins two `groups` (by default, node types or sides) that a true edge joins. It copies the weights,
    types and times of a random such edge, so that they do not distinguish the two.
    """
    groups = PairSpace.from_graph(graph).groups if groups is None else groups
    check_can_obfuscate(graph, size_multiplier, groups)
    if not graph.n_edges:
        return graph
    rng = create_rng(seed, "obfuscation")
    uniqueness = compute_uniqueness(graph.degrees, sigma)
    pairs = _sample_candidate_edges(graph, groups, uniqueness, round(size_multiplier * graph.n_edges), rng)
    scales = uniqueness[pairs].sum(axis=1)
    scales *= sigma * np.sqrt(2) / scales.mean()
    quantiles = rng.random(len(pairs))
    is_uniform = rng.random(len(pairs)) < uniform_fraction
    noise = np.where(is_uniform, quantiles, scales * erfinv(quantiles * erf(1 / scales)))
    entries = find_entries(graph, pairs)
    probabilities = np.where(entries >= 0, 1 - noise, noise).clip(np.finfo(float).eps, 1)
    templates = np.where(entries >= 0, entries, _sample_template_entries(graph, groups, pairs, rng))
    if graph.records is not None:
        records = _copy_records(graph, pairs, templates, probabilities)
        adjacency, merged_probabilities = records.merge(len(graph), graph.directed)
        return replace(graph, adjacency=adjacency, probabilities=merged_probabilities, records=records)
    weights = graph.adjacency.data[templates]

    def build_matrix(data: np.ndarray) -> csr_array:
        matrix = csr_array((data, tuple(pairs.T.astype(np.int32))), graph.adjacency.shape)
        return matrix if graph.directed else matrix + matrix.T

    return replace(graph, adjacency=build_matrix(weights), probabilities=build_matrix(probabilities))


def check_can_obfuscate(graph: Graph, size_multiplier: float = 2.0, groups: np.ndarray | None = None) -> None:
    """Raise `InputError` if `graph` is already uncertain, or has too few unlinked pairs for the false edges."""
    if graph.probabilities is not None:
        template = "Obfuscation needs a certain graph, and this one has probabilities. Use {option}."
        raise InputError(Diagnostic("already_uncertain", template, option=Option("probability", "none")))
    groups = PairSpace.from_graph(graph).groups if groups is None else groups
    sizes = np.bincount(groups)
    ordered_count = (
        (np.outer(sizes, sizes) - np.diag(sizes)).ravel()[np.unique(_compute_entry_blocks(graph, groups))].sum()
    )
    n_pairs = ordered_count // (1 if graph.directed else 2)
    if n_pairs - graph.n_edges < round(size_multiplier * graph.n_edges):
        raise InputError(f"The graph is too dense to obfuscate: it links {graph.n_edges / n_pairs:.0%} of all pairs.")


def compute_uniqueness(degrees: np.ndarray, sigma: float) -> np.ndarray:
    """Return each node's uniqueness, 1 / Σᵥ exp(−(degree − degreeᵥ)² / 2σ²)."""
    values, inverse, counts = np.unique(degrees, return_inverse=True, return_counts=True)
    return 1 / np.array([np.exp(-0.5 * ((values - value) / sigma) ** 2) @ counts for value in values])[inverse]


def _compute_blocks(groups: np.ndarray, sources: np.ndarray, targets: np.ndarray) -> np.ndarray:
    """Return one integer for each ordered pair's two groups."""
    return groups[sources].astype(np.int64) * (groups.max() + 1) + groups[targets]


def _compute_entry_blocks(graph: Graph, groups: np.ndarray) -> np.ndarray:
    return _compute_blocks(groups, expand_row_indices(graph.adjacency), graph.adjacency.indices)


def _sample_template_entries(
    graph: Graph, groups: np.ndarray, pairs: np.ndarray, rng: np.random.Generator
) -> np.ndarray:
    """Return for each pair a random adjacency entry with the same groups in the same order."""
    entry_blocks = _compute_entry_blocks(graph, groups)
    order = np.argsort(entry_blocks, kind="stable")
    sorted_blocks = entry_blocks[order]
    blocks = _compute_blocks(groups, *pairs.T)
    return order[rng.integers(np.searchsorted(sorted_blocks, blocks), np.searchsorted(sorted_blocks, blocks, "right"))]


def _copy_records(graph: Graph, pairs: np.ndarray, templates: np.ndarray, probabilities: np.ndarray) -> EdgeRecords:
    """Give each pair the records of its entry in `templates`, with probabilities that merge to the pair's."""
    records = graph.get_records()
    # An undirected record belongs to both entries of its edge.
    oriented = records.pairs if graph.directed else np.r_[records.pairs, records.pairs[:, ::-1]]
    offsets = np.arange(len(oriented))
    shape = graph.adjacency.nnz, len(oriented)
    copies = csr_array((np.ones(len(oriented), bool), (find_entries(graph, oriented), offsets)), shape)[templates]
    pair_indices = expand_row_indices(copies)
    endpoints = pairs[pair_indices].astype(np.int32)
    sources, targets = np.where((copies.indices >= len(records))[:, None], endpoints[:, ::-1], endpoints).T.copy()
    with np.errstate(divide="ignore"):  # log(0) makes the records of a certain edge certain
        record_probabilities = -np.expm1(np.log1p(-probabilities) / np.diff(copies.indptr))[pair_indices]
    selected = records.select(copies.indices % len(records))
    return replace(selected, sources=sources, targets=targets, probabilities=record_probabilities)


def _sample_candidate_edges(
    graph: Graph, groups: np.ndarray, uniqueness: np.ndarray, target_size: int, rng: np.random.Generator
) -> np.ndarray:
    """Start from the edges, and draw pairs by `uniqueness`: a drawn edge is removed, and any other pair is added."""
    n_nodes = len(graph)
    edges = graph.edges()

    def compute_keys(pairs: np.ndarray) -> np.ndarray:
        return pairs @ np.array([n_nodes, 1]) if graph.directed else compute_pair_keys(pairs, n_nodes)

    linked_blocks = np.unique(_compute_entry_blocks(graph, groups))
    drawn_keys = np.array([-1])  # sorted, with a sentinel
    size = len(edges)
    while size < target_size:
        pairs = rng.choice(n_nodes, (min(4 * target_size, _MAX_DRAWS_PER_BATCH), 2), p=uniqueness / uniqueness.sum())
        pairs = pairs[(pairs[:, 0] != pairs[:, 1]) & np.isin(_compute_blocks(groups, *pairs.T), linked_blocks)]
        keys, first_indices = np.unique(compute_keys(pairs), return_index=True)
        is_new = drawn_keys[np.searchsorted(drawn_keys, keys, "right") - 1] != keys
        new_pairs = pairs[np.sort(first_indices[is_new])]
        sizes = np.cumsum(np.r_[size, np.where(find_entries(graph, new_pairs) >= 0, -1, 1)])
        n_accepted = int(np.argmax(sizes >= target_size)) or len(new_pairs)
        drawn_keys = np.sort(np.r_[drawn_keys, np.sort(compute_keys(new_pairs[:n_accepted]))], kind="stable")
        size = sizes[n_accepted]
    return np.column_stack(np.divmod(np.setxor1d(drawn_keys[1:], compute_keys(edges), assume_unique=True), n_nodes))
