"""Possible worlds: the deterministic realizations of an uncertain graph, whose edges exist independently."""

from collections.abc import Hashable, Iterable, Iterator
from dataclasses import replace

import numpy as np

from lacunet.core.exceptions import InputError
from lacunet.core.graph import Graph
from lacunet.core.random import create_rng
from lacunet.core.rows import expand_row_indices
from lacunet.core.validation import check_integer


def sample_worlds(graph: Graph, count: int = 1, seed: int = 0) -> Iterator[Graph]:
    """Sample possible worlds, each of which contains every edge independently with its probability.

    Parameters
    ----------
    graph : Graph
        The uncertain graph.
    count : int, default=1
        The number of worlds.
    seed : int, default=0
        The random seed. The first worlds of a seed do not depend on `count`.

    Returns
    -------
    iterator of Graph
        Graphs without probabilities, which keep the nodes, weights, direction and attributes.

    Examples
    --------
    >>> import lacunet
    >>> graph = lacunet.read_graph([("a", "b", 1.0), ("a", "c", 0.5)], probability=3)
    >>> sorted({world.n_edges for world in lacunet.sample_worlds(graph, 20)})
    [1, 2]
    """
    check_integer("count", count, minimum=0)
    check_integer("seed", seed, minimum=0)
    return (_sample_world(graph, create_rng(seed, "world", index)) for index in range(count))


def world_probability(graph: Graph, world: Graph | Iterable[tuple[Hashable, Hashable]], *, log: bool = False) -> float:
    """Compute the probability of a possible world: Π p over its edges, times Π (1 − p) over all other edges.

    Parameters
    ----------
    graph : Graph
        The uncertain graph.
    world : Graph or iterable of pairs of node ids
        The edges that exist. If `graph` lacks one of them, the probability is 0.
    log : bool, default=False
        Return the natural logarithm. Beyond about a thousand uncertain edges, the probability underflows to 0.

    Returns
    -------
    float
        The probability, or its logarithm.

    Examples
    --------
    >>> import lacunet
    >>> graph = lacunet.read_graph([("a", "b", 0.9), ("a", "c", 0.2)], probability=3)
    >>> round(lacunet.world_probability(graph, [("a", "b")]), 3)
    0.72
    """
    pairs = _resolve_world_edges(world, graph)
    if not graph.directed:
        pairs = np.sort(pairs, axis=1)
    key_strides = np.array([len(graph), 1])
    world_keys = np.unique(pairs @ key_strides)
    exists = np.isin(graph.edges() @ key_strides, world_keys, assume_unique=True)
    if graph.probabilities is None:
        probabilities = np.ones(len(exists))
    else:
        probabilities = graph.probabilities.data[_find_edge_entries(graph)]
    if exists.sum() < len(world_keys):
        log_probability = -np.inf
    else:
        with np.errstate(divide="ignore"):
            log_probability = np.log(probabilities[exists]).sum() + np.log1p(-probabilities[~exists]).sum()
    return float(log_probability if log else np.exp(log_probability))


def _resolve_world_edges(world: Graph | Iterable[tuple[Hashable, Hashable]], graph: Graph) -> np.ndarray:
    """Return the edges of `world` as pairs of node indices of `graph`."""
    if isinstance(world, Graph):
        if world.directed != graph.directed:
            raise InputError(f"world.directed is {world.directed}, but must equal graph.directed, {graph.directed}.")
        return graph.rows(world.ids)[world.edges()]
    pairs = list(world)
    for pair in pairs:
        if isinstance(pair, str) or not hasattr(pair, "__len__") or len(pair) != 2:
            raise InputError(f"world must be a lacunet.Graph or pairs of node ids, but {pair!r} is not a pair.")
    return graph.rows(node for pair in pairs for node in pair).reshape(-1, 2)


def _find_edge_entries(graph: Graph) -> np.ndarray:
    """Return the offset in the adjacency's `data` of each edge in `Graph.edges`."""
    if graph.directed:
        return np.arange(graph.adjacency.nnz)
    return np.flatnonzero(expand_row_indices(graph.adjacency) < graph.adjacency.indices)


def _sample_world(graph: Graph, rng: np.random.Generator) -> Graph:
    if graph.probabilities is None:
        return graph
    entries = _find_edge_entries(graph)
    mask = np.zeros(graph.adjacency.nnz, bool)
    mask[entries] = rng.random(len(entries)) < graph.probabilities.data[entries]
    adjacency = graph.select_edges(mask).adjacency
    if not graph.directed:
        adjacency = adjacency + adjacency.T
    return replace(graph, adjacency=adjacency, probabilities=None, notes=())
