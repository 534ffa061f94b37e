"""The design matrices of the base models. None depends on the labels, so any number of targets can share them."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.sparse import csr_array, issparse

from lacunet.core.jit import kernel
from lacunet.core.parallel import run_balanced_chunks
from lacunet.core.rows import normalize_rows
from lacunet.linalg.products import get_csr_arrays, multiply_matrices
from lacunet.tasks.node_prediction.design import Design, name_neighbor_columns
from lacunet.tasks.node_prediction.operators import GraphOperators
from lacunet.tasks.node_prediction.table_features import TableFeatures

_HOP_COUNT = 8
_SMOOTHED_NORM = 0.5  # with the fixed schedule of `fit_linear_models`, this is part of the regularization
_TREE_VECTOR_COUNT = 16
_STATISTIC_COUNT = 5
_VALUES_PER_CHUNK = 4_000_000


@dataclass(frozen=True, eq=False)
class GraphFeatures:
    """The features that do not depend on the node table, each computed on first use.

    Attributes:
        vectors: The centered unit vectors of an embedding, from `center_vectors`.
        node_types: Each node's type code, or None.
    """

    operators: GraphOperators
    vectors: np.ndarray
    node_types: np.ndarray | None = None

    @cached_property
    def linear_designs(self) -> dict[str, Design]:
        """The inputs of the linear models, by model name."""
        names = ["embedding"] * self.vectors.shape[1]
        smoothed = _smooth_rows(self.operators, self.vectors)
        return {"smoothed_vectors": Design(smoothed, names), "vectors": Design(self.vectors, names)}

    @cached_property
    def tree_designs(self) -> list[Design]:
        """Degrees, their neighborhood statistics, and the leading columns of `vectors`."""
        operators = self.operators
        degrees = np.column_stack([matrix.sum(axis=1) for matrix in (operators.adjacency, *operators.relations)])
        inflow = operators.distribute_to_neighbors(np.ones_like(operators.degrees))
        log_degrees = Design(np.log1p(degrees), ["degree"] * degrees.shape[1])
        vectors = self.vectors[:, :_TREE_VECTOR_COUNT]
        designs = [
            log_degrees,
            *_aggregate_columns(operators, Design(np.log1p(operators.degrees), ["degree"])),
            Design(inflow, name_neighbor_columns(["degree"])),
            Design(vectors, ["embedding"] * vectors.shape[1]),
        ]
        if self.node_types is not None:
            designs.append(Design(self.node_types[:, None], ["node type"], (0,)))
        return designs


@dataclass(frozen=True, eq=False)
class NodeFeatures:
    """The features of a graph together with those of one node table, each computed on first use."""

    graph: GraphFeatures
    table: TableFeatures | None = None

    @property
    def operators(self) -> GraphOperators:
        return self.graph.operators

    @cached_property
    def linear_designs(self) -> dict[str, Design]:
        """The inputs of the linear models, by model name."""
        if self.table is None:
            return self.graph.linear_designs
        own = self.table.dense
        neighbor_names = name_neighbor_columns(own.names)
        one_hop = multiply_matrices(self.operators.transition, own.matrix)
        hops = np.hstack([own.matrix, one_hop, multiply_matrices(self.operators.transition, one_hop)])
        return self.graph.linear_designs | {
            "smoothed_attributes": Design(_smooth_rows(self.operators, own.matrix), neighbor_names),
            "hops": Design(hops, own.names + 2 * neighbor_names),
            "table": self.table.sparse,
        }

    @cached_property
    def tree_designs(self) -> list[Design]:
        """The dense blocks of the input of the boosted trees, without the label features."""
        if self.table is None:
            return self.graph.tree_designs
        own = [self.table.aggregated]
        raw = self.table.raw
        if not issparse(raw.matrix) and self.table.is_narrow:
            own = [raw]
        elif raw.categorical:
            codes = raw.matrix[:, list(raw.categorical)]
            names = [raw.names[index] for index in raw.categorical]
            own.append(Design(csr_array(codes).toarray(), names, tuple(range(len(names)))))
        return [*own, *_aggregate_columns(self.operators, self.table.aggregated), *self.graph.tree_designs]


def center_vectors(vectors: np.ndarray, mean: np.ndarray) -> np.ndarray:
    """Return the unit rows of `vectors` − `mean`. A zero row, which has no evidence, stays zero."""
    centered = vectors - mean
    centered[~vectors.any(axis=1)] = 0
    return normalize_rows(centered)


def _smooth_rows(operators: GraphOperators, values: np.ndarray) -> np.ndarray:
    smoothed = normalize_rows(operators.average_hops(values, _HOP_COUNT))
    smoothed *= _SMOOTHED_NORM
    return smoothed


def _aggregate_columns(operators: GraphOperators, design: Design) -> list[Design]:
    """Return each column's statistics over the neighbors, its two-hop mean, and its mean in each relation."""
    statistics = compute_neighbor_statistics(operators.adjacency, design.matrix)
    blocks = [*statistics, operators.average_neighbors(np.nan_to_num(statistics[0]))]
    blocks += [compute_neighbor_statistics(matrix, design.matrix)[0].copy() for matrix in operators.relations]
    return [Design(block, name_neighbor_columns(design.names)) for block in blocks]


def compute_neighbor_statistics(adjacency: csr_array, values: np.ndarray) -> np.ndarray:
    """Return the weighted mean, sum and standard deviation, the minimum and the maximum of the neighbors' `values`.

    The shape is (5, nodes, columns). NaN is skipped, and is the result where no neighbor has a value.
    """
    values = np.ascontiguousarray(values, np.float32)
    arrays = get_csr_arrays(adjacency)
    out = np.empty((_STATISTIC_COUNT, *values.shape), np.float32)
    run_balanced_chunks(
        lambda start, stop: _summarize_neighbors(*arrays, values, out, start, stop),
        np.diff(adjacency.indptr),
        _VALUES_PER_CHUNK // values.shape[1] + 1,
        "Aggregating over neighbors",
    )
    return out


@kernel
def _summarize_neighbors(
    indptr: np.ndarray,
    indices: np.ndarray,
    weights: np.ndarray,
    values: np.ndarray,
    out: np.ndarray,
    start: int,
    stop: int,
) -> None:
    for row in range(start, stop):
        for column in range(values.shape[1]):
            weight_sum = 0.0
            total = 0.0
            squares = 0.0
            minimum = np.inf
            maximum = -np.inf
            for entry in range(indptr[row], indptr[row + 1]):
                value = np.float64(values[indices[entry], column])
                if not np.isnan(value):
                    weight_sum += weights[entry]
                    total += weights[entry] * value
                    squares += weights[entry] * value * value
                    minimum = min(minimum, value)
                    maximum = max(maximum, value)
            if weight_sum == 0:
                out[:, row, column] = np.nan
                continue
            mean = total / weight_sum
            out[0, row, column] = mean
            out[1, row, column] = total
            out[2, row, column] = np.sqrt(max(0.0, squares / weight_sum - mean * mean))
            out[3, row, column] = minimum
            out[4, row, column] = maximum
