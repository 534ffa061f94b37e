"""`Backend` in this process's memory, for a graph whose dense matrices exceed the cache.

Its sparse products are bound by memory bandwidth. They visit the rows in a locality order, and read and write int16.
"""

import math
import weakref
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from scipy.sparse import csr_array

from lacunet.core.jit import kernel
from lacunet.core.parallel import run_chunks
from lacunet.linalg.backend import HostArray
from lacunet.linalg.cpu_backend import CPU_BACKEND, DENSE_ROWS_PER_CHUNK, CpuBackend, slice_rows
from lacunet.linalg.products import allocate_aligned, multiply_ordered_rows, scatter_rows
from lacunet.linalg.quantization import quantize_normalized_rows
from lacunet.linalg.row_order import compute_locality_order

_MIN_ROW_COUNT = 2**15  # 16 MB at 128 columns
_QUANTIZED_NORM = 32_000


@dataclass(frozen=True)
class ScaledRows:
    """A matrix in block floating point: int16 `values` times a scale for each row. Indexing gives float32 rows."""

    values: np.ndarray
    scales: np.ndarray

    @property
    def shape(self) -> tuple[int, ...]:
        return self.values.shape

    def __getitem__(self, rows: slice | np.ndarray) -> np.ndarray:
        return _dequantize_rows(self.values[rows], self.scales[rows])


class OrderedBackend(CpuBackend):
    """Every float32 result but that of `project_channels` is stored as `ScaledRows`, to 2⁻¹⁵ of each row's norm."""

    def __init__(self, adjacency: csr_array) -> None:
        self._adjacency = adjacency
        self._free_buffers: deque[np.ndarray] = deque(maxlen=1)

    @cached_property
    def _row_order(self) -> np.ndarray:
        return compute_locality_order(self._adjacency)

    def gather_rows(self, matrix: Any, rows: np.ndarray) -> HostArray:
        return matrix[rows] if isinstance(matrix, ScaledRows) else super().gather_rows(matrix, rows)

    def multiply_sparse(self, matrix: csr_array, dense: Any) -> Any:
        operand = dense if isinstance(dense, ScaledRows) else self._map_chunks(lambda rows: rows, dense)
        out = self._allocate_scaled_rows(dense.shape)

        def store_rows(indices: np.ndarray, rows: np.ndarray) -> None:
            values = np.empty(rows.shape, np.int16)
            out.scales[indices] = _quantize_rows(rows, values)
            scatter_rows(values, indices, out.values)

        multiply_ordered_rows(matrix, operand.values, operand.scales, self._row_order, store_rows)
        return out

    def propagate(self, transitions: csr_array, features: np.ndarray) -> np.ndarray:
        out = self._allocate_int16(features.shape)

        def store_rows(indices: np.ndarray, rows: np.ndarray) -> None:
            scatter_rows(quantize_normalized_rows(rows), indices, out)

        multiply_ordered_rows(transitions, features, None, self._row_order, store_rows)
        return out

    def project_channels(self, *arguments: Any) -> np.ndarray:
        self._free_buffers.clear()
        return CPU_BACKEND.project_channels(*arguments)

    def _map_chunks(self, function: Callable[..., np.ndarray], *matrices: Any, out: Any = None) -> Any:
        first_row = function(*slice_rows(matrices, 0, 1))
        shape = (matrices[0].shape[0], first_row.shape[1])
        if first_row.dtype == np.int16:
            return super()._map_chunks(function, *matrices, out=self._allocate_int16(shape))
        if not isinstance(out, ScaledRows) or out.shape != shape:
            out = self._allocate_scaled_rows(shape)

        def quantize_chunk(start: int, stop: int) -> None:
            rows = function(*slice_rows(matrices, start, stop))
            out.scales[start:stop] = _quantize_rows(np.ascontiguousarray(rows), out.values[start:stop])

        run_chunks(quantize_chunk, shape[0], DENSE_ROWS_PER_CHUNK)
        return out

    def _allocate_int16(self, shape: tuple[int, ...]) -> np.ndarray:
        """Return an uninitialized matrix, in the memory of the last one that was freed: new pages are slow to map."""
        size = math.prod(shape)
        buffer = self._free_buffers.pop() if self._free_buffers else None
        if buffer is None or buffer.size != size:
            buffer = allocate_aligned((size,), np.int16)
        owner = np.frombuffer(buffer.data, np.int16)  # the base of every view, so it outlives them
        weakref.finalize(owner, self._free_buffers.append, buffer)
        return owner.reshape(shape)

    def _allocate_scaled_rows(self, shape: tuple[int, ...]) -> ScaledRows:
        return ScaledRows(self._allocate_int16(shape), np.empty(shape[0], np.float32))


def choose_cpu_backend(adjacency: csr_array) -> CpuBackend:
    """Return the faster backend for the graph of `adjacency`."""
    return CPU_BACKEND if adjacency.shape[0] < _MIN_ROW_COUNT else OrderedBackend(adjacency)


@kernel
def _quantize_rows(rows: np.ndarray, out: np.ndarray) -> np.ndarray:
    """Write each row to `out` at the norm `_QUANTIZED_NORM`, and return the scales that restore them."""
    scales = np.empty(len(rows), np.float32)
    for i in range(len(rows)):
        squared_norm = np.float32(1e-37)
        for k in range(rows.shape[1]):
            squared_norm += rows[i, k] * rows[i, k]
        scales[i] = np.sqrt(squared_norm) / np.float32(_QUANTIZED_NORM)
        factor = np.float32(1) / scales[i]
        for k in range(rows.shape[1]):
            out[i, k] = np.int32(np.rint(rows[i, k] * factor))
    return scales


@kernel
def _dequantize_rows(values: np.ndarray, scales: np.ndarray) -> np.ndarray:
    out = np.empty(values.shape, np.float32)
    for i in range(len(values)):
        scale = scales[i]
        for k in range(values.shape[1]):
            out[i, k] = np.float32(values[i, k]) * scale
    return out
