"""Similarities of node pairs. Each sum has a fixed order, so a value does not depend on the other pairs."""

from typing import NamedTuple, Self

import numpy as np
from scipy.sparse import csr_array

from lacunet.core.jit import kernel
from lacunet.core.parallel import run_balanced_chunks, run_chunks
from lacunet.core.rows import compute_reciprocal, compute_row_norms, scale_rows
from lacunet.linalg.products import get_csr_arrays
from lacunet.linalg.quantization import center_quantized_rows
from lacunet.propagation.hop_features import HopFeatures

_MAX_SAMPLED_NEIGHBORS = 24
_BINARY_SEARCH_RATIO = 64  # a row this many times as long as the other is searched instead of scanned
_ROWS_PER_CHUNK = 2048
_ENTRIES_PER_CHUNK = 5_000_000


class QuantizedFeatures(NamedTuple):
    """Centered k-hop features as int8, so that all hops fit in memory. `codes` times `scales` are unit rows."""

    codes: np.ndarray
    scales: np.ndarray

    @classmethod
    def from_hop_features(cls, features: HopFeatures) -> Self:
        codes = np.empty(features.rows.shape, np.int8)
        scales = np.empty(len(features.rows), np.float32)

        def quantize_chunk(start: int, stop: int) -> None:
            rows = center_quantized_rows(features.rows[start:stop], features.mean)
            rounded = np.rint(scale_rows(rows, 127 * compute_reciprocal(np.abs(rows).max(axis=1, initial=0))))
            codes[start:stop] = rounded
            scales[start:stop] = compute_reciprocal(compute_row_norms(rounded))

        run_chunks(quantize_chunk, len(codes), _ROWS_PER_CHUNK)
        return cls(codes, scales)

    def dequantize_rows(self, rows: np.ndarray) -> np.ndarray:
        return self.codes[rows] * self.scales[rows, None]

    def compute_cosines(self, first: np.ndarray, second: np.ndarray, other: Self | None = None) -> np.ndarray:
        """Return the cosine of each `first` row with its `second` row, which is taken from `other` if given."""
        out = np.empty(len(first), np.float32)
        _compute_cosines(*self, *(other or self), first, second, out)
        return out

    def compute_neighbor_cosines(
        self, csr_arrays: tuple[np.ndarray, ...], first: np.ndarray, second: np.ndarray
    ) -> np.ndarray:
        """Return the maximum and the mean cosine of each `second` node with a sample of the neighbors of `first`."""
        out = np.zeros((2, len(first)), np.float32)
        _compute_neighbor_cosines(*self, *csr_arrays, first, second, out)
        return out


def compute_grouped_dot_products(
    left: csr_array, right: csr_array, pairs: np.ndarray, column_groups: np.ndarray
) -> np.ndarray:
    """Return the dot product of each pair's sparse rows within each group of columns. Indices must be sorted."""
    out = np.zeros((len(pairs), column_groups.max(initial=-1) + 1), np.float32)
    first, second = np.ascontiguousarray(pairs.T, np.int32)
    arrays = *get_csr_arrays(left), *get_csr_arrays(right)
    column_groups = column_groups.astype(np.int32)
    costs = np.diff(left.indptr)[first] + np.diff(right.indptr)[second]

    def intersect_chunk(start: int, stop: int) -> None:
        _intersect_rows(*arrays, column_groups, first[start:stop], second[start:stop], out[start:stop])

    run_balanced_chunks(intersect_chunk, costs, _ENTRIES_PER_CHUNK, "Comparing nodes")
    return out


@kernel
def _compute_int8_dot(left: np.ndarray, u: int, right: np.ndarray, v: int) -> np.int32:
    total = np.int32(0)
    for k in range(left.shape[1]):
        total = np.int32(total + np.int32(left[u, k]) * np.int32(right[v, k]))
    return total


@kernel
def _compute_cosines(
    left: np.ndarray,
    left_scales: np.ndarray,
    right: np.ndarray,
    right_scales: np.ndarray,
    first: np.ndarray,
    second: np.ndarray,
    out: np.ndarray,
) -> None:
    for pair in range(len(first)):
        u = first[pair]
        v = second[pair]
        out[pair] = _compute_int8_dot(left, u, right, v) * left_scales[u] * right_scales[v]


@kernel
def _compute_neighbor_cosines(
    codes: np.ndarray,
    scales: np.ndarray,
    indptr: np.ndarray,
    indices: np.ndarray,
    data: np.ndarray,
    first: np.ndarray,
    second: np.ndarray,
    out: np.ndarray,
) -> None:
    for pair in range(len(first)):
        u = first[pair]
        v = second[pair]
        degree = indptr[u + 1] - indptr[u]
        sample_size = min(degree, _MAX_SAMPLED_NEIGHBORS)
        maximum = 0.0
        weighted_sum = 0.0
        total_weight = 1e-30
        for k in range(sample_size):
            i = indptr[u] + k * degree // sample_size
            w = indices[i]
            if w != v:
                cosine = _compute_int8_dot(codes, w, codes, v) * scales[w] * scales[v]
                maximum = max(maximum, cosine * min(1.0, data[i]))
                weighted_sum += cosine * data[i]
                total_weight += data[i]
        out[0, pair] = maximum
        out[1, pair] = weighted_sum / total_weight


@kernel
def _intersect_rows(
    left_indptr: np.ndarray,
    left_indices: np.ndarray,
    left_data: np.ndarray,
    right_indptr: np.ndarray,
    right_indices: np.ndarray,
    right_data: np.ndarray,
    column_groups: np.ndarray,
    first: np.ndarray,
    second: np.ndarray,
    out: np.ndarray,
) -> None:
    for pair in range(len(first)):
        i = left_indptr[first[pair]]
        j = right_indptr[second[pair]]
        left_end = left_indptr[first[pair] + 1]
        right_end = right_indptr[second[pair] + 1]
        while i < left_end and j < right_end:
            left_column = left_indices[i]
            right_column = right_indices[j]
            if left_column == right_column:
                out[pair, column_groups[left_column]] += left_data[i] * right_data[j]
            elif left_end - i > _BINARY_SEARCH_RATIO * (right_end - j) and left_column < right_column:
                i += np.searchsorted(left_indices[i:left_end], right_column) - 1
            elif right_end - j > _BINARY_SEARCH_RATIO * (left_end - i) and right_column < left_column:
                j += np.searchsorted(right_indices[j:right_end], left_column) - 1
            # Branchless, since the comparisons are unpredictable.
            i += left_column <= right_column
            j += right_column <= left_column
