"""Link prediction heuristics: preferential attachment, Adamic–Adar and resource allocation."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np
from scipy.sparse import csr_array

from lacunet.core.graph import Graph
from lacunet.core.parallel import run_chunks
from lacunet.core.rows import compute_reciprocal
from lacunet.embedding.parameters import declare_parameter
from lacunet.tasks.node_prediction.aggregation import compute_neighbor_weights

_PAIRS_PER_CHUNK = 2048


@dataclass(frozen=True, kw_only=True)
class Popularity:
    """Preferential attachment: the product of the weighted degrees. For one node, that ranks the others by degree."""

    name: ClassVar[str] = "popularity"

    smoothing: float = declare_parameter(0.01, "Added to each degree, so that an isolated node has a ranking too.")

    def score_pairs(self, graph: Graph, pairs: np.ndarray, seed: int) -> np.ndarray:
        """Return the score of each pair of node indices."""
        return (compute_neighbor_weights(graph).sum(axis=1) + self.smoothing)[pairs].prod(axis=1)


@dataclass(frozen=True, kw_only=True)
class AdamicAdar:
    """The sum of 1 / log(degree) over the common neighbors (Adamic and Adar, 2003)."""

    name: ClassVar[str] = "adamic-adar"

    def score_pairs(self, graph: Graph, pairs: np.ndarray, seed: int) -> np.ndarray:
        """Return the score of each pair of node indices."""
        adjacency = compute_neighbor_weights(graph)
        # A common neighbor has two edges, but its weighted degree can be below 1, where the logarithm is negative.
        return compute_weighted_overlaps(adjacency, pairs, 1 / np.log(adjacency.sum(axis=1).clip(2)))


@dataclass(frozen=True, kw_only=True)
class ResourceAllocation:
    """The sum of 1 / degree over the common neighbors (Zhou, Lü and Zhang, 2009)."""

    name: ClassVar[str] = "resource-allocation"

    def score_pairs(self, graph: Graph, pairs: np.ndarray, seed: int) -> np.ndarray:
        """Return the score of each pair of node indices."""
        adjacency = compute_neighbor_weights(graph)
        return compute_weighted_overlaps(adjacency, pairs, compute_reciprocal(adjacency.sum(axis=1)))


def compute_weighted_overlaps(matrix: csr_array, pairs: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Return Σⱼ matrix[u, j] · matrix[v, j] · weights[j] for each pair (u, v)."""

    def compute_chunk(start: int, stop: int) -> np.ndarray:
        first, second = pairs[start:stop].T
        return matrix[first].multiply(matrix[second]) @ weights

    return np.concatenate(run_chunks(compute_chunk, len(pairs), _PAIRS_PER_CHUNK))
