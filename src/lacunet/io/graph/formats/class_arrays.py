"""Node classes in numeric arrays, as MATLAB files and PyTorch Geometric store them."""

import numpy as np
import polars as pl
from scipy.sparse import csr_array

from lacunet.io.graph.formats.matrices import Matrix


def convert_class_vector(name: str, classes: np.ndarray) -> pl.Series:
    """Return a list with each node's class, or null for NaN. An integral float is written without a decimal point."""
    values = classes.ravel().tolist()
    texts = [str(int(value)) if isinstance(value, float) and value.is_integer() else str(value) for value in values]
    lists = [None if value is None or value != value else [text] for value, text in zip(values, texts, strict=True)]
    return pl.Series(name, lists, pl.List(pl.String))


def convert_indicator_matrix(name: str, matrix: Matrix, first_class: int) -> pl.Series:
    """Return the numbers of each row's positive columns, counted from `first_class`, or null if there are none."""
    membership = csr_array(matrix > 0)
    rows = np.split(membership.indices + first_class, membership.indptr[1:-1])
    return pl.Series(name, [list(map(str, row)) or None for row in rows], pl.List(pl.String))
