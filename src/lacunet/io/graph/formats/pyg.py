"""PyTorch Geometric's `edge_index` and `Data` objects."""

from typing import Protocol

import numpy as np
import polars as pl
from numpy.typing import ArrayLike

from lacunet.core.diagnostics import Diagnostic
from lacunet.core.exceptions import InputError
from lacunet.io.graph.formats.class_arrays import convert_class_vector, convert_indicator_matrix
from lacunet.io.graph.formats.column_tables import build_edge_table
from lacunet.io.graph.formats.matrices import check_matrix_shape
from lacunet.io.graph.formats.source import GraphSource
from lacunet.io.options import ReadOptions
from lacunet.io.tabular.frames import build_column, to_array
from lacunet.io.tabular.table import Table
lazy from lacunet.io.graph.formats.pyg_hetero import is_hetero_data, read_hetero_data

_NAME = "edge_index"
_UNLABELED = (-1, -100)  # the usual marker, and the default `ignore_index` of PyTorch's losses


class PygData(Protocol):
    """An object with `edge_index`, and optionally `num_nodes`, `edge_weight`, `x` and `y`."""

    edge_index: ArrayLike


def is_pyg_data(value: object) -> bool:
    """Return whether `value` has an attribute `edge_index` that is not a frame's column, or is `HeteroData`."""
    return is_hetero_data(value) or (hasattr(value, "edge_index") and not hasattr(value, "columns"))


def read_pyg(data: PygData, options: ReadOptions) -> GraphSource:
    """Read the edges and their weights, `x` as features, `y` as labels, and `node_type`, `edge_type` and `time`."""
    if is_hetero_data(data):
        return read_hetero_data(data)
    n_nodes = getattr(data, "num_nodes", None)
    features = getattr(data, "x", None)
    source = read_edge_index(data.edge_index, n_nodes, getattr(data, "edge_weight", None), features=features)
    if node_types := _read_column(data, ("node_type",), source.nodes):
        source.nodes = node_types
        source.node_type_column = "node_type"
    if edges := _read_column(data, ("edge_type",), source.edges):
        source.edges = edges
        source.edge_type_column = "edge_type"
    if edges := _read_column(data, ("time", "edge_time"), source.edges):
        source.edges = edges
        source.time_column = "time"
    if (y := getattr(data, "y", None)) is not None:
        node_count = _count_nodes(to_array(data.edge_index), n_nodes, features)
        source.labels = read_node_classes(to_array(y), node_count, source.edges.diagnostics)
    if getattr(data, "edge_attr", None) is not None:
        template = "edge_attr is unused. Graph.from_edge_index takes weights and probabilities."
        source.edges.diagnostics.append(Diagnostic("unused_edge_attr", template))
    return source


def read_edge_index(
    edge_index: ArrayLike,
    n_nodes: int | None = None,
    weights: ArrayLike | None = None,
    probabilities: ArrayLike | None = None,
    features: ArrayLike | None = None,
) -> GraphSource:
    """Read a 2 × m array or tensor of node indices, with an optional weight and probability for each column."""
    indices = to_array(edge_index)
    if (
        indices.ndim != 2
        or len(indices) != 2
        or (indices.size and (indices.dtype.kind not in "iu" or indices.min() < 0))
    ):
        raise InputError(f"{_NAME} must be 2 × m integers from 0, but has shape {indices.shape} and {indices.dtype}.")
    node_count = _count_nodes(indices, n_nodes, features)
    if indices.size and indices.max() >= node_count:
        problem = f"holds the node {indices.max()}, but there are only {node_count} nodes, numbered from 0"
        raise InputError(f"{_NAME} {problem}.")
    check_matrix_shape(_NAME, node_count, node_count)
    arrays = {"weight": weights, "probability": probabilities}
    columns = [build_column(role, to_array(array).ravel()) for role, array in arrays.items() if array is not None]
    edge_count = indices.shape[1]
    for column in columns:
        if len(column) != edge_count:
            raise InputError(f"{_NAME} has {edge_count:,} edges, but there are {len(column):,} {column.name} values.")
    nodes = Table.from_frame(_NAME, pl.int_range(node_count, eager=True).to_frame("id"))
    edges = build_edge_table(_NAME, indices.T.astype(np.int64), columns)
    return GraphSource(edges, None, nodes, preserves_order=True, has_index_endpoints=True, features=features)


def _read_column(data: PygData, keys: tuple[str, ...], table: Table | None) -> Table | None:
    """Return `table` with a column `keys[0]` from the first attribute in `keys` that has one value per row, or None."""
    arrays = [to_array(array).ravel() for key in keys if (array := getattr(data, key, None)) is not None]
    if not arrays or table is None:
        return None
    rows = table.collect_rows()
    table.batches = [rows]
    values = next((array for array in arrays if len(array) == len(rows)), None)  # `time` may belong to the nodes
    if values is None:
        return None
    # `HeteroData.to_homogeneous` stores the names of the type numbers.
    if names := getattr(data, f"_{keys[0]}_names", None):
        values = np.array([name if isinstance(name, str) else "__".join(name) for name in names])[values]
    return Table.from_frame(_NAME, rows.with_columns(build_column(keys[0], values)))


def _count_nodes(edge_index: np.ndarray, n_nodes: int | None, features: ArrayLike | None) -> int:
    if n_nodes is not None:
        return n_nodes
    if features is not None:
        return int(np.shape(features)[0])
    return int(edge_index.max()) + 1 if edge_index.size else 0


def read_node_classes(y: np.ndarray, node_count: int, diagnostics: list[str]) -> pl.Series | None:
    """Return the labels in a `y` of shape (n,) or (n, 1), or in an (n, k) indicator matrix."""
    if y.ndim == 0 or len(y) <= 1:  # a graph-level label
        return None
    if y.ndim == 1 or y.shape == (node_count, 1):
        is_binary_sign = set(y.ravel().tolist()) == {-1, 1}
        classes = y.astype(object)
        if not is_binary_sign:
            classes[np.isin(y, _UNLABELED)] = np.nan
        return convert_class_vector("y", classes)
    if y.ndim == 2 and len(y) == node_count and np.isin(np.nan_to_num(y), (0, 1, *_UNLABELED)).all():
        return convert_indicator_matrix("y", y, first_class=0)
    template = "y of shape {shape} is unused: labels need one class or one row of 0 and 1 for each node."
    diagnostics.append(Diagnostic("unused_targets", template, shape=y.shape))
    return None
