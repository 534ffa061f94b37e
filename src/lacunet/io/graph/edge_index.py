"""Recognizing pairs in the 2 × N layout of PyG's `edge_index` and NumPy's `nonzero`."""

import numpy as np

from lacunet.io.tabular.frames import to_array


def transpose_edge_index(source: object) -> object:
    """Return a 2 × N array, tensor or pair of sequences as N rows of two ids, and any other `source` unchanged."""
    if hasattr(source, "detach"):
        source = to_array(source)
    if isinstance(source, np.ndarray):
        return source.T if source.ndim == 2 and len(source) == 2 and _is_edge_index(source) else source
    if not isinstance(source, list | tuple) or len(source) != 2:
        return source
    rows = [to_array(row) if hasattr(row, "detach") else row for row in source]
    if all(isinstance(row, np.ndarray) and row.ndim == 1 and len(row) == len(rows[0]) for row in rows):
        return np.transpose(rows) if _is_edge_index(np.array(rows)) else source
    # Two tuples, two lists of three and two lists of mixed types are records of edges with values.
    are_lists = all(isinstance(row, list) and len(row) == len(rows[0]) > 3 for row in rows)
    if (
        are_lists
        and len({type(element) for row in rows for element in row}) == 1
        and _is_edge_index(np.array(rows, object))
    ):
        return list(zip(*rows, strict=True))
    return source


def _is_edge_index(array: np.ndarray) -> bool:
    """Return whether the columns of an array of two rows are pairs. Otherwise its rows are two edges with values."""
    column_count = array.shape[1]
    if array.ndim != 2 or column_count == 2:
        return False
    if array.dtype.kind in "iu":
        return True
    elements = array.ravel().tolist()
    if (
        any(isinstance(element, float) and not element.is_integer() for element in elements)
        or len(set(map(type, elements))) > 1
    ):
        return False
    if column_count != 3:
        return True
    # Of 2 × 3 elements, a number may be a weight and a repeated word may be a relation.
    return not any(str(element).replace(".", "").isdigit() for element in array[:, 2]) and bool(
        (array[0] != array[1]).all()
    )
