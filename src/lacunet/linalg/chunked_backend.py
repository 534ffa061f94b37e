"""The row-wise operations of `Backend`, for every backend that runs NumPy on chunks of rows."""

from abc import abstractmethod
from collections.abc import Callable, Sequence

import numpy as np
from scipy.sparse import csr_array

from lacunet.core.rows import compute_row_norms, normalize_rows
from lacunet.linalg.backend import Backend, RowMatrix
from lacunet.linalg.projection import MaskedProjection, concatenate_channels
from lacunet.linalg.quantization import center_quantized_rows, quantize_normalized_rows, quantize_rows
from lacunet.linalg.random_rows import generate_random_rows


class ChunkedBackend[Dense: RowMatrix, Host: RowMatrix](Backend[Dense, Host]):
    """Each operation is one pass over the rows. The chunk functions may be pickled, so none captures `self`."""

    @abstractmethod
    def _map_chunks(
        self, function: Callable[..., np.ndarray], *matrices: Dense | Host, out: Dense | None = None
    ) -> Dense:
        """Stack the results of `function` on chunks of rows. The memory of `out` may be reused."""

    @abstractmethod
    def _sum_chunks(self, function: Callable[..., np.ndarray], *matrices: Dense | Host) -> np.ndarray:
        """Return the float64 sum of `function` over chunks of rows."""

    def sum_host_rows(self, function: Callable[..., np.ndarray], *matrices: Host) -> np.ndarray:
        return self._sum_chunks(function, *matrices)

    def generate_random_matrix(self, row_count: int, column_count: int, seed: int) -> Dense:
        row_indices = self.create_row_indices(row_count)
        return self._map_chunks(lambda indices: generate_random_rows(indices, column_count, seed), row_indices)

    def multiply_dense(self, dense: Dense, factor: np.ndarray) -> Dense:
        factor = factor.astype(np.float32)
        return self._map_chunks(lambda rows: rows.astype(np.float32, copy=False) @ factor, dense, out=dense)

    def compute_gram(self, dense: Dense) -> np.ndarray:
        return self._sum_chunks(lambda rows: rows.T @ rows, dense)

    def normalize_rows(self, dense: Dense, column_scales: np.ndarray) -> Dense:
        column_scales = column_scales.astype(np.float32)
        return self._map_chunks(lambda rows: normalize_rows(rows * column_scales), dense, out=dense)

    def quantize_concatenated(self, matrices: Sequence[Dense]) -> Dense:
        return self._map_chunks(lambda *chunks: quantize_normalized_rows(np.hstack(chunks)), *matrices)

    def project_attributes(self, projection: MaskedProjection, attributes: Host, missing_mask: Host) -> Dense:
        return self._map_chunks(lambda *chunks: quantize_rows(projection.transform(*chunks)), attributes, missing_mask)

    def add_quantized_rows(self, first: Dense, second: Dense) -> Dense:
        return self._map_chunks(
            lambda *chunks: quantize_normalized_rows(np.add(*chunks, dtype=np.float32)), first, second
        )

    def sum_nonzero_rows(self, features: Dense, is_excluded: Host | None = None) -> tuple[np.ndarray, float]:
        masks = [] if is_excluded is None else [is_excluded]
        sums = self._sum_chunks(_sum_and_count_rows, features, *masks)
        return sums[:-1], sums[-1]

    def add_centered_rows(
        self, total: Dense | None, features: Dense, mean: np.ndarray, weights: Host, column: int
    ) -> Dense:
        def add_chunk(rows: np.ndarray, row_weights: np.ndarray, addend: np.ndarray | None = None) -> np.ndarray:
            return center_quantized_rows(rows, mean, row_weights[:, column], addend)

        addends = [] if total is None else [total]
        return self._map_chunks(add_chunk, features, weights, *addends, out=total)

    def project_channels(
        self,
        channels: Sequence[Dense],
        projection: MaskedProjection | None,
        attributes: Host,
        missing_mask: Host,
        attribute_scale: float,
        components: np.ndarray,
    ) -> Dense:
        def project_chunk(attribute_rows: csr_array, mask_rows: csr_array, *chunks: np.ndarray) -> np.ndarray:
            concatenated = concatenate_channels(chunks, projection, attribute_rows, mask_rows, attribute_scale)
            return normalize_rows(concatenated @ components)

        return self._map_chunks(project_chunk, attributes, missing_mask, *channels, out=channels[0])


def _sum_and_count_rows(rows: np.ndarray, is_excluded: np.ndarray | None = None) -> np.ndarray:
    rows = rows.astype(np.float32)
    if is_excluded is not None:
        rows[is_excluded] = 0
    return np.append(np.ones(len(rows), np.float32) @ rows, np.count_nonzero(compute_row_norms(rows)))
