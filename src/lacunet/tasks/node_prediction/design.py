"""A design matrix whose columns are named by the inputs that they come from."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array, hstack, issparse


class Design(NamedTuple):
    """The input of a base model.

    Attributes:
        matrix: One row for each node, dense or CSR.
        names: The source of each column, as the table of importances lists it. Names may repeat.
        categorical: The indices of the columns that hold category codes.
    """

    matrix: np.ndarray | csr_array
    names: list[str]
    categorical: tuple[int, ...] = ()


def concatenate_designs(designs: Sequence[Design], rows: np.ndarray | None = None) -> Design:
    """Join the columns of `designs`, for `rows` or for every node. The result is sparse if any of them is."""
    matrices = [design.matrix if rows is None else design.matrix[rows] for design in designs]
    if any(map(issparse, matrices)):
        matrix = hstack(list(map(csr_array, matrices)), format="csr", dtype=np.float32)
    else:
        matrix = np.hstack(matrices, dtype=np.float32)
    names: list[str] = []
    categorical: list[int] = []
    for design in designs:
        categorical += [len(names) + index for index in design.categorical]
        names += design.names
    return Design(matrix, names, tuple(categorical))


def name_neighbor_columns(names: Sequence[str]) -> list[str]:
    """Return the names of the same columns when they are aggregated over neighbors."""
    return [f"{name} of neighbors" for name in names]
