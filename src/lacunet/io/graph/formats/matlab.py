"""MATLAB's .mat files, with the variable names of the common benchmark collections."""

import io
from collections.abc import Collection

import polars as pl
from scipy.sparse import csc_array, issparse
lazy from scipy.io import loadmat

from lacunet.core.diagnostics import Diagnostic
from lacunet.core.exceptions import InputError
from lacunet.io.files import File, translate_read_errors
from lacunet.io.graph.formats.class_arrays import convert_class_vector, convert_indicator_matrix
from lacunet.io.graph.formats.matrices import Matrix, read_matrix
from lacunet.io.graph.formats.source import GraphSource
from lacunet.io.options import ReadOptions


def read_matlab(file: File, options: ReadOptions) -> GraphSource:
    """Read the adjacency matrix, and the features and labels if there are any."""
    if file.data.startswith(b"MATLAB 7.3"):
        raise InputError(f"{file.name} is in MATLAB's HDF5 format. Save it again with save(..., '-v7').")
    with translate_read_errors(file.name, "a MATLAB file"):
        variables = loadmat(io.BytesIO(file.data), spmatrix=False)
        for sparse in filter(issparse, variables.values()):
            sparse.check_format(full_check=True)
    matrices = {
        name: value
        for name, value in variables.items()
        if getattr(value, "ndim", 0) == 2 and value.dtype.kind in "biuf"
    }
    adjacency_name = _find_variable(matrices, "network", "a", "adj", "adjacency")
    if adjacency_name is None:
        square_names = [name for name, matrix in matrices.items() if matrix.shape[0] == matrix.shape[1] > 1]
        candidates = square_names or list(matrices)
        if len(candidates) != 1:
            raise InputError(f"{file.name} holds the matrices {list(matrices)}. Name the graph's one 'network' or 'A'.")
        adjacency_name = candidates[0]
    source = read_matrix(matrices[adjacency_name], file.name, first_id=1)
    roles = {adjacency_name: "the links"}
    if features_name := _find_variable(matrices, "attributes", "features", "x"):
        source.features = matrices[features_name]
        roles[features_name] = "features"
    if labels_name := _find_variable(matrices, "label", "labels", "group", "gnd", "y"):
        source.labels = _convert_labels(labels_name, matrices[labels_name])
        roles[labels_name] = "labels"
    usage = ", ".join(f"{name} as {roles.get(name, 'unused')}" for name in variables if not name.startswith("__"))
    template = "{name}: read {usage}. Nodes are numbered from 1."
    source.edges.diagnostics.append(Diagnostic("matlab_variables", template, name=file.name, usage=usage))
    return source


def _find_variable(variables: Collection[str], *names: str) -> str | None:
    """Return the variable that matches the earliest of `names`, ignoring case."""
    return next((variable for name in names for variable in variables if variable.lower() == name), None)


def _convert_labels(name: str, matrix: Matrix) -> pl.Series:
    if min(matrix.shape) == 1:
        return convert_class_vector(name, csc_array(matrix).toarray() if issparse(matrix) else matrix)
    return convert_indicator_matrix(name, matrix, first_class=1)
