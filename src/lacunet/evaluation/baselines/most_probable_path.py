"""Nearest-neighbor search by most probable path."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from heapq import heappop, heappush
from itertools import islice
from typing import ClassVar

import numpy as np

from lacunet.core.graph import Graph
from lacunet.core.random import create_rng
from lacunet.embedding.inputs import compute_pair_probabilities


@dataclass(frozen=True, kw_only=True)
class MostProbPath:
    """Rank nodes by the probability of their most probable path (Potamias, Bonchi, Gionis and Kollios, 2010).

    This is Dijkstra's algorithm with edge costs −log p. Ties go to the path with fewer hops, then to a seeded draw.
    """

    name: ClassVar[str] = "mostprobpath"

    def find_neighbors(
        self, graph: Graph, queries: np.ndarray, candidates: np.ndarray, k: int, *, seed: int
    ) -> np.ndarray:
        """Return the `k` nearest of `candidates` for each of `queries`, padded with −1."""
        probabilities = compute_pair_probabilities(graph)
        tie_breakers = create_rng(seed, "ties").permutation(len(graph))

        @cache
        def get_sorted_edges(node: int) -> tuple[np.ndarray, np.ndarray]:
            entries = slice(probabilities.indptr[node], probabilities.indptr[node + 1])
            costs = -np.log(probabilities.data[entries])
            targets = probabilities.indices[entries]
            order = np.lexsort((tie_breakers[targets], costs))
            return costs[order], targets[order]

        def iterate_by_distance(query: int) -> Iterator[int]:
            # Only each node's cheapest unexplored edge is in the heap, so a hub costs no more than any other node.
            distances = {query: 0.0}
            heap: list[tuple[float, int, int, int, int]] = []

            def push_edge(node: int, rank: int, hops: int) -> None:
                costs, targets = get_sorted_edges(node)
                if rank < len(targets):
                    distance = distances[node] + float(costs[rank])
                    heappush(heap, (distance, hops, int(tie_breakers[targets[rank]]), node, rank))

            push_edge(query, 0, 1)
            while heap:
                distance, hops, _, node, rank = heappop(heap)
                push_edge(node, rank + 1, hops)
                target = int(get_sorted_edges(node)[1][rank])
                if target not in distances:
                    distances[target] = distance
                    yield target
                    push_edge(target, 0, hops + 1)

        candidate_set = set(candidates.tolist())
        neighbors = np.full((len(queries), k), -1)
        for row, query in zip(neighbors, queries.tolist(), strict=True):
            nearest = list(islice(filter(candidate_set.__contains__, iterate_by_distance(query)), k))
            row[: len(nearest)] = nearest
        return neighbors
