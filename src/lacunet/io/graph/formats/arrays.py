"""SciPy, NumPy and PyTorch arrays, which may be an adjacency matrix, an edge list or an `edge_index`."""

import numpy as np
from scipy.sparse import issparse

from lacunet.core.diagnostics import Diagnostic, Option
from lacunet.core.exceptions import InputError
from lacunet.io.graph.edge_columns import build_edge_hints
from lacunet.io.graph.edge_index import transpose_edge_index
from lacunet.io.graph.formats.matrices import Matrix, read_matrix
from lacunet.io.graph.formats.pyg import read_edge_index
from lacunet.io.graph.formats.source import GraphSource
from lacunet.io.options import ReadOptions
from lacunet.io.tabular.frames import is_instance_of, to_array
from lacunet.io.tabular.reader import open_table


def is_array(value: object) -> bool:
    """Return whether `value` is a sparse matrix, an ndarray or a tensor."""
    return issparse(value) or isinstance(value, np.ndarray) or is_instance_of(value, "torch", "Tensor")


def read_array(
    array: Matrix, options: ReadOptions, name: str = "The matrix", first_id: int | None = None
) -> GraphSource:
    """Read an m × 2 or m × 3 array as an edge list, a 2 × m array as an `edge_index`, and any other as a matrix."""
    if issparse(array):
        return read_matrix(array, name, first_id)
    array = to_array(array)
    if options.format == "matrix" or array.ndim != 2 or min(array.shape) > 3:
        return read_matrix(array, name, first_id)
    if array.shape == (3, 3) and array.dtype.kind in "biuf" and options.format is None:
        template = "{name} is 3 × 3: a matrix, or three edges? Pass {matrix} or {edge_list}."
        fields = {"name": name, "matrix": Option("format", "matrix"), "edge_list": Option("format", "edgelist")}
        raise InputError(Diagnostic("ambiguous_array", template, **fields))
    if len(array) == 2 and array.shape[1] > 2 and array.dtype.kind in "iu" and options.format != "edgelist":
        return read_edge_index(array)
    rows = transpose_edge_index(array) if options.format is None else array
    return GraphSource(open_table(rows, "edge", build_edge_hints(options), None))
