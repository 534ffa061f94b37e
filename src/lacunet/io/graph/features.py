"""Reading a feature matrix as float32 CSR."""

import io

import numpy as np
from scipy.sparse import csr_array, issparse
lazy from scipy.io import mminfo, mmread

from lacunet.core.diagnostics import Diagnostic, Option
from lacunet.core.exceptions import InputError, TooLargeError
from lacunet.core.memory import require_memory
from lacunet.io.files import Directory, File, translate_read_errors
from lacunet.io.graph.formats.matrices import Matrix, check_matrix_shape
from lacunet.io.graph.formats.numpy_files import load_matrix
from lacunet.io.tabular.frames import to_array
from lacunet.io.tabular.reader import load_source

MAX_FEATURES = 50_000_000
_ELEMENTS_PER_CHUNK = 4_000_000


def read_features(source: object) -> tuple[csr_array, str]:
    """Return a file's or an object's matrix, and its name for messages."""
    matrix = load_source(source)
    name = "The feature matrix"
    if isinstance(matrix, Directory):
        raise InputError(f"{matrix.name} is a directory. Pass a feature matrix in it.")
    if isinstance(matrix, File):
        name = matrix.name
        matrix = _load_feature_file(matrix)
    return convert_to_features(matrix, name), name


def convert_to_features(matrix: Matrix, name: str) -> csr_array:
    """Return `matrix` as validated float32 CSR."""
    if not issparse(matrix):
        with translate_read_errors(name, "a matrix of numbers"):
            matrix = to_array(matrix)
            if matrix.dtype == object:
                matrix = matrix.astype(np.float32)
        if matrix.ndim == 1:
            matrix = matrix[:, None]
    if matrix.ndim != 2 or matrix.dtype.kind not in "biuf" or not matrix.shape[1]:
        raise InputError(f"{name} must be a matrix of real numbers, but has shape {matrix.shape} and {matrix.dtype}.")
    check_matrix_shape(name, matrix.shape[0], matrix.shape[0])
    if matrix.shape[1] > MAX_FEATURES:
        raise TooLargeError(f"{name} declares {matrix.shape[1]:,} columns, and the limit is {MAX_FEATURES:,}.")
    with np.errstate(over="ignore"):
        features = csr_array(matrix, dtype=np.float32, copy=True) if issparse(matrix) else _convert_dense(matrix, name)
    features.sum_duplicates()
    features.eliminate_zeros()
    if len(infinite := np.flatnonzero(np.isinf(features.data))):
        row_number = np.searchsorted(features.indptr, infinite[0], "right")
        location = f"row {row_number}, column {features.indices[infinite[0]] + 1}"
        raise InputError(f"{name}, {location}: the value is infinite or too large. Use NaN for a missing value.")
    return features


def _load_feature_file(file: File) -> Matrix:
    if file.suffix == ".mtx":
        with translate_read_errors(file.name, "a Matrix Market file"):
            row_count, column_count, entry_count = mminfo(io.BytesIO(file.data))[:3]
            check_matrix_shape(file.name, row_count, column_count)
            require_memory(24 * entry_count, f"Reading {file.name}", "Keep fewer features.")
            return mmread(io.BytesIO(file.data), spmatrix=False)
    if not file.data.startswith((b"PK", b"\x93NUMPY")):
        template = "{name} is not an .npz, .npy or .mtx matrix. A table with ids goes with {option}."
        raise InputError(Diagnostic("not_a_matrix", template, name=file.name, option=Option("nodes")))
    return load_matrix(file)


def _convert_dense(matrix: np.ndarray, name: str) -> csr_array:
    """Convert to CSR in chunks of rows; SciPy's conversion needs several times the matrix's memory."""
    chunk_size = max(1, _ELEMENTS_PER_CHUNK // matrix.shape[1])
    indptr = np.append(0, np.cumsum(np.count_nonzero(matrix, axis=1)))
    entry_count = int(indptr[-1])
    require_memory(16 * entry_count, f"Reading {name}", "Keep fewer features, or reduce them by PCA first.")
    index_dtype = np.int32 if entry_count < 2**31 else np.int64
    data = np.empty(entry_count, np.float32)
    indices = np.empty(entry_count, index_dtype)
    for start in range(0, len(matrix), chunk_size):
        chunk = matrix[start : start + chunk_size]
        is_nonzero = chunk != 0
        entries = slice(indptr[start], indptr[start + len(chunk)])
        data[entries] = chunk[is_nonzero]
        indices[entries] = np.broadcast_to(np.arange(matrix.shape[1], dtype=index_dtype), chunk.shape)[is_nonzero]
    return csr_array((data, indices, indptr.astype(index_dtype)), shape=matrix.shape)
