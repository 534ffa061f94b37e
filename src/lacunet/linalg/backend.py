"""The operations that Blend and the randomized SVD apply to matrices with one row per node.

Code that reaches such a matrix only through `Backend` runs wherever the protocol is implemented.
"""

from collections.abc import Callable, Sequence
from typing import Protocol

import numpy as np
from scipy.sparse import csr_array

from lacunet.linalg.projection import MaskedProjection

type HostArray = csr_array | np.ndarray


class RowMatrix(Protocol):
    """A matrix or vector that is partitioned by rows. Only its backend can read its elements."""

    @property
    def shape(self) -> tuple[int, ...]: ...


class Backend[Dense: RowMatrix, Host: RowMatrix](Protocol):
    """Named operations on row-partitioned matrices.

    `Dense` is an n × d matrix, in float32 or quantized to int16. Every operation on it is named, so it may live on
    any device. `Host` is a CSR matrix or a few values per node; it is prepared once, by NumPy and SciPy callbacks.
    Small operands and reductions are NumPy arrays.
    """

    def create_row_indices(self, row_count: int) -> Host:
        """Return the integers from 0 to `row_count` − 1."""

    def map_host_rows(self, function: Callable[..., HostArray], *matrices: Host) -> Host:
        """Apply `function` to the same rows of each matrix, chunk by chunk, and stack the results.

        Each result row must depend only on that row of the arguments, which `function` must not modify.
        """

    def sum_host_rows(self, function: Callable[..., np.ndarray], *matrices: Host) -> np.ndarray:
        """Return the float64 sum of `function` over chunks of rows."""

    def transpose(self, matrix: Host) -> Host:
        """Return the transpose of an n × n CSR matrix, as CSR."""

    def gather_rows(self, matrix: Dense | Host, rows: np.ndarray) -> csr_array | np.ndarray:
        """Return `matrix[rows]` in this process's memory. `rows` is sorted and has no duplicates."""

    def generate_random_matrix(self, row_count: int, column_count: int, seed: int) -> Dense:
        """Return zero-mean noise in which a row depends only on `seed` and its index."""

    def multiply_sparse(self, matrix: Host, dense: Dense) -> Dense:
        """Return `matrix @ dense` in float32, for an n × n CSR `matrix`."""

    def multiply_dense(self, dense: Dense, factor: np.ndarray) -> Dense:
        """Return `dense @ factor` in float32. It may overwrite `dense`."""

    def compute_gram(self, dense: Dense) -> np.ndarray:
        """Return `dense.T @ dense` in float64."""

    def normalize_rows(self, dense: Dense, column_scales: np.ndarray) -> Dense:
        """Scale the columns by `column_scales`, then each nonzero row to norm 1. It may overwrite `dense`."""

    def quantize_concatenated(self, matrices: Sequence[Dense]) -> Dense:
        """Concatenate the columns of `matrices`, normalize the rows and quantize them."""

    def project_attributes(self, projection: MaskedProjection, attributes: Host, missing_mask: Host) -> Dense:
        """Return `projection.transform(attributes, missing_mask)`, quantized."""

    def propagate(self, transitions: Host, features: Dense) -> Dense:
        """Return `transitions @ features` with normalized rows. `features` and the result are quantized."""

    def add_quantized_rows(self, first: Dense, second: Dense) -> Dense:
        """Return `first + second` with normalized rows. Both operands and the result are quantized."""

    def sum_nonzero_rows(self, features: Dense, is_excluded: Host | None = None) -> tuple[np.ndarray, float]:
        """Return the sum and the number of the nonzero rows that are not excluded."""

    def add_centered_rows(
        self, total: Dense | None, features: Dense, mean: np.ndarray, weights: Host, column: int
    ) -> Dense:
        """Center quantized `features` on `mean`, scale the rows to the norms `weights[:, column]`, and add `total`.

        Zero rows stay zero. It may overwrite `total`.
        """

    def project_channels(
        self,
        channels: Sequence[Dense],
        projection: MaskedProjection | None,
        attributes: Host,
        missing_mask: Host,
        attribute_scale: float,
        components: np.ndarray,
    ) -> Dense:
        """Return `concatenate_channels(...) @ components` with normalized rows. It may overwrite `channels[0]`."""
