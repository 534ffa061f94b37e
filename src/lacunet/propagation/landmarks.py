"""Attribute kNN transitions as in ABRW (Hou, He and Tang, 2020), searched among a bounded number of landmarks."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.sparse import csr_array

from lacunet.core.rows import normalize_rows_l1
from lacunet.neighbor_search.top_k import search_exact

_COMPARISON_BUDGET = 200_000_000
_MIN_LANDMARKS = 256
_MAX_NEIGHBORS = 20
_MIN_SIMILARITY = 1e-3


def compute_knn_weights(degrees: np.ndarray) -> np.ndarray:
    """Return the probability of a kNN transition. It falls to zero at a degree of about ten."""
    return (0.8 / (1 + degrees) - 0.07).clip(0)


@dataclass(frozen=True)
class Landmarks:
    """The candidates of the kNN search: their sorted node indices, and their projected attributes."""

    rows: np.ndarray
    projected_attributes: np.ndarray

    @classmethod
    def from_sample(cls, rows: np.ndarray, projected_attributes: np.ndarray, query_count: float) -> Self:
        """Select as many sampled nodes as the comparison budget allows for `query_count` queries."""
        candidates = np.flatnonzero(projected_attributes.any(axis=1))
        count = min(len(candidates), max(_MIN_LANDMARKS, int(_COMPARISON_BUDGET / max(1, query_count))))
        selected = candidates[np.arange(count) * len(candidates) // max(1, count)]
        return cls(rows[selected], projected_attributes[selected])

    def build_transitions(self, projected_attributes: np.ndarray, nodes: np.ndarray, node_count: int) -> csr_array:
        """Return transitions to the nearest landmarks, proportional to squared similarity. A zero row gets none."""
        queries = np.flatnonzero(projected_attributes.any(axis=1))
        k = min(_MAX_NEIGHBORS, len(self.rows), 1 + int(np.sqrt(len(self.rows)) / 2.5))
        self_indices = np.where(np.isin(nodes[queries], self.rows), np.searchsorted(self.rows, nodes[queries]), -1)
        neighbors = search_exact(projected_attributes[queries], self.projected_attributes, k, self_indices)
        is_similar = neighbors.scores > _MIN_SIMILARITY
        sources = np.repeat(queries, is_similar.sum(axis=1)).astype(np.int32)
        targets = self.rows[neighbors.rows[is_similar]].astype(np.int32)
        weights = neighbors.scores[is_similar] ** 2
        return normalize_rows_l1(csr_array((weights, (sources, targets)), (len(projected_attributes), node_count)))
