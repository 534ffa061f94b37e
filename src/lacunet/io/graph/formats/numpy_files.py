"""NumPy's .npy and .npz files, including those of SciPy's `save_npz` and of PecanPy."""

import io

import numpy as np
from scipy.sparse import csr_array, load_npz

from lacunet.core.exceptions import InputError
from lacunet.core.formatting import format_list
from lacunet.io.archive import check_uncompressed_size
from lacunet.io.files import File, translate_read_errors
from lacunet.io.graph.formats.arrays import read_array
from lacunet.io.graph.formats.matrices import Matrix, read_named_matrix
from lacunet.io.graph.formats.source import GraphSource
from lacunet.io.options import ReadOptions


def read_numpy_file(file: File, options: ReadOptions) -> GraphSource:
    """Read a graph. Unless the file has ids, they count from 0."""
    if b"IDs.npy" in file.data[-1000:]:  # in the ZIP central directory
        return _read_pecanpy(file)
    return read_array(load_matrix(file), options, file.name, first_id=0)


def load_matrix(file: File) -> Matrix:
    """Return the matrix in an .npy file, or in an .npz file from SciPy's `save_npz` or with one array."""
    with translate_read_errors(file.name, "a NumPy or SciPy matrix"):
        if not file.data.startswith(b"PK"):
            return np.lib.format.read_array(io.BytesIO(file.data), allow_pickle=False)
        arrays = _open_npz(file)
        if "format" in arrays:
            matrix = load_npz(io.BytesIO(file.data))
            if hasattr(matrix, "check_format"):
                matrix.check_format(full_check=True)  # SciPy's compiled loops don't check bounds
            return matrix
        if len(arrays) != 1:
            raise InputError(f"{file.name} holds the arrays {format_list(list(arrays))}. Save only the matrix.")
        return arrays[arrays.files[0]]


def _read_pecanpy(file: File) -> GraphSource:
    """Read the output of PecanPy's `tocsr` or `todense`."""
    with translate_read_errors(file.name, "PecanPy's graph"):
        arrays = _open_npz(file)
        ids = arrays["IDs"].astype(str).tolist()
        matrix = arrays["data"]
        if "indptr" in arrays:
            matrix = csr_array((matrix, arrays["indices"], arrays["indptr"]), shape=(len(ids), len(ids)))
            matrix.check_format(full_check=True)
    return read_named_matrix(matrix, ids, file.name)


def _open_npz(file: File) -> np.lib.npyio.NpzFile:
    check_uncompressed_size(io.BytesIO(file.data), file.name)
    return np.load(io.BytesIO(file.data), allow_pickle=False)
