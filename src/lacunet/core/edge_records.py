"""Edges with types or times, of which one pair of nodes may have several."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy.sparse import csr_array

from lacunet.core.rows import replace_data


@dataclass(frozen=True, eq=False)
class EdgeRecords:
    """One record for each edge of each type and, where there are times, for each event. No record is a self-loop.

    An undirected edge has one record, in the orientation that the input gave it.

    Attributes:
        sources: Int32 node indices.
        targets: Int32 node indices.
        types: Indices into `type_names`, or None.
        type_names: The edge types, sorted.
        times: Float64 times, or None.
        are_dates: Whether `times` are seconds since 1970 UTC that the input gave as dates.
        weights: Positive float64 weights, or None.
        probabilities: Positive float64 existence probabilities, or None.
    """

    sources: np.ndarray
    targets: np.ndarray
    types: np.ndarray | None = None
    type_names: tuple[str, ...] = ()
    times: np.ndarray | None = None
    are_dates: bool = False
    weights: np.ndarray | None = None
    probabilities: np.ndarray | None = None

    def __len__(self) -> int:
        return len(self.sources)

    @property
    def pairs(self) -> np.ndarray:
        """The endpoints, as an m × 2 array."""
        return np.column_stack([self.sources, self.targets])

    def select(self, mask: np.ndarray) -> Self:
        """Return the records that a boolean mask or an array of indices selects."""

        def select_values(values: np.ndarray | None) -> np.ndarray | None:
            return None if values is None else values[mask]

        return replace(
            self,
            sources=self.sources[mask],
            targets=self.targets[mask],
            types=select_values(self.types),
            times=select_values(self.times),
            weights=select_values(self.weights),
            probabilities=select_values(self.probabilities),
        )

    def merge(self, n_nodes: int, directed: bool) -> tuple[csr_array, csr_array | None]:
        """Return the adjacency and the probabilities of the graph in which each pair's records are one edge.

        Records are independent, so the edge has the probability 1 − Π(1 − p). Its weight preserves the records'
        total expected weight, and is 1 if they have no weights.
        """
        endpoints = (self.sources, self.targets)
        if not directed:  # the reader sorts records in this orientation, which saves SciPy a sort
            endpoints = (np.minimum(*endpoints), np.maximum(*endpoints))

        def sum_by_pair(values: np.ndarray) -> csr_array:
            matrix = csr_array((values, endpoints), shape=(n_nodes, n_nodes))
            return matrix if directed else matrix + matrix.T

        if self.weights is None and self.probabilities is None:
            pattern = sum_by_pair(np.ones(len(self), bool))
            return replace_data(pattern, np.ones(pattern.nnz)), None
        weights = np.ones(len(self)) if self.weights is None else self.weights
        probabilities = None
        if self.probabilities is None:
            adjacency = sum_by_pair(weights)
        else:
            with np.errstate(divide="ignore"):  # a certain record contributes log(0), which makes the edge certain
                log_absence = sum_by_pair(np.log1p(-self.probabilities))
            probabilities = replace_data(log_absence, -np.expm1(log_absence.data))
            adjacency = sum_by_pair(weights * self.probabilities)
            adjacency.data /= probabilities.data
        if self.weights is None:
            adjacency.data[:] = 1
        return adjacency, probabilities
