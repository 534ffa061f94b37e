"""The conversion of an adjacency or biadjacency matrix, which all matrix formats share."""

from collections.abc import Hashable, Iterable

import numpy as np
import polars as pl
from numpy.typing import ArrayLike
from scipy.sparse import coo_array, csr_array, issparse, sparray, spmatrix

from lacunet.core.diagnostics import Diagnostic
from lacunet.core.exceptions import InputError, TooLargeError
from lacunet.core.memory import require_memory
from lacunet.io.graph.formats.source import GraphSource
from lacunet.io.tabular.frames import build_column
from lacunet.io.tabular.table import Table

type Matrix = np.ndarray | sparray | spmatrix

_MAX_NODES = 200_000_000
_BYTES_PER_NODE = 200


def read_matrix(matrix: Matrix, name: str, first_id: int | None = None) -> GraphSource:
    """Read a sparse or dense matrix. Its ids are the integers from 0, or strings that count from `first_id`."""
    if matrix.ndim != 2 or matrix.dtype.kind not in "biuf":
        raise InputError(f"{name} must be a matrix of real numbers, but has shape {matrix.shape} and {matrix.dtype}.")
    row_count, column_count = matrix.shape
    check_matrix_shape(name, row_count, column_count)
    entries = coo_array(matrix, dtype=np.float64)
    is_square = row_count == column_count
    targets = entries.col if is_square else entries.col + row_count
    edges = Table.from_frame(name, pl.DataFrame({"source": entries.row, "target": targets, "weight": entries.data}))
    nodes = build_matrix_nodes(name, row_count, column_count, first_id)
    directed = True if is_square and is_asymmetric(entries) else None
    return GraphSource(edges, directed, nodes, preserves_order=True, has_index_endpoints=True)


def read_named_matrix(
    matrix: Matrix | ArrayLike, ids: Iterable[Hashable] | None, name: str = "The matrix"
) -> GraphSource:
    """Read a matrix with `ids` for its rows and, if it is rectangular, then for its columns."""
    array = matrix if issparse(matrix) else np.asarray(matrix)
    source = read_matrix(array, name)
    if ids is not None:
        ids = list(ids)
        node_count = _count_nodes(*np.shape(array))
        if not len(ids) == len(set(ids)) == node_count:
            raise InputError(f"{name} has {node_count:,} nodes, but {len(ids):,} ids, {len(set(ids)):,} distinct.")
        source.nodes = Table.from_frame(name, build_column("id", ids).to_frame())
    return source


def is_asymmetric(entries: coo_array) -> bool:
    """Return whether a square matrix differs from its transpose by more than rounding."""
    matrix = csr_array(entries)
    return bool(matrix.nnz and abs(matrix - matrix.T).max() > 1e-9 * matrix.max())


def check_matrix_shape(name: str, row_count: int, column_count: int) -> None:
    """Raise TooLargeError if a matrix declares more nodes than the limit, or than fit in memory."""
    if max(row_count, column_count) > _MAX_NODES:
        shape = f"{row_count:,} × {column_count:,}"
        raise TooLargeError(f"{name} declares the shape {shape}; the limit is {_MAX_NODES:,} nodes per axis.")
    node_count = _count_nodes(row_count, column_count)
    task = f"{name}, with {node_count:,} nodes,"
    require_memory(node_count * _BYTES_PER_NODE, task, "An edge list holds linked nodes only.")


def build_matrix_nodes(name: str, row_count: int, column_count: int, first_id: int | None) -> Table:
    """Return the ids of a matrix's nodes. The rows and the columns of a rectangular matrix are distinct nodes."""
    row_ids = pl.int_range(row_count, eager=True) + (first_id or 0)
    if row_count == column_count:
        return Table.from_frame(name, row_ids.cast(pl.Int64 if first_id is None else pl.String).to_frame("id"))
    column_ids = pl.int_range(column_count, eager=True) + (first_id or 0)
    ids = pl.concat(["row:" + row_ids.cast(pl.String), "column:" + column_ids.cast(pl.String)])
    table = Table.from_frame(name, ids.to_frame("id"))
    template = "{name} is rectangular, so its sides are distinct nodes, named row:1, column:1 and so on."
    table.diagnostics.append(Diagnostic("bipartite_input", template, name=name))
    return table


def _count_nodes(row_count: int, column_count: int) -> int:
    return row_count if row_count == column_count else row_count + column_count
