"""Negative sampling: node pairs that the graph does not link, to compare held-out edges with."""

from typing import NamedTuple

import numpy as np

from lacunet.core.edges import are_linked, compute_pair_keys, find_entries
from lacunet.core.graph import Graph
from lacunet.model_selection.pair_space import PairSpace

# Above this fraction of all pairs, enumerating the unlinked pairs is cheaper than rejection sampling.
_MAX_REJECTION_DENSITY = 0.5


class NegativeCounts(NamedTuple):
    """The number of draws from each proposal distribution of `sample_negative_candidates`."""

    uniform: int
    by_degree: int
    two_hop: int
    reversed: int


class NegativeRatios(NamedTuple):
    """The number of draws from each proposal distribution per held-out edge, in the order of `NegativeCounts`."""

    uniform: float = 2.0
    by_degree: float = 1.0
    two_hop: float = 1.0
    reversed: float = 0.5


def sample_negative_pairs(
    graph: Graph, count: int, rng: np.random.Generator, space: PairSpace | None = None
) -> np.ndarray:
    """Draw up to `count` distinct pairs that no edge joins in either direction.

    They follow `space`, by default the graph's own: each pair of node types, or of sides, has the fraction that it has
    of the edges, and the draws are uniform within it.
    """
    space = space or PairSpace.from_graph(graph)
    if space.is_complete:
        return _sample_unlinked_pairs(graph, space.members[0], space.members[0], count, rng)
    weights = space.weights
    unordered_weights = np.triu(weights) + np.tril(weights, -1).T
    counts = np.diff(np.rint(count * np.cumsum(unordered_weights)), prepend=0).astype(int).reshape(weights.shape)
    blocks = [np.empty((0, 2), np.int64)]
    for first, second in np.argwhere(counts):
        pairs = _sample_unlinked_pairs(graph, space.members[first], space.members[second], counts[first, second], rng)
        is_swapped = rng.random(len(pairs)) >= weights[first, second] / unordered_weights[first, second]
        blocks.append(np.where(is_swapped[:, None], pairs[:, ::-1], pairs))
    return rng.permutation(np.concatenate(blocks))


def _sample_unlinked_pairs(
    graph: Graph, first: np.ndarray, second: np.ndarray, count: int, rng: np.random.Generator
) -> np.ndarray:
    """Draw uniformly between two arrays of nodes, which are either disjoint or the same object."""
    max_edge_count = min(graph.degrees[first].sum(), graph.degrees[second].sum())
    if first is second and max_edge_count / 2 + count >= _MAX_REJECTION_DENSITY * len(first) * (len(first) - 1) / 2:
        pairs = first[np.column_stack(np.triu_indices(len(first), 1))]
        return rng.permuted(rng.permutation(pairs[~are_linked(graph, pairs)])[:count], axis=1)
    if first is not second and max_edge_count + count >= _MAX_REJECTION_DENSITY * len(first) * len(second):
        pairs = list_all_pairs(first, second)
        return rng.permutation(pairs[~are_linked(graph, pairs)])[:count]
    pairs = np.empty((0, 2), np.int64)
    while len(pairs) < count:
        offsets = rng.integers([len(first), len(second)], size=(int(1.1 * (count - len(pairs))) + 64, 2))
        candidates = np.column_stack([first[offsets[:, 0]], second[offsets[:, 1]]])
        is_negative = (candidates[:, 0] != candidates[:, 1]) & ~are_linked(graph, candidates)
        pairs = drop_duplicate_pairs(np.concatenate([pairs, candidates[is_negative]]), len(graph))
    return pairs[:count]


def list_all_pairs(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Return the Cartesian product of two arrays of nodes."""
    return np.column_stack([np.repeat(first, len(second)), np.tile(second, len(first))])


def drop_duplicate_pairs(pairs: np.ndarray, n_nodes: int) -> np.ndarray:
    """Keep the first occurrence of each unordered pair, in the original order."""
    return pairs[np.sort(np.unique(compute_pair_keys(pairs, n_nodes), return_index=True)[1])]


def sample_negative_candidates(
    train: Graph,
    csr_arrays: tuple[np.ndarray, np.ndarray, np.ndarray],
    degrees: np.ndarray,
    counts: NegativeCounts,
    rng: np.random.Generator,
    space: PairSpace | None = None,
) -> list[np.ndarray]:
    """Draw pairs, with replacement, from each proposal distribution in the order of `NegativeCounts`.

    The proposals are uniform pairs, pairs in proportion to the product of their degrees, pairs with a common neighbor,
    and (only if `train` is directed) reversed edges. The caller rejects self-loops, edges and pairs outside `space`.

    Args:
        train: The training graph.
        csr_arrays: `indptr`, `indices` and `data` of the symmetric edge weights of `train`.
        degrees: The row sums of those weights.
        counts: The number of draws from each proposal.
        rng: The random generator.
        space: The distribution of the uniform proposal. The default is that of `train`.
    """
    indptr, indices, data = csr_arrays
    cumulative = np.r_[0, np.cumsum(data, dtype=np.float64)]

    def sample_targets(low: np.ndarray | float, high: np.ndarray | float, size: int | tuple[int, int]) -> np.ndarray:
        """Draw entries by inverse transform sampling between two cumulative weights, and return their columns."""
        return indices[np.searchsorted(cumulative[:-1], low + rng.random(size) * (high - low), "right") - 1]

    centers = sample_targets(0, cumulative[-1], counts.two_hop)
    # The resource-allocation index, which gives this proposal's density, clips degrees to at least 1.
    centers = centers[rng.random(len(centers)) < degrees[centers], None]
    candidates = [
        (space or PairSpace.from_graph(train)).sample_pairs(counts.uniform, rng),
        sample_targets(0, cumulative[-1], (counts.by_degree, 2)),
        sample_targets(cumulative[indptr[centers]], cumulative[indptr[centers + 1]], (len(centers), 2)),
    ]
    if train.directed:
        candidates.append(rng.choice(train.edges(), counts.reversed)[:, ::-1])
    return candidates


def compute_candidate_rates(
    train: Graph,
    degrees: np.ndarray,
    pairs: np.ndarray,
    resource_allocation: np.ndarray,
    ratios: NegativeRatios,
    space: PairSpace | None = None,
) -> np.ndarray:
    """Return the expected number of times that `sample_negative_candidates` draws each pair, per held-out edge.

    `resource_allocation` is each pair's resource-allocation index, to which the two-hop proposal is proportional.
    """
    degrees = degrees.astype(np.float64)
    total_weight = degrees.sum() or 1.0
    rates = ratios.uniform * (space or PairSpace.from_graph(train)).compute_probabilities(pairs)
    rates += ratios.by_degree * (degrees[pairs] / total_weight).prod(axis=1)
    rates += ratios.two_hop * resource_allocation.astype(np.float64) / total_weight
    if train.directed:
        rates[find_entries(train, pairs[:, ::-1]) >= 0] += ratios.reversed / max(1, train.n_edges)
    return rates
