"""The node pairs that can be edges: those whose node types, or sides, are joined by some edge of the graph."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from lacunet.core.graph import Graph
from lacunet.model_selection.two_sided import UNKNOWN_SIDE, find_sides


@dataclass(frozen=True, eq=False)
class PairSpace:
    """A distribution over ordered node pairs that is uniform within each pair of node groups.

    Attributes:
        groups: Each node's group: its type, its side, or 0 for every node.
        weights: The probability of each ordered pair of groups, in proportion to its edges. So the types of a
            negative sample do not distinguish it from an edge.
    """

    groups: np.ndarray
    weights: np.ndarray

    @classmethod
    def from_graph(cls, graph: Graph) -> Self:
        """Return the space of a graph. For that of one edge type, pass `graph.select_edge_type(name)`."""
        if graph.n_edges and len(graph.node_type_names) > 1:
            return cls._from_groups(graph, graph.node_type_codes, len(graph.node_type_names))
        sides = find_sides(graph)
        if sides is None:
            return cls(np.zeros(len(graph), np.int32), np.ones((1, 1)))
        space = cls._from_groups(graph, sides.clip(0), 2)
        # A node of unknown side belongs to each side with probability 1/2.
        memberships = np.array([[1, 0], [0, 1], [0.5, 0.5]])
        groups = np.where(sides == UNKNOWN_SIDE, 2, sides).astype(np.int32)
        sizes = np.bincount(groups, minlength=3)
        weights = memberships @ (space.weights / np.outer(sizes[:2], sizes[:2])) @ memberships.T
        weights *= np.outer(sizes, sizes)
        return cls(groups, weights / weights.sum())

    @property
    def is_complete(self) -> bool:
        """Whether every pair is in the space, with the same probability."""
        return len(self.weights) == 1

    @cached_property
    def members(self) -> list[np.ndarray]:
        """The node indices of each group."""
        return np.split(self._order, np.cumsum(self._sizes)[:-1])

    def contains(self, pairs: np.ndarray) -> np.ndarray:
        """Return whether each ordered pair is in the space."""
        return self.weights[*self.groups[pairs.T]] > 0

    def compute_probabilities(self, pairs: np.ndarray) -> np.ndarray:
        """Return the probability that one draw of `sample_pairs` is each ordered pair."""
        first, second = self.groups[pairs.T]
        return self.weights[first, second] / (self._sizes[first] * self._sizes[second])

    def sample_pairs(self, count: int, rng: np.random.Generator) -> np.ndarray:
        """Draw `count` pairs with replacement. They may be edges or self-loops."""
        if self.is_complete:
            return rng.integers(len(self.groups), size=(count, 2))
        blocks = rng.choice(self.weights.size, count, p=self.weights.ravel())
        groups = np.column_stack(np.divmod(blocks, len(self.weights)))
        return self._order[(np.cumsum(self._sizes) - self._sizes)[groups] + rng.integers(self._sizes[groups])]

    def select_nodes(self, mask: np.ndarray) -> Self:
        """Return the space of the pairs whose endpoints are both in the boolean `mask`."""
        groups = np.where(mask, self.groups, len(self.weights))
        is_populated = np.bincount(self.groups[mask], minlength=len(self.weights)) > 0
        weights = np.pad(self.weights * np.outer(is_populated, is_populated), (0, 1))
        return type(self)(groups, weights / (weights.sum() or 1))

    @classmethod
    def _from_groups(cls, graph: Graph, groups: np.ndarray, group_count: int) -> Self:
        source_groups = np.repeat(groups.astype(np.int64), np.diff(graph.adjacency.indptr))
        counts = np.bincount(source_groups * group_count + groups[graph.adjacency.indices], minlength=group_count**2)
        return cls(groups, counts.reshape(group_count, group_count) / counts.sum())

    @cached_property
    def _sizes(self) -> np.ndarray:
        return np.bincount(self.groups, minlength=len(self.weights))

    @cached_property
    def _order(self) -> np.ndarray:
        return np.argsort(self.groups, kind="stable")
